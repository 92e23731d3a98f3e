package changeset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/tools/changeset"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func step(tool, arguments string) string {
	return fmt.Sprintf(`{"tool": %q, "arguments": %s}`, tool, arguments)
}

func as(name, step string) string { return fmt.Sprintf(`{"as": %q, %s`, name, step[1:]) }

func steps(all ...string) string { return `{"steps": [` + strings.Join(all, ", ") + `]}` }

var (
	newBill  = as("bill", step("invoices_create", `{"values": {"number": "B-1", "amount": 50}}`))
	newBills = as("bills", step("invoices_create", `{"rows": [{"number": "B-1"}, {"number": "B-2"}]}`))
	raise    = step("invoices_update", `{"uid": "<11>", "values": {"amount": 150}}`)
)

func TestAStepRefersToAnEarlierOnesRow(t *testing.T) {
	t.Parallel()
	const paid = "SELECT number, p.amount FROM payments p JOIN invoices i ON i.uid = invoice_uid WHERE p.uid != '<21>' ORDER BY 1"
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name        string
		steps       []string
		query, want string
	}{
		{"in a reference", []string{newBill, step("payments_create", `{"values": {"invoice_uid": "$bill", "amount": 5}}`)}, paid, "B-1 5"},
		{"in a script's input", []string{newBill, step("pay_invoice", `{"invoice_uid": "$bill", "amount": 5}`)}, paid, "B-1 5"},
		{"by a path", []string{newBills, step("payments_create", `{"rows": [{"invoice_uid": "$bills.rows.1.uid"}]}`)}, paid, "B-2"},
		{"in values that came as a string", []string{newBill, step("payments_create", `{"values": "{\"invoice_uid\": \"$bill\"}"}`)}, paid, "B-1"},
		{"by folded names", []string{
			as("bill", step("createRecord", `{"table": "invoices", "values": {"number": "B-1"}}`)), step("createRecord", `{"table": "payments", "values": {"invoice_uid": "$bill"}}`),
		}, paid, "B-1"},
		{"a script's only uid", []string{
			as("paid", step("pay_invoice", `{"invoice_uid": "<11>", "amount": 5}`)), step("payments_update", `{"uid": "$paid", "values": {"amount": 6}}`),
		}, paid, "A-1 6"},
		{"in uids, but not in text", []string{newBill, step("invoices_update", `{"uids": ["$bill", "<11>"], "values": {"note": "$bill"}}`)},
			"SELECT number, note FROM invoices WHERE note IS NOT NULL ORDER BY 1", "A-1 $bill, B-1 $bill"},
		{"a filter sees what was written before", []string{raise, step("invoices_update", `{"filter": "amount = 150", "values": {"note": "seen"}}`)},
			"SELECT number FROM invoices WHERE note = 'seen'", "A-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			b.Ada.Approve(b.Careful.Call(changeset.Name, steps(c.steps...)).Held()).Ran()
			expect.Same(t, b.SQL(c.query), c.want)
		})
	}
}

func TestARefusalNamesItsStepAndWritesNothing(t *testing.T) {
	t.Parallel()
	thousand := step("payments_create", `{"rows": [`+strings.Repeat(`{"amount": 1},`, 999)+`{"amount": 1}]}`)
	b := nodetest.Idle(t).Books(t, `tables: {vendors: {locks: [create]}}`, `roles: {clerk: {rows: {invoices: "amount < 250 OR amount IS NULL"}, readonly: {invoices: [status]}}}`)
	for _, c := range []struct {
		name       string
		steps      []string
		want, path string
	}{
		{"no steps", nil, "invalid", "steps"},
		{"too many", slices.Repeat([]string{raise}, 101), "too_large", "steps"},
		{"too many rows in all", []string{newBills, thousand}, "too_large", "steps.1"},
		{"a tool that is not held", []string{raise, step("vendors_create", `{"values": {"name": "x"}}`)}, "not_found", "steps.1.tool"},
		{"a read", []string{raise, step("invoices_list", `{}`)}, "invalid", "steps.1.tool"},
		{"a write after a message", []string{step("send_slack", `{"channel": "#a", "text": "b"}`), raise}, "invalid", "steps.1.tool"},
		{"an undo", []string{raise, step("revertChanges", `{}`)}, "invalid", "steps.1.tool"},
		{"a changeset", []string{step(changeset.Name, steps(raise))}, "invalid", "steps.0.tool"},
		{"a folded tool's table", []string{step("createRecord", `{"table": "vendors"}`)}, "invalid", "steps.0.arguments.table"},

		{"a bad value", []string{raise, step("payments_create", `{"values": {"amount": "lots"}}`)}, "invalid", "steps.1.arguments.values.amount"},
		{"a readonly column", []string{step("invoices_update", `{"uid": "<11>", "values": {"status": "paid"}}`)}, "invalid", "steps.0.arguments.values.status"},
		{"a hidden row", []string{raise, step("invoices_delete", `{"uid": "<13>"}`)}, "not_found", "steps.1"},
		{"out of the row limit and back", []string{step("invoices_update", `{"uid": "<11>", "values": {"amount": 999}}`), raise}, "forbidden", "steps.0"},
		{"a clash between steps", []string{newBill, newBills}, "conflict", "steps.1"},
		{"a script that sees the step before", slices.Repeat([]string{step("pay_invoice", `{"invoice_uid": "<11>", "amount": 60}`)}, 2), "invalid", "steps.1"},

		{"a name twice", []string{newBill, as("bill", raise)}, "invalid", "steps.1.as"},
		{"a name with a dot", []string{as("a.b", raise)}, "invalid", "steps.0.as"},
		{"a later step's name", []string{step("invoices_delete", `{"uid": "$bill"}`), newBill}, "invalid", "steps.0.arguments.uid"},
		{"a step with no name", []string{raise, step("invoices_delete", `{"uid": "$"}`)}, "invalid", "steps.1.arguments.uid"},
		{"a step of several rows", []string{newBills, step("invoices_delete", `{"uid": "$bills"}`)}, "invalid", "steps.1.arguments.uid"},
		{"a path to no uid", []string{newBill, step("invoices_delete", `{"uid": "$bill.row.amount"}`)}, "invalid", "steps.1.arguments.uid"},
	} {
		answer := b.Trusted.Call(changeset.Name, steps(c.steps...))
		expect.Same(t, c.name+": "+answer.Outcome(), c.name+": "+c.want)
		expect.Contains(t, answer.Says(), c.path)
		expect.Same(t, b.Invoices()+" "+b.SQL("SELECT uid FROM payments"), nodetest.Untouched+" <21>")
	}
}

