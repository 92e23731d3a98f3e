package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	maxLabel     = 200
	maxReasoning = 4000
	// maxLogged is how much of the arguments the log keeps of a call that wrote nothing.
	maxLogged = 32 << 10
)

// ErrNoTool is in the chain of the refusal of a tool that the caller does not hold, or that does not exist.
var ErrNoTool = errors.New("no such tool")

// NoTool is that refusal.
func NoTool(name string) *fault.Error {
	return &fault.Error{Code: fault.NotFound, Cause: ErrNoTool, Message: "There is no tool " + fault.Quote(name) + "."}
}

// Request is one call of one tool.
type Request struct {
	Caller Caller
	Via    models.Via
	Tool   string
	// Arguments are JSON as it arrived.
	Arguments []byte

	Conversation   string
	Reasoning      string
	IdempotencyKey string
	// Thought is the thinking of the model that makes the call. It is logged only if the call is held, and has no Reasoning.
	Thought string

	// Run and Step name the step of a playbook that makes the call. Whatever its arguments, a step is one action.
	Run      *uuid.UUID
	Step     string
	Bindings []models.Binding
	// Named holds the ids of the columns from which a step's templates took values.
	Named []int32

	// Compact admits the five folded table tools. A call of one is logged as that of the table's own tool.
	Compact bool

	// By says what Tool is the name of.
	By Naming
	// Work, if set, is done in place of the tool's own, for a person who holds that tool.
	Work func(context.Context, *toolbox.Call) (toolbox.Outcome, error)
	// Flaw, if set, is what its transport found wrong with the request. The gate refuses it, so that it is logged.
	Flaw error
	// At, if set, dates the call in the past. Only the demo's history does that.
	At time.Time
}

// Naming is a way to name a tool.
type Naming int

const (
	// ByName is one of the caller's listed or findable tools.
	ByName Naming = iota
	// ByEndpoint is an endpoint's own name.
	ByEndpoint
	// ByAct is one of the things that only people do, such as an undo from the log.
	ByAct
)

// NewAction starts a request's entry in the log.
func NewAction(request Request, rights *Rights) *models.Action {
	action := &models.Action{
		UID: models.NewUID(), AppUID: &rights.App.UID, Via: request.Via, Revision: 1, CreatedAt: database.Now(), Sight: rights.Sight(), Named: request.Named,
		Tool:         fault.Shorten(request.Tool, maxLabel),
		Conversation: fault.Shorten(request.Conversation, maxLabel),
		Reasoning:    fault.Shorten(request.Reasoning, maxReasoning),
	}
	if !request.At.IsZero() {
		day := models.UIDAt(request.At)
		copy(action.UID[:6], day[:]) // the log is in the order of the times in its uids
		action.CreatedAt = request.At.Truncate(time.Microsecond)
	}
	action.KeyUID, action.Scope = actionlog.KeyOf(rights.Access), rights.Scope
	action.Playbook, action.RunUID, action.Step, action.Bindings = request.Caller.Playbook, request.Run, request.Step, request.Bindings
	if agent := rights.Agent; agent != nil {
		action.AgentUID, action.Agent = &agent.UID, agent.Name
	}
	if person := rights.Person; person != nil {
		action.PersonUID, action.Person = &person.UID, person.Email
	}
	return action
}

func (r Request) checkLabels() error {
	if r.IdempotencyKey == "" && r.Conversation == "" {
		return nil
	}
	for name, label := range map[string]string{"Idempotency-Key": r.IdempotencyKey, "Remit-Conversation": r.Conversation} {
		if label != fault.Shorten(label, maxLabel) {
			return fault.Field(name, "must be text of at most %d characters", maxLabel)
		}
	}
	return nil
}

// find returns the tool that a request names, if its caller holds it and may call at all, and the arguments for it.
func (r Request) find(rights *Rights) (tool *toolbox.Tool, arguments []byte, err error) {
	tools, name := rights.Tools(), r.Tool
	if arguments = r.Arguments; r.By == ByName {
		if name, arguments, err = tools.Unwrap(name, arguments); err == nil && r.Compact {
			name, arguments, err = tools.Unfold(name, arguments)
		}
	}
	switch {
	case err != nil:
		return nil, nil, err
	case rights.App.Paused(rights.Agent):
		return nil, nil, ErrPaused
	case r.Flaw != nil:
		return nil, nil, r.Flaw
	}
	switch r.By {
	case ByName:
		tool = tools.Get(name)
	case ByEndpoint:
		tool = tools.Endpoint(name)
	case ByAct:
		tool = tools.Act(name)
	}
	if tool == nil || (r.Work != nil && rights.Agent != nil) {
		return nil, nil, NoTool(name)
	}
	return tool, arguments, nil
}

// ErrPaused refuses every call of an agent that is paused: singly, with its app, or with all others.
var ErrPaused = fault.New(fault.Forbidden, "This agent is paused. An admin can resume it.")

// check parses and validates arguments.
func check(tool *toolbox.Tool, raw []byte) (exactjson.Value, error) {
	arguments, err := exactjson.ParseObject(raw)
	if err != nil {
		return arguments, err
	}
	return tool.Input.Check(arguments)
}

// digest stands for a call's tool and arguments, however they were ordered and spaced, and for any further parts.
func digest(tool string, arguments exactjson.Value, parts ...string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%s", tool, parts, arguments.Sorted()))
	return sum[:]
}

// logged returns arguments as JSON for the log of a call that wrote nothing. What is too long, or not JSON, is kept
// as a string.
func logged(raw []byte) string {
	if len(raw) <= maxLogged && utf8.Valid(raw) {
		if arguments, err := exactjson.ParseObject(raw); err == nil {
			return arguments.String()
		}
	}
	return exactjson.Text(fault.Shorten(string(raw[:min(len(raw), maxLogged+utf8.UTFMax)]), maxLogged)).String()
}

// maxBytes is the size near which a result stops. A model reads what comes over MCP or in a chat.
func maxBytes(via models.Via) int {
	if via == models.ViaMCP || via == models.ViaChat {
		return 62 << 10
	}
	if via == models.ViaPlaybook || via == models.ViaSimulation {
		return toolbox.MaxStepResult
	}
	return 254 << 10
}
