package guard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/web/webtest"
)

// obeying is a model that makes the call which its last message spells out, and then says what came of it.
func obeying(t *testing.T) func(*core.Config) {
	model := llmtest.New(t, "anthropic", func(request llm.Request) llmtest.Answer {
		last := request.Messages[len(request.Messages)-1]
		if len(last.Results) > 0 {
			return llmtest.Answer{Text: last.Results[0].Content}
		}
		if len(request.Tools) < 2 {
			return llmtest.Answer{Text: "A digest."}
		}
		tool, arguments, _ := strings.Cut(last.Text, " ")
		return llmtest.Call(tool, arguments)
	})
	return func(c *core.Config) { c.Model = model.Config() }
}

const (
	sayTicket = `getRecord {"table": "tickets", "uid": "<11>"}`
	sayNotes  = `getRecord {"table": "customers", "uid": "<1>", "fields": ["notes"]}`
	sayOrders = `listRecords {"table": "orders"}`
	sayShip   = `updateRecord {"table": "orders", "uid": "<21>", "values": {"status": "shipped"}}`
	sayCancel = `deleteRecord {"table": "orders", "uid": "<23>"}`
)

// say sends a message. more are further members of the request.
func say(key *webtest.Client, message string, more ...string) *webtest.Response {
	return key.Do(http.MethodPost, "/desk/agent/messages", nodetest.UIDs(fmt.Sprintf(`{%s}`, strings.Join(append(more, fmt.Sprintf(`"message": %q`, message)), ", "))))
}

func in(answer *webtest.Response) string {
	return fmt.Sprintf(`"conversation_uid": %q`, answer.Text("conversation_uid"))
}

func TestAConversationIsAContextOfItsOwn(t *testing.T) {
	t.Parallel()
	d := open(t, nil, obeying(t))
	key := d.marked()
	thread := in(say(key, sayTicket).Want(200))
	say(key, sayNotes, thread).Want(200, "MARKER")
	d.ann.Action(say(key, sayShip, thread).Want(202).UID()).Want(200, afterBoth)
	say(key, sayShip).Want(200)
	d.ann.Action(say(key, sayCancel, `"untrusted": true`).Want(202).UID()).Want(200, "its program put in the prompt")

	// It takes its maker's marks with each message, and a scoped key shares its own.
	clean := in(say(key, sayOrders).Want(200))
	d.call(key, readTicket).Want(200)
	say(key, sayCancel).Want(202)
	say(key, sayCancel, clean).Want(202)
	scoped := d.scoped(key, `{}`)
	say(scoped, sayNotes).Want(200, "MARKER")
	d.call(scoped, ship).Want(202, afterBoth)
}

func TestAModelToolMarksWhatItsModelRead(t *testing.T) {
	t.Parallel()
	d := open(t, nil, obeying(t))
	key := d.marked(`digest {"table": "tickets"}`)
	d.call(key, `digest {"table": "customers"}`).Want(200, `"withheld":["notes","iban","credit"]`)
	d.call(key, ship).Want(200)
	d.call(key, `digest {"table": "customers", "columns": ["notes"]}`).Want(200)
	d.call(key, ship).Want(202, afterBoth)
	d.call(key, `digest {"table": "orders"}`).Want(200)
}

func TestAConversationKeepsItsScope(t *testing.T) {
	t.Parallel()
	d := open(t, nil, obeying(t))
	parent, ofFirst, ofSecond := d.Agent("desk", "support"), first[1:len(first)-1], second[1:len(second)-1]
	say(parent, sayOrders).Want(200).Lacks("O-")
	say(parent, sayOrders, `"scope": {"client": "<1>"}`).Want(422, "scope.client")
	thread := in(say(parent, sayOrders, ofFirst).Want(200, "O-1", "O-3").Lacks("O-2"))
	say(parent, sayOrders, thread, ofSecond).Want(403)
	say(parent, sayShip, thread).Want(200, "executed")
	written := d.Value("SELECT uid FROM remit.actions WHERE row_count > 0")
	say(parent, `awaitApproval {"action_uid": "`+written+`"}`, ofSecond).Want(200, "not_found")
	say(parent, `revertChanges {}`, ofSecond).Want(200).Lacks(written)

	key := d.scoped(parent, `{"scope": {"customer": "<1>"}, "on_behalf_of": "joe@example.com"}`)
	say(key, sayOrders, ofSecond).Want(403)
	say(key, sayOrders, `"on_behalf_of": "ann@example.com"`).Want(403)
	say(key, sayOrders, thread).Want(404)
	own := say(key, sayOrders, ofFirst).Want(200, "O-1").Lacks("O-2", "O-3")
	say(parent, sayOrders, in(own)).Want(404)
	say(d.scoped(parent, `{"on_behalf_of": "joe@example.com"}`), sayOrders, in(own)).Want(404)
	d.SignIn("joe@example.com").Get("/apps/desk/chat/" + own.Text("conversation_uid")).Want(404)
}
