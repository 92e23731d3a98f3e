package analysis

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"remit/handlers/openapi"
	"remit/internal/lib/llm"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// everything is an app whose agent holds every built-in tool. %[1]s is the host of another service.
const everything = `
app: all
outbound: {private_hosts: ["%[1]s"]}
tables:
  things:
    columns:
      name: {type: text, required: true, unique: true}
      notes: text
      stock: integer
      price: decimal
      sold: boolean
      due: date
      seen: timestamp
      state: {type: enum, values: [new, old]}
      extra: json
      parent_uid: {type: reference, table: things}
endpoints:
  ping:
    action: things:ping
    expose: {tool: ping, description: Ping., risk: low}
    forward: {url: "http://%[1]s/"}
  twice:
    action: things:twice
    expose: {tool: twice, description: Double., risk: low}
    script: "def handle(input):\n    return [2]"
roles:
  all: {grants: ["things:*", things:ping, things:twice, "tools:*", charts:share, analysis:sql]}
  controller: {grants: ["things:*"]}
agents:
  robot: {roles: [all], auto_approve: true}
members:
  cy@example.com: {roles: [controller]}
rules:
  dear: {table: things, when: "new.price > 1000", approvers: [controller], approvals: 2}
playbooks:
  greet:
    agent: robot
    trigger: {type: user_triggered}
    steps: [{tool: things_list}, {tool: things_list, if: "1 = 2"}]
`

