package agents_test

import (
	"fmt"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestAHeldCallWaitsWithoutWritingOrLocking(t *testing.T) {
	b := openBooks(t)
	admin, uid := b.Admin("books"), b.invoice("A", 500)
	answer := b.keeper.With("Remit-Reasoning", "It is a duplicate.").Call("invoices_delete", `{"uid":%q}`, uid)
	held := answer.Want(202, `"ok":false`, `"risk":"high"`, `"message":"Not run yet`, b.URL+"/autopilot").UID()
	b.WantValue(uid, "SELECT uid FROM app_books.invoices FOR UPDATE NOWAIT")
	b.WantValue("0", "SELECT count(*) FROM remit.journal WHERE action_uid = $1", held)

	admin.Action(held).Want(200, `"agent":"keeper"`, `"reasoning":"It is a duplicate."`, `"op":"delete"`, `"amount":500`, `"after":null`,
		`"revision":1`, `"decided_by":null`, `"owner":null`, `"original_arguments":null`, `"undoable":true`, "needs approval")
	admin.Do("GET", "/api/apps/books/actions/"+held+"/approve", "").Want(405)
	b.keeper.Decide("approve", held, "").Want(401)
	b.keeper.Action(held).Want(401)
	b.keeper.Outcome(held).Want(200, `"status":"pending"`)

	admin.Decide("approve", held, `{"note":"Fine."}`).Want(200, `"ok":true`)
	b.keeper.Outcome(held).Want(200, `"ok":true`, `"note":"Fine."`, `"result":{"count":1}`).Lacks(`"arguments"`)
	admin.Action(held).Want(200, `"decided_by":"admin@example.com"`, `"status":"executed"`, `"amount":500`)
	admin.Decide("skip", held, "").Want(409, `"code":"conflict"`)
	b.has(0, "invoices")
}

func TestAHeldCreateSurvivesARestartWithItsUID(t *testing.T) {
	b := openBooks(t)
	admin, held := b.Admin("books"), b.hold("memos_create", `{"values":{"author":"a"}}`)
	shown := admin.Action(held).Text("action.changes.0.uid")
	b.Stop()
	b.Site = b.Node()
	webtest.Same(t, admin.On(b.Site).Decide("approve", held, "").Want(200).Text("result.row.uid"), shown)
	b.WantValue(shown, "SELECT uid FROM app_books.memos")
}

func TestAnApprovedWriteIsStampedWhenItCommits(t *testing.T) {
	b := openBooks(t)
	admin, uid := b.Admin("books"), b.invoice("A", 1)
	held := b.hold("invoices_update", `{"uid":%q,"values":{"amount":2}}`, uid)
	b.set("invoices", uid, `{"amount":1}`)
	meanwhile := b.Value("SELECT updated_at FROM app_books.invoices")
	admin.Decide("approve", held, "").Want(200)
	b.WantValue("true", "SELECT updated_at > $1::text::timestamptz FROM app_books.invoices", meanwhile)
}

func TestTheSameHeldCallIsOneAction(t *testing.T) {
	b := openBooks(t)
	nodes := []*webtest.Client{b.keeper, b.keeper.On(b.Node())}
	spellings := []string{`{"values":{"order":"a","whole":1}}`, `{"rows":null, "values":"{\"whole\":\"1\",\"order\":\"a\"}"}`}
	answers := webtest.AtOnce(12, func(i int) *webtest.Response { return nodes[i%2].Call("samples_create", spellings[i/6]) })
	for _, answer := range answers {
		webtest.Same(t, answer.Want(202).UID(), answers[0].UID())
	}
	b.keeper.With("Remit-Conversation", "another").Call("samples_create", spellings[0]).Want(202).Lacks(answers[0].UID())
	b.keeper.Do("DELETE", "/agent/actions/"+answers[0].UID(), "").Want(200)
	b.keeper.Call("samples_create", spellings[0]).Want(202).Lacks(answers[0].UID())
}

func TestIdempotencyKeys(t *testing.T) {
	b := openBooks(t)
	const memo = `{"values":{"author":"a"}}`
	keyed := b.robot.With("Idempotency-Key", "k")
	nodes := []*webtest.Client{keyed, keyed.On(b.Node())}
	answers := webtest.AtOnce(12, func(i int) *webtest.Response { return nodes[i%2].Call("memos_create", memo) })
	for _, answer := range answers {
		webtest.Same(t, answer.Want(200).Body, answers[0].Body)
	}
	rpc(b.robot, "/mcp", "tools/call", `{"name":"memos_create","arguments":`+memo+`,"_meta":{"remit/idempotencyKey":"k"}}`).Want(200, answers[0].UID())
	keyed.Call("memos_create", `{"values":{"author":"b"}}`).Want(409, `"code":"conflict"`)
	keyed.Call("memos_list", "").Want(409)
	b.has(1, "memos")

	// A key is its caller's own, a refusal does not use it up, and it follows a held action to its end.
	keeper := b.keeper.With("Idempotency-Key", "k")
	keeper.Call("memos_delete", `{"uid":%q}`, missing).Want(404)
	held := keeper.Call("memos_create", memo).Want(202).UID()
	b.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", held)
	keeper.Call("memos_create", memo).Want(200, held, `"status":"expired"`)

	b.Exec("UPDATE remit.idempotency_keys SET created_at = now() - interval '25 hours'")
	keyed.Call("memos_create", memo).Want(200).Lacks(answers[0].UID())
	b.has(2, "memos")
}

func TestMoreThan25RowsAreHighRisk(t *testing.T) {
	b := openBooks(t)
	risk := func(tool, arguments string, args ...any) string {
		return b.keeper.Call(tool, arguments, args...).Want(202).Text("risk")
	}
	webtest.Same(t, risk("memos_create", `{"rows":%s}`, repeated(25, `{}`)), "moderate")
	webtest.Same(t, risk("memos_create", `{"rows":%s}`, repeated(26, `{}`)), "high")
	b.robot.Call("samples_create", `{"rows":%s}`, repeated(26, `{"whole":#,"order":"same"}`)).Want(200, `"risk":"high"`, `"count":26`)
	webtest.Same(t, risk("samples_update", `{"filter":"whole > 0","values":{"order":"same"}}`), "moderate")
	webtest.Same(t, risk("samples_update", `{"filter":"whole >= 0","values":{"order":"same"}}`), "high")
	b.keeper.Call("samples_list", "").Want(200, `"risk":"low"`)
}

func TestEditThenApprove(t *testing.T) {
	b := openBooks(t)
	admin, uid, other := b.Admin("books"), b.invoice("A", 1), b.invoice("B", 1)
	b.change(func(a *catalog.App) { a.Role("all").Rows = map[string]string{"invoices": "amount < 1000"} })
	edit := func(held, uid, values string) *webtest.Response {
		return admin.Decide("approve", held, fmt.Sprintf(`{"arguments":{"uid":%q,"values":%s},"note":"Less."}`, uid, values))
	}
	held := b.hold("invoices_update", `{"uid":%q,"values":{"amount":500}}`, uid)
	edit(held, uid, `{"amount":"many"}`).Want(422, "values.amount")
	edit(held, uid, `{"amount":5000}`).Want(403) // the admin may, but the agent may not
	admin.Action(held).Want(200, `"status":"pending"`, `"revision":1`, `"original_arguments":null`)

	edit(held, uid, `{"amount":50}`).Want(200)
	outcome := b.keeper.Call("awaitApproval", `{"action_uid":%q}`, held).Want(200, `"note":"Less."`)
	webtest.SameList(t, []string{outcome.UID(), outcome.Text("arguments.values.amount"), outcome.Text("result.row.amount")}, held, "50", "50")
	webtest.Same(t, admin.Action(held).Text("action.original_arguments.values.amount"), "500")

	// An edit that reaches a row which the card did not show, or overwrites a newer value, returns the card.
	held = b.hold("invoices_update", `{"uid":%q,"values":{"amount":500}}`, uid)
	edit(held, other, `{"amount":7}`).Want(409, `"code":"stale"`)
	admin.Decide("approve", held, `{"revision":2}`).Want(200)
	held = b.hold("invoices_update", `{"uid":%q,"values":{"amount":500}}`, uid)
	b.set("invoices", uid, `{"amount":60}`)
	edit(held, uid, `{"amount":7}`).Want(409, `"code":"stale"`)
	b.WantValue("60,7", "SELECT string_agg(amount::text, ',' ORDER BY number) FROM app_books.invoices")
}

func TestAHeldCallThatEndsWithoutRunning(t *testing.T) {
	b := openBooks(t)
	admin, uid := b.Admin("books"), b.invoice("A", 1)
	fails := func(status int, edit func(*catalog.App)) func(string) {
		return func(held string) {
			b.change(edit)
			admin.Decide("approve", held, "").Want(status, `"status":"failed"`)
		}
	}
	for _, c := range []struct {
		status string
		end    func(held string)
	}{
		{"skipped", func(held string) {
			admin.Decide("skip", held, `{"note":"No."}`).Want(200)
			b.keeper.Outcome(held).Want(200, `"note":"No."`)
		}},
		{"cancelled", func(held string) { b.keeper.Do("DELETE", "/books/agent/actions/"+held, "").Want(200) }},
		{"expired", func(held string) {
			b.WantValue("7 days", "SELECT expires_at - created_at FROM remit.actions WHERE uid = $1", held)
			b.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", held)
			admin.Do("GET", "/api/apps/books/actions?status=pending", "").Want(200).Lacks(held)
			admin.Do("GET", "/api/apps/books/actions?status=expired", "").Want(200, held)
		}},
		{"failed", fails(403, func(a *catalog.App) { a.Agent("keeper").Roles = nil })},
		{"failed", fails(403, func(a *catalog.App) { a.Table("invoices").Locks = []catalog.Op{catalog.Update} })},
		{"failed", fails(409, func(a *catalog.App) { a.Role("all").Rows = map[string]string{"invoices": "amount > 1"} })},
		{"failed", fails(409, func(a *catalog.App) { a.Table("invoices").Columns = a.Table("invoices").Columns[:4] })},
	} {
		held := b.hold("invoices_update", `{"uid":%q,"values":{"amount":2,"notes":"x"}}`, uid)
		c.end(held)
		b.Apply(booksFile)
		admin.Decide("approve", held, "").Want(409, `"code":"conflict"`, c.status)
		b.keeper.Do("DELETE", "/agent/actions/"+held, "").Want(409)
		webtest.Same(t, b.keeper.Outcome(held).Want(200, `"ok":false`).Text("status"), c.status)
		b.WantValue("1", "SELECT amount FROM app_books.invoices")
	}
}

func TestAPausedAgentsActionKeepsWaiting(t *testing.T) {
	b := openBooks(t)
	admin, held := b.Admin("books"), b.hold("memos_create", `{"values":{}}`)
	b.change(func(a *catalog.App) { a.Agent("keeper").Paused = true })
	admin.Decide("approve", held, "").Want(403, "paused")
	b.has(0, "memos")
	b.change(func(a *catalog.App) { a.Agent("keeper").Paused = false })
	admin.Decide("approve", held, "").Want(200)
}

func TestWaitingEndsWithADecisionOnAnotherNode(t *testing.T) {
	b := openBooks(t)
	admin, held := b.Admin("books").On(b.Node()), b.hold("memos_create", `{"values":{"author":"a"}}`)
	b.keeper.Call("awaitApproval", `{"action_uid":%q,"wait":0}`, held).Want(202, held)
	b.keeper.Call("awaitApproval", `{"action_uid":%q,"wait":26}`, held).Want(422, "wait")
	b.keeper.Do("GET", "/agent/actions/"+held+"?wait=soon", "").Want(422, "wait")
	requests := []func() *webtest.Response{
		func() *webtest.Response { return b.keeper.Call("awaitApproval", `{"action_uid":%q}`, held) },
		func() *webtest.Response { return b.keeper.Do("GET", "/agent/actions/"+held+"?wait=25", "") },
		func() *webtest.Response {
			b.keeper.Do("GET", "/agent/actions/"+held+"?wait=1", "") // lets the others start waiting
			return admin.Decide("approve", held, "")
		},
	}
	for _, answer := range webtest.AtOnce(len(requests), func(i int) *webtest.Response { return requests[i]() }) {
		answer.Want(200, held, `"author":"a"`)
	}
	b.robot.Call("awaitApproval", `{"action_uid":%q}`, held).Want(404, "no tool") // none of its calls can pause
}

func TestAPersonsIdempotencyKeyDoesNotAnswerForAnotherApp(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	for _, slug := range []string{"one", "two"} {
		site.Apply("app: " + slug + `
endpoints: {ping: {action: "service:ping", script: "def handle(input): return 1"}}`)
	}
	admin := site.Admin("one").With("Idempotency-Key", "k")
	admin.Do("POST", "/one/endpoints/ping", "").Want(200)
	admin.Do("POST", "/two/endpoints/ping", "").Want(409)
}
