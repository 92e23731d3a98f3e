package agents_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestPromise1AChangeOfPolicyBindsTheNextCallOnEveryNode(t *testing.T) {
	b := openBooks(t)
	far, uid := b.robot.On(b.Node()), b.invoice("A", 5000)
	get, update := fmt.Sprintf(`{"uid":%q}`, uid), fmt.Sprintf(`{"uid":%q,"values":{"notes":"x"}}`, uid)
	for _, c := range []struct {
		edit            func(*catalog.App)
		tool, arguments string
		status          int
	}{
		{func(a *catalog.App) { a.Agent("robot").Roles = nil }, "invoices_get", get, 404},
		{func(a *catalog.App) { a.Agent("robot").Roles = nil }, "invoices_update", update, 404},
		{func(a *catalog.App) { a.Table("invoices").Locks = []catalog.Op{catalog.Update} }, "invoices_update", update, 404},
		{func(a *catalog.App) { a.Role("all").Rows = map[string]string{"invoices": "amount < 10"} }, "invoices_get", get, 404},
		{func(a *catalog.App) { a.Role("all").Redact = map[string][]string{"invoices": {"notes"}} }, "invoices_list", `{"sort":"notes"}`, 422},
		{func(a *catalog.App) { a.Role("all").Readonly = map[string][]string{"invoices": {"notes"}} }, "invoices_update", update, 422},
		{func(a *catalog.App) { a.Agent("robot").AutoApprove = false }, "invoices_update", update, 202},
	} {
		far.Call(c.tool, c.arguments).Want(200)
		b.change(c.edit)
		far.Call(c.tool, c.arguments).Want(c.status)
		b.Apply(booksFile)
	}

	rpcCall(far, "invoices_get", get).Want(200, `"structuredContent"`)
	b.change(func(a *catalog.App) { a.Agent("robot").Roles = nil })
	webtest.Same(t, rpcCall(far, "invoices_get", get).Text("error.code"), "-32602")
	webtest.SameList(t, toolNames(far), "findCapability")
	b.Apply(booksFile)
	rpc(far, "/mcp", "tools/list", "{}").Want(200, "invoices_get")

	b.change(func(a *catalog.App) { a.Agent("robot").Paused = true })
	far.Call("invoices_get", get).Want(403, "paused")
}

func TestPromise2EveryAnswerHasItsEntry(t *testing.T) {
	b := openBooks(t)
	uid := b.invoice("A", 1)
	for _, c := range []struct{ tool, arguments, status string }{
		{"invoices_get", `{"uid":"` + uid + `"}`, "executed"},
		{"invoices_delete", `{"uid":"` + uid + `"}`, "pending"},
		{"invoices_update", `{"uid":"` + missing + `","values":{"notes":"x"}}`, "refused"},
		{"invoices_create", `{"values":{"nu\u0000mber":"\u0000"}}`, "refused"},
		{"vendors_create", "{\"values\":\xff\x00", "refused"},
		{"no_such_tool", `{}`, "refused"},
	} {
		webtest.Same(t, b.keeper.Call(c.tool, c.arguments).Text("status"), c.status)
		b.WantValue(c.status, "SELECT status FROM "+webtest.Entries+" WHERE agent = 'keeper' AND tool = $1", c.tool)
	}
	rpc(b.keeper, "/mcp", "tools/call", `{"name":"memos_list","_meta":{"remit/idempotencyKey":7}}`).Want(200, "must be a string")
	b.WantValue("refused mcp", "SELECT max(status || ' ' || via) FROM "+webtest.Entries+" WHERE tool = 'memos_list'")

	for _, answer := range webtest.AtOnce(32, func(int) *webtest.Response { return b.keeper.Call("vendors_list", "") }) {
		b.WantValue("1", "SELECT count(*) FROM "+webtest.Entries+" WHERE uid = $1", answer.Want(200).UID())
	}
}

func TestPromise2NothingRunsWhileTheLogRefusesEntries(t *testing.T) {
	b := openBooks(t)
	uid := b.invoice("MARKER", 1)
	admin, held := b.Admin("books"), b.hold("invoices_delete", `{"uid":%q}`, uid)
	b.Exec("ALTER TABLE remit.actions ADD CONSTRAINT broken CHECK (false) NOT VALID; ALTER TABLE remit.reads ADD CONSTRAINT broken CHECK (false) NOT VALID")

	b.robot.Call("invoices_get", `{"uid":%q}`, uid).Want(500).Lacks("MARKER", "broken")
	b.robot.Call("invoices_create", `{"values":{"number":"B"}}`).Want(500)
	admin.Decide("approve", held, "").Want(500)
	b.WantValue("MARKER", "SELECT string_agg(number, ',') FROM app_books.invoices")

	b.Exec("ALTER TABLE remit.actions DROP CONSTRAINT broken; ALTER TABLE remit.reads DROP CONSTRAINT broken")
	admin.Decide("approve", held, "").Want(200)
	b.has(0, "invoices")
}

