package agents_test

import (
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// listed follows an agent's list of actions to its end, and returns their uids and the number of pages.
func listed(agent *webtest.Client, status string) (uids []string, pages int) {
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page := agent.Do("GET", "/books/agent/actions?status="+status+"&cursor="+cursor, "").Want(200)
		for _, envelope := range page.At("actions").Items {
			uids = append(uids, envelope.Get("action_uid").Text)
		}
		cursor = page.Text("next_cursor")
	}
	return uids, pages
}

func TestAnAgentListsItsOwnHeldAndWrittenActions(t *testing.T) {
	b := openBooks(t)
	admin := b.Admin("books")
	b.keeper.Do("GET", "/agent/actions", "").Want(200, `"actions":[]`)
	hold := func(name string) string {
		return b.keeper.Call("vendors_create", `{"values":{"name":%q,"iban":"IBAN-%[1]s"}}`, name).Want(202).UID()
	}
	approved, expired, chatted, waiting := hold("Acme"), hold("Bolt"), hold("Cog"), hold("Dyn")
	admin.Decide("approve", approved, "").Want(200)
	b.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", expired)
	b.Exec("UPDATE remit.actions SET person_uid = (SELECT uid FROM remit.people LIMIT 1) WHERE uid = $1", chatted)
	b.keeper.With("Idempotency-Key", "k").Call("vendors_list", `{}`).Want(200)
	b.keeper.Call("vendors_create", `{"values":{}}`).Want(422)
	var written []string
	for i := range 53 {
		notes := ""
		if i == 1 {
			notes = strings.Repeat("x", 300<<10)
		}
		written = append(written, b.robot.Call("invoices_create", `{"values":{"number":"N-%d","notes":%q}}`, i, notes).Want(200).UID())
	}

	for status, want := range map[string][]string{"": {waiting, expired, approved}, "pending": {waiting}, "expired": {expired}, "executed": {approved}, "refused": nil} {
		got, _ := listed(b.keeper, status)
		expect.SameList(t, got, want...)
	}
	got, pages := listed(b.robot, "")
	slices.Reverse(written)
	expect.SameList(t, got, written...)
	expect.Same(t, pages, 3)

	executed := func() *webtest.Response { return b.keeper.Do("GET", "/agent/actions?status=executed", "").Want(200) }
	expect.Same(t, executed().Text("actions.0.result.row.iban"), "IBAN-Acme")
	b.Change("books", func(app *catalog.App) { app.Role("all").Redact = map[string][]string{"vendors": {"iban"}} })
	executed().Lacks("IBAN-Acme")

	b.keeper.Do("GET", "/agent/actions?status=pendng", "").Want(422, "pending")
	b.keeper.Do("GET", "/agent/actions?cursor=x", "").Want(422, "cursor")
	admin.Do("GET", "/books/agent/actions", "").Want(401)
	expect.Same(t, b.keeper.Do("GET", "/agent/openapi.json", "").Text("paths./books/agent/actions.get.operationId"), "action.list")
}
