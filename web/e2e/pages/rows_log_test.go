package pages

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// readingClerk is a clerk who also reads the log.
func (b books) readingClerk() *webtest.Browser {
	b.Change("books", func(app *catalog.App) { app.Role("clerk").Grants = append(app.Role("clerk").Grants, "log:read") })
	return b.clerk()
}

// entries counts the lines of the log.
func entries(log *webtest.Page) int { return max(0, len(log.Want(200).Texts("tr"))-1) }

func TestTheLogsFiltersTellOfNoHiddenRow(t *testing.T) {
	t.Parallel()
	b := open(t)
	night, clerk := b.agent("night"), b.readingClerk()
	night.Call("invoices_update", `{"uid": %q, "values": {"units": 1}}`, firstInvoice).Want(200)
	for n := range 51 {
		night.Call("invoices_update", `{"uid": %q, "values": {"units": %d}}`, hiddenInvoice, n).Want(200)
	}
	night.Call("vendors_update", `{"uid": %q, "values": {"name": "Acme Inc"}}`, acme).Want(200)
	held := b.hold(`{"amount": 4}`)
	decided := url.QueryEscape(time.Now().Format(time.RFC3339Nano))
	clerk.Get("/autopilot/actions/" + held).Press("Approve").Want(200)

	for query, want := range map[string][2]int{
		"table=invoices": {50, 2}, "table=vendors": {1, 1}, "table=nothing": {0, 0}, "row=" + hiddenInvoice: {50, 0}, "table=vendors&row=" + firstInvoice: {0, 0},
		"row=" + invoices + "/rows/" + firstInvoice: {2, 2}, "person=Clerk@example.com": {1, 1}, "person=nobody": {0, 0},
		"since=" + decided: {1, 1}, "row=" + firstInvoice + "&until=" + decided: {1, 1}, "views=1&until=2001-01-01T00:00": {0, 0},
	} {
		limited := clerk.Get("/autopilot/log?" + query).Lacks(hidden()...).Lacks("cursor=")
		if got := [2]int{entries(b.admin.Get("/autopilot/log?" + query)), entries(limited)}; got != want {
			t.Errorf("%s finds %v, want %v", query, got, want)
		}
	}
	expect.Same(t, entries(b.admin.Get("/autopilot/log?table=invoices").Follow("Older")), 3)
	expect.Same(t, strings.Count(clerk.Get("/autopilot/log?table=invoices").Follow("Export").Body, "\n"), 2)
	b.admin.Get("/autopilot/log").Press("Filter", "row", "I-1").Want(422).Marks("row").Holds("row", "I-1")

	night.Call("invoices_list", `{}`).Want(200)
	expect.Same(t, entries(b.admin.Get("/autopilot/log?tool=invoices_list&since="+decided)), 1)
	expect.Same(t, entries(b.admin.Get("/autopilot/log?tool=invoices_list&until="+decided)), 0)

	history, seen := b.admin.Get(invoices+"/rows/"+hiddenInvoice), 0
	for _, next := range []string{"Older", "Older", "Newest"} {
		seen += len(history.In("ol", "night").Texts("li"))
		history = history.Follow(next)
	}
	expect.Same(t, seen, 51)
	clerk.Get(invoices+"/rows/"+firstInvoice).Want(200, "approved by clerk@example.com", "Amount 500 4")
}

func TestADeletedRowKeepsItsHistory(t *testing.T) {
	t.Parallel()
	b := open(t)
	night, clerk, path := b.agent("night"), b.readingClerk(), invoices+"/rows/"+firstInvoice
	open := b.admin.Get(path)
	night.Call("invoices_update", `{"uid": %q, "values": {"amount": 3, "margin": 77777.25}}`, firstInvoice).Want(200)
	night.Call("vendors_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, acme).Want(200)
	open.Press("Save", "values.notes", "my words").Want(404, "my words")

	deleted := clerk.Get(invoices).Follow("Deleted").Want(200, "I-1").Lacks("I-4")
	deleted.Press("Filter", "search", "i-4").Want(200, "No deleted invoice matches")
	deleted.Press("Filter", "search", "i-1").Follow("I-1").Want(200, "was deleted by night", "Amount 500 3").Lacks(hidden()...).Lacks("I-4", "Undo")
	clerk.Get(invoices + "/rows/" + hiddenInvoice).Want(404)

	back := b.admin.Get(path).Follow("Undo…").Want(200, "the whole action", "Acme", "I-4").Press("Undo all of it").Want(200, "Undone")
	expect.Same(t, back.Holds("values.amount", "3").URL.Path, path)
	clerk.Get(invoices+"/deleted").Want(200, "No deleted invoices")

	// A row that has moved out of sight answers as a missing one, whatever was seen of it before.
	night.Call("invoices_update", `{"uid": %q, "values": {"private": true}}`, firstInvoice).Want(200)
	clerk.Get(path).Want(404)
	expect.Same(t, clerk.Get(path+"?undone=1").Want(200).URL.Path, invoices)

	made := b.admin.Get(invoices+"/new").Press("Create invoice", "values.number", "I-9")
	made.Press("Undo").Want(200, "Undone", "was deleted by admin@example.com")
}

func TestARewindIsCountedByTableAndMarksWhatItUndidInPart(t *testing.T) {
	t.Parallel()
	b := open(t)
	night := b.agent("night")
	both := night.Call("invoices_update", `{"uids": [%q, %q], "values": {"amount": 3}}`, firstInvoice, secondInvoice).Want(200).UID()
	night.Call("invoices_update", `{"uid": %q, "values": {"units": 3}}`, firstInvoice).Want(200)
	night.Call("invoices_delete", `{"uid": %q}`, hiddenInvoice).Want(200)
	night.Call("vendors_create", `{"rows": [{"name": "A"}, {"name": "B"}]}`).Want(200)
	b.admin.Get(invoices+"/rows/"+secondInvoice).Press("Save", "values.amount", "9").Want(200)
	b.admin.Get(home+"/agents/night/rewind").Press("Preview").Want(200, "Vendors 0 2 0", "Invoices 1 0 1").Press("Rewind night").Until("Undid 4")
	b.admin.Get("/autopilot/actions/"+both).Want(200, "Undone in part")
	expect.Same(t, strings.Count(b.admin.Get("/autopilot/log").Shown(), "partly undone"), 1)
	b.admin.Get(invoices+"/rows/"+secondInvoice).Want(200, "partly undone")
}

func TestNotificationsArePagedAndAllMarked(t *testing.T) {
	t.Parallel()
	b := open(t)
	const notify = `INSERT INTO remit.notifications (uid, app_uid, person_uid, agent, title, body, link, created_at)
		SELECT ('00000000-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid, a.uid, p.uid, 'night', 'Note ' || n, '', '', now()
		FROM generate_series($1::int, $2::int) n, remit.apps a, remit.people p WHERE email = 'admin@example.com'`
	b.Exec(notify, 1, 120)
	page := b.admin.Get("/autopilot/notifications")
	expect.Same(t, len(page.Follow("Older").Follow("Older").Texts("article")), 20)
	b.Exec(notify, 121, 121)
	page.Press("Mark all as read").Follow("Older").Want(200, "Note 71").Lacks("Note 72")
	b.WantValue("Note 121", "SELECT string_agg(title, '') FROM remit.notifications WHERE read_at IS NULL")
}
