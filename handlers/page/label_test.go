package page

import (
	"testing"

	ht "remit/handlers/handlertest"
)

func TestAProblemNamesNoPathIntoTheAppFile(t *testing.T) {
	for field, want := range map[string]string{
		"name":                            "name",
		"values.rows.x":                   "rows.x",
		"steps.0.arguments.values.amount": "Step 1, amount",
		"roles.clerk.rows.invoices":       "Role clerk, row limit on invoices",
		"tables.tables.columns.a.type":    "Table tables, column a, type",
		"members.a.b@example.com.roles":   "Member a.b@example.com",
		"graduations.0.undo_window":       "Graduation 1, undo window",
	} {
		ht.Same(t, fieldLabel(field), want)
	}
}
