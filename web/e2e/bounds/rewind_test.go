package bounds

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/models"
	"remit/web/webtest"
)

// reacting has another agent flag each bill that is marked urgent, and mail for each flag, at once or after a delay.
const reacting = `
graduations:
  - {tool: send_email, recipients: [now.example], tier: auto}
  - {tool: send_email, recipients: [later.example], tier: auto_with_undo}
playbooks:
  flag:
    agent: watcher
    trigger: {type: data_change, collection: bills, on: [update], where: "changed('notes') AND new.notes LIKE 'urgent%'"}
    steps:
      - {tool: flags_create, values: {name: "{{ trigger.record.notes }}"}}
  mail:
    agent: watcher
    trigger: {type: data_change, collection: flags, on: [create], where: "new.name = 'urgent mail'"}
    steps:
      - {tool: send_email, to: boss@now.example, subject: Urgent, body: Look.}
      - {tool: send_email, to: boss@later.example, subject: Urgent, body: Look.}
      - {tool: send_email, to: boss@held.example, subject: Urgent, body: Look.}
      - {tool: flags_create, values: {name: never}}
`

func (d depot) rewind(since time.Time, dry bool) *webtest.Response {
	d.T.Helper()
	answer := d.admin.Do(http.MethodPost, "/api/apps/depot/agents/free/rewind", fmt.Sprintf(`{"since": %q, "dry_run": %t}`, since.Format(time.RFC3339Nano), dry))
	for answer.Status == http.StatusAccepted {
		answer = d.admin.Do(http.MethodGet, "/api/apps/depot/rewinds/"+answer.Text("rewind_uid")+"?wait=25", "")
	}
	return answer.Want(200, `"ok":true`)
}

// previewThenRewind also fails the test unless the preview changes nothing, and says just what the report then does.
func (d depot) previewThenRewind(since time.Time) *webtest.Response {
	d.T.Helper()
	state := "SELECT concat((SELECT version FROM remit.apps), (SELECT string_agg(status, '' ORDER BY uid) FROM " + webtest.Entries + "), (" + everything + "))"
	before := d.Value(state)
	preview := d.rewind(since, true)
	d.WantValue(before, state)
	report := d.rewind(since, false)
	for _, key := range []string{"writes", "undone", "rows", "conflicts", "cancelled", "not_recallable"} {
		if said, did := preview.At(key).String(), report.At(key).String(); said != did {
			d.T.Errorf("%s: the preview said %.2000s\nand the report %.2000s", key, said, did)
		}
	}
	return report
}

func (d depot) note(n int, text string) *webtest.Response {
	return d.free.Call("bills_update", `{"uid": %q, "values": {"notes": %q}}`, bill(n), text).Want(200)
}

