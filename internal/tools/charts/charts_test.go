package charts_test

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/data/tables"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/charts"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const (
	sum    = `"metrics": [{"op": "sum", "column": "amount"}]`
	sharer = `roles: {clerk: {grants: ["vendors:*", "invoices:*", charts:share]}}`
)

func draw(caller nodetest.Caller, kind, query string) nodetest.Answer {
	return caller.Call("chartData", `{"table": "invoices", "title": "Owed", "type": %q, %s}`, kind, query)
}

// layout spells a plot as its labels, then each series, then any rest.
func layout(figures *charts.Figures) string {
	chart := figures.Plot()
	parts := []string{strings.Join(chart.Labels, " ")}
	for _, series := range chart.Series {
		line := series.Name + ":"
		for _, value := range series.Values {
			if value == nil {
				value = new("-")
			}
			line += " " + *value
		}
		parts = append(parts, line)
	}
	if chart.Rest != nil {
		parts = append(parts, "rest "+*chart.Rest)
	}
	if chart.Time {
		parts = append(parts, "by time")
	}
	return nodetest.Short(strings.Join(parts, " | "))
}

// seen is the layout of a chart as a person sees it, or else why they do not.
func seen(b *nodetest.Books, viewer nodetest.Caller, uid string) string {
	chart, err := b.Charts.Get(b.T.Context(), viewer.Access(), uid)
	if err != nil {
		return err.Error()
	}
	figures, err := b.Charts.Figures(b.T.Context(), tables.Session{DB: b.DB.Pool}, chart)
	if err != nil {
		return err.Error()
	}
	return layout(figures)
}

func TestHowFiguresAreLaidOut(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for _, c := range []struct{ kind, query, want string }{
		{"bar", `"metrics": [{"op": "count"}, {"op": "max", "column": "amount"}]`, "Count Highest amount | Owed: 3 300"},
		{"bar", `"group_by": ["vendor_uid"], ` + sum, "Acme Globex | Sum of amount: 300 300"},
		{"bar", `"group_by": ["vendor.name", "status"], ` + sum, "Acme Globex | open: 300 - | paid: - 300"},
		{"line", `"group_by": ["due:month"], "filter": "due IS NOT NULL"`, "2026-01-01 2026-02-01 | Count: 1 1 | by time"},
		{"line", `"group_by": ["due:month"]`, "2026-01-01 2026-02-01 (none) | Count: 1 1 1"},
		{"line", `"group_by": ["due:month"], "filter": "due IS NOT NULL", "sort": "due_month desc"`, "2026-02-01 2026-01-01 | Count: 1 1"},
		{"pie", `"group_by": ["number"], "limit": 1, ` + sum, "A-1 | Sum of amount: 100 | rest 500"},
		{"pie", `"group_by": ["number"], "limit": 1, "metrics": [{"op": "max", "column": "amount"}]`, "A-1 | Highest amount: 100"},
	} {
		expect.Same(t, seen(b, b.Admin, draw(b.Trusted, c.kind, c.query).Want("executed").At("chart_uid")), c.want)
	}
}

func TestWhatCannotBeDrawnIsNotSaved(t *testing.T) {
	t.Parallel()
	const two = `"metrics": [{"op": "count"}, {"op": "sum", "column": "amount"}]`
	b := nodetest.Idle(t).Books(t)
	for _, c := range []struct{ kind, query, blamed string }{
		{"bar", `"group_by": ["status", "number", "due"]`, "group_by"},
		{"bar", `"group_by": ["status", "number"], ` + two, "metrics"},
		{"bar", `"metrics": [{"op": "max", "column": "due"}]`, "not a number"},
		{"pie", `"group_by": ["status", "number"]`, "type"},
		{"pie", `"group_by": ["status"], ` + two, "type"},
	} {
		draw(b.Trusted, c.kind, c.query).Want("invalid", c.blamed)
	}
	b.WantValue("0", "SELECT count(*) FROM remit.charts")
}

