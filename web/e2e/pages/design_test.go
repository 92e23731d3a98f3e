package pages

import (
	"slices"
	"testing"
)

func TestAppIsCreatedRenamedAndDeleted(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get("/apps").Press("Create app", "name", "Books").Want(409).Marks("app").Holds("name", "Books")
	page = page.Press("Create app", "name", "Settings").Want(422).Marks("app")
	page = page.Press("Create app", "name", "Help desk").Want(200, "Get this app working").Follow("App settings")
	page = page.Press("Save", "timezone", "Mars/Base", "name", "Support").Want(422).Marks("timezone").Holds("name", "Support")
	page = page.Press("Save", "timezone", "Asia/Tokyo").Want(200, "Saved")
	page.Follow("Download").Want(200, "app: help_desk", "name: Support", "Asia/Tokyo")
	page.Press("Delete the app", "confirm", "books").Want(422).Marks("confirm").Press("Delete the app", "confirm", "help_desk").Want(200, "Support is deleted.")
	b.WantValue("books", "SELECT string_agg(slug, ' ') FROM remit.apps")
}

func TestTableIsBuiltByHand(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/tables").Press("Create table", "name", "invoices", "description", "Cash").Want(422).Marks("name").Holds("description", "Cash")
	page = page.Press("Create table", "name", "Cash payments").Want(200, "No columns yet")
	page = page.Press("Add column", "name", "Amount", "type", "decimal", "default", "lots", "required", "true").Want(422).Marks("default")
	page.In("section", "Add a column").Holds("name", "Amount", "type", "decimal", "required", "true")
	page = page.Press("Add column", "default", "0").Want(200, "Saved")
	page = page.Press("Add column", "name", "way", "type", "enum").Want(422).Marks("values").Press("Add column", "values", "card\ncash\n").Want(200, "Saved")
	page = page.Press("Add column", "name", "invoice", "type", "reference", "table", "invoices").Want(200, "invoice_uid")
	page = page.Press("Save the table", "locks", "update").Want(200, "Saved")
	row := page.Follow("See the rows").Want(200, "No cash payments yet").Follow("New cash payment").Press("Create", "values.way", "cash", "values.invoice_uid", "I-2")
	row.Want(200, "is created", "Invoice I-2").Lacks("values.way")
}

func TestRenamesAreCarriedIntoRoles(t *testing.T) {
	t.Parallel()
	b := open(t)
	junior, role := b.agent("junior"), home+"/roles/clerk"
	b.admin.Get(role).Press("Save role", "rows.invoices", "private = false AND vendor.private = false AND notes != 'private'").Press("Save role").Want(200, "Saved")
	for _, rename := range [][3]string{{"vendors", "private", "shy"}, {"invoices", "private", "secret"}, {"invoices", "vendor_uid", "seller"}, {"invoices", "margin", "profit"}, {"invoices", "status", "state"}} {
		b.admin.Get(home+"/tables/"+rename[0]+"/columns/"+rename[1]).Press("Save column", "name", rename[2]).Want(200, "Saved")
	}
	b.admin.Get(invoices+"/design").Press("Save the table", "name", "vendors").Want(422).In("section", "The table").Marks("name")
	b.admin.Get(invoices+"/design").Press("Save the table", "name", "bills").Want(200, "Saved")
	b.admin.Get(role).Holds("rows.bills", "secret = false AND seller.shy = false AND notes != 'private'", "rows.vendors", "shy = false", "redact.bills", "profit", "readonly.bills", "state").
		Press("Save role", "name", "helper").Want(200, "Saved")
	b.admin.Get(home+"/agents/keeper").Press("Save", "name", "minder").Want(200, "Saved")
	junior.Call("bills_list", `{}`).Want(200, "I-1", "I-2").Lacks("I-3", "I-4", "profit")
	if app := b.App("books"); !slices.Contains(app.Role("helper").Grants, "agents:minder") || !slices.Contains(app.Role("helper").Grants, "bills:*") {
		t.Errorf("the grants are %v", app.Role("helper").Grants)
	}
}

func TestLossIsShownFirst(t *testing.T) {
	t.Parallel()
	b := open(t)
	asked := b.admin.Get(invoices+"/columns/notes").Press("Drop the column…").Want(200, "Nothing has changed yet", "This destroys 3 ")
	b.Exec("UPDATE app_books.invoices SET notes = 'x'")
	asked = asked.Press("Make this change").Want(200, "Nothing has changed yet", "This destroys 4 ")
	b.WantValue("x", first("notes"))
	asked.Press("Make this change").Want(200, "Saved").Lacks(">notes<")

	b.admin.Get(invoices+"/columns/private").Press("Drop the column…").Want(422, "clerk") // a row limit needs it
	b.admin.Get(home+"/tables/vendors/design").Press("Drop the table…").Want(409, "The column vendor_uid of invoices refers to it")
	b.admin.Get(invoices+"/columns/amount").Press("Save column", "type", "integer").Want(200, "Nothing has changed yet", "This destroys 1 ")
	b.WantValue("0.10", "SELECT amount FROM app_books.invoices WHERE number = 'I-2'")
	b.admin.Get(invoices+"/design").Press("Drop the table…").Want(200, "This destroys 4 rows").Press("Make this change").Want(200, "Saved")
	b.admin.Get(invoices).Want(404)
}

func TestRoleIsReviewedBeforeItIsSaved(t *testing.T) {
	t.Parallel()
	b := open(t)
	junior := b.agent("junior")
	page := b.admin.Get(home + "/roles/clerk")
	page.Press("Save role").Want(200, "Nothing was changed.")
	page = page.Press("Save role", "grants", "-invoices:delete", "grants", "vendors:update", "rows.invoices", "amout < 5").Want(422, "amount").Marks("rows.invoices")
	page = page.Press("Save role", "rows.invoices", "amount < 5").Want(200, "Not saved yet", "junior gains vendors_update loses deleteWhere, invoices_delete changes invoices_")
	page = page.Press("Save role", "grants", "vendors:delete").Want(200, "Not saved yet", "vendors_delete")
	junior.Do("GET", "/books/agent/tools", "").Want(200, "invoices_delete").Lacks("vendors_update")
	page.Press("Save role").Want(200, "Saved")
	junior.Do("GET", "/books/agent/tools", "").Want(200, "vendors_update").Lacks("invoices_delete")

	page = b.admin.Get(home+"/roles").Follow("New role").Press("Save role", "name", "owner", "grants", "vendors:list").Want(422).Marks("name")
	page.Press("Save role", "name", "Reader").Want(200, "Saved").Follow("reader").Holds("grants", "vendors:list")
	b.admin.Get(home+"/roles/clerk").Press("Delete the role…").Want(200, "junior").Press("Make this change").Want(200, "Saved")
	junior.Call("invoices_list", `{}`).Want(404)
}