func openEverything(t *testing.T) (site *webtest.Site, service string, robot, admin *webtest.Client) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"pong": true}`) }))
	t.Cleanup(other.Close)
	b, _ := openWith(t, llm.OpenAI, forEachRow(judge))
	admin = b.Admin("all")
	b.Apply(fmt.Sprintf(everything, strings.TrimPrefix(other.URL, "http://")))
	return b.Site, other.URL, b.Agent("all", "robot"), admin
}

func TestEveryBuiltInToolDeclaresItsResult(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	tools, _ := b.Toolbox.Everything(b.Current())
	for _, tool := range tools.All {
		if tool.Result == nil {
			t.Errorf("%s declares no Result", tool.Name)
		}
	}
}

func TestEveryToolAnswersAsItsDocumentSays(t *testing.T) {
	t.Parallel()
	_, service, robot, admin := openEverything(t)
	api := robot.Described("/agent/openapi.json")
	decided := func(verb, body, tool, arguments string, values ...any) *webtest.Response {
		t.Helper()
		held := api.Call(tool, arguments, values...).Want(202).UID()
		admin.Decide(verb, held, body).Want(200)
		api.Call("awaitApproval", `{"action_uid": %q}`, held).Want(200)
		return api.Check(tool, api.Do("action.get", "", held))
	}
	approved := func(tool, arguments string, values ...any) *webtest.Response {
		t.Helper()
		return decided("approve", "{}", tool, arguments, values...)
	}
	ran := func(tool, arguments string, values ...any) *webtest.Response {
		t.Helper()
		return api.Call(tool, arguments, values...).Want(200)
	}

	empty := ran("things_create", `{"values": {"name": "empty"}}`).Text("result.row.uid")
	full := ran("things_create", `{"rows": [{"name": "full", "notes": %q, "stock": 9007199254740993, "price": 0.10, "sold": true, "due": "2026-01-31",
		"seen": "2026-01-31T10:00:00Z", "state": "new", "extra": {"a": [1]}, "parent_uid": %q}]}`, strings.Repeat("Great ", 60_000), empty).Want(200, `"cut"`).Text("result.rows.0.uid")
	ran("things_get", `{"uid": %q}`, full)
	ran("things_get", `{"uid": %q, "column": "extra", "offset": 2}`, full)
	ran("things_update", `{"uid": %q, "values": {"notes": "Great"}}`, full)
	ran("things_create", `{"match": ["name"], "rows": [{"name": "empty", "stock": 3}, {"name": "spare"}]}`).Want(200, `"updated":1`)
	ran("deleteWhere", `{"table": "things", "filter": "name = 'spare'"}`)
	ran("things_list", `{}`)
	ran("things_list", `{"fields": ["parent.name", "stock"], "limit": 1}`).Want(200, "next_cursor")
	ran("query_collection", `{"collection": "things"}`)
	ran("update_records", `{"collection": "things", "filter": "name = 'empty'", "set": {"stock": 1}}`)
	ran("revertChanges", `{"action_uid": %q}`, ran("things_update", `{"filter": "stock > 0", "values": {"sold": false}}`).UID())
	ran("aggregateRecords", `{"table": "things", "group_by": ["state"], "limit": 1}`).Want(200, "more_groups")
	ran("runQuery", `{"sql": "SELECT * FROM things"}`)
	ran("runQuery", `{"sql": "SELECT 1 FROM things a, things b, things c, things d, things e, things f, things g, things h, things i, things j"}`).Want(200, "truncated")
	ran("chartData", `{"sql": "SELECT name, stock FROM things", "type": "bar", "title": "Stock"}`)
	ran("summarize", `{"table": "things"}`)
	ran("shareChart", `{"chart_uid": %q}`, ran("chartData", `{"table": "things", "group_by": ["state"], "type": "bar", "title": "States"}`).Text("result.chart_uid"))
	ran("semanticAnalyze", `{"table": "things", "column": "notes", "kind": "sentiment"}`)
	ran("digest", `{"table": "things"}`)
	ran("extractFields", `{"table": "things", "column": "name", "fields": [{"name": "days", "type": "integer"}]}`).Want(200, "_rejected")
	ran("findCapability", `{"query": "list things"}`)
	ran("ping", `{}`)
	ran("twice", `{}`)
	ran("notify_user", `{"user_id": "admin@example.com", "title": "Hello"}`)
	decided("answer", `{"answer": "yes"}`, "ask_human", `{"user_id": "admin@example.com", "question": "Well?"}`)

	const email = `{"to": "a@x.example", "subject": "Hello", "body": "Hello."}`
	approved("send_email", email)
	approved("send_slack", `{"channel": "#a", "text": "Hello."}`)
	approved("send_sms", `{"to": "+4930123456", "body": "Hello."}`)
	approved("call_external", `{"url": %q}`, service).Want(200, "pong")
	api.Do("action.cancel", "", ran("draft_for_approval", `{"underlying": "send_email", "payload": %s}`, email).Text("result.draft_uid"))
	changeset := approved("applyChanges", `{"steps": [{"tool": "things_update", "arguments": {"uid": %q, "values": {"stock": 2}}}, {"tool": "twice", "arguments": {}},
		{"tool": "send_email", "arguments": %s}, {"tool": "call_external", "arguments": {"url": %q}}]}`, full, email, service).Want(200, "pong")
	ran("revertChanges", `{"action_uid": %q}`, changeset.UID()).Want(200, `"not_recalled":1`)
	ran("things_delete", `{"uid": %q}`, full)
	ran("create_task", `{"title": "Tidy up"}`)

	api.Call("things_create", `{"values": {"name": "dear", "price": 2000}}`).Want(202, `"rules"`)
	api.Call("things_create", `{"values": {}}`).Want(422)
	api.Do("action.list", "")
	expect.SameList(t, api.Untried())
}

func TestAnAgentsDocumentNamesOnlyWhatItSees(t *testing.T) {
	t.Parallel()
	clerk := open(t).agent("clerk")
	document := clerk.Do("GET", "/agent/openapi.json", "").Want(200).Lacks(hidden()...)
	result := document.At("paths").At("/books/agent/tools/invoices_get", "post", "responses", "200", "content", "application/json", "schema", "properties", "result")
	row := result.At("properties", "row", "properties")
	webtest.Same(t, row.Get("amount").String()+row.Get("status").String(), `{"type":["number","null"]}{"type":["string","null"],"enum":["open","paid",null]}`)
	clerk.Described("/agent/openapi.json").Call("invoices_list", `{}`).Want(200, "rows_limited")
	clerk.Do("GET", "/agent/tools", "").Want(200).Lacks("outputSchema", "next_offset\":")
}

func TestEveryRouteOfThePeoplesAPIAnswersAsItsDocumentSays(t *testing.T) {
	t.Parallel()
	site, _, robot, admin := openEverything(t)
	paths := admin.Do("GET", "/api/openapi.json", "").At("paths")
	for _, route := range site.Server.Routes() {
		if strings.HasPrefix(route.Path, "/api/apps") && !paths.At(openapi.Path(route.Path), strings.ToLower(route.Method)).Given() {
			t.Errorf("%s %s is not among peopleapi's Routes", route.Method, route.Path)
		}
	}
	api, since := admin.Described("/api/openapi.json"), fmt.Sprintf(`"since": %q`, time.Now().Add(-time.Minute).Format(time.RFC3339))
	thing := robot.Call("things_create", `{"values": {"name": "a"}}`).Want(200).Text("result.row.uid")
	hold := func(notes string) string {
		return robot.Call("applyChanges", `{"steps": [{"tool": "things_update", "arguments": {"uid": %q, "values": {"notes": %q}}},
			{"tool": "send_slack", "arguments": {"channel": "#a", "text": "Done."}}]}`, thing, notes).Want(202).UID()
	}
	approved, stale := hold("one"), hold("two")
	api.Do("approveAction", `{"note": "Fine."}`, approved).Want(200)
	api.Do("getAction", "", approved).Want(200, `"messages"`)
	api.Do("getAction", "", stale).Want(200, "changed_since")
	api.Do("approveAction", "{}", stale).Want(409)
	api.Do("skipAction", "{}", stale).Want(200)
	api.Do("undoAction", "{}", approved).Want(200)
	api.Do("answerQuestion", `{"answer": "yes"}`, robot.Call("ask_human", `{"user_id": "admin@example.com", "question": "Well?"}`).UID()).Want(200)

	dear := robot.Call("things_update", `{"uid": %q, "values": {"price": 2000}}`, thing).Want(202).UID()
	cy := site.Member("all", "cy@example.com").Described("/api/openapi.json")
	cy.Do("approveAction", fmt.Sprintf(`{"arguments": {"uid": %q, "values": {"price": 3000}}}`, thing), dear).Want(202)
	api.Do("getAction", "", dear).Want(200, `"edits"`)
	api.Check("withdrawAction", cy.Do("withdrawAction", "{}", dear).Want(200))

	run := api.Do("runPlaybook", "{}", "greet").Want(200).Text("run_uid")
	expect.Eventually(t, "the run ends", func() bool { return api.Do("getRun", "", run).Text("run.status") == "completed" })
	hold("three")
	api.Do("rewindAgent", `{"dry_run": true, `+since+`}`, "robot").Want(200)
	api.Do("getRewind", "", api.Do("rewindAgent", `{`+since+`}`, "robot").Text("rewind_uid"), "?wait=20").Want(200)
	for _, id := range []string{"pauseAgent", "resumeAgent"} {
		api.Do(id, "{}", "robot")
	}
	api.Do("pauseApp", "{}")
	api.Do("resumeApp", "{}")
	api.Do("listActions", "", "?limit=5").Want(200, "next_cursor")
	api.Do("exportLog", "").Want(200)
	api.Do("getAction", "", "none").Want(404)
	expect.SameList(t, api.Untried())
}
