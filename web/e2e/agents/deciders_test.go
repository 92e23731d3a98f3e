package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestAnActionIsUnknownToOthers(t *testing.T) {
	b := openBooks(t)
	b.Apply(strings.Replace(booksFile, "app: books", "app: other", 1))
	held, stranger := b.hold("memos_create", `{"values":{}}`), b.Agent("other", "keeper")
	for _, agent := range []*webtest.Client{b.robot, stranger} {
		webtest.Same(t, agent.Outcome(held).Want(404).Body, agent.Outcome(missing).Body)
		agent.Do("DELETE", "/agent/actions/"+held, "").Want(404)
	}
	stranger.Call("awaitApproval", `{"action_uid":%q}`, held).Want(404)
	stranger.Do("GET", "/books/agent/tools", "").Want(404)
	stranger.Call("invoices_get", `{"uid":%q}`, b.invoice("A", 1)).Want(404)

	// Neither a member without approvals:decide, nor an admin who asks under another app.
	for _, person := range []*webtest.Client{b.Member("books", "sam@example.com"), b.Admin("other")} {
		person.Action(held).Want(404)
		person.Do("GET", "/api/apps/"+person.App+"/actions?tool=memos_create", "").Want(200).Lacks(held)
		for _, verb := range []string{"approve", "skip"} {
			webtest.Same(t, person.Decide(verb, held, "").Want(404).Body, person.Decide(verb, missing, "").Body)
		}
	}
	b.keeper.Outcome(held).Want(200, `"status":"pending"`)
}

func TestADeciderCannotApproveWhatIsHiddenFromThem(t *testing.T) {
	b := openBooks(t)
	lee, vendor := b.Member("books", "lee@example.com"), b.add("vendors", `{"name":"Acme","iban":"MARKER-1"}`)
	small := b.invoice("A", 1)
	b.invoice("MARKER-2", 5000)
	b.keeper = b.keeper.With("Remit-Reasoning", "About MARKER-3")
	for _, held := range []string{
		b.hold("vendors_update", `{"uid":%q,"values":{"iban":"MARKER-4","region":"x"}}`, vendor),
		b.hold("vendors_delete", `{"uid":%q}`, vendor),
		b.hold("invoices_update", `{"filter":"amount > 0","values":{"notes":"x"}}`),
		b.hold("invoices_update", `{"uid":%q,"values":{"amount":7000,"notes":"MARKER-5"}}`, small),
		b.hold("memos_create", `{"values":{"author":"MARKER-6"}}`),
	} {
		lee.Action(held).Want(200, `"part_hidden":true`).Lacks("MARKER", "iban")
		lee.Decide("approve", held, "").Want(403).Lacks("MARKER", "iban")
		lee.Decide("skip", held, "").Want(200, `"status":"skipped"`).Lacks("MARKER", "iban")
	}
	b.keeper.Call("vendors_list", `{"filter":"name = 'MARKER-7'"}`).Want(200)
	b.keeper.Call("vendors_create", `{"values":{"name":"B","iban":"MARKER-1"}}`).Want(409)
	lee.Do("GET", "/api/apps/books/actions", "").Want(200, "vendors_list", "refused").Lacks("MARKER", "iban")

	visible := b.hold("vendors_update", `{"uid":%q,"values":{"region":"west"}}`, vendor)
	lee.Action(visible).Want(200, `"region":"west"`).Lacks("MARKER-1", "iban", "part_hidden")
	lee.Decide("approve", visible, "").Want(200).Lacks("MARKER-1", "iban")
	b.keeper.Outcome(visible).Want(200, "MARKER-1")
}

func TestARowThatLeavesTheDecidersSightIsNotApproved(t *testing.T) {
	b := openBooks(t)
	lee, uid := b.Member("books", "lee@example.com"), b.invoice("A", 1)
	held := b.hold("invoices_update", `{"uid":%q,"values":{"notes":"x"}}`, uid)
	b.set("invoices", uid, `{"amount":5000}`)
	lee.Decide("approve", held, "").Want(409, `"code":"stale"`)
	lee.Decide("approve", held, `{"revision":2}`).Want(403)
	b.WantValue("NULL", "SELECT notes FROM app_books.invoices")
}

