package agents_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/web/webtest"
)

func TestARateLimitRefusesAFloodFromOneAgentOnly(t *testing.T) {
	b := openBooks(t)
	statuses := func(agent *webtest.Client, calls int) (all []string) {
		for _, answer := range webtest.AtOnce(calls, func(i int) *webtest.Response { return agent.Call("samples_create", `{"values":{"whole":%d}}`, i) }) {
			all = append(all, strconv.Itoa(answer.Status))
		}
		return slices.Sorted(slices.Values(all))
	}
	webtest.SameList(t, slices.Compact(statuses(b.robot, 30)), "200")

	b.Admin("books")
	settings := b.SignIn("admin@example.com").Get("/apps/books/agents/keeper")
	settings.Press("Save", "rate_limit", "3 a fortnight").Want(422, "is not a rate").Marks("rate_limit")
	settings.Press("Save", "rate_limit", "3 / Hour").Want(200)
	webtest.SameList(t, statuses(b.keeper, 6), "202", "202", "202", "429", "429", "429")
	b.WantValue("3", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
	b.WantValue("3", "SELECT count(*) FROM remit.actions WHERE status = 'refused' AND error->>'code' = 'rate_limited'")

	refusal := b.keeper.Call("samples_list", "{}").Want(429, "rate_limit of 3/hour")
	if seconds, _ := strconv.Atoi(refusal.Header.Get("Retry-After")); seconds < 600 || seconds > 1200 {
		t.Errorf("Retry-After is %d, and a call comes due every 1,200 seconds", seconds)
	}
	rpcCall(b.keeper, "samples_list", "{}").Want(200, `"isError":true`, "rate_limited", " s, then call again")
	b.keeper.Call("no_such_tool", "{}").Want(404)
	b.robot.Call("samples_list", "{}").Want(200)

	// Another change to the app gives no calls back. Taking the limit away binds the next call.
	b.change(func(app *catalog.App) { app.Name = "Ledger" })
	b.keeper.Call("samples_list", "{}").Want(429)
	b.Apply(booksFile)
	b.keeper.Call("samples_list", "{}").Want(200)

	// The call with which a node learns of a new limit counts against that one.
	other := b.Node().Agent("books", "keeper")
	for _, limit := range []string{"100/hour", "1/day"} {
		b.change(func(app *catalog.App) { app.Agent("keeper").RateLimit = limit })
		other.Call("samples_list", "{}").Want(200)
	}
	other.Call("samples_list", "{}").Want(429)
}

func TestAFloodOfSlowCallsLeavesConnectionsForTheInboxAndOtherAgents(t *testing.T) {
	b := openBooks(t)
	row, held := b.add("samples", `{"whole":0}`), b.hold("invoices_create", `{"values":{"number":"INV-1","amount":1}}`)
	b.Admin("books")
	browser := b.SignIn("admin@example.com")

	// Each of the flood's calls waits for a row that is locked here, and holds its connection meanwhile.
	const blocked = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	flood := make(chan []*webtest.Response, 1)
	b.Must(b.DB.Transact(t.Context(), func(tx *database.Tx) error {
		if _, err := tx.Exec(t.Context(), "SELECT FROM app_books.samples FOR UPDATE"); err != nil {
			return err
		}
		go func() {
			flood <- webtest.AtOnce(60, func(i int) *webtest.Response {
				return b.robot.Call("samples_update", `{"uid":%q,"values":{"whole":%d}}`, row, i+1)
			})
		}()
		for waiting := 0; waiting < 8 && len(flood) == 0; time.Sleep(10 * time.Millisecond) {
			waiting, _ = strconv.Atoi(b.Value(blocked))
		}
		browser.Get("/autopilot").Want(200, "INV-1").Press("Approve").Want(200)
		b.keeper.Outcome(held).Want(200, `"status":"executed"`)
		b.keeper.Call("invoices_list", "{}").Want(200, "INV-1")
		b.WantValue("8", blocked)
		return nil
	}))
	for _, answer := range <-flood {
		answer.Want(200)
	}
}

func TestAFloodOfHeldCallsDoesNotBuryAnotherAgents(t *testing.T) {
	b := openBooks(t)
	b.change(func(app *catalog.App) { app.Agent("robot").AutoApprove = false })
	b.hold("invoices_create", `{"values":{"number":"INV-1","amount":1}}`)
	for _, answer := range webtest.AtOnce(60, func(i int) *webtest.Response { return b.robot.Call("samples_create", `{"values":{"whole":%d}}`, i) }) {
		answer.Want(202)
	}
	b.Admin("books")
	inbox := b.SignIn("admin@example.com").Get("/autopilot").Lacks("INV-1")
	inbox.Want(200, "keeper 1", "robot 60")
	inbox.Follow("keeper 1").Want(200, "INV-1").Lacks("robot wants").Follow("Clear").Want(200, "robot wants").Lacks(">Clear<")
}