func TestPromise3TwentyApprovalsOnTwoNodesWriteOnce(t *testing.T) {
	b := openBooks(t)
	admin := b.Admin("books")
	nodes := []*webtest.Client{admin, admin.On(b.Node())}
	held := b.hold("memos_create", `{"values":{"author":"once"}}`)
	statuses := map[int]int{}
	for _, answer := range webtest.AtOnce(20, func(i int) *webtest.Response { return nodes[i%2].Decide("approve", held, "") }) {
		statuses[answer.Status]++
	}
	webtest.Same(t, fmt.Sprint(statuses), "map[200:1 409:19]")
	b.has(1, "memos")
}

func TestPromise3OnlyTheEffectThatWasShownCommits(t *testing.T) {
	b := openBooks(t)
	admin, uid := b.Admin("books").On(b.Node()), b.invoice("A", 100)
	stale := func(held string) {
		t.Helper()
		webtest.Same(t, admin.Decide("approve", held, "").Want(409, `"code":"stale"`, `"status":"pending"`).Text("revision"), "2")
		admin.Decide("approve", held, "").Want(409, `"code":"stale"`) // revision 1 again
	}

	overwrite := b.hold("invoices_update", `{"uid":%q,"values":{"amount":200}}`, uid)
	b.set("invoices", uid, `{"amount":150}`)
	stale(overwrite)
	b.WantValue("150", "SELECT amount FROM app_books.invoices")
	webtest.Same(t, admin.Action(overwrite).Text("action.changes.0.before.amount"), "150")
	b.set("invoices", uid, `{"notes":"another column"}`)
	admin.Decide("approve", overwrite, `{"revision":2}`).Want(409, `"code":"stale"`)
	admin.Decide("approve", overwrite, `{"revision":3}`).Want(200)
	b.WantValue("200 another column", "SELECT amount || ' ' || notes FROM app_books.invoices")

	byFilter := b.hold("invoices_update", `{"filter":"amount > 0","values":{"status":"paid"}}`)
	b.invoice("B", 1)
	stale(byFilter)
	b.has(0, "invoices WHERE status = 'paid'")

	deletion := b.hold("invoices_delete", `{"uid":%q}`, uid)
	b.Exec("UPDATE app_books.invoices SET notes = NULL")
	stale(deletion)

	cascade := b.hold("invoices_delete", `{"uid":%q,"deleteStrategy":"cascade"}`, uid)
	b.add("payments", `{"invoice_uid":%q}`, uid)
	stale(cascade)
	b.has(2, "invoices")
	b.has(1, "payments")
}

