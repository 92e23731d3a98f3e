package bounds

import (
	"slices"
	"testing"

	"remit/internal/access/catalog"
)

func TestAChangesetIsOneActionWithOneUndo(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	before := d.Value(everything)
	done := d.free.Call("applyChanges", steps(
		named("acme", step("suppliers_create", `{"values": {"name": "$acme"}}`)),
		named("new", step("createRecord", `{"table": "bills", "values": "{\"number\": \"N\", \"amount\": 100000e-2, \"supplier_uid\": \"$acme\"}"}`)),
		named("two", step("bills_create", `{"rows": [{"number": "X", "amount": 1}, {"number": "Y", "amount": 0.00000001, "supplier_uid": "$acme"}]}`)),
		step("bills_update", `{"uids": ["$new", "$two.rows.1.uid"], "values": {"notes": "$new"}}`),
		step("pay", `{"bill_uid": "$new", "amount": 1000}`),
	)).Want(200, `"risk":"high"`, `"transfer_uid"`)
	d.WantValue("N paid $new $acme,Y open $new $acme", `
		SELECT string_agg(concat_ws(' ', number, state, notes, name), ',' ORDER BY number) FROM app_depot.bills b JOIN app_depot.suppliers s ON s.uid = b.supplier_uid`)
	d.WantValue(done.UID(), "SELECT string_agg(DISTINCT action_uid::text, ',') FROM remit.journal")
	d.admin.Decide("undo", done.UID(), "{}").Want(200)
	d.WantValue(before, everything)

	d.Change("depot", func(app *catalog.App) { app.Role("clerk").Grants = []string{"bills:list", "tools:send_email"} })
	d.free.Call("applyChanges", steps(pay(1, "1"))).Want(404, `There is no tool \"applyChanges\"`)
}

