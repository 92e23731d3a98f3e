package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/handlers"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	listMethod = "tools/list"
	callMethod = "tools/call"
)

// params are those of either method.
type params struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Meta      sdk.Meta        `json:"_meta"`
}

// appendResult answers either method. It joins JSON that is rendered already: the SDK's types would have it read
// and written again at each level of the message, which for a list of rows costs more than the call.
func (h *Handler) appendResult(ctx context.Context, out []byte, e *exchange, method string, p params) ([]byte, error) {
	if method == listMethod {
		return h.appendList(ctx, out, e)
	}
	envelope, err := h.call(ctx, e, p)
	if err != nil {
		return nil, err
	}
	if envelope.Status == models.Pending && e.takesTasks(p.Meta) {
		return h.appendHeld(ctx, out, e, p.Name, envelope)
	}
	return h.appendEnvelope(out, e, envelope), nil
}

// appendEnvelope writes the result of a call.
func (h *Handler) appendEnvelope(out []byte, e *exchange, envelope actionlog.Envelope) []byte {
	if envelope.Remote && envelope.Message == "" {
		if passed, err := exactjson.Parse(envelope.Result); err == nil {
			if passed = passed.Without("resultType"); e.sessionless() {
				passed = passed.With("resultType", exactjson.Text("complete"))
			}
			return passed.Append(out)
		}
	}
	scratch := handlers.NewScratch()
	defer scratch.Release()
	scratch.Bytes = envelope.Append(scratch.Bytes)
	text := scratch.Bytes
	out = append(slices.Grow(out, 5*len(text)/2+256), `{"content":[{"type":"text","text":`...)
	if out = exactjson.AppendString(out, text); envelope.OK {
		return h.closeResult(append(append(out, `}],"structuredContent":`...), text...), e)
	}
	return h.closeResult(append(out, `}],"isError":true`...), e)
}

func (h *Handler) appendList(ctx context.Context, out []byte, e *exchange) ([]byte, error) {
	rights, err := h.Gate.Rights(ctx, e.caller)
	if err != nil {
		return nil, err
	}
	tools, err := e.tools(rights).JSON()
	out = append(slices.Grow(out, len(tools)+256), `{"ttlMs":0,"cacheScope":"private","tools":`...)
	return h.closeResult(append(out, tools...), e), err
}

// closeResult ends a result's JSON object, with the members that newer clients expect.
func (h *Handler) closeResult(out []byte, e *exchange) []byte {
	if e.sessionless() {
		out = append(append(out, `,"resultType":"complete"`...), h.signature...)
	}
	return append(out, '}')
}

// call returns a refusal as an envelope, unless MCP has it be an error of the protocol.
func (h *Handler) call(ctx context.Context, e *exchange, p params) (actionlog.Envelope, error) {
	request := gate.Request{Caller: e.caller, Via: models.ViaMCP, Tool: p.Name, Arguments: p.Arguments, Compact: e.compact}
	handlers.ReadLabels(&request, e.header)
	request.Flaw = readMeta(&request, p.Meta)
	envelope, err := h.Gate.Call(ctx, request)
	if err == nil || errors.Is(err, gate.ErrNoTool) || fault.Is(err, fault.Unauthorized) {
		return envelope, err
	}
	return actionlog.Refusal(fault.From(err)), nil
}

// readMeta refuses a label that is no string: an idempotency key that was silently ignored would let a call run twice.
func readMeta(request *gate.Request, meta sdk.Meta) error {
	if len(meta) == 0 {
		return nil
	}
	for key, label := range map[string]*string{
		"remit/idempotencyKey": &request.IdempotencyKey, "remit/conversation": &request.Conversation, "remit/reasoning": &request.Reasoning,
	} {
		if text, ok := meta[key].(string); ok {
			*label = text
		} else if meta[key] != nil {
			return fault.Field("_meta."+key, "must be a string")
		}
	}
	return nil
}
