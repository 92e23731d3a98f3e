package gate_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/models"
)

const shopSQL = `
	CREATE TABLE orders (id serial PRIMARY KEY, code text UNIQUE, total numeric NOT NULL DEFAULT 0);
	INSERT INTO orders (code, total) VALUES ('A', 10), ('B', 20)`

// shopApp adds to the books a table in a source, and a script that reaches whichever tables it is given.
const shopApp = `
tables: {orders: {source: $source, attach: public.orders}}
roles: {clerk: {grants: ["vendors:*", "invoices:*", "payments:*", "invoices:pay", "tools:*", "orders:*", "orders:touch", analysis:sql]},
  approver: {grants: ["orders:*", approvals:decide]}}
endpoints:
  touch:
    action: orders:touch
    input: {first: text, second: text}
    expose: {tool: touch, description: Read one table and add to another., risk: moderate}
    script: |
      def handle(input):
          return db.create(input["second"], {"code" if input["second"] == "orders" else "number": str(len(db.list(input["first"])))})["uid"]`

type shop struct {
	*nodetest.Books
	source nodetest.Source
	// a is the uid of the order A.
	a string
}

func newShop(t *testing.T, f *nodetest.Fixture, overlays ...string) shop {
	s := shop{source: f.Source(t, "s"+strings.ToLower(rand.Text()[:8]), shopSQL)}
	s.Books = f.Books(t, append([]string{strings.Replace(shopApp, "$source", s.source.Name, 1)}, overlays...)...)
	s.a = s.Trusted.Call("orders_list", `{"filter": "code = 'A'"}`).At("rows.0.uid")
	return s
}

func (s shop) orders() string {
	return s.source.Value("SELECT string_agg(code || ' ' || total, ', ' ORDER BY code) FROM orders")
}

func (s shop) set(caller nodetest.Caller, total int) nodetest.Answer {
	return caller.Call("orders_update", `{"uid": %q, "values": {"total": %d}}`, s.a, total)
}

// failAtHome keeps attempts from being settled, as if their node had died once the source had committed.
func (s shop) failAtHome() (mend func()) {
	s.Exec("ALTER TABLE remit.attempts ADD CONSTRAINT open CHECK (NOT settled) NOT VALID")
	return func() { s.Exec("ALTER TABLE remit.attempts DROP CONSTRAINT open") }
}

// sweep does what a node does each second, and wants nothing left behind.
func (s shop) sweep() {
	s.T.Helper()
	s.Exec("UPDATE remit.attempts SET created_at = created_at - interval '1 minute'")
	s.Must(s.Gate.SettleAttempts(s.T.Context()))
	s.WantValue("0", "SELECT count(*) FROM remit.attempts")
	expect.Same(s.T, s.source.Value("SELECT (SELECT count(*) FROM remit_link.receipts) + (SELECT count(*) FROM remit_link.journal)"), "0")
}

func (s shop) status(action string) models.Status { return s.Action(action).Status }

