package bounds

import (
	"strings"
	"testing"
)

func TestTheOverviewCountsWhatThePersonMaySee(t *testing.T) {
	t.Parallel()
	d := open(t, "    budgets: [{rows_written: 8, per: day}]\n")
	browser, careful := d.SignIn("admin@example.com"), d.Agent("depot", "careful")
	browser.Get("/autopilot/overview").Want(200, "No calls in this time", "8 rows written per day: 0 used")

	d.note(1, "a")
	d.admin.Decide("undo", d.note(2, "a").UID(), "{}").Want(200)
	d.free.Call("%3Cb%3E", "{}").Want(404)
	for n, verb := range []string{"approve", "approve", "approve", "skip", ""} {
		held := careful.Call("bills_delete", `{"uid": %q}`, bill(10+n)).Want(202).UID()
		if verb != "" {
			d.admin.Decide(verb, held, "{}").Want(200)
			d.Exec("UPDATE remit.actions SET decided_at = created_at + $2 * interval '10 minutes' WHERE uid = $1", held, n+1)
		}
	}
	page := browser.Get("/autopilot/overview").Want(200,
		"Calls 8 2 ran unattended, 1 still waiting", "Approval rate 75% 4 decisions", "Time to a decision 20 min median; 90% within 40 min",
		"Refused 1 12% of calls", "Undone 1 12% of calls", "<b> not_found 1", "8 rows written per day: 2 used")
	if rows := page.In("table", "Unattended").Texts("tr"); len(rows) != 8 {
		t.Errorf("seven days have the rows %q", rows)
	}
	charts := page.Press("Filter", "last", "24 hours", "agent", "careful").Want(200, "Calls 5 0 ran unattended").Lacks("not_found", "rows written").Attributes("img", "src")[1:]
	for i, title := range []string{"Calls by outcome", "Approval rate", "Time to a decision", "Refusals"} {
		if browser.Get(charts[i]).Want(200, "<svg", title).Lacks("No figures"); !strings.Contains(charts[i], "agent=careful") {
			t.Errorf("%s is not filtered", charts[i])
		}
	}
	browser.Get("/autopilot/overview/4/chart.svg").Want(404)

	d.Member("depot", "decider@example.com")
	d.Member("depot", "outsider@example.com")
	d.SignIn("decider@example.com").Get("/autopilot/overview").Want(200, "Calls 8").Lacks("rows written")
	d.SignIn("outsider@example.com").Get("/autopilot/overview?app=depot").Want(200, "No calls in this time").Lacks("free")
}

func TestTheOverviewRoundsNoRefusalAway(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	for range 100 {
		d.free.Call("bills_get", `{"uid": %q}`, bill(1)).Want(200)
	}
	d.free.Call("absent", "{}").Want(404)
	d.SignIn("admin@example.com").Get("/autopilot/overview").Want(200, "Refused 1 under 1% of calls", "Undone 0 0% of calls", "Time to a decision – no decisions")
}