// runAway makes about so many writes of each of so many rows. Meanwhile a person edits the amounts of the first ten bills.
func (d depot) runAway(writes, rows int) {
	browser, random := d.SignIn("admin@example.com"), rand.New(rand.NewPCG(9, 9))
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 1, "notes": "mine"}}`, bills(1, 25)).Want(200)
	var person sync.WaitGroup
	person.Go(func() {
		for n := 1; n <= 10; n++ {
			browser.Get("/apps/depot/tables/bills/rows/"+bill(n)).Press("Save", "values.amount", "777").Want(200)
		}
	})
	d.note(30, "urgent mail")
	for i := 0; i*rows < writes; i++ {
		switch kind := random.IntN(10); {
		case kind < 4:
			d.free.Call("bills_update", `{"uids": %s, "values": {"notes": "%d"}}`, bills(1+random.IntN(50), rows), i).Want(200)
		case kind < 7:
			d.free.Call("bills_update", `{"uids": %s, "values": {"amount": %d}}`, bills(11+random.IntN(40), rows), 200+i%1000).Want(200)
		default:
			names := make([]string, rows)
			for j := range names {
				names[j] = fmt.Sprintf(`{"name": "S-%d-%d"}`, i, j)
			}
			d.free.Call("suppliers_create", `{"rows": [%s]}`, strings.Join(names, ",")).Want(200)
		}
		if i%50 == 0 {
			d.note(31, fmt.Sprint("urgent ", i))
		}
	}
	for n := 80; n < 85; n++ {
		d.free.Call("pay", `{"bill_uid": %q, "amount": 100}`, bill(n)).Want(200)
		d.free.Call("bills_delete", `{"uid": %q}`, bill(n+10)).Want(200)
	}
	person.Wait()
	d.AwaitValue("1 0", "SELECT concat_ws(' ', (SELECT count(*) FROM remit.actions WHERE status = 'pending'), (SELECT count(*) FROM remit.runs WHERE status = 'running') + (SELECT count(*) FROM remit.events))")
	d.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE tool = 'send_email' AND status = 'executed'")
}

// expected is everything as it should be once a runaway is rewound.
func (d depot) expected() string {
	d.Exec("UPDATE app_depot.bills SET amount = 777 WHERE uid <= $1", bill(10))
	defer d.Exec("UPDATE app_depot.bills SET amount = 100")
	return d.Value(everything)
}

func TestARunawayIsRewoundAroundAPersonsEdits(t *testing.T) {
	t.Parallel()
	d := open(t, reacting)
	d.note(100, "before the time")
	expected, since := d.expected(), time.Now()
	d.runAway(5000, 25)
	d.WantValue("true", "SELECT count(*) > 5000 AND count(DISTINCT table_id) = 4 FROM remit.journal")

	report := d.previewThenRewind(since)
	d.WantValue(expected, everything)
	if conflicts := report.At("conflicts").Items; len(conflicts) != 10 || !strings.Contains(report.At("conflicts").String(), `"row":"B-10"`) || conflicts[0].Get("columns").String() != `["amount"]` {
		t.Errorf("the conflicts are %s", report.At("conflicts"))
	}
	if gone, cancelled := report.At("not_recallable"), report.At("cancelled"); len(gone.Items) != 1 || !strings.Contains(gone.String(), "boss@now.example") ||
		len(cancelled.Items) != 2 || !strings.Contains(cancelled.String(), "boss@later.example") || !strings.Contains(cancelled.String(), "boss@held.example") {
		t.Errorf("gone: %s; cancelled: %s", gone, cancelled)
	}
	d.WantValue("failed", "SELECT status FROM remit.runs WHERE playbook = 'mail'")
	d.free.Call("bills_list", "{}").Want(403, "paused")
	if again := d.rewind(since, false); again.Text("writes") != "0" || len(d.mail.Mails()) != 1 {
		t.Errorf("%d mails were sent, and a second rewind says %s", len(d.mail.Mails()), again.Body)
	}
	d.WantValue(expected, everything)
	d.holds()
}

func BenchmarkRewindOfFiveThousandCalls(b *testing.B) {
	for range b.N {
		b.StopTimer()
		d := open(b, reacting)
		expected, since := d.expected(), time.Now()
		d.runAway(5000, 1)
		began := time.Now()
		d.rewind(since, true)
		b.ReportMetric(time.Since(began).Seconds(), "s/preview")
		b.StartTimer()
		d.rewind(since, false)
		b.StopTimer()
		d.WantValue(expected, everything)
	}
}

func TestRewindKeepsWhateverOthersHaveBuiltOn(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	sql, since := d.Exec, time.Now()
	// The person's value is one that the agent wrote earlier.
	d.note(1, "a")
	d.note(1, "b")
	sql("UPDATE app_depot.bills SET notes = 'a' WHERE number = 'B-1'")
	// The person wrote between two of the agent's writes.
	d.note(2, "a")
	sql("UPDATE app_depot.bills SET notes = 'theirs' WHERE number = 'B-2'")
	d.note(2, "b")
	// Of four new suppliers, one is changed, one is referred to, and one is needed by a new bill that is changed.
	made := d.free.Call("applyChanges", steps(
		named("s", step("suppliers_create", `{"rows": [{"name": "changed"}, {"name": "used"}, {"name": "needed"}, {"name": "spare"}]}`)),
		step("bills_create", `{"values": {"number": "N", "amount": 1, "supplier_uid": "$s.rows.2.uid"}}`))).Want(200)
	sql("UPDATE app_depot.suppliers SET iban = 'x' WHERE name = 'changed'")
	sql("UPDATE app_depot.bills SET supplier_uid = $1 WHERE number = 'B-3'", made.Text("result.results.0.rows.1.uid"))
	sql("UPDATE app_depot.bills SET amount = 2 WHERE number = 'N'")
	d.note(4, "a")
	sql("DELETE FROM app_depot.bills WHERE number = 'B-4'")
	// A write that was approved late is newer than its uid says, and an undo cancels out with what it undid.
	d.Change("depot", func(app *catalog.App) { app.Agent("free").AutoApprove = false })
	late := d.free.Call("bills_update", `{"uid": %q, "values": {"notes": "late"}}`, bill(5)).Want(202).UID()
	d.Change("depot", func(app *catalog.App) { app.Agent("free").AutoApprove = true })
	d.note(5, "early")
	d.admin.Decide("approve", late, "{}").Want(409)
	d.admin.Decide("approve", late, `{"revision": 2}`).Want(200)
	d.free.Call("revertChanges", `{"action_uid": %q}`, d.note(6, "a").UID()).Want(200)
	// A lock keeps the whole action, and not half a payment.
	d.free.Call("pay", `{"bill_uid": %q, "amount": 100}`, bill(7)).Want(200)
	d.Change("depot", func(app *catalog.App) { app.Table("transfers").Locks = []catalog.Op{catalog.Delete} })
	d.Agent("depot", "watcher").Call("flags_create", `{"values": {"name": "another agent's"}}`).Want(200)

	d.previewThenRewind(since).Want(200, "a lock forbids", "It has since been deleted.", "referred to by rows of bills", "changed in iban, so it is not deleted")
	d.WantValue("B-1 a open,B-2 theirs open,B-7 paid", "SELECT string_agg(concat_ws(' ', number, notes, state), ',' ORDER BY uid) FROM app_depot.bills WHERE notes IS NOT NULL OR state = 'paid'")
	d.WantValue("changed needed used 1 1", "SELECT concat_ws(' ', string_agg(name, ' ' ORDER BY name), (SELECT count(*) FROM app_depot.transfers), (SELECT count(*) FROM app_depot.flags)) FROM app_depot.suppliers")
	d.holds()
}

func TestARewindGoesOnAfterItsNodeStops(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	since := time.Now()
	d.note(1, "a")
	d.note(2, "a")
	d.note(1, "b")
	d.note(3, "a")
	d.Exec("UPDATE app_depot.bills SET notes = 'a' WHERE number = 'B-1'")

	// A row that someone holds stops the rewind halfway, just after it has kept a cell that it must not forget.
	held, err := pgx.ConnectConfig(t.Context(), d.DB.Pool.Config().ConnConfig)
	d.Must(err)
	_, err = held.Exec(t.Context(), "BEGIN; SELECT FROM app_depot.bills WHERE number = 'B-2' FOR UPDATE")
	d.Must(err)
	browser := d.SignIn("admin@example.com")
	uid, err := d.Rewinds.Start(t.Context(), d.Gate.Viewer(d.App("depot"), d.adminPerson()), models.ViaREST, "free", since)
	d.Must(err)
	d.AwaitValue("2", "SELECT count(*) FROM remit.rewind_steps WHERE fate <> 'to_undo'")
	browser.Get("/apps/depot/agents/free/rewind/"+uid.String()).Want(200, "Under way: 2 of 4 writes")
	d.admin.Do(http.MethodGet, "/api/apps/depot/rewinds/"+uid.String(), "").Want(202, `"ok":false`, `"reached":2`)
	d.admin.Do(http.MethodPost, "/api/apps/depot/agents/free/rewind", `{"since": "2020-01-01T00:00:00Z"}`).Want(409, "already being rewound")

	d.Stop()
	d.Must(held.Close(t.Context()))
	d.Site = d.Node()
	d.admin.On(d.Site).Do(http.MethodGet, "/api/apps/depot/rewinds/"+uid.String()+"?wait=25", "").Want(200, `"completed"`, `"undone":2`)
	d.WantValue("B-1 a", "SELECT string_agg(number || ' ' || notes, ',') FROM app_depot.bills")
	d.WantValue("2", "SELECT count(*) FROM remit.actions WHERE tool = 'undo' AND status = 'executed'")
}

func (d depot) adminPerson() *models.Person {
	var person models.Person
	d.Must(d.DB.Gorm(d.T.Context()).Take(&person, "admin").Error)
	return &person
}

func TestRewindOnThePageAndItsRefusals(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	d.note(1, "<b>")
	d.note(2, "a")
	d.Exec("UPDATE app_depot.bills SET notes = 'theirs', number = '<script>' WHERE number = 'B-2'")
	const path, body = "/api/apps/depot/agents/free/rewind", `{"since": "2020-01-01T00:00:00Z"}`
	d.Member("depot", "decider@example.com").Do(http.MethodPost, path, body).Want(403, "Only an admin")
	d.admin.Do(http.MethodPost, "/api/apps/depot/agents/nobody/rewind", body).Want(404)
	d.admin.Do(http.MethodGet, "/api/apps/depot/rewinds/"+bill(1), "").Want(404)
	for _, bad := range []string{`{}`, `{"since": "yesterday"}`, `{"since": "2999-01-01T00:00:00Z"}`, `{"since": "2020-01-01T00:00:00Z", "dry_run": "perhaps"}`, `{"since": "2020-01-01T00:00:00Z", "dryrun": true}`} {
		d.admin.Do(http.MethodPost, path, bad).Want(422)
	}
	d.note(3, "still active")

	browser := d.SignIn("admin@example.com")
	form := browser.Get("/apps/depot/agents/free").Follow("Rewind")
	form.Press("Preview", "since", "soon").Want(422).Marks("since")
	preview := form.Press("Preview").Want(200, "It would undo 2 of 3 writes", "bills: <script>", "changed in notes").Press("Pause it now").Want(200, "paused", "It would undo")
	report := preview.Press("Rewind free to").Want(200).URL.Path
	d.AwaitValue("completed", "SELECT status FROM remit.rewinds")
	browser.Get(report).Want(200, "Undid 2 of 3 writes", "1 conflict", "free stays paused")
	browser.Get("/autopilot/log").Want(200, "rewind free to")
	d.WantValue("theirs", "SELECT string_agg(notes, ',') FROM app_depot.bills")
}

func TestARewindStopsARunThatIsStillWriting(t *testing.T) {
	t.Parallel()
	d := open(t, `
