package mcp

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	strict "github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/handlers"
)

// The SDK sets up a session and parses the body several times for each request, which takes longer than getting a row.
// So the commonest requests are answered here. Whatever is at all unusual, or wrong, is left to the SDK to judge.

const versionHeader = "Mcp-Protocol-Version"

// message is one request to list or call tools.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  params          `json:"params"`
}

// plainMessage returns a request's message if the SDK would surely pass it on, and otherwise nil.
func (h *Handler) plainMessage(e *exchange, request *http.Request, body []byte) *message {
	says := func(name string, values ...string) bool { return slices.Equal(request.Header[name], values) }
	accepted := strings.ReplaceAll(request.Header.Get("Accept"), " ", "")
	if request.Method != http.MethodPost || !says("Content-Type", echo.MIMEApplicationJSON) || accepted != "application/json,text/event-stream" ||
		!says("Last-Event-Id") || !says(versionHeader, e.version()) || !slices.Contains(h.versions, e.version()) {
		return nil
	}
	m := new(message)
	if strict.Unmarshal(body, m, strict.RejectUnknownMembers(true)) != nil || m.JSONRPC != "2.0" || !plainID(m.ID) ||
		(m.Method != listMethod && (m.Method != callMethod || m.Params.Name == "")) {
		return nil
	}
	meta := m.Params.Meta
	if !e.sessionless() && meta[sdk.MetaKeyProtocolVersion] == nil {
		return m
	}
	_, hasInfo := meta[sdk.MetaKeyClientInfo]
	if e.sessionless() && meta[sdk.MetaKeyProtocolVersion] == e.version() && says("Mcp-Method", m.Method) &&
		(m.Method == listMethod || says("Mcp-Name", m.Params.Name)) &&
		holds[sdk.ClientCapabilities](meta, sdk.MetaKeyClientCapabilities) && (!hasInfo || holds[sdk.Implementation](meta, sdk.MetaKeyClientInfo)) {
		return m
	}
	return nil
}

// plainID reports whether an id is a string or a small whole number.
func plainID(id json.RawMessage) bool {
	_, err := strconv.ParseInt(string(id), 10, 53)
	return err == nil || (len(id) > 0 && id[0] == '"')
}

// decodesAs reports whether a key of _meta can be read as a T.
func holds[T any](meta sdk.Meta, key string) bool {
	text, err := strict.Marshal(meta[key])
	return meta[key] != nil && err == nil && strict.Unmarshal(text, new(T)) == nil
}

func (h *Handler) answerDirectly(c echo.Context, e *exchange, m *message) error {
	ctx, status, opening := c.Request().Context(), http.StatusOK, `{"jsonrpc":"2.0","id":`+string(m.ID)
	scratch := handlers.NewScratch()
	defer scratch.Release()
	answer, err := h.appendResult(ctx, append(append(scratch.Bytes, opening...), `,"result":`...), e, m.Method, m.Params)
	if err != nil {
		failure := h.protocolError(ctx, e, err)
		if badKey := e.badKey.Load(); badKey != nil {
			return badKey
		}
		if e.sessionless() && failure.Code == jsonrpc.CodeInvalidParams {
			status = http.StatusBadRequest
		}
		text, _ := json.Marshal(failure) // a number and a string cannot fail
		answer = append([]byte(opening+`,"error":`), text...)
	}
	answer = append(answer, '}')
	scratch.Bytes = answer // it may have grown
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(answer)))
	return c.JSONBlob(status, answer)
}