func TestAChartRunsAsWhoeverViewsIt(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b := node.Books(t)
	chart := draw(b.Trusted, "bar", `"group_by": ["vendor_uid"], "filter": "note IS NULL", `+sum).At("chart_uid")
	none := charts.ErrNoChart.Message
	for _, c := range []struct{ role, want string }{
		{`rows: {invoices: "amount > 100"}`, "Acme Globex | Sum of amount: 200 300"},
		{`rows: {vendors: "name = 'Acme'"}`, "Acme <2> | Sum of amount: 300 300"},
		{`redact: {invoices: [amount]}`, none},
		{`redact: {invoices: [note]}`, none},
	} {
		b.Apply(b.File(`roles: {reader: {` + c.role + `}}`))
		expect.Same(t, seen(b, b.Bob, chart), c.want)
		listed, _, err := b.Charts.List(t.Context(), b.Bob.Access(), "", 10)
		b.Must(err)
		expect.Same(t, len(listed) == 0, c.want == none)
	}
	expect.Same(t, seen(b, b.Careful, chart), none)
	expect.Same(t, seen(b, node.Books(t).Admin, chart), none)

	own, err := b.Charts.Get(t.Context(), b.Ada.Access(), chart)
	b.Must(err)
	expect.Error(t, b.Charts.Delete(t.Context(), b.Ada.Access(), own), "Only an admin")

	b.Amend(`tables: {invoices: {columns: {amount: null, total: {type: decimal, renamed_from: amount}}}}`)
	expect.Same(t, seen(b, b.Ada, chart), "Acme Globex | Sum of total: 300 300")
}

func TestWhatEndsAPublicLink(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name string
		do   func(b *nodetest.Books, action string)
		ends bool
	}{
		{"its rows change", func(b *nodetest.Books, _ string) { b.SQL("UPDATE invoices SET amount = 1") }, false},
		{"a column that it does not read is dropped", func(b *nodetest.Books, _ string) { b.Amend(`tables: {invoices: {columns: {due: null}}}`) }, false},
		{"a column of its filter is dropped", func(b *nodetest.Books, _ string) { b.Amend(`tables: {invoices: {columns: {note: null}}}`) }, true},
		{"it is undone", func(b *nodetest.Books, action string) { b.Admin.Undo(action).Ran() }, true},
		{"it is revoked", func(b *nodetest.Books, _ string) {
			links, err := b.Charts.Links(b.T.Context(), b.Admin.Access(), "")
			b.Must(err)
			b.Must(b.Charts.Revoke(b.T.Context(), b.Admin.Access(), links[0].ChartLink))
		}, true},
		{"its maker leaves the app", func(b *nodetest.Books, _ string) { b.Amend(`members: {ada@example.com: null}`) }, true},
		{"its maker is disabled for a while", func(b *nodetest.Books, _ string) {
			b.Must(b.Auth.Disable(b.T.Context(), audit.Actor{}, "ada@example.com"))
			b.Must(b.Auth.Enable(b.T.Context(), audit.Actor{}, "ada@example.com"))
		}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, sharer, `roles: {approver: {grants: ["invoices:*", charts:share]}}`)
			b.Trusted.Person = b.Ada.Person
			chart := draw(b.Trusted, "bar", `"group_by": ["status"], "filter": "note IS NULL", `+sum).At("chart_uid")
			shared := b.Trusted.Call("shareChart", `{"chart_uid": %q}`, chart).Want("executed")
			c.do(b, shared.ActionUID)
			link, err := b.Charts.Shared(t.Context(), path.Base(shared.At("url")))
			if expect.Same(t, err != nil, c.ends); err == nil {
				var figures charts.Figures
				b.Must(json.Unmarshal([]byte(link.Figures), &figures))
				expect.Same(t, layout(&figures), "open paid | Sum of amount: 300 300")
			}
		})
	}
}

func TestSharingIsApprovedForItsFigures(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, sharer, `roles: {approver: {rows: {invoices: "amount < 300"}}}`)
	share := fmt.Sprintf(`{"chart_uid": %q}`, draw(b.Careful, "bar", sum).At("chart_uid"))
	b.Trusted.Call("shareChart", share).Want("not_found")
	held := b.Careful.Call("shareChart", share).Held()
	b.Ada.Approve(held).Want("forbidden")
	b.SQL("UPDATE invoices SET amount = amount + 1")
	b.Admin.Approve(held).Want("stale")
	b.WantValue("0", "SELECT count(*) FROM remit.chart_links")
}
