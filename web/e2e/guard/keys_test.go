package guard

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/web/webtest"
)

const first, second = `{"scope": {"customer": "<1>"}}`, `{"scope": {"customer": "<2>"}}`

func TestBadTermsAreRefusedByField(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	parent := d.Agent("desk", "support")
	d.Member("desk", "kim@example.com")
	for terms, field := range map[string]string{
		`{"scope": {"custmer": "<1>"}}`: "scope.custmer", `{"scope": {"customer": "Mallory"}}`: "scope.customer", `{"scope": {"customer": null}}`: "scope.customer",
		`{"scope": {"customer": ""}}`: "scope.customer", `{"scope": {"customer": ["<1>"]}}`: "scope.customer", `{"scope": {"customer": "<1>' OR true"}}`: "scope.customer",
		`{"scope": "<1>"}`: "scope", `{"scopes": {}}`: "scopes", `{"untrusted": "maybe"}`: "untrusted",
		`{"on_behalf_of": "kim@example.com"}`: "on_behalf_of", `{"on_behalf_of": "nobody@example.com"}`: "on_behalf_of", `{"on_behalf_of": ""}`: "on_behalf_of",
		`{"expires_in": "25h"}`: "expires_in", `{"expires_in": "0s"}`: "expires_in", `{"expires_in": "-1m"}`: "expires_in", `{"expires_in": 1800}`: "expires_in", `{"expires_in": ""}`: "expires_in",
	} {
		if answer := d.makeKey(parent, terms); answer.Status != 422 || !answer.At("error.fields").Has(field) {
			t.Errorf("%s: %s", terms, answer.Body)
		}
	}
	d.makeKey(d.Agent("desk", "helper"), first).Want(422, "no row limit of this agent uses it")
	d.WantValue("0", "SELECT count(*) FROM remit.scoped_keys")

	for terms, life := range map[string]time.Duration{``: time.Hour, `{"expires_in": "1d"}`: 24 * time.Hour, `{"expires_in": "30m", "scope": null}`: 30 * time.Minute} {
		ends, err := time.Parse(time.RFC3339, d.makeKey(parent, terms).Want(201).Text("expires_at"))
		d.Must(err)
		webtest.Same(t, time.Until(ends).Round(10*time.Minute), life)
	}
}

