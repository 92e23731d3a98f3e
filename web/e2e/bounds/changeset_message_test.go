package bounds

import (
	"testing"

	"remit/web/webtest"
)

func TestAChangesetsMessageIsRewordedInTheInbox(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	admin := site.Admin("post")
	site.Apply(`
app: post
tables: {notes: {columns: {text: text}}}
roles: {clerk: {grants: ["notes:*", tools:send_email]}}
agents: {clerk: {roles: [clerk], auto_approve: true}}`)
	held := site.Agent("post", "clerk").Call("applyChanges", `{"steps": [{"tool": "notes_create", "arguments": {"values": {"text": "Refunded"}}},
		{"tool": "send_email", "arguments": {"to": ["ann@example.com"], "subject": "Your refund", "body": "First words"}}]}`).Want(202).UID()
	browser, path := site.SignIn("admin@example.com"), "/autopilot/actions/"+held
	browser.Get(path).Want(200, "Refunded", "ann@example.com", "First words", "cannot recall a message").
		Follow("Edit or drop steps").Press("Approve with these values", "steps.1.arguments.body", "Other words")
	browser.Get(path).Want(200, "not delivered: no provider")
	message := admin.Action(held).Text("action.messages.0.uid")
	admin.Action(message).Want(200, "Other words", `"changeset_uid":"`+held).Lacks("First words")
	webtest.Same(t, len(browser.Get("/autopilot/outbox").Want(200, "ann@example.com").Texts("tr")), 2)
}
