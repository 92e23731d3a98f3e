package mcp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// A task is a held action under its own uid. Nothing else is stored, so any node can answer for it.

const (
	tasksExtension = "io.modelcontextprotocol/tasks"

	getTaskMethod    = "tasks/get"
	updateTaskMethod = "tasks/update"
	cancelTaskMethod = "tasks/cancel"

	pollEvery = 2 * time.Second
)

var errNoTasks = &jsonrpc.Error{
	Code: sdk.CodeMissingRequiredClientCapabilities, Message: "The request must declare the extension " + tasksExtension + ".",
	Data: json.RawMessage(`{"requiredCapabilities":{"extensions":{"` + tasksExtension + `":{}}}}`),
}

// taskParams are those of the three methods. A task never asks for input, so the responses of an update are not read.
type taskParams struct {
	sdk.ParamsBase
	TaskID string `json:"taskId"`
}

// addTasks has the SDK, which does not know the extension, accept its methods.
func (h *Handler) addTasks(server *sdk.Server) {
	for _, method := range []string{getTaskMethod, updateTaskMethod, cancelTaskMethod} {
		// It refuses only the name of a standard method.
		_ = sdk.AddReceivingCustomMethod(server, method, func(ctx context.Context, _ *sdk.ServerSession, p *taskParams) (*renderedResult, error) {
			e := ctx.Value(exchangeKey{}).(*exchange)
			if refusal := e.checkTask(method, p); refusal != nil {
				return nil, refusal
			}
			result, err := h.answerTask(ctx, e, method, p.TaskID)
			if fault.Is(err, fault.NotFound) {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "There is no such task."}
			} else if err != nil {
				return nil, h.protocolError(ctx, e, err)
			}
			return &renderedResult{RawMessage: result}, nil
		})
	}
}

// takesTasks reports whether a request declares the extension. The older handshake declares only once, to one node.
func (e *exchange) takesTasks(meta sdk.Meta) bool {
	capabilities, _ := meta[sdk.MetaKeyClientCapabilities].(map[string]any)
	extensions, _ := capabilities["extensions"].(map[string]any)
	return extensions[tasksExtension] != nil && e.sessionless()
}

func (e *exchange) checkTask(method string, p *taskParams) *jsonrpc.Error {
	if !e.sessionless() {
		return &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: method + " needs the revision 2026-07-28."}
	}
	if p == nil || !e.takesTasks(p.Meta) {
		return errNoTasks
	}
	names, wrapped := e.header["Mcp-Name"], "=?base64?"+base64.StdEncoding.EncodeToString([]byte(p.TaskID))+"?="
	if !slices.Equal(names, []string{p.TaskID}) && !slices.Equal(names, []string{wrapped}) {
		e.status.Store(http.StatusBadRequest)
		return &jsonrpc.Error{Code: sdk.CodeHeaderMismatch, Message: "header mismatch: Mcp-Name must be the taskId"}
	}
	return nil
}

// listensForTasks reports whether a subscriptions/listen names tasks. The SDK does not pass that on, and acknowledges none.
func (e *exchange) listensForTasks() bool {
	request, _ := exactjson.Parse(e.body) // what cannot be read names none
	return request.At("params", "notifications", "taskIds").Given()
}

func (h *Handler) answerTask(ctx context.Context, e *exchange, method, id string) ([]byte, error) {
	rights, action, err := h.ownAction(ctx, e, id)
	switch {
	case err != nil:
		return nil, err
	case action.Kind.Is().ReadOnly:
		return nil, actionlog.ErrNoAction
	case method == getTaskMethod:
		envelope, err := h.Gate.Tell(ctx, e.caller, rights, action)
		if err != nil {
			return nil, err
		}
		return h.closeResult(h.appendTask(nil, e, action, envelope), e), nil
	case method == cancelTaskMethod:
		// Coming too late is no error: the task then says how it ended.
		if _, err := h.Gate.Cancel(ctx, e.caller, id); err != nil && !fault.Is(err, fault.Conflict) {
			return nil, err
		}
	}
	return []byte(`{"resultType":"complete"` + h.signature + `}`), nil
}