func TestEachWayInWhichAKeyEnds(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	other := d.Node()
	for _, end := range []func(parent, key *webtest.Client){
		func(parent, key *webtest.Client) {
			d.makeKey(key, `{}`).Want(403)
			parent.Do(http.MethodDelete, "/desk/agent/keys/current", "").Want(403)
			key.Do(http.MethodDelete, "/agent/keys/current", "").Want(200)
		},
		func(_, _ *webtest.Client) { d.Exec("UPDATE remit.scoped_keys SET expires_at = now()") },
		func(parent, _ *webtest.Client) { d.Must(d.Auth.RevokeKey(t.Context(), audit.Actor{}, parent.Secret)) },
		func(_, _ *webtest.Client) { d.Exec("UPDATE remit.agent_keys SET expires_at = now()") },
		func(_, _ *webtest.Client) {
			d.Change("desk", func(app *catalog.App) { app.Member("joe@example.com").Roles = []string{"books"} })
		},
		func(_, _ *webtest.Client) { d.Must(d.Auth.Disable(t.Context(), audit.Actor{}, "joe@example.com")) },
	} {
		d.Apply(d.file)
		parent := d.Agent("desk", "support")
		key := d.scoped(parent, `{"scope": {"customer": "<1>"}, "on_behalf_of": "Joe@example.com"}`)
		d.call(key.On(other), readTicket).Want(200)
		end(parent, key)
		d.call(key.On(other), readTicket).Want(401)
		key.OverMCP().Do(http.MethodPost, "/desk/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`).Want(401)
	}
	d.WantValue("support for joe@example.com", "SELECT DISTINCT agent || ' for ' || person FROM "+webtest.Entries+" WHERE key_uid IS NOT NULL")

	d.Exec("INSERT INTO remit.scoped_keys SELECT gen_random_uuid(), sha256(n::text::bytea), (SELECT uid FROM remit.agent_keys LIMIT 1), NULL, NULL, now() FROM generate_series(1, 10001) n")
	d.Exec("UPDATE remit.scoped_keys SET expires_at = now() - interval '1 hour'")
	live := d.scoped(d.Agent("desk", "support"), `{"untrusted": true}`)
	d.Must(d.Auth.SweepScopedKeys(t.Context()))
	d.WantValue("1 1", "SELECT (SELECT count(*) FROM remit.scoped_keys) || ' ' || (SELECT count(*) FROM remit.contexts WHERE lapses_at IS NULL)")
	d.call(live, `orders_list {}`).Want(200, `"rows":[]`)
}

func TestWhatAKeyMakesIsItsOwn(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	parent := d.Agent("desk", "support")
	owner := d.scoped(parent, first)
	chart := d.call(owner, `chartData {"table": "orders", "type": "bar", "title": "Mine"}`).Want(200).Text("result.chart_uid")
	written := d.call(owner.With("Idempotency-Key", "k").With("Remit-Conversation", "c"), ship).Want(200).UID()
	d.call(owner, readTicket).Want(200)
	held := d.call(owner, cancel).Want(202).UID()
	webtest.Same(t, d.call(owner, cancel).UID(), held)
	webtest.Same(t, len(owner.Do(http.MethodGet, "/desk/agent/actions", "").At("actions").Items), 3)

	twin := d.scoped(parent, first)
	for _, other := range []*webtest.Client{parent, twin, d.scoped(parent, second)} {
		other.Outcome(written).Want(404)
		other.Do(http.MethodDelete, "/desk/agent/actions/"+held, "").Want(404)
		other.Do(http.MethodGet, "/desk/agent/actions", "").Want(200, `"actions":[]`)
		d.call(other, `awaitApproval {"action_uid": "`+held+`", "wait": 0}`).Want(404)
		d.call(other, `revertChanges {"action_uid": "`+written+`"}`).Want(404)
		d.call(other.With("Remit-Conversation", "c"), `revertChanges {}`).Want(422).Lacks(written)
		d.call(other, `shareChart {"chart_uid": "`+chart+`"}`).Want(404)
	}
	d.call(twin.With("Idempotency-Key", "k"), ship).Want(200).Lacks(written)
	d.call(twin, readTicket).Want(200)
	d.call(twin, cancel).Want(202).Lacks(held)
}

func TestAHeldCallKeepsItsScopeWhenItsKeyIsGone(t *testing.T) {
	t.Parallel()
	d := open(t, unlabelled)
	key := d.scoped(d.Agent("desk", "support"), `{"scope": {"customer": "<1>"}, "untrusted": true}`)
	webtest.Same(t, d.call(key, `refund {"order_uid": "<21>", "amount": 1}`).Want(200).Text("result.for"), d.spell("<1>"))
	d.call(key, `refund {"order_uid": "<22>", "amount": 1}`).Want(422)
	held := d.call(key, `deleteWhere {"table": "orders", "filter": "total > 0"}`).Want(202, afterUntrusted, `"row_count":2`).UID()
	d.Exec("DELETE FROM remit.scoped_keys")
	d.ann.Action(held).Want(200, "its program put in the prompt", d.spell(`"scope":{"customer":"<1>"}`))
	d.ann.Decide("approve", held, d.spell(`{"arguments": {"table": "orders", "uids": ["<22>"]}}`)).Want(404)
	d.ann.Decide("approve", held, "").Want(200)
	d.WantValue("O-2", "SELECT string_agg(number, ' ') FROM app_desk.orders")
}

// The oracle is the three conditions, judged here in Go.
func TestPromise8AScopedKeyReachesOnlyItsScopeItsAgentsGrantsAndItsPersonsRights(t *testing.T) {
	t.Parallel()
	type order struct{ owner, total int }
	type limit struct {
		source string
		scoped bool
		holds  func(o order, owner int) bool
	}
	limits := []limit{
		{"", false, func(order, int) bool { return true }},
		{"total < 60", false, func(o order, _ int) bool { return o.total < 60 }},
		{"total > 30", false, func(o order, _ int) bool { return o.total > 30 }},
		{"owner = scope.owner", true, func(o order, owner int) bool { return o.owner == owner }},
		{"NOT owner != scope.owner", true, func(o order, owner int) bool { return o.owner == owner }},
		{"owner != scope.owner OR total = 0", true, func(o order, owner int) bool { return o.owner != owner || o.total == 0 }},
	}
	site, random := webtest.New(t), rand.New(rand.NewPCG(1, 0))
	const tables = "app: desk\ntables: {orders: {columns: {owner: integer, total: integer, note: text}}}\n"
	site.Apply(tables + "agents: {a: {}}")
	site.Member("desk", "p@example.com")
	d, parent := &desk{Site: site}, site.Agent("desk", "a")
	var orders []order
	for i := range 9 {
		orders = append(orders, order{1 + i%3, i * 10})
		site.Exec(nodetest.UIDs(fmt.Sprintf("INSERT INTO app_desk.orders (uid, owner, total) VALUES ('<%d>', %d, %d)", i, orders[i].owner, orders[i].total)))
	}
	reached := 0
	for round := range 40 {
		var roles [3]struct {
			limit
			ops []string
		}
		file := tables + "agents: {a: {roles: [r0, r1], auto_approve: true}}\nmembers: {p@example.com: {roles: [r2, chat]}}\nroles:\n  chat: {grants: [agents:a]}\n"
		for i := range roles {
			roles[i].limit, roles[i].ops = limits[random.IntN(len(limits))], [][]string{{"list"}, {"update"}, {"list", "update"}, {"list", "update"}}[random.IntN(4)]
			file += fmt.Sprintf("  r%d: {grants: [orders:%s]", i, strings.Join(roles[i].ops, ", orders:"))
			if roles[i].source != "" {
				file += fmt.Sprintf(", rows: {orders: %q}", roles[i].source)
			}
			file += "}\n"
		}
		site.Apply(file)
		owner, forPerson, terms := 0, round%2 == 0, `"expires_in": "1m"`
		if (roles[0].scoped || roles[1].scoped || forPerson && roles[2].scoped) && random.IntN(5) > 0 {
			owner = 1 + random.IntN(3)
			terms += fmt.Sprintf(`, "scope": {"owner": %d}`, owner)
		}
		if forPerson {
			terms += `, "on_behalf_of": "p@example.com"`
		}
		may := func(op string, o order) bool {
			passes := func(i int) bool { return (owner > 0 || !roles[i].scoped) && roles[i].holds(o, owner) }
			granted, others, anyOther := false, false, false
			for i := range 2 {
				if roles[i].scoped && !passes(i) {
					return false
				}
				if slices.Contains(roles[i].ops, op) {
					granted, others, anyOther = true, others || !roles[i].scoped, anyOther || !roles[i].scoped && passes(i)
				}
			}
			if forPerson && owner > 0 && roles[2].scoped && !passes(2) {
				return false
			}
			return granted && (!others || anyOther) && (!forPerson || slices.Contains(roles[2].ops, op) && passes(2))
		}
		key, listable := d.scoped(parent, "{"+terms+"}"), 0
		listed := key.Call("orders_list", `{}`).Body
		for i, o := range orders {
			uid := nodetest.UIDs(fmt.Sprintf("<%d>", i))
			updated := key.Call("orders_update", `{"uid": %q, "values": {"note": "x"}}`, uid).Status == 200
			if strings.Contains(listed, uid) != may("list", o) || updated != may("update", o) {
				t.Fatalf("%+v with {%s}: listed %t, updated %t, in\n%s", o, terms, strings.Contains(listed, uid), updated, file)
			}
			if may("list", o) {
				listable++
			}
		}
		if reached += listable; listable > 0 {
			webtest.Same(t, key.Call("aggregateRecords", `{"table": "orders"}`).Want(200).Text("result.rows.0.count"), fmt.Sprint(listable))
		}
	}
	webtest.Same(t, reached > 40, true)
}
