package bounds

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/web/webtest"
)

func TestFortyCallsOfTwentyFiveRowsAreStopped(t *testing.T) {
	t.Parallel()
	d := open(t, "    budgets: [{rows_written: 210, per: day}]\n")
	var last, first string
	for i := range 40 {
		answer := d.free.Call("bills_update", `{"uids": %s, "values": {"notes": "%d"}}`, bills(1+i%4*25, 25), i)
		if last = answer.UID(); i < 8 {
			first = answer.Want(200).UID()
		} else {
			answer.Want(202)
		}
	}
	d.WantValue("200", "SELECT count(*) FROM remit.journal")
	d.admin.Action(last).Want(200, "The budget is 210 rows written per day, 200 is used, and this call adds 25: 15 too much.")

	// Neither an undo nor an approval moves the meter, and neither a wrapper nor low risk passes it.
	d.admin.Decide("undo", first, "{}").Want(200)
	d.admin.Decide("approve", d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 1}}`, bills(1, 11)).Want(202).UID(), "{}").Want(200)
	six := step("bills_update", `{"uids": %s, "values": {"amount": 2}}`, bills(1, 6))
	d.free.Call("applyChanges", steps(six, step("bills_update", `{"uids": %s, "values": {"amount": 2}}`, bills(7, 5)))).Want(202)
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 3}}`, bills(1, 10)).Want(200)
	stamp := d.free.Call("stamp", "{}").Want(202, `"risk":"low"`)
	d.free.Call("awaitApproval", `{"action_uid": %q, "wait": 0}`, stamp.UID()).Want(202)
	d.free.Call("bills_list", "{}").Want(200)
	d.Agent("depot", "watcher").Call("flags_create", `{"values": {}}`).Want(200)

	d.Exec("UPDATE remit.actions SET created_at = created_at - interval '24 hours' WHERE uid = $1", first)
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 4}}`, bills(1, 25)).Want(200)
	d.free.Call("bills_update", `{"uid": %q, "values": {"amount": 5}}`, bill(1)).Want(202)
}

func TestCallsRacingOnTwoNodesNeverPassABudget(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ budget, ran string }{
		"the last row": {"{rows_written: 1, per: hour}", "1"},
		"a sum":        {"{sum: bills.amount, max: 7.5, per: week}", "7"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := open(t, "    budgets: ["+c.budget+"]\n")
			clients := []*webtest.Client{d.free, d.free.On(d.Node())}
			var racing sync.WaitGroup
			for i := range 40 {
				racing.Go(func() { clients[i%2].Call("bills_update", `{"uid": %q, "values": {"amount": 99}}`, bill(i+1)) })
			}
			racing.Wait()
			d.WantValue(c.ran, "SELECT count(*) FROM app_depot.bills WHERE amount = 99")
			d.WantValue("40", "SELECT count(*) FROM remit.actions WHERE agent = 'free' AND status IN ('executed', 'pending')")
		})
	}
}

func TestASumCountsAbsoluteChangesExactly(t *testing.T) {
	t.Parallel()
	d := open(t, "    budgets: [{sum: bills.amount, max: 200.00000001, per: day}, {sum: transfers.amount, max: 50, per: month}]\n")
	d.Exec("UPDATE app_depot.bills SET amount = 130 WHERE uid = $1", bill(2))
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 120}}`, bills(1, 2)).Want(200) // up 20 and down 10
	d.free.Call("bills_delete", `{"uid": %q}`, bill(3)).Want(200)
	d.free.Call("bills_create", `{"values": {"number": "credit", "amount": -70}}`).Want(200)
	over := d.free.Call("bills_create", `{"values": {"number": "N", "amount": 0.00000002}}`).Want(202).UID()
	d.admin.Action(over).Want(200, "200.00000001 of bills.amount per day, 200 is used", "0.00000001 too much").Lacks("transfers")
	// The total takes in rows that this person may not read.
	d.Member("depot", "decider@example.com").Action(over).Want(200, "It would pass a budget of free.").Lacks("is used")
	d.free.Call("bills_create", `{"values": {"number": "N", "amount": 0.00000001}}`).Want(200)
	d.free.Call("bills_update", `{"uid": %q, "values": {"notes": "moves nothing"}}`, bill(1)).Want(200)

	d.free.Call("applyChanges", steps(pay(4, "30"), pay(5, "30"))).Want(202)
	d.free.Call("pay", `{"bill_uid": %q, "amount": 50}`, bill(4)).Want(200)
	d.Change("depot", func(app *catalog.App) {
		apps.RenameColumn(app, app.Table("bills").Column("amount"), "total")
		apps.RenameTable(app, app.Table("suppliers"), "bills_of")
	})
	d.free.Call("bills_update", `{"uid": %q, "values": {"total": 101}}`, bill(9)).Want(202)
}

