package nodetest

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/models"
)

// Caller is an agent, a person, or an agent for a person. Change a copy to make another.
type Caller struct {
	Agent  uuid.UUID
	Person *models.Person
	// Playbook, Conversation and Key go with each call.
	Playbook, Conversation, Key string

	books *Books
}

// Agent returns one of the app's agents.
func (b *Books) Agent(name string) Caller {
	b.T.Helper()
	return Caller{books: b, Agent: b.Current().Agent(name).UID}
}

// Member returns the member with the email name@example.com.
func (b *Books) Member(name string) Caller {
	b.T.Helper()
	return b.person(name+"@example.com", false)
}

// ID is the caller as the gate knows it.
func (c Caller) ID() gate.Caller {
	return gate.Caller{App: c.books.Current().UID, Agent: c.Agent, Person: c.Person, Playbook: c.Playbook}
}

// Rights are the caller's as of now.
func (c Caller) Rights() *gate.Rights {
	c.books.T.Helper()
	rights, err := c.books.Gate.Rights(c.books.T.Context(), c.ID())
	c.books.Must(err)
	return rights
}

// Access is that of Rights.
func (c Caller) Access() *policy.Access { return c.Rights().Access }

// Request is the call of a tool. With values, arguments is a format for them.
func (c Caller) Request(tool, arguments string, values ...any) gate.Request {
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	return gate.Request{
		Caller: c.ID(), Via: models.ViaREST, Tool: tool, Arguments: []byte(UIDs(arguments)), Conversation: c.Conversation, IdempotencyKey: c.Key,
	}
}

// Call makes that request.
func (c Caller) Call(tool, arguments string, values ...any) Answer {
	return c.books.Answer(c.books.Gate.Call(c.books.T.Context(), c.Request(tool, arguments, values...)))
}

// Decision is a person's word on the first revision of an action.
func (c Caller) Decision(action string) gate.Decision {
	return gate.Decision{Person: c.Person, Action: action, Revision: 1}
}

// Approve approves the first revision of an action.
func (c Caller) Approve(action string) Answer {
	return c.books.Answer(c.books.Gate.Approve(c.books.T.Context(), c.Decision(action)))
}

// Edit is Approve with other arguments.
func (c Caller) Edit(action, arguments string) Answer {
	decision := c.Decision(action)
	decision.Arguments = []byte(UIDs(arguments))
	return c.books.Answer(c.books.Gate.Approve(c.books.T.Context(), decision))
}

// Skip decides against an action.
func (c Caller) Skip(action string) Answer {
	return c.books.Answer(c.books.Gate.Skip(c.books.T.Context(), c.Decision(action)))
}

// Undo undoes an action as a person does from the log.
func (c Caller) Undo(action string) Answer {
	return c.books.Answer(c.books.Undoer.Undo(c.books.T.Context(), c.Access(), models.ViaREST, action))
}

// Card is an action as a person sees it.
func (c Caller) Card(action string) *actionlog.Card {
	c.books.T.Helper()
	card, err := c.books.Log.Card(c.books.T.Context(), c.books.Action(action), c.Access())
	c.books.Must(err)
	return card
}

// Action reads an entry of the log.
func (b *Books) Action(uid string) *models.Action {
	b.T.Helper()
	action, err := b.Log.Get(b.T.Context(), uid)
	b.Must(err)
	return action
}

// Answer is an envelope, which a refusal is too.
type Answer struct {
	actionlog.Envelope

	books *Books
}

// Answer takes what the gate has returned.
func (b *Books) Answer(envelope actionlog.Envelope, err error) Answer {
	if err != nil {
		envelope = actionlog.Refusal(fault.From(err))
	}
	return Answer{envelope, b}
}

// Outcome is the code of the answer's error or, if it has none, its status.
func (a Answer) Outcome() string {
	if a.Error != nil {
		return string(a.Error.Code)
	}
	return string(a.Status)
}

// Says is the answer's result, or else its error's message.
func (a Answer) Says() string {
	if a.Error != nil {
		return Short(a.Error.Message)
	}
	return Short(string(a.Result))
}

// Want ends the test unless the answer has an outcome, and fails it unless it says each of the texts.
func (a Answer) Want(outcome string, texts ...string) Answer {
	a.books.T.Helper()
	if a.Outcome() != outcome {
		a.books.T.Fatalf("got %s, want %s: %.2000s", a.Outcome(), outcome, a.JSON())
	}
	expect.Contains(a.books.T, a.Says(), texts...)
	return a
}

// Held is the uid of the answer's action, which must wait for a person.
func (a Answer) Held() string {
	a.books.T.Helper()
	return a.Want("pending").ActionUID
}

// Ran is the uid of the answer's action, which must have run.
func (a Answer) Ran() string {
	a.books.T.Helper()
	return a.Want("executed").ActionUID
}

// At is the value at a path of the result, such as "rows.0.amount": a string's text, or else JSON.
func (a Answer) At(path string) string {
	result, _ := exactjson.Parse(a.Result) // no result has nothing at any path
	value := result.At(strings.Split(path, ".")...)
	if value.Kind == exactjson.String {
		return Short(value.Text)
	}
	return Short(value.String())
}
