package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
)

// pager answers tools/list with a member of its own for each cursor, as JSON. "" stands for no cursor.
type pager map[string]string

func (p pager) answer(raw []byte) string {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Cursor json.RawMessage }
	}
	if json.Unmarshal(raw, &request) != nil || request.ID == nil {
		return ""
	}
	member := map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"pager","version":"1"}}`,
		"tools/list": p[string(request.Params.Cursor)],
	}[request.Method]
	if member == "" {
		member = `"error":{"code":-32602,"message":"no"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, request.ID, member)
}

// transport reaches the pager by JSON, by events, or as if it were a program.
func (p pager) transport(t *testing.T, kind string) sdk.Transport {
	if kind == "stdio" {
		requests, in := io.Pipe()
		out, answers := io.Pipe()
		go func() {
			var raw json.RawMessage
			for lines := json.NewDecoder(requests); lines.Decode(&raw) == nil; {
				fmt.Fprintln(answers, p.answer(raw))
			}
		}()
		return copyingTransport{&sdk.IOTransport{Reader: out, Writer: in}}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", kind)
		switch answer := p.answer(raw); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case answer == "":
			w.WriteHeader(http.StatusAccepted)
		case kind == "text/event-stream":
			fmt.Fprintf(w, ": hello\r\n\r\nevent: message\r\ndata: %s\r\n\r\n", strings.Replace(answer, ",", ",\r\ndata: ", 1))
		default:
			fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	return (&target{Connection: catalog.Connection{URL: server.URL}}).transport(nil)
}

// An empty string is a cursor (modelcontextprotocol/modelcontextprotocol#1942), though some servers mean the end by it
// (langchain-ai/langchain-mcp-adapters#250). taskSupport is in MCP's revision 2025-11-25, under Tasks.
func TestWhatIsListed(t *testing.T) {
	t.Parallel()
	page := func(name, ofTool, ofPage string) string {
		return fmt.Sprintf(`"result":{"tools":[{"name":%q,"inputSchema":{"type":"object"}%s}]%s}`, name, ofTool, ofPage)
	}
	first := page("a", "", `,"nextCursor":""`)
	for _, c := range []struct {
		pages pager
		want  string
	}{
		{pager{"": first, `""`: page("b", "", `,"nextCursor":"2"`), `"2"`: page("c", "", `,"nextCursor":null`)}, "a b c"},
		{pager{"": first, `""`: first}, "a"},
		{pager{"": first}, "a"},
		{pager{"": first, `""`: `"result":{"tools":[],"nextCursor":""}`}, "a"},
		{pager{"": first, `""`: `"error":{"code":-32603,"message":"Invalid cursor"}`}, "a"},
		{pager{"": first, `""`: `"error":{"code":-32000,"message":"Invalid cursor"}`}, "a"},
		{pager{"": page("a", "", `,"nextCursor":"2"`), `"2"`: `"error":{"code":-32603,"message":"unwell"}`}, `calling "tools/list": unwell`},
		{pager{"": page("a", `,"execution":{"taskSupport":"optional"}`, `,"nextCursor":"2"`), `"2"`: page("b", `,"execution":{"taskSupport":"required"}`, "")}, "a b:withheld"},
	} {
		for _, kind := range []string{"application/json", "text/event-stream", "stdio"} {
			client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
			client.AddSendingMiddleware(fresh)
			connected, err := client.Connect(t.Context(), c.pages.transport(t, kind), nil)
			if err != nil {
				t.Fatal(kind, err)
			}
			listed, err := (&session{ClientSession: connected}).list(t.Context())
			var got []string
			definitions := definitionsOf(listed, nil)
			for _, name := range slices.Sorted(maps.Keys(definitions)) {
				if definitions[name].Flaw != "" {
					name += ":withheld"
				}
				got = append(got, name)
			}
			if err != nil {
				got = append(got, err.Error())
			}
			expect.Same(t, kind+" "+strings.Join(got, " "), kind+" "+c.want)
			connected.Close()
		}
	}
}
