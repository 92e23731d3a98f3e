package playbook_test

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestStepsComputeMatchAndDeleteAlsoAfterARename(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`steps: [
		{tool: invoices_update, filter: "status = 'open'", compute: {amount: "amount * 2 + {{ trigger.record.amount }}"}},
		{tool: invoices_create, match: [number], rows: [{number: G-1, amount: 1}, {number: N-1}]},
		{tool: deleteWhere, table: payments, filter: "invoice.amount = 1"}]`))
	b.Change(b.Slug, func(app *catalog.App) {
		apps.RenameColumn(app, app.Table("invoices").Column("amount"), "total")
		apps.RenameColumn(app, app.Table("invoices").Column("number"), "code")
		apps.RenameTable(app, app.Table("payments"), "transfers")
	})
	wantProgress(b, press(b), "completed: 1 executed, 2 executed, 3 executed")
	expect.Same(t, b.SQL("SELECT code, total, (SELECT count(*) FROM transfers) FROM invoices ORDER BY 1"), "A-1 300 0, A-2 500 0, G-1 1 0, N-1 0")
}

func TestATemplateInAFormulaOrAStepsFilterIsOneValue(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(together(
		`{tool: deleteWhere, arguments: {table: payments, filter: "invoice.number = '{{ trigger.record.note }}'"}}`,
		`{tool: invoices_update, arguments: {uid: "<12>", compute: {note: "{{ trigger.record.note }}"}}}`)))
	b.SQL(`UPDATE invoices SET note = 'x'' OR ''a'' = ''a' WHERE uid = '<11>'`)
	wantProgress(b, press(b), "completed: 1 executed")
	expect.Same(t, b.SQL("SELECT note, (SELECT count(*) FROM payments) FROM invoices WHERE uid = '<12>'"), "x' OR 'a' = 'a 1")
}

func TestAFormulaWithAnEmptyTemplateWritesNothing(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`steps: [{tool: invoices_update, uid: "<12>", compute: {amount: "round({{ trigger.record.amount }} - 5, 2)"}}]`))
	b.SQL("UPDATE invoices SET amount = NULL WHERE uid = '<11>'")
	wantProgress(b, press(b), "failed: 1 refused", "compute.amount")
	expect.Same(t, b.SQL("SELECT amount FROM invoices WHERE uid = '<12>'"), "200")
}
