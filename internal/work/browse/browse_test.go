package browse_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// limited hides from Bob the invoice A-2, every note, and the vendor Globex.
const limited = `roles: {reader: {rows: {invoices: "number != 'A-2'", vendors: "name = 'Acme'"}, redact: {invoices: [note]}}}`

func view(person nodetest.Caller, table string) *policy.View {
	access := person.Access()
	return access.View(access.App.Table(table))
}

func numbers(grid *browse.Grid) string {
	var all []string
	for _, row := range grid.Rows {
		all = append(all, catalog.Label(grid.View.Columns, row))
	}
	return strings.Join(all, " ")
}

func TestWhatASearchFinds(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, limited)
	b.SQL(`UPDATE invoices SET note = '5%_o''clock\' WHERE uid = '<11>'`)
	for _, c := range []struct {
		person    nodetest.Caller
		selection browse.Selection
		want      string
	}{
		{b.Ada, browse.Selection{Search: " a- "}, "A-1 A-2"},
		{b.Ada, browse.Selection{Search: "PAID"}, "G-1"},
		{b.Ada, browse.Selection{Search: "200.0"}, "A-2"},
		{b.Ada, browse.Selection{Search: "%"}, "A-1"},
		{b.Ada, browse.Selection{Search: `_o'clock\`}, "A-1"},
		{b.Ada, browse.Selection{Search: "' OR '' = '"}, ""},
		{b.Ada, browse.Selection{Search: "-1", Filter: "amount = 200 OR amount = 300"}, "G-1"},
		{b.Ada, browse.Selection{Sort: "vendor.name desc, amount desc"}, "G-1 A-2 A-1"},
		{b.Bob, browse.Selection{Search: "clock"}, ""},
		{b.Bob, browse.Selection{Search: "A-"}, "A-1"},
	} {
		grid, err := b.Browse.Grid(t.Context(), view(c.person, "invoices"), c.selection, "", false)
		b.Must(err)
		expect.Same(t, fmt.Sprint(c.selection, numbers(grid), grid.Count), fmt.Sprint(c.selection, c.want, len(strings.Fields(c.want))))
	}
	for selection, blamed := range map[*browse.Selection]string{
		{Search: "A", Filter: "true) OR (true"}: "filter", {Filter: "note IS NULL"}: `no column "note"`, {Sort: "note"}: `no column "note"`,
	} {
		_, err := b.Browse.Grid(t.Context(), view(b.Bob, "invoices"), *selection, "", false)
		expect.Error(t, err, blamed)
	}
}

func TestPagesLeadBothWays(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.AddInvoices(98)
	page := func(cursor string, backward bool) *browse.Grid {
		grid, err := b.Browse.Grid(t.Context(), view(b.Bob, "invoices"), browse.Selection{Sort: "due"}, cursor, backward)
		b.Must(err)
		expect.Same(t, grid.Count, 101)
		return grid
	}
	first := page("", false)
	second := page(first.Next, false)
	third := page(second.Next, false)
	expect.Same(t, fmt.Sprint(len(first.Rows), len(second.Rows), len(third.Rows)), "50 50 1")
	expect.Same(t, first.Previous+third.Next, "")
	expect.Same(t, numbers(page(third.Previous, true)), numbers(second))
	again := page(second.Previous, true)
	expect.Same(t, numbers(again)+again.Previous, numbers(first))
	expect.Same(t, strings.HasSuffix(numbers(page("", true)), numbers(third)), true)
	expect.Same(t, len(b.Actions(actionlog.Query{Tool: "invoices_list"})), 6)
}

func TestAPageIsReadUnderTheRightsOfNow(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	earlier := view(b.Bob, "invoices")
	b.Amend(limited)
	grid, err := b.Browse.Grid(t.Context(), earlier, browse.Selection{}, "", false)
	b.Must(err)
	expect.Same(t, numbers(grid), "A-1 G-1")
	expect.Same(t, nodetest.Short(fmt.Sprint(grid.Labels)), "map[<1>:Acme]")
	for _, uid := range []string{"<12>", "<99>", "latest"} {
		_, err := b.Browse.Row(t.Context(), earlier, nodetest.UIDs(uid))
		expect.Error(t, err, "no row with that uid")
	}

	b.Amend(`roles: {reader: {grants: [vendors:list]}}`)
	_, err = b.Browse.Grid(t.Context(), earlier, browse.Selection{}, "", false)
	expect.Same(t, fault.Is(err, fault.NotFound), true)
}

func TestARowsPageShowsOnlyWhatThePersonMayKnow(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Trusted.Call("vendors_update", `{"uid": "<1>", "values": {"iban": "x"}}`).Ran()
	for _, c := range []struct{ role, related string }{
		{``, "A-1 A-2"}, {`rows: {invoices: "amount > 100"}`, "A-2"}, {`redact: {invoices: [vendor_uid]}`, ""}, {`grants: [vendors:get, invoices:get]`, ""},
	} {
		b.Apply(b.File(`roles: {reader: {` + c.role + `}}`))
		row, err := b.Browse.Row(t.Context(), view(b.Bob, "vendors"), nodetest.UIDs("<1>"))
		b.Must(err)
		related := ""
		for _, list := range row.Related {
			related += numbers(list.Grid)
		}
		expect.Same(t, related, c.related)
		expect.Same(t, len(row.History.Events), 0)
	}
	row, err := b.Browse.Row(t.Context(), view(b.Ada, "vendors"), nodetest.UIDs("<1>"))
	b.Must(err)
	expect.Same(t, len(row.History.Events), 1)
}

func TestChoicesKeepTheChosenRowWithoutNamingAHiddenOne(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, limited)
	for _, c := range []struct {
		person               nodetest.Caller
		search, chosen, want string
	}{
		{b.Ada, "", "<2>", "[{<1> Acme} {<2> Globex}]"},
		{b.Ada, "glo", "<1>", "[{<2> Globex} {<1> Acme}]"},
		{b.Ada, "DE-", "no uid", "[]"},
		{b.Bob, "", "<2>", "[{<1> Acme} {<2> (a hidden row)}]"},
	} {
		choices, err := b.Browse.Choices(t.Context(), view(c.person, "vendors"), c.search, nodetest.UIDs(c.chosen))
		b.Must(err)
		expect.Same(t, nodetest.Short(fmt.Sprint(choices.List)), c.want)
	}
}

func TestALabelNamesChoicesAndReferencesWithoutAHiddenColumn(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `{tables: {vendors: {label: [iban, email]}}, roles: {reader: {redact: {vendors: [iban]}}}}`)
	for _, c := range []struct {
		person       nodetest.Caller
		search, want string
	}{
		{b.Ada, "example de-acme", "[{<1> DE-ACME ap@acme.example}]"},
		{b.Ada, "de-acme globex", "[]"},
		{b.Bob, "acme", "[{<1> ap@acme.example}]"},
		{b.Bob, "DE-", "[]"},
	} {
		choices, err := b.Browse.Choices(t.Context(), view(c.person, "vendors"), c.search, "")
		b.Must(err)
		expect.Same(t, nodetest.Short(fmt.Sprint(choices.List)), c.want)
	}
	moved := b.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"vendor_uid": "<2>"}}`).Held()
	var labels []string
	for _, field := range b.Ada.Card(moved).Changes[0].Fields {
		if field.Changed {
			labels = append(labels, field.BeforeLabel, field.AfterLabel)
		}
	}
	expect.SameList(t, labels, "DE-ACME ap@acme.example", "DE-GLOBEX ap@globex.example")
	expect.Same(t, b.Ada.Card(b.Careful.Call("payments_delete", `{"uid": "<21>"}`).Held()).Changes[0].Label, "300")
}

func TestAnUpdateIsCheckedAgainstTheRowAsItStands(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	arguments, err := exactjson.Parse([]byte(nodetest.UIDs(`{"uid": "<11>", "values": {"amount": 1}}`)))
	b.Must(err)
	refuse := func(row *browse.Row) error { return fault.New(fault.Stale, "%s has changed", row.Label()) }
	update := func(person nodetest.Caller) error {
		_, err := b.Browse.Update(t.Context(), view(person, "invoices"), arguments, refuse)
		return err
	}
	expect.Error(t, update(b.Ada), "A-1 has changed")
	expect.Error(t, update(b.Bob), "no tool")
	expect.Same(t, b.Invoices(), nodetest.Untouched)

	// Someone who may not get the row must not learn of it from the check.
	b.Amend(`roles: {reader: {grants: [invoices:update]}}`)
	b.Must(update(b.Bob))
	expect.Contains(t, b.Invoices(), "A-1 1 open")
}

func TestAnExportHoldsWhatTheGridWouldAndNothingElse(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, limited)
	b.AddInvoices(60)
	file, err := os.Create(filepath.Join(t.TempDir(), "export"))
	b.Must(err)
	defer file.Close()
	export := func(person nodetest.Caller) string {
		b.Must(b.Browse.Export(t.Context(), view(person, "invoices"), browse.Selection{}, false, file))
		text, err := io.ReadAll(file)
		b.Must(err)
		return string(text)
	}
	expect.Contains(t, export(b.Ada), "vendor.name", "Globex", "A-2", "bulk")
	shorter := export(b.Bob)
	expect.Same(t, strings.Count(shorter, "\n"), 63)
	expect.Lacks(t, shorter, "Globex", "A-2", "note", "bulk")
}