playbooks:
  busy:
    agent: watcher
    trigger: {type: data_change, collection: bills, on: [update]}
    steps:
      - {tool: query_collection, collection: bills, limit: 100, as: all}
      - {for_each: "{{ all.rows }}", as: bill, steps: [{tool: flags_create, values: {name: "{{ bill.number }}"}}]}
`)
	before, since := d.Value(everything), time.Now()
	d.free.Call("bills_update", `{"uids": %s, "values": {"notes": "a"}}`, bills(1, 10)).Want(200)
	d.AwaitValue("true", "SELECT count(*) > 0 FROM app_depot.flags")
	d.rewind(since, false)
	d.Stop() // which waits for the runs' workers
	d.Site = d.Node()
	d.WantValue("0", "SELECT count(*) FROM remit.runs WHERE status IN ('running', 'waiting')")
	d.WantValue(before, everything)
}

// Whatever an agent and a person do in turn, the preview is the report, and each cell ends as the person last left it.
func TestRewindOfRandomHistories(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d, random, since := open(t, ""), rand.New(rand.NewPCG(seed, 1)), time.Now()
			d.Exec("CREATE TABLE expected AS SELECT uid, amount, notes FROM app_depot.bills")
			for i := range 80 {
				n, column := 1+random.IntN(6), []string{"amount", "notes"}[random.IntN(2)]
				change := step("bills_update", `{"uids": %s, "values": {%q: "%d"}}`, bills(n, 1+random.IntN(3)), column, random.IntN(3))
				switch random.IntN(8) {
				case 0, 1:
					d.Exec(fmt.Sprintf(`WITH theirs AS (UPDATE app_depot.bills SET %[1]s = '%[2]d' WHERE uid = $1 RETURNING uid)
						UPDATE expected SET %[1]s = '%[2]d' WHERE uid IN (TABLE theirs)`, column, 1000+i), bill(n))
				case 2:
					d.free.Call("applyChanges", steps(change, named("s", step("suppliers_create", `{"values": {"name": "%d"}}`, i)),
						step("bills_update", `{"uid": %q, "values": {"supplier_uid": "$s", "amount": 5}}`, bill(n))))
				case 3:
					d.free.Call("bills_delete", `{"uid": %q}`, bill(n+random.IntN(20)))
				default:
					d.free.Call("applyChanges", steps(change))
				}
			}
			d.previewThenRewind(since)
			d.WantValue("0 0", `SELECT concat_ws(' ', (SELECT count(*) FROM (TABLE expected EXCEPT SELECT uid, amount, notes FROM app_depot.bills) wrong),
				(SELECT count(*) FROM app_depot.suppliers))`)
		})
	}
}
