package actionlog

import (
	"encoding/json"
	"slices"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Envelope is the answer to a call, on every surface. OK is true only if the call ran.
type Envelope struct {
	OK        bool          `json:"ok"`
	Status    models.Status `json:"status"`
	ActionUID string        `json:"action_uid,omitempty"`
	Risk      models.Risk   `json:"risk,omitempty"`
	URL       string        `json:"url,omitempty"`
	Message   string        `json:"message,omitempty"`
	Error     *fault.Error  `json:"error,omitempty"`
	Revision  int           `json:"revision,omitempty"`
	// RowCount is how many rows a pending call would write, of those that its reader may know of.
	RowCount *int `json:"row_count,omitempty"`
	// Rules name those that hold a pending call, and Needed is how many approvals it lacks.
	Rules  []string `json:"rules,omitempty"`
	Needed int      `json:"approvals_needed,omitempty"`
	// Reason is set if a pending call waits because of what its agent has read.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`
	// Arguments are the final ones, if a decider edited them.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	// Remote means that Result is a tool server's, in MCP's own shape.
	Remote bool `json:"-"`
}

// Refusal is the envelope of a call that was refused. It has no action's uid, so that two refusals can be the same.
func Refusal(err *fault.Error) Envelope { return Envelope{Status: models.Refused, Error: err} }

// JSON renders the envelope.
func (e Envelope) JSON() []byte { return e.Append(nil) }

// Append appends the envelope's JSON to out. The result, which may be large and is JSON already, is not read again.
func (e Envelope) Append(out []byte) []byte {
	result := e.Result
	e.Result = nil
	rest, err := json.Marshal(e)
	if err != nil {
		return Refusal(fault.From(err)).Append(out)
	} else if len(result) == 0 {
		return append(out, rest...)
	}
	const name = `,"result":`
	out = append(slices.Grow(out, len(rest)+len(name)+len(result)), rest[:len(rest)-1]...)
	return append(append(append(out, name...), result...), '}')
}

// Envelope presents an action to its caller, or to the person who decided it.
func (l *Log) Envelope(action *models.Action, reader *policy.Access) Envelope {
	e := Envelope{OK: action.Status == models.Executed, Status: action.Status, ActionUID: action.UID.String(), Risk: action.Risk, Note: action.Note}
	switch action.Status {
	case models.Pending:
		e.URL, e.Revision = l.publicURL.JoinPath(Path(action.UID)).String(), action.Revision
		e.RowCount = rowsKnownTo(action, reader)
		e.Needed, e.Message = 1, "Not run yet: a person must approve it. Do not repeat the call; wait for the decision with awaitApproval."
		if action.Kind.Is().Answered {
			e.Needed, e.Message = 0, "Not answered yet. Do not repeat the call; wait for the answer with awaitApproval."
		} else if ruling := action.Ruling; ruling != nil {
			e.Rules, e.Needed = ruling.Names(), max(1, ruling.Missing)
			e.Message = "Not run yet. " + policy.HeldBy(e.Rules) + " It needs " + catalog.Count(e.Needed, "more approval") + "."
			if reader.Agent != nil {
				e.Message += " Do not repeat the call; wait for the decision with awaitApproval."
			}
		}
		if action.Marks.Has(models.Untrusted) && !action.Kind.Is().Answered {
			e.Reason = policy.Caution(action.Marks)
			e.Message += " " + e.Reason
		}
	case models.Running:
		switch {
		case Delayed(action):
			e.Message = "Not sent yet: it leaves at " + action.SendAt.UTC().Format(time.RFC3339) + ", unless it is recalled first. Do not repeat the call."
		case Begun(action):
			e.Message = "Not known yet: the source has not said whether the write committed. Do not repeat the call; wait for it with awaitApproval."
		case action.Kind.Is().ReadOnly:
			e.Message = "Under way, and not finished yet. It only reads, so repeat the same call to wait for its answer."
		default:
			e.Message = "Under way, and not finished yet. Do not repeat the call; wait for it with awaitApproval."
		}
	case models.Skipped:
		e.Message = "Not run: a person decided against it."
	case models.Expired:
		e.Message = "Not run: nobody decided in time."
	case models.Cancelled:
		e.Message = "Not run: it was cancelled."
	case models.Undone:
		e.Message = "It ran, and has since been undone."
	case models.Executed, models.Refused, models.Failed, models.Unknown, models.NotNeeded: // its result or its error says all
	}
	if failure := failureFor(action, reader); failure != nil {
		e.Error = &fault.Error{Code: fault.Code(failure.Code), Message: failure.Message, Fields: failure.Fields}
	}
	// A person may skip a call that is hidden from them, and must not learn its arguments by doing so.
	final := action.Status != models.Pending && (action.Status != models.Skipped || MadeBy(action, reader))
	if action.OriginalArguments != "" && action.PrunedAt == nil && final && seesArguments(action, reader) {
		e.Arguments = json.RawMessage(action.Arguments)
	}
	// A failed call has a result if a tool server reported the failure in one.
	if action.Result == "" || (!e.OK && action.Status != models.Failed) {
		return e
	}
	e.Result = json.RawMessage(action.Result)
	madeForReader := MadeBy(action, reader) && (action.Sight == reader.Sight() || reader.SeesEverything())
	if !madeForReader && !action.Kind.Is().Letter && !reader.SeesEverythingSince(action.CreatedAt) {
		result, _ := exactjson.Parse(e.Result) // a result too deep to read again is as good as empty
		e.Result = outline(result).Append(nil)
		e.Message = "The result may hold what is hidden from you, so it shows only uids and counts."
	}
	if len(action.Messages) > 0 {
		l.tellMessages(&e, action, reader)
	}
	return e
}

// rowsKnownTo counts the rows of a held action for a reader, or is nil if the count that was made is not for them.
func rowsKnownTo(action *models.Action, reader *policy.Access) *int {
	switch {
	case action.Kind.Is().Answered:
		return nil
	case MadeBy(action, reader) && action.KnownRows != nil:
		return action.KnownRows
	case reader.SeesEverything():
		return &action.RowCount
	}
	return nil
}

// Clash stands in for the words of a conflict, which can count or name rows that only the action's caller sees.
const Clash = "The call clashes with the data as it now is. Only someone who sees all of the app's data is told how."

// failureFor returns an action's error as a reader may see it.
func failureFor(action *models.Action, reader *policy.Access) *models.Failure {
	failure := action.Error
	if failure == nil || failure.Code != string(fault.Conflict) || action.RowCount == 0 || MadeBy(action, reader) || reader.SeesEverythingSince(action.CreatedAt) {
		return failure
	}
	return &models.Failure{Code: failure.Code, Message: Clash}
}

// outline keeps of a result only what a caller that may write but not read would get.
func outline(result exactjson.Value) exactjson.Value {
	uidOf := func(row exactjson.Value) exactjson.Value { return exactjson.Value{}.With("uid", row.Get("uid")) }
	kept := exactjson.Value{Kind: exactjson.Object}
	for _, name := range []string{"count", "created", "updated"} {
		if count := result.Get(name); count.Kind == exactjson.Number && result.Has("count") {
			kept = kept.With(name, count)
		}
	}
	if steps := result.Get("results"); steps.Kind == exactjson.Array {
		for i, step := range steps.Items {
			steps.Items[i] = outline(step)
		}
		kept = kept.With("results", steps)
	}
	if row := result.Get("row"); row.Given() {
		kept = kept.With("row", uidOf(row))
	}
	if rows := result.Get("rows"); rows.Kind == exactjson.Array {
		for i, row := range rows.Items {
			rows.Items[i] = uidOf(row)
		}
		kept = kept.With("rows", rows)
	}
	return kept
}

// Failure is an error as an action stores it.
func Failure(err *fault.Error) *models.Failure {
	return &models.Failure{Code: string(err.Code), Message: fault.Shorten(err.Message, 4000), Fields: err.Fields}
}