func (h *Handler) ownAction(ctx context.Context, e *exchange, uid string) (*gate.Rights, *models.Action, error) {
	rights, err := h.Gate.Rights(ctx, e.caller)
	if err != nil {
		return nil, nil, err
	}
	action, err := h.Log.Await(ctx, rights.Access, uid, 0)
	return rights, action, err
}

// appendHeld answers a call that is pending with its task.
func (h *Handler) appendHeld(ctx context.Context, out []byte, e *exchange, tool string, held actionlog.Envelope) ([]byte, error) {
	rights, action, err := h.ownAction(ctx, e, held.ActionUID)
	if err != nil {
		return nil, err
	}
	// A call that waits for another is not held itself, and giving it up must not withdraw the other.
	if called := e.tools(rights).Get(tool); called != nil && called.Kind.Is().ReadOnly {
		return h.appendEnvelope(out, e, held), nil
	}
	return fmt.Appendf(openTask(out, action, "working", waitsAt(held)), `,"resultType":"task"%s}`, h.signature), nil
}

func waitsAt(held actionlog.Envelope) string { return "It waits for a person, at " + held.URL }

// openTask starts a task's JSON object. It has no time to live, since the log keeps every action.
func openTask(out []byte, action *models.Action, status, message string) []byte {
	updated := action.CreatedAt
	if action.DecidedAt != nil {
		updated = *action.DecidedAt
	}
	out = fmt.Appendf(out, `{"taskId":"%s","status":"%s","createdAt":"%s","lastUpdatedAt":"%s","ttlMs":null,"pollIntervalMs":%d,"statusMessage":`,
		action.UID, status, action.CreatedAt.UTC().Format(time.RFC3339), updated.UTC().Format(time.RFC3339), pollEvery.Milliseconds())
	return exactjson.AppendString(out, message)
}

// appendTask writes a task as it stands, and leaves its object open.
func (h *Handler) appendTask(out []byte, e *exchange, action *models.Action, envelope actionlog.Envelope) []byte {
	envelope.Remote = action.Kind == models.KindRemote
	switch {
	case action.Status == models.Pending:
		return openTask(out, action, "working", waitsAt(envelope))
	case action.Status == models.Running:
		return openTask(out, action, "working", "It is under way.")
	case action.Status == models.Cancelled:
		return openTask(out, action, "cancelled", envelope.Message)
	// Only an error of the protocol fails a task. Here it is between Remit and a tool server, which gave no result.
	case action.Status == models.Failed && envelope.Remote && action.Result == "" && envelope.Error != nil && envelope.Error.Code == fault.Upstream:
		failure, _ := json.Marshal(jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: envelope.Error.Message, Data: envelope.JSON()}) // its data is JSON
		return fmt.Appendf(openTask(out, action, "failed", envelope.Error.Message), `,"error":%s`, failure)
	}
	out = append(openTask(out, action, "completed", "Its status is "+string(action.Status)+"."), `,"result":`...)
	return h.appendEnvelope(out, e, withDecision(envelope))
}

// withDecision adds the decider's note and edit to a tool server's result, which passes through without its envelope.
func withDecision(envelope actionlog.Envelope) actionlog.Envelope {
	if !envelope.Remote || envelope.Message != "" || (envelope.Note == "" && envelope.Arguments == nil) {
		return envelope
	}
	result, err := exactjson.Parse(envelope.Result)
	if err != nil {
		return envelope // with no result, the envelope itself is the answer
	}
	envelope.Result = nil
	told := exactjson.Value{}.With("type", exactjson.Text("text")).With("text", exactjson.Text(string(envelope.JSON())))
	content := exactjson.Value{Kind: exactjson.Array, Items: append(result.Get("content").Items, told)}
	envelope.Result = result.With("content", content).Append(nil)
	return envelope
}
