// Package toolbox says what a tool is, and derives which ones a caller holds. A tool describes itself and does its
// work; it knows nothing of approvals, the log or transports.
package toolbox

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Tool is one thing that one caller can do.
type Tool struct {
	Name        string
	Title       string
	Description string
	// Summary is set on a read whose calls all have the same in the log.
	Summary string
	Kind    models.Kind
	Risk    models.Risk
	Input   *Schema
	// Result describes what the tool answers with. Only OpenAPI shows it, so it is built when that is asked for.
	Result func() *Schema
	// Roles are those that gave the tool. A tool that follows from others has none.
	Roles []string

	// Destructive and Idempotent are hints for clients.
	Destructive bool
	Idempotent  bool
	// Table and Op are set on the five tools of a table.
	Table *catalog.Table
	Op    catalog.Op
	// TableArgument is set on a tool that writes to the table which that argument names.
	TableArgument string
	// Remote is set on the tools of tool servers.
	Remote *Remote
	// Answers is set on a tool whose result is always the answer of one service outside.
	Answers models.Origin
	// OwnAuthority tools write as the app and not as the caller: their effect is checked against locks alone.
	OwnAuthority bool

	// Endpoint names the endpoint behind the tool, if there is one.
	Endpoint string
	// PeopleOnly tools are in no list, and cannot be called by name. They are what a person does from a page.
	PeopleOnly bool
	// ExtendApp, if set, adds to the app what the tool needs. The app cannot change during a call, so it runs before one.
	ExtendApp func(context.Context, *catalog.App) error
	// Queue, if set, makes a call wait for its turn before it takes a connection, at home or in a source.
	Queue func(ctx context.Context, app *catalog.App, source string) (leave func(), err error)
	// Steps is set on a tool that wraps others, and lists the calls in its arguments. Theirs are not checked yet.
	Steps func(*policy.Access, *Set, exactjson.Value) ([]Step, error)
	// Run gets arguments that Input has checked. It refuses by returning a *fault.Error.
	Run func(context.Context, *Call) (Outcome, error)
	// Split, if set, is given checked arguments. If they make the call one statement, it returns the call in two halves,
	// between which that statement can travel with other calls'. If either half fails, Run has the last word.
	Split func(exactjson.Value) Start
}

// Start queues a call's one statement.
type Start func(context.Context, *Call) (Finish, error)

// Finish returns that call's outcome.
type Finish func() (Outcome, error)

// Call is what a tool runs with. When a held call is approved it runs again, with the same Now and the same new uids.
type Call struct {
	tables.Session
	// Data is the transaction of the call's tables, which Session works in. State is that of Remit's own records: the log, the
	// journal, jobs, secrets, people. They are one unless the tables are in a source. Both are nil for a tool that only reads.
	Data, State *database.Tx
	Access      *policy.Access
	// Tools is the caller's whole toolbox.
	Tools *Set
	// Action is the call's entry in the log, as far as it is known. A tool must not change it.
	Action    *models.Action
	Arguments exactjson.Value
	// MaxBytes is the size near which a result must stop.
	MaxBytes int
	// Compact means that the caller knows the table tools in their folded form.
	Compact bool
	// Resumed means that the call was held, and is being run again for a decision.
	Resumed bool
	// Preceding are the recipients of the messages that go before this one in its changeset.
	Preceding []string
	// Written returns the writes that the call has made so far, without the first few.
	Written func(ctx context.Context, known int) ([]delta.Change, error)
	// Hold puts another of the caller's calls in the inbox, and returns its uid. It is nil for a tool that only reads.
	Hold func(context.Context, Draft) (uuid.UUID, error)

	uids uint32
}

// MaxStepResult is the size of a result for a playbook's step. A quarter of it holds any cell that a request can write.
const MaxStepResult = 16 << 20

// MayShorten is for a tool whose result would leave something out. An agent is told, and can ask for the rest. A
// playbook's next step would take the part for the whole, so its call is refused, saying why.
func (c *Call) MayShorten(why string) error {
	if c.Access.Playbook == nil {
		return nil
	}
	return fault.New(fault.TooLarge, "%s A step gets all of its result or none, so nothing was done.", why)
}

// NewUID returns the action's next UUIDv7. It has the action's time, then a count, then bits that follow from both.
func (c *Call) NewUID() uuid.UUID {
	c.uids++
	uid := c.Action.UID
	noise := sha256.Sum256(binary.BigEndian.AppendUint32(c.Action.UID[:], c.uids))
	const variant, counted = 1 << 63, 42
	binary.BigEndian.PutUint64(uid[8:], variant|uint64(c.uids)<<counted|binary.BigEndian.Uint64(noise[:])>>(64-counted))
	return uid
}

// Outcome is what a tool did. What it did to rows is in the journal.
type Outcome struct {
	// Result is JSON.
	Result []byte
	// Summary says what the call does, in the imperative and with no row data. By default it is told from the effect.
	Summary string
	// Risk replaces the tool's, for a tool that is as risky as what it was asked to do.
	Risk models.Risk
	// OwnAuthority is as the tool's, for one whose arguments decide that.
	OwnAuthority bool
	// Idle means that it is a write which addressed no row, and did nothing else.
	Idle bool
	// Inert means that it has only cancelled a held call.
	Inert bool
	// Steps are the calls that it wrapped, and Rows the sum of the rows that each touched.
	Steps []Step
	Rows  int
	// Facts are what a decider must see besides rows, and Basis whatever else their approval rests on, such as a
	// script's digest. If either differs on approval, the card returns.
	Facts []actionlog.Fact
	Basis string
	// InputTokens and OutputTokens count what the call used of a model, even if it then failed.
	InputTokens, OutputTokens int
	// Recipients are those of an outbound call.
	Recipients []string
	// Messages are the actions that a changeset's outbound steps become if it is kept.
	Messages []*models.Action
	// OtherSender means that an email is from neither the organization's sender nor one that an admin wrote.
	OtherSender bool
	// Question, if set, makes the call wait for that person's answer.
	Question *Question
	// Unloaded counts the rows that an admin's undo of an import has checked and journaled itself. They may be millions,
	// so the gate does not read them.
	Unloaded int
	// Undoes is the action that this one takes back.
	Undoes *uuid.UUID
	// Instead is an action whose envelope answers the call in place of its own.
	Instead *models.Action
}

// Draft is a call that waits for its owner, whatever the policy would let it do.
type Draft struct {
	Tool      string
	Arguments exactjson.Value
	Bindings  []models.Binding
	// Owner is nil if anyone who decides approvals may.
	Owner     *uuid.UUID
	Reasoning string
}

// Question says who is asked, and for how long. Zero is as long as any held action waits.
type Question struct {
	Owner   uuid.UUID
	Timeout time.Duration
}