func TestWritesToASource(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	const untouched = "A 10, B 20"
	for name, test := range map[string]func(*testing.T, shop){
		"held, approved and undone": func(t *testing.T, s shop) {
			held := s.set(s.Careful, 11).Held()
			expect.Same(t, s.orders(), untouched)
			s.source.Exec("UPDATE orders SET total = 12 WHERE code = 'A'")
			s.Ada.Approve(held).Want("stale")
			s.source.Exec("UPDATE orders SET total = 10 WHERE code = 'A'")
			s.Ada.Skip(held).Want("skipped")

			held = s.set(s.Careful, 15).Held()
			s.Ada.Approve(held).Ran()
			expect.Same(t, s.orders(), "A 15, B 20")
			s.Ada.Undo(held).Ran()
			expect.Same(t, s.orders()+" "+string(s.status(held)), untouched+" undone")
		},
		"committed, and then lost": func(t *testing.T, s shop) {
			s.Trusted.Key = "once"
			mend := s.failAtHome()
			begun := s.set(s.Trusted, 11).Want("running")
			expect.Same(t, string(begun.Result), "")
			expect.Same(t, s.set(s.Trusted, 11).Want("running").ActionUID, begun.ActionUID)
			_, err := s.Gate.Cancel(t.Context(), s.Trusted.ID(), begun.ActionUID)
			expect.Same(t, fault.From(err).Code, fault.Conflict)
			s.Admin.Undo(begun.ActionUID).Want("conflict")
			mend()
			s.sweep()
			expect.Same(t, s.set(s.Trusted, 11).Want("executed", `"total":11`).ActionUID, begun.ActionUID)
			s.Admin.Undo(begun.ActionUID).Ran()
			expect.Same(t, s.orders(), untouched)
		},
		"lost before the commit": func(t *testing.T, s shop) {
			s.Trusted.Key = "once"
			mend := s.source.CutAtCommit()
			begun := s.set(s.Trusted, 11).Want("running").ActionUID
			mend()
			s.sweep()
			expect.Same(t, s.orders()+" "+string(s.status(begun)), untouched+" failed")
			s.WantValue("0", "SELECT count(*) FROM remit.journal WHERE action_uid = $1", begun)
			s.set(s.Trusted, 11).Ran()
		},
		"an approval that is lost waits again": func(t *testing.T, s shop) {
			held := s.set(s.Careful, 11).Held()
			mend := s.source.CutAtCommit()
			s.Ada.Edit(held, `{"uid": "`+s.a+`", "values": {"total": 13}}`).Want("running")
			s.Ada.Skip(held).Want("conflict")
			mend()
			s.sweep()
			decisions, err := actionlog.DecisionsOf(t.Context(), s.DB.Pool, s.Action(held).UID)
			s.Must(err)
			expect.Same(t, len(decisions), 0)
			s.Ada.Approve(held).Ran()
			expect.Same(t, s.orders(), "A 11, B 20")
		},
		"an undo counts once it has committed": func(t *testing.T, s shop) {
			write := s.set(s.Trusted, 11).Ran()
			mend := s.source.CutAtCommit()
			s.Admin.Undo(write).Want("running")
			mend()
			s.Admin.Undo(write).Want("conflict")
			s.sweep()
			expect.Same(t, s.orders()+" "+string(s.status(write)), "A 11, B 20 executed")
			mend = s.failAtHome()
			s.Admin.Undo(write).Want("running")
			mend()
			s.sweep()
			expect.Same(t, s.orders()+" "+string(s.status(write)), untouched+" undone")
		},
		"a budget is reserved until the attempt is settled": func(_ *testing.T, s shop) {
			s.Amend(`agents: {trusted: {budgets: [{sum: orders.total, max: 100, per: day}]}}`)
			s.wantReserved()
		},
		"and so is a total": func(_ *testing.T, s shop) {
			s.Amend(`rules: {much: {table: orders, total: {sum: total, over: 100, per: day}, approvers: [approver]}}`)
			s.wantReserved()
		},
		"messages wait for the commit": func(t *testing.T, s shop) {
			held := s.Trusted.Call("applyChanges", `{"steps": [{"tool": "orders_create", "arguments": {"values": {"code": "C"}}},
				{"tool": "send_email", "arguments": {"to": "a@example.com", "subject": "S", "body": "B"}}]}`).Held()
			mend := s.source.CutAtCommit()
			s.Admin.Approve(held).Want("running")
			mend()
			message := s.Action(s.Value("SELECT uid FROM remit.actions WHERE changeset_uid = $1", held))
			if due, err := actionlog.Due(t.Context(), s.DB, message.UID, nil); due || err == nil {
				t.Errorf("the message is due: %v, %v", due, err)
			}
			s.sweep()
			expect.Same(t, s.orders()+" "+string(s.status(held))+" "+string(s.status(message.UID.String())), untouched+" failed cancelled")
		},
		"one action, one database": func(t *testing.T, s shop) {
			spans := []string{"Remit's own database", "the source " + s.source.Name}
			s.Trusted.Call("touch", `{"first": "invoices", "second": "orders"}`).Want("invalid", spans...)
			s.Trusted.Call("touch", `{"first": "orders", "second": "invoices"}`).Want("invalid", spans...)
			s.Trusted.Call("applyChanges", `{"steps": [{"tool": "orders_create", "arguments": {"values": {"code": "C"}}},
				{"tool": "invoices_create", "arguments": {"values": {"number": "N"}}}]}`).Want("invalid", spans...)
			s.Trusted.Call("runQuery", `{"sql": "SELECT 1 FROM orders, invoices"}`).Want("invalid", "orders is in "+spans[1], "invoices is in "+spans[0])
			expect.Same(t, s.orders()+"; "+s.Invoices(), untouched+"; "+nodetest.Untouched)

			s.Trusted.Call("runQuery", `{"sql": "SELECT sum(total) FROM orders"}`).Want("executed", "[[30]]")
			s.Ada.Approve(s.Careful.Call("touch", `{"first": "orders", "second": "orders"}`).Held()).Ran()
			expect.Same(t, s.orders(), "2 0, "+untouched)
		},
		"a source that is down": func(t *testing.T, s shop) {
			s.Trusted.Key = "once"
			done, held := s.set(s.Trusted, 11).Ran(), s.set(s.Careful, 12).Held()
			defer s.source.Down()()

			expect.Same(t, s.set(s.Trusted, 11).Ran(), done)
			s.Trusted.Key = ""
			s.set(s.Trusted, 13).Want("unavailable")
			s.Ada.Approve(held).Want("unavailable")
			s.Trusted.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Ran()
			s.Trusted.Call("aggregateRecords", `{"table": "invoices"}`).Ran()
			s.Pause("careful", true)
			s.Ada.Skip(held).Want("skipped")
		},
		"a write that waits on the source does not keep the app from changing": func(t *testing.T, s shop) {
			s.source.Exec(`CREATE TABLE gate (); CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NEW; END $$;
				CREATE TRIGGER stall BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION stall()`)
			answered := make(chan nodetest.Answer)
			go func() { answered <- s.set(s.Trusted, 11) }()
			expect.Eventually(t, "the write stalls", func() bool {
				return s.source.Value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()") == "1"
			})
			s.Pause("trusted", true)
			s.source.Exec("INSERT INTO gate DEFAULT VALUES")
			(<-answered).Want("forbidden", "paused")
			expect.Same(t, s.orders(), untouched)
		},
		"a rehearsal": func(t *testing.T, s shop) {
			rehearsal, err := s.Gate.Rehearse(t.Context(), s.Admin.Person, s.Trusted.Request("touch", `{"first": "orders", "second": "orders"}`))
			s.Must(err)
			expect.Same(t, len(rehearsal.Card.Changes), 1)
			expect.Same(t, s.orders(), untouched)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, f)
			test(t, s)
			s.sweep()
		})
	}
}

