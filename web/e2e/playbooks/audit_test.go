package playbooks

import (
	"net/http"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// audited adds a role that reads the log, and gives it to a member.
func audited(w *world, name string, role catalog.Role) *webtest.Client {
	role.Name, role.Grants = name, append(role.Grants, "log:read")
	w.Change("crm", func(app *catalog.App) {
		app.Roles = append(app.Roles, &role)
		app.Members = append(app.Members, &catalog.Member{Email: name + "@example.com", Roles: []string{name}})
	})
	return w.Member("crm", name+"@example.com")
}

func TestAnAuditorReadsTheWholeLogWithinTheirOwnSight(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_slack}]")
	narrow := audited(w, "narrow", catalog.Role{Grants: []string{"deals:list", "deals:get"}, Rows: map[string]string{"deals": "stage = 'won'"}, Redact: map[string][]string{"deals": {"amount"}}})
	whole := audited(w, "whole", catalog.Role{Grants: []string{"deals:list", "contacts:list", "lists:list"}})
	w.Change("crm", func(app *catalog.App) { app.Role("seller").Rows = map[string]string{"deals": "name != 'SECRET limit'"} })

	agent := w.auto.With("Remit-Reasoning", "SECRET reasoning").With("Remit-Conversation", "SECRET label")
	won := agent.Call("deals_create", `{"values": {"name": "Seen", "stage": "won"}}`).Want(200)
	agent.Call("deals_create", `{"values": {"name": "SECRET row"}}`).Want(200)
	agent.Call("deals_update", `{"uid": %q, "values": {"amount": 987654}}`, won.Text("result.row.uid")).Want(200)
	agent.Call("deals_list", `{"filter": "name = 'SECRET filter'"}`).Want(200)
	agent.With("Idempotency-Key", "kept").Call("deals_list", "{}").Want(200)
	agent.Call("deals_create", `{"values": {"stage": "SECRET refusal"}}`).Want(422)
	agent.Call("ask_human", `{"user_id": "seller@example.com", "question": "SECRET question", "options": ["SECRET option"]}`).Want(202)
	delayed := agent.Call("send_slack", `{"channel": "#secret-channel", "text": "SECRET text"}`).Want(202).UID()
	mail := `{"to": "secret@acme.example", "subject": "SECRET subject", "body": "SECRET body %d"}`
	w.admin.Decide("skip", agent.Call("send_email", mail, 1).Want(202).UID(), `{"note": "SECRET note"}`).Want(200)
	held := agent.Call("send_email", mail, 2).Want(202).UID()

	hidden := []string{"SECRET", "secret@", "secret-channel", "987654", "amount"}
	entries := w.Value("SELECT count(*) FROM " + webtest.Entries + " WHERE app_uid IS NOT NULL")
	export := narrow.Do(http.MethodGet, "/api/apps/crm/log", "").Want(200, `"name":"Seen"`, "change the app").Lacks(hidden...)
	w.WantValue(entries, "SELECT $1::int", strings.Count(export.Body, "\n"))
	narrow.Do(http.MethodGet, "/api/apps/crm/actions", "").Want(200, held).Lacks(hidden...)
	whole.Do(http.MethodGet, "/api/apps/crm/log", "").Want(200, "SECRET limit", "SECRET reasoning", "SECRET filter", "SECRET body 2", "SECRET refusal", "987654", "export the log")

	browser := w.SignIn("narrow@example.com")
	for _, path := range []string{"log?views=true", "activity", "outbox", "overview"} {
		browser.Get("/autopilot/"+path).Want(200, "auto").Lacks(hidden...).Lacks("/undo")
	}
	for _, uid := range strings.Fields(w.Value("SELECT string_agg(uid::text, ' ') FROM " + webtest.Entries + " WHERE app_uid IS NOT NULL")) {
		browser.Get("/autopilot/actions/"+uid).Want(200).Lacks(hidden...).Lacks("/undo", "/approve", "/skip", "/answer", "/choose")
	}
	browser.Get("/apps/crm/tables/deals/rows/"+won.Text("result.row.uid")).Want(200, "auto: create deal Seen").Lacks(hidden...)
	browser.Get("/autopilot").Want(200, "Nothing waits")
	browser.Get("/autopilot/log").Follow("Export crm").Want(200, held).Lacks(hidden...)

	for _, attempt := range [][2]string{{"approve", held}, {"skip", held}, {"undo", delayed}, {"undo", won.UID()}} {
		whole.Decide(attempt[0], attempt[1], "").Want(403)
	}
	whole.Do(http.MethodPost, "/api/apps/crm/pause", "").Want(403)
	w.Member("crm", "decider@example.com").Do(http.MethodGet, "/api/apps/crm/log", "").Want(403, "log:read")
	whole.Do(http.MethodGet, "/api/apps/crm/log?status=lost", "").Want(422)
}

func TestALongExportHasEachEntryOnce(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	const reads = 230
	calls := webtest.AtOnce(reads, func(int) *webtest.Response { return w.auto.Call("deals_list", "{}") })
	export := w.admin.Do(http.MethodGet, "/api/apps/crm/log?tool=deals_list", "").Want(200).Body
	expect.Same(t, strings.Count(export, "\n"), reads)
	for _, call := range calls {
		expect.Same(t, strings.Count(export, call.UID()), 1)
	}
}

func TestAnAuditorHearsWhatACallerSaidOnlyIfTheyMayReadAllThatItCould(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const some, mine = `rows: {invoices: "amount < 150"}`, `rows: {invoices: "note != agent.name"}`
	for _, c := range []struct {
		name, agent, auditor, later string
		shown                       bool
	}{
		{name: "the same tables", shown: true},
		{name: "the same redaction", agent: `redact: {invoices: [note]}`, auditor: `redact: {invoices: [note]}`, shown: true},
		{name: "the same limit", agent: some, auditor: some, shown: true},
		{name: "more rows", agent: some, shown: true},
		{name: "fewer rows", auditor: some},
		{name: "a limit that depends on who asks", agent: mine, auditor: mine},
		{name: "fewer columns", auditor: `redact: {invoices: [note]}`},
		{name: "a table that it only writes", agent: `grants: [invoices:list, vendors:create]`},
		{name: "the agent has been narrowed since", auditor: some, later: `roles: {clerk: {` + some + `}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `roles: {clerk: {grants: [invoices:list]}, reader: {grants: [invoices:list, log:read]}}`,
				`roles: {clerk: {`+c.agent+`}, reader: {`+c.auditor+`}}`)
			request := b.Trusted.Request("invoices_list", `{"filter": "number = 'A-1'"}`)
			request.Reasoning, request.IdempotencyKey = "Why", "kept"
			read := b.Answer(b.Gate.Call(t.Context(), request)).Ran()
			b.Amend(c.later)
			seen := b.Bob.Card(read).Action
			expect.Same(t, [3]bool{seen.Arguments != "", seen.Reasoning != "", seen.Result != ""}, [3]bool{c.shown, c.shown, c.shown})
		})
	}
}

func TestAnEndpointsGrantOfThatNameOpensNoLog(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {reader: {grants: [log:read]}, clerk: {grants: [log:read, invoices:list]}}`)
	read := b.Action(b.Trusted.Call("invoices_list", "{}").Ran())
	expect.Same(t, actionlog.MaySee(read, b.Bob.Access()), true)
	expect.Same(t, actionlog.MaySee(read, b.Careful.Access()), false)
	b.Amend(`endpoints: {pay: {action: log:read}}`)
	expect.Same(t, actionlog.MaySee(read, b.Bob.Access()), false)
}
