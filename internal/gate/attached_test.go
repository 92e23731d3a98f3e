package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// withOrders returns books in which a team's table orders is attached, and its table lines is not. sql then adds to them.
func withOrders(t *testing.T, node *nodetest.Fixture, sql string) (b *nodetest.Books, order, team string) {
	b = node.Books(t)
	team = "team_" + b.Slug
	b.Exec(strings.ReplaceAll(`CREATE SCHEMA team;
		CREATE TABLE team.orders (id int PRIMARY KEY, total int, token text);
		CREATE TABLE team.lines (id int PRIMARY KEY, order_id int REFERENCES team.orders ON DELETE CASCADE);
		INSERT INTO team.orders VALUES (1, 10, 'first');`+sql, "team", team))
	b.Amend(`tables: {orders: {attach: `+team+`.orders}}`, `roles: {clerk: {grants: ["orders:*"]}}`)
	return b, b.Trusted.Call("orders_list", `{}`).Want("executed").At("rows.0.uid"), team
}

func TestACascadeBeyondWhatIsAttachedIsNeverUnattended(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for lines, want := range map[int]string{0: "executed moderate", 1: "pending moderate", 25: "pending high"} {
		t.Run(fmt.Sprint(lines), func(t *testing.T) {
			b, order, team := withOrders(t, node, fmt.Sprintf("INSERT INTO team.lines SELECT n, 1 FROM generate_series(1, %d) n", lines))
			b.Amend(`{roles: {clerk: {grants: [orders:purge]}}, endpoints: {purge: {action: orders:purge, expose: {tool: purge, description: Purges.},
				script: "def handle(input):\n  db.delete('orders', '` + order + `', strategy = 'cascade')"}}}`)
			answer := b.Trusted.Call("purge", `{}`)
			expect.Same(t, answer.Outcome()+" "+string(answer.Risk), want)
			b.WantValue(fmt.Sprint(lines), "SELECT count(*) FROM "+team+".lines")
			if !answer.OK {
				expect.Same(t, b.Admin.Card(answer.ActionUID).NoUndo != "", true)
				b.Exec("INSERT INTO " + team + ".lines VALUES (99, 1)")
				b.Admin.Approve(answer.ActionUID).Want("stale")
			}
		})
	}
}

func TestOnlyWhatATriggerMakesAnewEachTimeGoesUncompared(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ name, token, want string }{
		{"a random value", "gen_random_uuid()", "executed"},
		{"a value that follows from the row", "NEW.total * 2", "executed"},
		{"a value that follows from other rows, which have changed", "(SELECT count(*) FROM team.lines)", "stale"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b, order, team := withOrders(t, node, `
				CREATE FUNCTION team.stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.token := `+c.token+`; RETURN NEW; END';
				CREATE TRIGGER stamp BEFORE UPDATE ON team.orders FOR EACH ROW EXECUTE FUNCTION team.stamp()`)
			held := b.Careful.Call("orders_update", `{"uid": %q, "values": {"total": 20}}`, order).Held()
			b.Exec("INSERT INTO " + team + ".lines VALUES (1, 1)")
			ran := b.Admin.Approve(held).Want(c.want).OK
			b.WantValue(fmt.Sprint(ran), "SELECT total = 20 FROM "+team+".orders")
		})
	}
}
