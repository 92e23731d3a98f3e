package pages

import (
	"testing"
)

func TestApproveAndSkip(t *testing.T) {
	t.Parallel()
	b := open(t)
	keeper := b.agent("keeper")
	b.admin.Get("/autopilot").Want(200, "Nothing waits for you")
	deletion := keeper.Call("invoices_delete", `{"uid": %q}`, firstInvoice).Want(202).UID()
	inbox := b.admin.Get("/").Want(200, "1 waiting for you", "keeper wants to delete invoice I-1", "high risk", "Acme", "500")
	inbox.Lacks(`data-key="a"`).Press("Skip", "note", "Keep it").Want(200, "Skipped: delete invoice I-1.", "Nothing waits")
	keeper.Outcome(deletion).Want(200, `"status":"skipped"`, "Keep it")
	inbox.Press("Approve").Want(409)
	b.WantValue("500", first("amount"))

	update := b.hold(`{"amount": 50}`)
	b.admin.Get("/autopilot").Want(200, "Amount 500 50").Press("Approve").Want(200, "Approved:")
	keeper.Outcome(update).Want(200, `"status":"executed"`)
	b.WantValue("50", first("amount"))
}

func TestCardReturnsIfTheRowChanged(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.hold(`{"amount": 50}`)
	inbox := b.admin.Get("/autopilot")
	b.Exec("UPDATE app_books.invoices SET amount = 600")
	again := inbox.Press("Approve").Want(409, "Amount 600 50")
	b.WantValue("600", first("amount"))
	again.Press("Approve").Want(200, "Approved:")
	b.WantValue("50", first("amount"))
}

func TestEditKeepsNumbersExactAndTheRestAlone(t *testing.T) {
	t.Parallel()
	b := open(t)
	action := b.hold(`{"amount": 100000000.00000001, "units": 9007199254740993, "notes": "a\r\nb", "due": null, "received": "2026-03-01T10:00:00.5Z"}`)
	edit := b.admin.Get("/autopilot").Follow("Edit").Holds("values.amount", "100000000.00000001", "values.units", "9007199254740993")
	edit.In("details", "Other columns").Holds("values.amount", "", "was.values.units", "", "values.margin", "")

	edit = edit.Press("Approve with these values", "values.amount", "much", "values.margin", "1.10").Want(422).Marks("values.amount")
	edit.Holds("values.amount", "much", "values.margin", "1.10")
	card := edit.Press("Preview the new effect", "values.amount", "100000000.00000002").Want(200, "Nothing has run yet", "100,000,000.00000002")
	b.WantValue("500", first("amount"))
	card.Follow("Edit").Press("Approve with these values", "values.vendor_uid", "Bolt", "note", "Corrected").Want(200, "Approved:")
	b.WantValue("100000000.00000002 9007199254740993 1.10 t t f", first(`concat_ws(' ', amount, units, margin, notes = E'a\r\nb', received = '2026-03-01 10:00:00.5Z', vendor_uid = '`+acme+`')`))
	b.agent("keeper").Outcome(action).Want(200, "100000000.00000002", "Corrected")
}

func TestEditOfSeveralNewRows(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.agent("keeper").Call("vendors_create", `{"rows": [{"name": "Cog"}, {"name": "Dyn", "iban": "DE1"}]}`).Want(202)
	edit := b.admin.Get("/autopilot").Follow("Edit")
	edit.Press("Approve with these values", "rows.1.name", "Acme").Want(409).Holds("rows.1.name", "Acme")
	edit.Press("Approve with these values", "rows.1.name", "Dynamo").Want(200, "Approved:")
	b.WantValue("Cog Dynamo", "SELECT string_agg(name, ' ' ORDER BY name) FROM app_books.vendors WHERE private IS NULL")
}

func TestMemberCannotApproveWhatIsHiddenFromThem(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk, action := b.clerk(), b.hold(`{"amount": 1, "margin": 77777.25}`)
	path := "/autopilot/actions/" + action
	card := clerk.Get(path).Want(200, "hidden from you").Lacks(hidden()...).Lacks("Approve:")
	clerk.Get(path + "/edit").Want(403).Lacks(hidden()...)
	clerk.Post(path+"/approve", form("revision", "1")).Want(403).Lacks(hidden()...)
	card.Press("Skip").Want(200, "Skipped").Lacks(hidden()...)
	b.WantValue("500", first("amount"))
}

func TestUndoFromActivityAndHistory(t *testing.T) {
	t.Parallel()
	b := open(t)
	night := b.agent("night")
	b.admin.Get("/autopilot/activity").Want(200, "Nothing has run unattended")
	night.Call("invoices_update", `{"uid": %q, "values": {"amount": 1}}`, firstInvoice).Want(200)
	stale := b.admin.Get("/autopilot/activity")
	row := b.admin.Get(invoices+"/rows/"+firstInvoice).Press("Save", "values.amount", "2").Want(200, "Saved.")

	stale.Press("Undo").Want(409, "amount")
	b.WantValue("2", first("amount"))
	row.In("ol", "admin@example.com").Press("Undo").Want(200, "Undone:").Holds("values.amount", "1")
	stale.Press("Undo").Want(200, "Undone:")
	b.WantValue("500", first("amount"))
	b.admin.Get("/autopilot/log").In("tr", "night").Follow("night").Want(200, "undone").Follow("A later action").Want(200, "Amount 1 500")
}

func TestLogShowsRefusalsAndFilters(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.agent("junior").Call("vendors_delete", `{"uid": %q}`, acme).Want(404)
	b.agent("keeper").Call("invoices_list", `{}`).Want(200)
	log := b.admin.Get("/autopilot/log").Want(200, "vendors_delete", "invoices_list")
	log.Press("Filter", "status", "refused").Want(200, "vendors_delete").Lacks("invoices_list").Follow("junior").Want(200, "refused")
	log.Press("Filter", "agent", "keeper", "app", "Books").Want(200, "invoices_list").Lacks("vendors_delete")
	log.Press("Filter", "tool", "none").Want(200, "No entries")
}
