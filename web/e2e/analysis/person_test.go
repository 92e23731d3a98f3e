package analysis

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/gate"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/platform/fault"
	"remit/internal/work/chat"
	"remit/models"
)

// talker is a person who chats with an agent, as the page has them do.
type talker struct {
	books
	gate.Caller
}

func (b books) talker(email, agent string) talker {
	app := b.App("books")
	return talker{b, gate.Caller{App: app.UID, Agent: app.Agent(agent).UID, Person: b.person(email)}}
}

// pause starts a conversation, and returns it once it waits for a call.
func (p talker) pause(message string) *chat.Thread {
	p.T.Helper()
	thread, err := p.Chat.Send(p.T.Context(), p.Caller, "", message)
	p.Must(err)
	return p.await(thread, models.Waiting)
}

func (p talker) await(thread *chat.Thread, status models.Progress) *chat.Thread {
	p.T.Helper()
	thread, err := p.Chat.Await(p.T.Context(), p.Caller, thread.UID.String(), 25*time.Second, func(t *chat.Thread) bool { return t.Status == status || !t.Busy() })
	p.Must(err)
	if thread.Status != status {
		p.T.Fatalf("the conversation is %s (%v), want %s", thread.Status, thread.Failure, status)
	}
	return thread
}

func TestPersonIsAnUpperBound(t *testing.T) {
	t.Parallel()
	remove := llm.ToolCall{Name: "deleteRecord", Arguments: `{"table": "invoices", "uid": "` + firstInvoice + `"}`}
	b, model := openWith(t, llm.Anthropic, reporting(calls("", list("invoices"), list("vendors"), remove, chase())))
	b.Member("books", "reader@example.com")
	reader := b.talker("reader@example.com", "owner")
	thread := reader.pause("Tidy up")

	b.Change("books", func(app *catalog.App) {
		role := app.Role("reader")
		role.Grants = slices.DeleteFunc(role.Grants, func(grant string) bool { return grant == "invoices:update" })
	})
	b.Admin("books").Decide("approve", thread.AwaitingUID.String(), "").Want(403)
	results := strings.Split(reader.await(thread, models.Completed).Reply(), "\n")
	for i, want := range []string{"Late again", `"status":"refused"`, `"code":"not_found"`, `"status":"failed"`} {
		holds(t, results[i+1], want)
	}
	lacks(t, model.Bodies()[0], "deleteRecord", "shareChart")
	lacks(t, strings.Join(model.Bodies(), ""), "MARKER", "margin", "iban", "Acme")
	b.WantValue("0", "SELECT count(*) FROM remit.journal")
}

func TestConversationIsOnlyItsOwners(t *testing.T) {
	t.Parallel()
	b, _ := openWith(t, llm.OpenAI, reporting(calls("", chase())))
	b.Member("books", "reader@example.com")
	b.Admin("books")
	thread, key := b.talker("reader@example.com", "owner").pause("Note it"), b.agent("owner")
	personal, program := thread.UID.String(), say(key, "Hi").Want(200).Text("conversation_uid")

	ended(key, personal).Want(404)
	sayAgain(key, personal, "Go on").Want(404)
	key.Outcome(thread.AwaitingUID.String()).Want(404)
	key.With("Remit-Conversation", personal).Call("revertChanges", "{}").Want(422).Lacks(thread.AwaitingUID.String())
	sayAgain(b.agent("clerk"), program, "Go on").Want(404)
	admin := b.talker("admin@example.com", "owner")
	for _, uid := range []string{personal, program} {
		_, sent := b.Chat.Send(t.Context(), admin.Caller, uid, "Go on")
		if stopped := b.Chat.Stop(t.Context(), admin.Caller, uid); !errors.Is(sent, chat.ErrNoConversation) || !errors.Is(stopped, chat.ErrNoConversation) {
			t.Errorf("an admin is answered %v and %v", sent, stopped)
		}
	}
	if _, err := b.Chat.Send(t.Context(), b.talker("reader@example.com", "clerk").Caller, "", "Hi"); !fault.Is(err, fault.Forbidden) {
		t.Errorf("a chat that is not granted is answered %v", err)
	}
}

func TestStopCancelsTheHeldCall(t *testing.T) {
	t.Parallel()
	b, _ := openWith(t, llm.Anthropic, reporting(calls("", chase(), list("invoices"))))
	client := b.Member("books", "reader@example.com")
	reader := b.talker("reader@example.com", "owner")
	thread := reader.pause("Note it")
	b.Must(b.Chat.Stop(t.Context(), reader.Caller, thread.UID.String()))
	client.Action(thread.AwaitingUID.String()).Want(200, `"status":"cancelled"`)

	_, err := b.Chat.Send(t.Context(), reader.Caller, thread.UID.String(), "What happened?")
	b.Must(err)
	reply := reader.await(thread, models.Completed).Reply()
	holds(t, reply, "it was cancelled", "stopped the conversation")
	lacks(t, reply, "Late again")
}

func TestStopDoesNotWaitForACallUnderWay(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	b, _ := openWith(t, llm.OpenAI, func(request llm.Request) llmtest.Answer {
		if len(request.Tools) > 0 {
			return llmtest.Call("digest", `{"table": "invoices"}`)
		}
		<-released
		return llmtest.Answer{Text: "Fine."}
	}, impatient)
	b.Member("books", "reader@example.com")
	reader := b.talker("reader@example.com", "owner")
	thread := reader.pause("Describe them")
	err := b.Chat.Stop(t.Context(), reader.Caller, thread.UID.String())
	close(released)
	b.Must(err)
	reader.await(thread, models.Completed)
	_, err = b.Log.Settled(t.Context(), thread.AwaitingUID.String(), time.Minute, func(*models.Action) bool { return true })
	b.Must(err)
}
