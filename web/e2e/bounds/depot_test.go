// Package bounds tests what bounds and reverses an agent: changesets, budgets, rewind and the sealed log.
package bounds

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/node/core"
	"remit/internal/tools/outbound/smtptest"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const depotFile = `
app: depot
tables:
  suppliers:
    columns:
      name: {type: text, required: true, unique: true}
      iban: text
  bills:
    columns:
      number: {type: text, required: true, unique: true}
      amount: {type: decimal, required: true}
      state: {type: enum, values: [open, paid], default: open}
      notes: text
      supplier_uid: {type: reference, table: suppliers}
  transfers:
    locks: [update]
    columns:
      bill_uid: {type: reference, table: bills, required: true}
      amount: {type: decimal, required: true}
  flags:
    columns:
      name: text
roles:
  clerk:
    grants: ["bills:*", "suppliers:*", bills:pay, bills:stamp, bills:mend, "tools:*"]
    rows: {bills: "amount < 10000"}
    readonly: {bills: [state]}
  watcher:
    grants: [bills:list, bills:get, "flags:*", "tools:*"]
  decider:
    grants: [approvals:decide, "bills:*", "suppliers:*", "transfers:*"]
    rows: {bills: "amount < 5000"}
members:
  decider@example.com: {roles: [decider]}
endpoints:
  pay:
    action: bills:pay
    input:
      bill_uid: {type: reference, table: bills, required: true}
      amount: {type: decimal, required: true}
    expose: {description: Pay a bill., risk: high}
    script: |
      def handle(input):
          bill = db.get("bills", input["bill_uid"])
          owed = bill["amount"] - sum([t["amount"] for t in db.list("transfers", where = {"bill_uid": bill["uid"]})])
          if input["amount"] > owed:
              fail("only %s is owed" % owed)
          transfer = db.create("transfers", input)
          if input["amount"] == owed:
              db.update("bills", bill["uid"], {"state": "paid"})
          return {"transfer_uid": transfer["uid"]}
  stamp:
    action: bills:stamp
    expose: {description: Raise a flag., risk: low}
    script: |
      def handle(input):
          db.create("flags", {"name": "stamped"})
  mend:
    action: bills:mend
    input: {transfer_uid: {type: reference, table: transfers}}
    expose: {description: Change a transfer., risk: low}
    script: |
      def handle(input):
          db.update("transfers", input["transfer_uid"], {"amount": 0})
agents:
  careful: {roles: [clerk]}
  watcher: {roles: [watcher], auto_approve: true}
  free:
    roles: [clerk]
    auto_approve: true
`

type depot struct {
	*webtest.Site
	admin, free *webtest.Client
	mail        *smtptest.Server
}

// open starts the depot with 100 bills of 100 each. more goes on from the agent free.
func open(t testing.TB, more string) depot {
	t.Helper()
	d := depot{mail: smtptest.Start(t)}
	d.Site = webtest.New(t, func(c *core.Config) {
		c.Providers.SMTPURL, c.Providers.MailFrom = d.mail.URL, "depot@example.com"
	})
	d.Apply(depotFile + more)
	d.Exec(`INSERT INTO app_depot.bills (uid, number, amount, state, created_at, updated_at)
		SELECT ('00000000-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid, 'B-' || n, 100, 'open', now(), now() FROM generate_series(1, 100) n`)
	d.admin, d.free = d.Admin("depot"), d.Agent("depot", "free")
	return d
}

func bill(n int) string { return fmt.Sprintf("00000000-0000-7000-8000-%012d", n) }

// bills is a JSON list of the uids of some bills in a row.
func bills(first, count int) string {
	uids := make([]string, count)
	for i := range uids {
		uids[i] = `"` + bill(first+i) + `"`
	}
	return "[" + strings.Join(uids, ",") + "]"
}

func step(tool, arguments string, values ...any) string {
	return fmt.Sprintf(`{"tool": %q, "arguments": %s}`, tool, fmt.Sprintf(arguments, values...))
}

func named(name, step string) string { return fmt.Sprintf(`{"as": %q, %s`, name, step[1:]) }

func steps(all ...string) string { return `{"steps": [` + strings.Join(all, ",") + `]}` }

func pay(n int, amount string) string {
	return step("pay", `{"bill_uid": %q, "amount": %s}`, bill(n), amount)
}

// everything is every row of every table, but for when it was last written.
const everything = `SELECT string_agg((r - 'updated_at')::text, E'\n' ORDER BY r->>'uid') FROM (
	SELECT to_jsonb(t) r FROM app_depot.bills t UNION ALL SELECT to_jsonb(t) FROM app_depot.suppliers t UNION ALL
	SELECT to_jsonb(t) FROM app_depot.transfers t UNION ALL SELECT to_jsonb(t) FROM app_depot.flags t) rows`

// holds fails the test unless the log verifies.
func (d depot) holds() {
	d.T.Helper()
	verdict, err := d.Chain.Verify(d.T.Context())
	if d.Must(err); len(verdict.Breaks) > 0 {
		d.T.Fatalf("the log does not verify: %v", verdict.Breaks)
	}
}