func TestPromise4AHiddenRowOrColumnNeverReachesTheCaller(t *testing.T) {
	b := openBooks(t)
	clerk := b.Agent("books", "clerk")
	vendor := b.add("vendors", `{"name":"Acme","iban":"MARKER-1"}`)
	b.add("vendors", `{"name":"Bolt","iban":"MARKER-2"}`)
	hiddenVendor := b.add("vendors", `{"name":"MARKER-3","region":"east"}`)
	b.add("invoices", `{"number":"A","amount":1,"vendor_uid":%q}`, vendor)
	b.add("invoices", `{"number":"B","amount":2,"vendor_uid":%q}`, hiddenVendor)
	hidden := b.add("invoices", `{"number":"MARKER-4","amount":5000,"vendor_uid":%q}`, vendor)
	b.add("memos", `{"author":"MARKER-5","vendor_uid":%q}`, vendor)

	// Naming what is hidden (@) must answer exactly as naming what does not exist.
	alike := func(tool, arguments, concealed, absent string) {
		t.Helper()
		got := clerk.Call(tool, strings.ReplaceAll(arguments, "@", concealed)).Lacks("MARKER")
		want := clerk.Call(tool, strings.ReplaceAll(arguments, "@", absent))
		if want.Status < 400 || want.Status >= 500 || got.Status != want.Status || strings.ReplaceAll(got.Body, concealed, absent) != want.Body {
			t.Errorf("%s %s:\nhidden  %d %s\nmissing %d %s", tool, arguments, got.Status, got.Body, want.Status, want.Body)
		}
	}
	for _, call := range [][2]string{
		{"vendors_list", `{"filter":"@ LIKE 'M%'"}`}, {"vendors_list", `{"sort":"@"}`}, {"vendors_list", `{"fields":["@"]}`},
		{"invoices_list", `{"filter":"vendor.@ IS NULL"}`}, {"invoices_list", `{"sort":"vendor.@"}`}, {"invoices_list", `{"fields":["vendor.@"]}`},
		{"vendors_get", `{"uid":"` + vendor + `","column":"@"}`},
		{"vendors_create", `{"values":{"name":"C","@":"x"}}`}, {"vendors_update", `{"filter":"@ = 'x'","values":{"region":"x"}}`},
		{"aggregateRecords", `{"table":"vendors","metrics":[{"op":"max","column":"@"}]}`},
		{"aggregateRecords", `{"table":"invoices","metrics":[{"op":"count"}],"group_by":["vendor.@"]}`},
		{"summarize", `{"table":"vendors","filter":"@ IS NULL"}`},
	} {
		alike(call[0], call[1], "iban", "ibax")
	}
	alike("invoices_get", `{"uid":"@"}`, hidden, missing)
	alike("invoices_delete", `{"uid":"@"}`, hidden, missing)
	alike("invoices_update", `{"uid":"@","values":{"notes":"x"}}`, hidden, missing)
	alike("vendors_update", `{"uids":["`+vendor+`","@"],"values":{"region":"x"}}`, hiddenVendor, missing)
	alike("invoices_create", `{"values":{"number":"C","amount":1,"vendor_uid":"@"}}`, hiddenVendor, missing)

	for _, answer := range []*webtest.Response{
		clerk.Do("GET", "/agent/tools", "").Want(200), clerk.Do("GET", "/agent/openapi.json", "").Want(200),
		rpc(clerk, "/mcp", "tools/list", "{}").Want(200), rpcCall(clerk, "vendors_list", "{}").Want(200, "Acme"),
		clerk.Call("vendors_get", `{"uid":%q}`, vendor).Want(200),
		clerk.Call("vendors_update", `{"uid":%q,"values":{"region":"west"}}`, vendor).Want(200),
		clerk.Call("vendors_list", `{"sort":"ibn"}`).Want(422),
		clerk.Call("vendors_create", `{"values":{"name":"Acme"}}`).Want(409, "values.name"),
		clerk.Call("vendors_delete", `{"uid":%q}`, vendor).Want(409, "1 row of invoices"),
		clerk.Call("vendors_delete", `{"uid":%q,"deleteStrategy":"cascade"}`, vendor).Want(403),
		clerk.Call("findCapability", `{"query":"list vendors and their bank accounts"}`).Want(200, "vendors_list"),
		clerk.Call("summarize", `{"table":"vendors"}`).Want(200),
		clerk.Call("aggregateRecords", `{"table":"invoices","metrics":[{"op":"max","column":"number"}],"group_by":["vendor.name"]}`).Want(200),
	} {
		answer.Lacks("MARKER", "iban", "memos")
	}

	numbers := func(filter string) []string {
		t.Helper()
		answer := clerk.Call("invoices_list", `{"filter":%q,"fields":["number","vendor.name"]}`, filter)
		return each(answer.Want(200, `"rows_limited":true`).Lacks("MARKER"), "result.rows", "number")
	}
	webtest.SameList(t, numbers("amount = 1 OR true"), "A", "B")
	webtest.SameList(t, numbers("1 / (amount - 5000) < 0"), "A", "B")
	webtest.SameList(t, numbers("vendor.name LIKE 'M%'"))
	webtest.SameList(t, numbers("vendor.name IS NULL"), "B")
	clerk.Call("invoices_list", `{"filter":"true) OR (true"}`).Want(422)
	webtest.SameList(t, slices.Concat(pages(clerk, "invoices_list", "vendor.name desc", 1, "number")...), "A", "B")
}

func TestPromise4AStoredResultFollowsTheRightsOfToday(t *testing.T) {
	b := openBooks(t)
	vendor := b.add("vendors", `{"name":"Acme","iban":"MARKER"}`)
	reading := b.robot.With("Idempotency-Key", "read")
	reading.Call("vendors_list", "").Want(200, "MARKER")
	write := b.robot.Call("vendors_update", `{"uid":%q,"values":{"region":"x"}}`, vendor).Want(200, "MARKER").UID()

	b.change(func(a *catalog.App) { a.Role("all").Redact = map[string][]string{"vendors": {"iban"}} })
	reading.Call("vendors_list", "").Want(200, vendor).Lacks("MARKER", "iban")
	b.robot.Outcome(write).Want(200, vendor).Lacks("MARKER", "iban")
}