func TestAChangesetIsAsRiskyAsItsWorstStepWithRowsSummed(t *testing.T) {
	t.Parallel()
	bulk := step("invoices_update", `{"filter": "note = 'bulk'", "values": {"amount": 2}}`)
	cheap := step("pay_invoice", `{"invoice_uid": "<11>", "amount": 1}`)
	b := nodetest.Idle(t).Books(t, `endpoints: {pay: {expose: {risk: low}}}`)
	b.AddInvoices(13)
	for _, c := range []struct {
		name  string
		steps []string
		want  models.Risk
	}{
		{"low scripts", []string{cheap, cheap}, models.Low},
		{"26 low scripts", slices.Repeat([]string{cheap}, 26), models.High},
		{"an update first", []string{raise, cheap}, models.Moderate},
		{"a delete in the middle", []string{raise, step("payments_delete", `{"uid": "<21>"}`), cheap}, models.High},
		{"a row that is made and deleted", []string{newBill, step("invoices_delete", `{"uid": "$bill"}`)}, models.High},
		{"25 rows", append(slices.Repeat([]string{raise}, 12), bulk), models.Moderate},
		{"the same 13 rows twice", []string{bulk, bulk}, models.High},
	} {
		answer := b.Careful.Call(changeset.Name, steps(c.steps...))
		expect.Same(t, fmt.Sprint(c.name, ": ", answer.Risk, answer.OK), fmt.Sprint(c.name, ": ", c.want, c.want == models.Low))
	}
}

func TestAHoldOnAStepHoldsTheWhole(t *testing.T) {
	t.Parallel()
	set := func(amount string) string {
		return step("invoices_update", `{"uid": "<11>", "values": {"amount": `+amount+`}}`)
	}
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: invoices_update, when: "values.amount > 1000", tier: draft_and_approve}]`)
	b.Trusted.Call(changeset.Name, steps(newBill, set("5000"))).Held()
	b.Trusted.Call(changeset.Name, steps(set("5000"), set("5"))).Held()
	b.Trusted.Call(changeset.Name, steps(set("1000"), set("5"))).Ran()
}

func TestDroppingSteps(t *testing.T) {
	t.Parallel()
	payBill := step("pay_invoice", `{"invoice_uid": "$bill", "amount": 5}`)
	markLarge := step("invoices_update", `{"filter": "amount < 120", "values": {"note": "small"}}`)
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name         string
		asked, left  []string
		want, number string
	}{
		{"the last", []string{newBill, raise}, []string{newBill}, "executed", "B-1"},
		{"one before a create, whose uid stays", []string{raise, newBill, payBill}, []string{newBill, payBill}, "executed", "B-1"},
		{"one that a later step needs", []string{newBill, payBill}, []string{payBill}, "invalid", ""},
		{"one that kept a row from a later filter", []string{raise, markLarge}, []string{markLarge}, "stale", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			held := b.Careful.Call(changeset.Name, steps(c.asked...)).Held()
			shown := fmt.Sprint(b.Ada.Card(held).Changes)
			if b.Ada.Edit(held, steps(c.left...)).Want(c.want).OK {
				expect.Contains(t, shown, b.SQL("SELECT uid FROM invoices WHERE number = 'B-1'"))
			}
			expect.Same(t, b.SQL("SELECT number FROM invoices WHERE number LIKE 'B%'"), c.number)
			expect.Same(t, b.SQL("SELECT amount, note FROM invoices WHERE uid = '<11>'"), "100")
		})
	}
}

func TestAScriptThatChangesReturnsTheCardThoughItsEffectIsTheSame(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := b.Careful.Call(changeset.Name, steps(raise, step("pay_invoice", `{"invoice_uid": "<11>", "amount": 1}`))).Held()
	b.Amend(fmt.Sprintf(`endpoints: {pay: {script: %q}}`, b.Current().Endpoint("pay").Script+"# reviewed\n"))
	b.Ada.Approve(held).Want("stale")
}

func TestNeedsListsTheStepsThatArgumentsReferTo(t *testing.T) {
	t.Parallel()
	update := nodetest.Idle(t).Books(t).Trusted.Rights().Tools().Get("invoices_update").Input
	for arguments, want := range map[string]string{
		`{"uid": "$a", "values": {"vendor_uid": "$b.rows.0.uid"}}`:  "a b",
		`{"uids": ["$b", "$a", "$b"]}`:                              "a b",
		`{"filter": "$a", "values": {"note": "$b", "other": "$c"}}`: "",
	} {
		parsed, err := exactjson.Parse([]byte(arguments))
		expect.NoError(t, err)
		expect.SameList(t, changeset.Needs(update, parsed), strings.Fields(want)...)
	}
}
