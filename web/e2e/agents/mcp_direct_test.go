package agents_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"remit/internal/platform/exactjson"
	"remit/web/webtest"
)

// Remit answers the commonest MCP requests itself, and leaves the rest to the SDK, such as any with a charset.
func TestMCPAnswersAlikeWithAndWithoutTheSDK(t *testing.T) {
	b := openBooks(t)
	row := b.add("samples", `{"whole":9007199254740993,"order":"<b>\"größe\"\u2028"}`)
	const (
		version      = `"io.modelcontextprotocol/protocolVersion":"2026-07-28"`
		capabilities = `"io.modelcontextprotocol/clientCapabilities":`
		info         = `"io.modelcontextprotocol/clientInfo":`
	)
	get := `"name":"samples_get","arguments":{"uid":"` + row + `"}`
	old := b.keeper.OverMCP().With("Mcp-Protocol-Version", "2025-11-25")
	current := old.With("Mcp-Protocol-Version", "2026-07-28").With("Mcp-Method", "tools/call").With("Mcp-Name", "samples_get")
	call := func(id, params string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{` + params + `}}`
	}
	meta := func(members ...string) string { return `,"_meta":{` + strings.Join(members, ",") + `}` }
	usual := meta(version, capabilities+`{"roots":{}}`, info+`{"name":"test","version":"1"}`)

	for name, c := range map[string]struct {
		client *webtest.Client
		body   string
		direct bool
		status int
		says   string
	}{
		"a row":               {old, call("1", get), true, 200, `9007199254740993`},
		"a row, 2026":         {current, call(`"a\"b"`, get+usual), true, 200, `"resultType":"complete"`},
		"a list":              {old, `{"jsonrpc":"2.0","id":-3,"method":"tools/list"}`, true, 200, `"cacheScope":"private"`},
		"a list, 2026":        {current.With("Mcp-Method", "tools/list"), `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{` + usual[1:] + `}}`, true, 200, `serverInfo`},
		"a held call":         {old, call("1", `"name":"samples_create","arguments":{"values":{"whole":1}}`), true, 200, `"isError":true`},
		"a task":              {current.With("Mcp-Name", "samples_create"), call("1", `"name":"samples_create","arguments":{"values":{"whole":2}}`+meta(version, capabilities+takesTasks)), true, 200, `"resultType":"task"`},
		"no arguments":        {old, call("1", `"name":"samples_get"`), true, 200, `is required`},
		"a label of a number": {old, call("1", get+meta(`"remit/idempotencyKey":1`)), true, 200, `must be a string`},
		"no such tool":        {old, call("1", `"name":"nothing"`), true, 200, `-32602`},
		"no such tool, 2026":  {current.With("Mcp-Name", "nothing"), call("1", `"name":"nothing"`+usual), true, 400, `-32602`},
		"an argument twice":   {old, call("1", `"name":"samples_get","arguments":{"uid":"a","uid":"b"}`), false, 200, `is given twice`},
		"another name":        {current.With("Mcp-Name", "samples_list"), call("1", get+usual), false, 400, `mismatch`},
		"another method":      {current.With("Mcp-Method", "tools/list"), call("1", get+usual), false, 400, `mismatch`},
		"no version in _meta": {current, call("1", get), false, 400, `protocolVersion`},
		"another version":     {old, call("1", get+usual), false, 400, `does not match`},
		"an unknown version":  {old.With("Mcp-Protocol-Version", "2020-01-01"), call("1", get), false, 400, `version`},
		"no capabilities":     {current, call("1", get+meta(version)), false, 400, `clientCapabilities`},
		"odd capabilities":    {current, call("1", get+meta(version, capabilities+`{"roots":1}`)), false, 400, `clientCapabilities`},
		"an odd client":       {current, call("1", get+meta(version, capabilities+`{}`, info+`7`)), false, 400, `clientInfo`},
		"no id":               {old, call("null", get), false, 400, `id`},
		"another JSON-RPC":    {old, strings.Replace(call("1", get), "2.0", "1.0", 1), false, 400, `version`},
		"a batch":             {old, "[" + call("1", get) + "]", false, 400, `batching`},
		"no JSON acceptable":  {old.With("Accept", "text/html"), call("1", get), false, 400, `Accept`},
	} {
		plain := c.client.Do("POST", "/mcp", c.body)
		other := c.client.With("Content-Type", "application/json; charset=utf-8").Do("POST", "/mcp", c.body)
		if plain.Status != c.status || !strings.Contains(plain.Body, c.says) || essence(plain) != essence(other) {
			t.Errorf("%s: want %d with %s from both, got\n%.600s\n%.600s", name, c.status, c.says, essence(plain), essence(other))
		}
		// The SDK sets a Cache-Control of its own on what it passes on.
		if direct := plain.Header.Get("Cache-Control") == "no-store"; c.direct && (!direct || other.Header.Get("Cache-Control") == "no-store") {
			t.Errorf("%s: the two requests went the same way", name)
		}
	}
}

// essence is an answer but for its action's uid and how its JSON is spelled.
func essence(answer *webtest.Response) string {
	body := answer.Body
	if value, err := exactjson.Parse([]byte(body)); err == nil {
		body = value.Sorted()
	}
	return fmt.Sprint(answer.Status, " ", regexp.MustCompile(`(action_uid\\?":\\?")[\w-]+`).ReplaceAllString(body, "$1"))
}
