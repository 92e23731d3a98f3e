package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	ht "remit/handlers/handlertest"
	"remit/internal/gate"
	"remit/internal/platform/fault"
)

func testHandler() *Handler {
	return New(Config{Logger: slog.New(slog.DiscardHandler), PublicURL: &url.URL{Scheme: "https", Host: "remit.test"}})
}

func TestWhichMessagesSkipTheSDK(t *testing.T) {
	message := func(id, method, params string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + `","params":{` + params + `}}`
	}
	withMeta := func(members ...string) string {
		return message("1", callMethod, `"name":"get_bill","_meta":{`+strings.Join(members, ",")+`}`)
	}
	const (
		version      = `"` + sdk.MetaKeyProtocolVersion + `":"2026-07-28"`
		capabilities = `"` + sdk.MetaKeyClientCapabilities + `":{}`
		info         = `"` + sdk.MetaKeyClientInfo + `":`
	)
	call, newCall := message("1", callMethod, `"name":"get_bill","arguments":{}`), withMeta(version, capabilities)
	newer := func(method string, names ...string) http.Header {
		return http.Header{versionHeader: {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": names}
	}
	for name, test := range map[string]struct {
		body   string
		header http.Header
		direct bool
	}{
		"a call":                 {call, nil, true},
		"a list":                 {message("1", listMethod, ""), nil, true},
		"a text as the id":       {message(`"a"`, listMethod, ""), nil, true},
		"a label":                {withMeta(`"remit/reasoning":"why"`), nil, true},
		"another method":         {message("1", "ping", ""), nil, false},
		"a call of no tool":      {message("1", callMethod, ""), nil, false},
		"a list from a cursor":   {message("1", listMethod, `"cursor":"x"`), nil, false},
		"a null id":              {message("null", listMethod, ""), nil, false},
		"a fraction as the id":   {message("1.5", listMethod, ""), nil, false},
		"an id past a float's":   {message("9007199254740993", listMethod, ""), nil, false},
		"a notification":         {`{"jsonrpc":"2.0","method":"tools/list"}`, nil, false},
		"another JSON-RPC":       {strings.Replace(call, "2.0", "1.0", 1), nil, false},
		"a batch":                {"[" + call + "]", nil, false},
		"two messages":           {call + call, nil, false},
		"two names":              {message("1", callMethod, `"name":"get_bill","name":"delete_bill"`), nil, false},
		"a name in capitals":     {message("1", callMethod, `"Name":"get_bill"`), nil, false},
		"another content type":   {call, http.Header{"Content-Type": {"text/plain"}}, false},
		"it takes no stream":     {call, http.Header{"Accept": {"application/json"}}, false},
		"it resumes a stream":    {call, http.Header{"Last-Event-Id": {"1"}}, false},
		"no version":             {call, http.Header{versionHeader: nil}, false},
		"an unknown version":     {call, http.Header{versionHeader: {"2019-01-01"}}, false},
		"two versions":           {call, http.Header{versionHeader: {"2025-06-18", "2025-11-25"}}, false},
		"a version only in meta": {newCall, nil, false},

		"a sessionless call":        {newCall, newer(callMethod, "get_bill"), true},
		"with the client's name":    {withMeta(version, capabilities, info+`{"name":"c","version":"1"}`), newer(callMethod, "get_bill"), true},
		"with a malformed client":   {withMeta(version, capabilities, info+`7`), newer(callMethod, "get_bill"), false},
		"with no capabilities":      {withMeta(version), newer(callMethod, "get_bill"), false},
		"with no version in meta":   {withMeta(capabilities), newer(callMethod, "get_bill"), false},
		"headed as another tool":    {newCall, newer(callMethod, "delete_bill"), false},
		"headed as no tool":         {newCall, newer(callMethod), false},
		"headed as another method ": {newCall, newer(listMethod, "get_bill"), false},
	} {
		request := httptest.NewRequest(http.MethodPost, "/mcp", nil)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, versionHeader: {"2025-06-18"}}
		for key, values := range test.header {
			request.Header[key] = values
		}
		if direct := testHandler().plainMessage(&exchange{header: request.Header}, request, []byte(test.body)) != nil; direct != test.direct {
			t.Errorf("%s: answered directly is %v", name, direct)
		}
	}
}

func TestOriginsAndHosts(t *testing.T) {
	for _, test := range []struct {
		origin, host, arrivedAt string
		allowed                 bool
	}{
		{"", "remit.test", "127.0.0.1", true},
		{"", "REMIT.test:8443", "127.0.0.1", true},
		{"", "localhost:8080", "127.0.0.1", true},
		{"", "[::1]:8080", "::1", true},
		{"", "inside.test", "192.0.2.1", true},
		{"", "rebound.test", "127.0.0.1", false},
		{"", "localhost.rebound.test", "::1", false},
		{"https://remit.test", "remit.test", "192.0.2.1", true},
		{"http://localhost:6274", "remit.test", "192.0.2.1", true},
		{"https://other.test", "remit.test", "192.0.2.1", false},
		{"https://remit.test.other.test", "remit.test", "192.0.2.1", false},
		{"https://remit.test@other.test", "remit.test", "192.0.2.1", false},
		{"null", "remit.test", "192.0.2.1", false},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(test.arrivedAt)})
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp", nil)
		request.Host = test.host
		request.Header.Set("Origin", test.origin)
		if _, err := testHandler().exchange(ht.Context(request)); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestLabelsInMeta(t *testing.T) {
	for name, test := range map[string]struct {
		meta sdk.Meta
		key  string
		code fault.Code
	}{
		"the header's stays": {sdk.Meta{"other": 1}, "header", ""},
		"null is none":       {sdk.Meta{"remit/idempotencyKey": nil}, "header", ""},
		"meta wins":          {sdk.Meta{"remit/idempotencyKey": "meta"}, "meta", ""},
		"a number":           {sdk.Meta{"remit/idempotencyKey": 7.0}, "header", fault.Invalid},
	} {
		request := gate.Request{IdempotencyKey: "header"}
		if err := readMeta(&request, test.meta); ht.Code(err) != test.code || request.IdempotencyKey != test.key {
			t.Errorf("%s: the key is %q, with %v", name, request.IdempotencyKey, err)
		}
	}
}

func TestErrorsOfTheProtocol(t *testing.T) {
	for name, test := range map[string]struct {
		err      error
		code     int64
		withheld bool
	}{
		"no such tool":  {gate.NoTool("x"), jsonrpc.CodeInvalidParams, false},
		"a revoked key": {fault.New(fault.Unauthorized, "revoked"), jsonrpc.CodeInternalError, true},
		"a fault":       {errors.New("private detail"), jsonrpc.CodeInternalError, false},
	} {
		t.Run(name, func(t *testing.T) {
			answer := httptest.NewRecorder()
			e := &exchange{ResponseWriter: answer}
			failure := testHandler().protocolError(t.Context(), e, test.err)
			ht.Same(t, failure.Code, test.code)
			ht.Same(t, strings.Contains(failure.Message, "private"), false)

			// The SDK's answer to a bad key must give way to a 401.
			e.WriteHeader(http.StatusOK)
			_, err := e.Write([]byte("the SDK's answer"))
			ht.Same(t, err, nil)
			ht.Same(t, answer.Body.Len() == 0, test.withheld)
		})
	}
}

func TestABatchStopsAtItsLimit(t *testing.T) {
	// The handler has no gate, so a message that ran would panic.
	_, err := testHandler().rendered(t.Context(), &exchange{answered: maxBatchAnswers + 1}, callMethod, params{Name: "get_bill"})
	if failure, ok := errors.AsType[*jsonrpc.Error](err); !ok || failure.Code != jsonrpc.CodeInvalidRequest {
		t.Errorf("got %v", err)
	}
}