func TestBudgetsInTheFileAndOnThePage(t *testing.T) {
	t.Parallel()
	d := open(t, "    budgets: [{rows_written: 0, per: hour}, {sum: transfers.amount, max: 9007199254740993.5, per: day}]\n")
	apply := func(text []byte) (*apps.Plan, error) {
		file, err := appfile.Parse(text)
		if err != nil {
			return nil, err
		}
		plan, err := d.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
		return plan, file.Locate(err)
	}
	exported, err := appfile.Export(d.App("depot"))
	d.Must(err)
	if plan, err := apply(exported); err != nil || len(plan.Steps) > 0 || !strings.Contains(string(exported), "max: 9007199254740993.5,") {
		t.Errorf("the export does not stand: %v %v\n%s", plan, err, exported)
	}
	for budget, why := range map[string]string{
		"{rows_written: 1}":                                        "per: must be one of hour, day, week, month",
		"{rows_written: 1.5, per: day}":                            "must be a whole number",
		"{per: day}":                                               "either rows_written, or sum and max",
		"{rows_written: 1, max: 2, per: day}":                      "either rows_written, or sum and max",
		"{sum: bills.notes, max: 1, per: day}":                     "no integer or decimal column",
		"{sum: bills.amount, per: day}":                            "max: must be a number",
		"{sum: bills.amount, max: -1, per: day}":                   "max: must be a number",
		"{rows: 1, per: day}":                                      "unknown key",
		"{rows_written: 1, per: day}, {rows_written: 2, per: day}": "already has",
	} {
		line := fmt.Sprintf("line %d: ", strings.Count(depotFile, "\n")+1)
		if _, err := apply([]byte(depotFile + "    budgets: [" + budget + "]")); err == nil || !strings.Contains(err.Error(), why) || !strings.Contains(err.Error(), line) {
			t.Errorf("%s: %v, want %s%s", budget, err, line, why)
		}
	}

	browser := d.SignIn("admin@example.com")
	d.free.Call("stamp", "{}").Want(202)
	browser.Get("/autopilot").Want(200, "Why it waits: It would pass a budget of free. The budget is 0 rows written per hour", "1 too much")
	agent := browser.Get("/apps/depot/agents/free").Press("Set budget", "max", "many").Want(422).Marks("max").Holds("max", "many")
	agent = agent.Press("Set budget", "max", "4", "per", "hour").Want(200, "give free a budget of 4 rows written per hour", "take from free the budget of 0 rows")
	d.free.Call("pay", `{"bill_uid": %q, "amount": 12.5}`, bill(1)).Want(200)
	agent = agent.Press("Save").Want(200, "4 rows written per hour: 1 used", "of transfers.amount per day: 12.5 used")
	if got := strings.Join(agent.Attributes("meter", "value"), " "); got != "25 0" {
		t.Errorf("the meters show %s", got)
	}
	agent.Press("Remove").Want(200, "transfers.amount per day").Lacks("per hour:")
}
