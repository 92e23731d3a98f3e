package analysis

import (
	"encoding/json"
	"errors"
	"path"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/internal/tools/charts"
	"remit/models"
	"remit/web/webtest"
)

func draw(agent *webtest.Client, group string) string {
	agent.Site.T.Helper()
	return agent.Call("chartData", `{"table": "invoices", "type": "bar", "title": "Owed", "group_by": [%q], `+sum+`}`, group).Want(200).Text("result.chart_uid")
}

// person is the stored person behind an account that the site has made.
func (b books) person(email string) *models.Person {
	b.T.Helper()
	person := &models.Person{}
	b.Must(b.DB.Gorm(b.T.Context()).Take(person, "email = ?", email).Error)
	return person
}

// plotted is what a viewer is shown of a chart, as JSON.
func (b books) plotted(viewer *policy.Access, uid string) string {
	b.T.Helper()
	chart, err := b.Charts.Get(b.T.Context(), viewer, uid)
	b.Must(err)
	figures, err := b.Charts.Figures(b.T.Context(), tables.Session{DB: b.DB.Pool}, chart)
	b.Must(err)
	plot, err := json.Marshal(figures.Plot())
	b.Must(err)
	return string(plot)
}

// shared is what a public address shows, or nothing.
func (b books) shared(address string) string {
	b.T.Helper()
	link, err := b.Charts.Shared(b.T.Context(), path.Base(address))
	if !fault.Is(err, fault.NotFound) {
		b.Must(err)
	}
	return link.Figures
}

func TestChartRunsAsItsViewer(t *testing.T) {
	t.Parallel()
	b := open(t)
	owner, app := b.agent("owner"), b.App("books")
	admin := b.Gate.Viewer(app, &models.Person{UID: models.NewUID(), Admin: true})
	reader := b.Gate.Viewer(app, &models.Person{UID: models.NewUID(), Email: "reader@example.com"})

	byVendor := draw(owner, "vendor_uid")
	holds(t, b.plotted(admin, byVendor), `["Acme","Bolt","MARKER Ltd"]`, `"77777.20"`)
	holds(t, b.plotted(reader, byVendor), `"0.20"`)
	lacks(t, b.plotted(reader, byVendor), "Acme", "MARKER", "77777.")
	b.Exec("UPDATE app_books.invoices SET amount = 12.34 WHERE number = 'I-3'")
	holds(t, b.plotted(reader, byVendor), `"12.34"`)

	for _, group := range []string{"margin", "vendor.name"} {
		if _, err := b.Charts.Get(t.Context(), reader, draw(owner, group)); !errors.Is(err, charts.ErrNoChart) {
			t.Errorf("a chart by %s answers a reader with %v", group, err)
		}
	}
	if list, _, err := b.Charts.List(t.Context(), reader, "", 10); err != nil || len(list) != 1 {
		t.Errorf("a reader's gallery has %d charts, %v", len(list), err)
	}
}

func TestUndrawableChartIsNotSaved(t *testing.T) {
	t.Parallel()
	b := open(t)
	agent := b.agent("owner")
	for arguments, field := range map[string]string{
		`"type": "bar", "title": " "`:                                              "title",
		`"type": "radar", "title": "x"`:                                            "type",
		`"type": "pie", "title": "x", "group_by": ["status", "private"]`:           "type",
		`"type": "bar", "title": "x", "metrics": [{"op": "max", "column": "due"}]`: "metrics",
	} {
		agent.Call("chartData", `{"table": "invoices", `+arguments+`}`).Want(422, `"`+field+`":`)
	}
	b.WantValue("0", "SELECT count(*) FROM remit.charts")
}

func TestSharedLinkHoldsTheApprovedFiguresUntilUndone(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk, admin := b.agent("clerk"), b.Admin("books")
	chart := draw(clerk, "vendor_uid")
	b.agent("owner").Call("shareChart", `{"chart_uid": %q}`, chart).Want(404)
	held := clerk.Call("shareChart", `{"chart_uid": %q}`, chart).Want(202, `"risk":"high"`).Lacks("/share/").UID()
	b.WantValue("0", "SELECT count(*) FROM remit.chart_links")

	b.Exec("UPDATE app_books.invoices SET amount = 12.34 WHERE number = 'I-3'")
	admin.Decide("approve", held, "").Want(409, `"stale"`)
	admin.Action(held).Want(200, "12.34", `"undoable":true`)
	admin.Decide("approve", held, `{"revision": 2}`).Want(200)
	address := clerk.Outcome(held).Want(200, b.URL+"/share/").Text("result.url")

	b.Exec("UPDATE app_books.invoices SET amount = 56.78 WHERE number = 'I-3'")
	holds(t, b.shared(address), `["Bolt","12.34"]`)
	lacks(t, b.shared(address), hidden()...)
	admin.Decide("undo", held, "").Want(200)
	if figures := b.shared(address); figures != "" {
		t.Errorf("the link still shows %s", figures)
	}
}

func TestFiguresAreHiddenFromADeciderWhoCouldNotComputeThem(t *testing.T) {
	t.Parallel()
	b := open(t)
	owner, reader := b.agent("owner"), b.Member("books", "reader@example.com")
	held := owner.Call("shareChart", `{"chart_uid": %q}`, draw(owner, "notes")).Want(202).UID()
	reader.Action(held).Want(200, `"part_hidden":true`).Lacks("MARKER")
	reader.Decide("approve", held, "").Want(403)
}