// wantReserved expects a limit of 100 on the changes to the orders' totals.
func (s shop) wantReserved() {
	create := func(code string, total int) nodetest.Answer {
		return s.Trusted.Call("orders_create", `{"values": {"code": %q, "total": %d}}`, code, total)
	}
	mend := s.source.CutAtCommit()
	create("C", 60).Want("running")
	mend()
	create("D", 30).Ran()
	create("E", 60).Held()
	s.sweep()
	create("F", 60).Ran()
	create("G", 20).Held()
}

func TestARewindInASource(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.Working(t))
	since := time.Now()
	s.set(s.Trusted, 11).Ran()
	s.Trusted.Call("orders_create", `{"values": {"code": "C"}}`).Ran()
	s.Trusted.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Ran()
	preview, err := s.Rewinds.Preview(t.Context(), s.Admin.Access(), "trusted", since)
	s.Must(err)
	uid, err := s.Rewinds.Start(t.Context(), s.Admin.Access(), models.ViaREST, "trusted", since)
	s.Must(err)
	report, err := s.Rewinds.Get(t.Context(), s.Admin.Access(), uid.String(), time.Minute)
	s.Must(err)
	expect.Same(t, [2]int{preview.Undone, report.Undone}, [2]int{3, 3})
	expect.Same(t, s.orders()+"; "+s.Invoices(), "A 10, B 20; "+nodetest.Untouched)
	expect.Eventually(t, "the receipts are cleared", func() bool { return s.source.Value("SELECT count(*) FROM remit_link.receipts") == "0" })
}