func TestAChangesetWhoseLastStepFailsWritesNothing(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	d.Exec("UPDATE app_depot.bills SET amount = 50000 WHERE number = 'B-9'")
	before := d.Value(everything)
	for _, c := range []struct {
		last   string
		status int
		text   string
	}{
		{pay(1, "60"), 422, "only 40 is owed"},
		{step("bills_create", `{"values": {"number": "B-2", "amount": 1}}`), 409, "steps.3.arguments.values.number"},
		{step("bills_create", `{"values": {"number": "N", "amuont": 1}}`), 422, "steps.3.arguments.values.amuont"},
		// A grant, a readonly column, a row limit either way, and a lock, each beside a script that may do all but the last.
		{step("flags_create", `{"values": {}}`), 404, `steps.3.tool: There is no tool \"flags_create\"`},
		{step("bills_update", `{"uid": %q, "values": {"state": "paid"}}`, bill(2)), 422, "readonly"},
		{step("bills_update", `{"uid": %q, "values": {"amount": 20000}}`, bill(2)), 403, "outside the rows"},
		{step("bills_update", `{"uid": %q, "values": {"notes": "x"}}`, bill(9)), 404, "no row"},
		{step("bills_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, bill(1)), 403, "steps.3"},
		{step("mend", `{"transfer_uid": "$paid"}`), 403, "lock"},
		{step("bills_list", `{}`), 422, "cannot be a step"},
		{step("applyChanges", "%s", steps(pay(2, "1"))), 422, "cannot be a step"},
		{step("revertChanges", `{}`), 422, "cannot be a step"},
		{step("bills_delete", `{"uid": "$later"}`), 422, `no earlier step is called \"later\"`},
		{step("bills_delete", `{"uid": "$many"}`), 422, "is not one uid"},
		{named("paid", pay(2, "1")), 422, "steps.3.as"},
	} {
		d.free.Call("applyChanges", steps(
			step("suppliers_create", `{"values": {"name": "Acme"}}`), named("paid", pay(1, "60")),
			named("many", step("bills_update", `{"uids": %s, "values": {"notes": "x"}}`, bills(3, 2))), c.last,
		)).Want(c.status, c.text)
		d.WantValue(before, everything)
	}
	d.free.Call("applyChanges", steps()).Want(422, "must not be empty")
	d.free.Call("applyChanges", steps(slices.Repeat([]string{pay(1, "0")}, 101)...)).Want(413)
	d.WantValue("0", "SELECT count(*) FROM remit.journal")
}

func TestTheWrapperLowersNoRisk(t *testing.T) {
	t.Parallel()
	d := open(t, "graduations: [{tool: bills_update, tier: auto}, {tool: pay, tier: draft_and_approve, when: 'amount > 50'}]")
	careful, stamp := d.Agent("depot", "careful"), step("stamp", "{}")
	note := step("bills_update", `{"uids": %s, "values": {"notes": "x"}}`, bills(1, 13))
	careful.Call("applyChanges", steps(stamp, stamp)).Want(200, `"risk":"low"`)
	careful.Call("applyChanges", steps(note, stamp)).Want(202, `"risk":"moderate"`)
	careful.Call("applyChanges", steps(stamp, pay(1, "1"), stamp)).Want(202, `"risk":"high"`)
	careful.Call("applyChanges", steps(note, note)).Want(202, `"risk":"high"`)
	careful.Call("applyChanges", steps(slices.Repeat([]string{stamp}, 26)...)).Want(202, `"risk":"high"`)
	d.free.Call("applyChanges", steps(pay(1, "50"))).Want(200)
	d.free.Call("applyChanges", steps(stamp, pay(2, "51"))).Want(202)
	d.WantValue("2 1 0", "SELECT concat_ws(' ', (SELECT count(*) FROM app_depot.flags), (SELECT count(*) FROM app_depot.transfers), (SELECT count(notes) FROM app_depot.bills))")
}

func TestPayingFortyBillsIsOneDecisionAndStepsCanBeDropped(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	careful, browser := d.Agent("depot", "careful"), d.SignIn("admin@example.com")
	var all []string
	for n := 1; n <= 40; n++ {
		all = append(all, pay(n, "100"))
	}
	held := careful.Call("applyChanges", steps(all...)).Want(202).UID()
	d.WantValue("1 0", "SELECT concat_ws(' ', count(*), (SELECT count(*) FROM app_depot.transfers)) FROM remit.actions WHERE status = 'pending'")
	browser.Get("/autopilot").Want(200, "40 steps as one change", "40 transfers", "Amount totals 4,000.").
		Follow("Edit or drop steps").Want(200, "pay B-7, 100").Press("Approve with these values", "drop", "0", "drop", "6").Want(200, "Approved")
	d.WantValue("38 3800", "SELECT concat_ws(' ', count(*), sum(amount)) FROM app_depot.transfers")
	d.WantValue("B-1,B-7", "SELECT string_agg(number, ',' ORDER BY uid) FROM app_depot.bills WHERE state = 'open' AND uid <= $1", bill(40))
	if told := careful.Outcome(held).Want(200); len(told.At("arguments.steps").Items) != 38 || len(told.At("result.results").Items) != 38 {
		t.Errorf("the agent is told %s", told.Body)
	}

	first, second := named("s", step("suppliers_create", `{"values": {"name": "Acme"}}`)), step("bills_create", `{"values": {"number": "N", "amount": 5, "supplier_uid": "$s"}}`)
	held = careful.Call("applyChanges", steps(pay(50, "1"), first, second)).Want(202).UID()
	form := browser.Get("/autopilot/actions/"+held+"/edit").Want(200, "uses $s")
	form.Press("Preview", "drop", "1").Want(422, "Step 3 uses $s from step 2. Drop both, or keep step 2.").Holds("drop", "1")
	form.Press("Preview", "drop", "1", "drop", "2", "steps.0.arguments.amount", "1000").Want(422, "Step 1: only 100 is owed")
	form.Press("Preview", "drop", "0", "drop", "1", "drop", "2").Want(422, "skip the call")
	form.Press("Preview", "drop", "0", "steps.2.arguments.values.amount", "lots").Want(422, "Step 3, amount: must be a number").Marks("steps.2.arguments.values.amount")
	form.Press("Preview", "drop", "0", "steps.2.arguments.values.amount", "7").Want(200, "Nothing has run yet").Press("Approve").Want(200, "Approved")
	d.WantValue("7 Acme 38", "SELECT concat_ws(' ', amount, name, (SELECT count(*) FROM app_depot.transfers)) FROM app_depot.bills JOIN app_depot.suppliers s ON s.uid = supplier_uid")

	// Through the API too, the steps that are left make the very rows that were shown.
	held = careful.Call("applyChanges", steps(pay(60, "1"), step("suppliers_create", `{"values": {"name": "Bolt"}}`))).Want(202).UID()
	shown := d.admin.Action(held).Text("action.changes.1.uid")
	d.admin.Decide("approve", held, `{"arguments": `+steps(step("suppliers_create", `{"values": {"name": "Bolt"}}`))+`}`).Want(200, shown)

	// Without the last note, one would stay that was on no card.
	note := func(text string) string {
		return step("bills_update", `{"uid": %q, "values": {"notes": %q}}`, bill(70), text)
	}
	held = careful.Call("applyChanges", steps(note("never shown"), note("shown"))).Want(202).UID()
	d.admin.Decide("approve", held, `{"arguments": `+steps(note("never shown"))+`}`).Want(409, "stale")
	d.admin.Action(held).Want(200, `"revision":2`, `"notes":"never shown"`)
	d.WantValue("0", "SELECT count(notes) FROM app_depot.bills")
	d.holds()
}

func TestAHeldChangesetRunsOnlyAsItWasShown(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	careful, decider := d.Agent("depot", "careful"), d.Member("depot", "decider@example.com")
	note := step("bills_update", `{"uid": %q, "values": {"notes": "x"}}`, bill(2))
	held := careful.Call("applyChanges", steps(pay(1, "10"), note)).Want(202).UID()
	decider.Decide("approve", held, `{"arguments": `+steps(step("bills_update", `{"filter": "amount > 6000", "values": {"notes": "x"}}`))+`}`).Want(403, "hidden from you")
	d.Exec("UPDATE app_depot.bills SET notes = 'mine' WHERE uid = $1", bill(2))
	decider.Decide("approve", held, "{}").Want(409, "stale")
	d.Change("depot", func(app *catalog.App) { app.Endpoint("pay").Script += "# another script\n" })
	decider.Decide("approve", held, `{"revision": 2}`).Want(409, "stale")
	d.Change("depot", func(app *catalog.App) { app.Table("bills").Locks = []catalog.Op{catalog.Update} })
	decider.Decide("approve", held, `{"revision": 3}`).Want(409, "failed")
	d.WantValue("0", "SELECT count(*) FROM remit.journal")
}
