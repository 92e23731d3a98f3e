package catalog

import "testing"

func TestDatabaseNamedIn(t *testing.T) {
	app := &App{Tables: []*Table{{Name: "notes"}, {Name: "orders", Source: &Source{RelationName: RelationName{Database: "shop"}}}}}
	for text, want := range map[string]string{
		"select 1 from orders o": "shop", `db.list("orders")`: "shop", "select orders from notes": "", "select 1 from old_orders": "",
	} {
		if got := app.DatabaseNamedIn(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAReadOnlyTableBarsNoEndpointThatIsNamedAfterIt(t *testing.T) {
	table := &Table{Source: &Source{ReadOnly: true, Relation: &Relation{}}}
	if table.Locked("report") || !table.Locked(Update) {
		t.Errorf("report is locked: %t; update is: %t", table.Locked("report"), table.Locked(Update))
	}
}
