package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/lib/bridge"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

const takesTasks = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`

func mcpMessage(method, params, capabilities string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":%s}}}`, method, params, capabilities)
}

// tasker is a client of the 2026-07-28 revision.
type tasker struct {
	*webtest.Client
	capabilities string
}

func (c tasker) send(method, name, params string) *webtest.Response {
	return c.OverMCP().With("Mcp-Protocol-Version", "2026-07-28").With("Mcp-Method", method).With("Mcp-Name", name).
		Do("POST", "/mcp", mcpMessage(method, params, c.capabilities))
}

func (c tasker) call(tool, arguments string) *webtest.Response {
	return c.send("tools/call", tool, fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
}

func (c tasker) task(verb, id string) *webtest.Response {
	return c.send("tasks/"+verb, id, fmt.Sprintf(`"taskId":%q`, id))
}

func (c tasker) hold(vendor string) string {
	return c.call("vendors_create", `{"values":{"name":"`+vendor+`","iban":"IBAN-`+vendor+`"}}`).Want(200, `"resultType":"task"`, `"working"`).Text("result.taskId")
}

func TestAHeldCallIsATaskOnEveryNode(t *testing.T) {
	b := openBooks(t)
	here, there, admin := tasker{b.keeper, takesTasks}, tasker{b.keeper.On(b.Node()), takesTasks}, b.Admin("books")
	wantStatus := func(id, status string) *webtest.Response {
		t.Helper()
		task := there.task("get", id).Want(200)
		expect.SameList(t, []string{task.Text("result.resultType"), task.Text("result.taskId"), task.Text("result.status")}, "complete", id, status)
		expect.Same(t, task.At("result.result").Given(), status == "completed")
		return task
	}

	approved, skipped, withdrawn, expired := here.hold("Acme"), here.hold("Bolt"), here.hold("Cog"), here.hold("Dyn")
	expect.Same(t, here.hold("Acme"), approved)
	wantStatus(approved, "working").Want(200, "/autopilot/actions/"+approved)
	there.task("update", approved).Want(200, `"resultType":"complete"`).Lacks("taskId")

	admin.Decide("approve", approved, `{"arguments":{"values":{"name":"Acme Ltd","iban":"IBAN-Acme"}},"note":"Full name."}`).Want(200)
	there.task("cancel", approved).Want(200, `"resultType":"complete"`)
	done := wantStatus(approved, "completed")
	expect.Same(t, done.Text("result.result.structuredContent.result.row.name"), "Acme Ltd")
	expect.Same(t, done.Text("result.result.structuredContent.note"), "Full name.")

	admin.Decide("skip", skipped, `{"note":"No."}`).Want(200)
	expect.Same(t, wantStatus(skipped, "completed").Want(200, "decided against").Text("result.result.isError"), "true")

	there.task("cancel", withdrawn).Want(200).Lacks("taskId")
	wantStatus(withdrawn, "cancelled")
	admin.Decide("approve", withdrawn, "").Want(409)

	b.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", expired)
	wantStatus(expired, "completed").Want(200, "nobody decided", `"isError":true`)
	b.WantValue("Acme Ltd", "SELECT string_agg(name, ',') FROM app_books.vendors")

	b.Change("books", func(app *catalog.App) { app.Role("all").Redact = map[string][]string{"vendors": {"iban"}} })
	wantStatus(approved, "completed").Lacks("IBAN-Acme")

	var out strings.Builder
	b.Must(bridge.Run(t.Context(), b.URL, b.keeper.Secret, strings.NewReader(mcpMessage("tasks/get", `"taskId":"`+withdrawn+`"`, takesTasks)), &out))
	expect.Contains(t, out.String(), `"status":"cancelled"`)
}

func TestWhatIsNoTaskAndWhoGetsNone(t *testing.T) {
	b := openBooks(t)
	own, plain, other := tasker{b.keeper, takesTasks}, tasker{b.keeper, `{}`}, tasker{b.robot, takesTasks}
	id := own.hold("Acme")

	plain.call("vendors_create", `{"values":{"name":"Bolt"}}`).Want(200, `"isError":true`, "pending").Lacks("taskId")
	other.call("vendors_create", `{"values":{"name":"Cog"}}`).Want(200, "executed").Lacks("taskId")
	own.call("vendors_create", `{"values":{}}`).Want(200, "refused").Lacks("taskId")
	own.call("awaitApproval", `{"action_uid":"`+id+`","wait":0}`).Want(200, "pending").Lacks("taskId")
	read := b.keeper.Call("vendors_list", `{}`).Want(200).UID()

	for _, verb := range []string{"get", "update", "cancel"} {
		plain.task(verb, id).Want(400, "-32021", "requiredCapabilities")
		own.send("tasks/"+verb, missing, `"taskId":"`+id+`"`).Want(400, "-32020")
		nothing := own.task(verb, missing).Want(400, "-32602").Body
		for _, answer := range []*webtest.Response{other.task(verb, id), own.task(verb, read), own.task(verb, "x")} {
			expect.Same(t, answer.Body, nothing)
		}
	}
	plain.send("subscriptions/listen", "", `"notifications":{"taskIds":["`+id+`"]}`).Want(400, "-32021")
	b.keeper.Outcome(id).Want(200, `"pending"`)

	plain.send("server/discover", "", `"x":1`).Want(200, `"io.modelcontextprotocol/tasks":{}`)
	old := b.keeper.OverMCP().With("Mcp-Protocol-Version", "2025-11-25")
	old.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`).
		Want(200, `"tools"`).Lacks("tasks")
	old.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"taskId":"`+id+`"}}`).Want(200, "-32601")
	plain.send("server/discover", "", `"x":1`).Want(200, `"io.modelcontextprotocol/tasks":{}`)
}