// An edit runs with the agent's rights, which may be wider than the editor's.
func TestAnEditTellsTheEditorNothingHidden(t *testing.T) {
	b := openBooks(t)
	b.change(func(a *catalog.App) {
		a.Roles = append(a.Roles, &catalog.Role{Name: "reader", Grants: []string{"vendors:list"}})
		a.Role("all").Rows = map[string]string{"vendors": "region != 'east'"}
		a.Agent("keeper").Roles = []string{"all", "reader"}
	})
	lee, vendor := b.Member("books", "lee@example.com"), b.add("vendors", `{"name":"Acme","iban":"MARKER-1"}`)
	hidden := b.add("vendors", `{"name":"MARKER-2"}`)
	b.Exec("UPDATE app_books.vendors SET region = 'east' WHERE uid = $1", hidden)
	b.invoice("A", 1)
	b.invoice("MARKER-3", 5000)
	edit := func(held, arguments string, args ...any) *webtest.Response {
		return lee.Decide("approve", held, `{"arguments":`+fmt.Sprintf(arguments, args...)+`}`).Lacks("MARKER", "iban")
	}

	held := b.hold("vendors_update", `{"uid":%q,"values":{"region":"west"}}`, vendor)
	edit(held, `{"uid":%q,"values":{"ibn":"x"}}`, vendor).Want(422)
	edit(held, `{"uid":%q,"values":{"zzzzzz":"x"}}`, vendor).Want(422)
	edit(held, `{"uid":%q,"values":{"iban":"x"}}`, vendor).Want(403)
	edit(held, `{"uid":%q,"values":"{\"ib\\u0061n\":\"MARKER-1\"}"}`, vendor).Want(403)
	edit(held, `{"uid":%q,"values":{"region":"x"}}`, hidden).Want(403)

	held = b.hold("invoices_update", `{"filter":"number = 'A'","values":{"notes":"x"}}`)
	guess := `{"filter":"number LIKE '%s%%'","values":{"notes":"x"}}`
	webtest.Same(t, edit(held, guess, "M").Want(403).Body, edit(held, guess, "Z").Body)
	edit(held, `{"filter":"number = 'A'","values":{"notes":"y"}}`).Want(200)
}

func TestSkippingDoesNotShowAnotherPersonsEdit(t *testing.T) {
	b := openBooks(t)
	held := b.hold("memos_create", `{"values":{}}`)
	b.Admin("books").Decide("approve", held, `{"arguments":{"rows":[{},{"author":"MARKER"}]}}`).Want(409, `"code":"stale"`)
	b.Member("books", "lee@example.com").Decide("skip", held, "").Want(200).Lacks("MARKER")
	b.keeper.Outcome(held).Want(200, "MARKER")
}

func TestListingActions(t *testing.T) {
	b := openBooks(t)
	admin := b.Admin("books")
	first, second := b.hold("memos_create", `{"values":{}}`), b.hold("samples_create", `{"values":{}}`)
	read := b.robot.Call("memos_list", "").UID()
	list := func(query string) *webtest.Response { return admin.Do("GET", "/api/apps/books/actions?"+query, "") }
	webtest.SameList(t, each(list("status=pending"), "actions", "uid"), second, first)
	webtest.SameList(t, each(list("agent=robot"), "actions", "uid"), read)
	webtest.SameList(t, each(list("tool=memos_create&agent=keeper"), "actions", "uid"), first)
	last := list("agent=keeper&limit=1&cursor=" + list("agent=keeper&limit=1").Text("next_cursor")).Lacks("next_cursor")
	webtest.SameList(t, each(last, "actions", "uid"), first)
	list("agent=%00").Want(200, `"actions":[]`)
	for _, field := range []string{"status", "limit", "cursor"} {
		list(field+"=x").Want(422, field)
	}
	admin.Decide("approve", first, `{"revison":1}`).Want(422, `did you mean \"revision\"`)
	admin.Decide("approve", "x", "").Want(404)
	admin.Do("GET", "/books/agent/tools", "").Want(401)
}
