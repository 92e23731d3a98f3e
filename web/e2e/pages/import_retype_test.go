package pages

import (
	"testing"

	"remit/internal/access/catalog"
)

func TestAnImportIsUndoneOverALosslessRetype(t *testing.T) {
	t.Parallel()
	b := open(t)
	retype := func(column string, to catalog.Type) {
		b.Change("books", func(app *catalog.App) { app.Table("invoices").Column(column).Type = to })
	}
	b.Change("books", func(app *catalog.App) {
		invoices := app.Table("invoices")
		app.Timezone = "Europe/Berlin"
		invoices.Columns = append(invoices.Columns, &catalog.Column{Name: "sent", Type: catalog.TypeDate}, &catalog.Column{Name: "pages", Type: catalog.TypeInteger})
	})
	b.Exec("UPDATE app_books.invoices SET sent = '2026-03-01', pages = 1")
	_, action := b.load("invoices.csv", "number,sent,pages\nI-1,2026-07-01,2\n", "sheet.0.key", "number")
	retype("sent", catalog.TypeTimestamp)
	retype("pages", catalog.TypeJSON)
	retype("pages", catalog.TypeText)
	b.api().Decide("undo", action, "").Want(200)
	b.WantValue("2026-02-28 23:00:00+00 1", first("concat_ws(' ', sent, pages)"))
}

func TestAnImportsUndoKeepsALaterChangeToTheSameValue(t *testing.T) {
	t.Parallel()
	b := open(t)
	_, action := b.load("invoices.csv", "number,amount\nI-1,1\n", "sheet.0.key", "number")
	b.load("invoices.csv", "number,amount\nI-1,2\n", "sheet.0.key", "number")
	b.load("invoices.csv", "number,amount\nI-1,1\n", "sheet.0.key", "number")
	b.api().Decide("undo", action, "").Want(409, "I-1 has since been changed in amount")
}
