package agents_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/exactjson"
	"remit/web/webtest"
)

var (
	toolName    = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,50}$`)
	propertyKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// compile checks a schema against JSON Schema 2020-12.
func compile(t *testing.T, schema exactjson.Value) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", decode(t, schema.String())); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func decode(t *testing.T, text string) any {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// wantPortable checks for what makes some client drop a tool.
func wantPortable(t *testing.T, schema exactjson.Value) {
	t.Helper()
	kind, items := schema.Get("type"), schema.Get("items")
	unportable := slices.ContainsFunc([]string{"$ref", "oneOf", "anyOf", "allOf"}, func(key string) bool { return schema.Get(key).Given() }) ||
		slices.ContainsFunc(schema.Get("enum").Items, func(value exactjson.Value) bool { return !value.Given() })
	if unportable || kind.Kind == exactjson.Array || (kind.Text == "array") != items.Given() {
		t.Errorf("not portable: %s", schema)
	}
	if items.Given() {
		wantPortable(t, items)
	}
	for _, property := range schema.Get("properties").Items {
		webtest.Same(t, propertyKey.MatchString(property.Key), true)
		wantPortable(t, property)
	}
}

func TestEverySchemaIsPortable(t *testing.T) {
	b := openBooks(t)
	for _, route := range []string{"/mcp", "/mcp?tools=compact"} {
		tools := rpc(b.keeper, route, "tools/list", "{}").Want(200, "awaitApproval").At("result.tools")
		for _, tool := range tools.Items {
			schema := tool.Get("inputSchema")
			webtest.Same(t, schema.Get("type").Text, "object")
			webtest.Same(t, toolName.MatchString(tool.Get("name").Text), true)
			compile(t, schema)
			wantPortable(t, schema)
		}
	}
	b.keeper.Do("GET", "/"+b.App("books").UID.String()+"/agent/tools/invoices_delete", "").Want(200,
		`"title":"Delete a row from invoices"`, `"required":["uid"]`, `"enum":["restrict","cascade","nullify"]`,
		`"readOnlyHint":false,"destructiveHint":true,"idempotentHint":true,"openWorldHint":false`,
		`"_meta":{"remit/riskLevel":"high","authoric.ai/riskLevel":"high"}`)
}

// wideApp is an app whose one agent may do anything to the named tables.
func wideApp(tables ...string) string {
	var definitions, grants string
	for _, table := range tables {
		definitions += fmt.Sprintf("  %s: {columns: {name: text}}\n", table)
		grants += fmt.Sprintf(`"%s:*", `, table)
	}
	return "app: wide\ntables:\n" + definitions + "roles: {all: {grants: [" + grants + "]}}\nagents: {robot: {roles: [all], auto_approve: true}}\n"
}

func TestLongTableNamesGiveDistinctStableTools(t *testing.T) {
	t.Parallel()
	site, prefix := webtest.New(t), strings.Repeat("long_", 12)
	site.Apply(wideApp(prefix + "b"))
	robot := site.Agent("wide", "robot")
	creators := func() []string {
		return slices.DeleteFunc(toolNames(robot), func(name string) bool { return !strings.HasSuffix(name, "_create") || !toolName.MatchString(name) })
	}
	first := creators()[0]
	site.Apply(wideApp(prefix+"a", prefix+"b"))
	webtest.Same(t, len(slices.Compact(creators())), 2)
	robot.Call(first, `{"values":{}}`).Want(200)
	webtest.Same(t, site.Value("SELECT count(*) FROM app_wide."+prefix+"b"), "1")
}

func TestNamesThatWouldBreakAToolAreRefused(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	for name, file := range map[string]string{
		"Unit Price": "tables: {items: {columns: {Unit Price: text}}}",
		"größe":      "tables: {items: {columns: {größe: text}}}",
		"items_get": `tables: {items: {columns: {name: text}}}
endpoints: {peek: {action: "items:peek", expose: {tool: items_get, description: Peeks.}, script: "def handle(input): return 1"}}`,
		"tools": "tables: {tools: {columns: {name: text}}}",
	} {
		parsed, err := appfile.Parse([]byte("app: odd\n" + file))
		site.Must(err)
		if _, err := site.Apps.Apply(t.Context(), audit.Actor{}, parsed.App, apps.Options{}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWith500TablesAnswersStaySmall(t *testing.T) {
	t.Parallel()
	site, tables := webtest.New(t), make([]string, 500)
	for i := range tables {
		tables[i] = fmt.Sprintf("things_%d", i)
	}
	site.Apply(wideApp(tables...))
	robot := site.Agent("wide", "robot")
	for _, answer := range []*webtest.Response{
		rpc(robot, "/mcp?tools=compact", "tools/list", "{}").Want(200, "listRecords"),
		rpc(robot, "/mcp?tools=compact", "tools/call", `{"name":"listRecords","arguments":{"table":"unheard_of"}}`).Want(200, "no table"),
		robot.Call("findCapability", `{"query":"list things"}`).Want(200, "_list"),
	} {
		if len(answer.Body) >= 20<<10 { // the fixed tools take 16.3 KiB, and the names of the tables alone would take 6 more
			t.Errorf("%d bytes: %.200s", len(answer.Body), answer.Body)
		}
	}
	robot.Call("things_499_create", `{"values":{}}`).Want(200)
}

func TestOpenAPIDescribesTheToolbox(t *testing.T) {
	b := openBooks(t)
	document := b.keeper.Do("GET", "/books/agent/openapi.json", "").Want(200, `"openapi":"3.1.0"`)
	webtest.Same(t, document.Text("servers.0.url"), b.URL)
	paths, tools := document.At("paths"), b.keeper.Do("GET", "/agent/tools", "").At("tools").Items
	webtest.Same(t, len(paths.Items), len(tools)+2)
	for _, tool := range tools {
		operation := paths.Get("/books/agent/tools/" + tool.Get("name").Text).Get("post")
		webtest.Same(t, operation.Get("operationId").Text, tool.Get("name").Text)
		webtest.Same(t, operation.Get("requestBody").Get("content").Get("application/json").Get("schema").String(), tool.Get("inputSchema").String())
	}
	components := document.At("components")
	for _, reference := range regexp.MustCompile(`"\$ref":"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(document.Body, -1) {
		webtest.Same(t, components.Get(reference[1]).Get(reference[2]).Given(), true)
	}
	envelope := compile(t, document.At("components.schemas.Envelope"))
	for _, tool := range []string{"memos_list", "memos_create", "memos_get"} {
		b.Must(envelope.Validate(decode(t, b.keeper.Call(tool, map[string]string{"memos_create": `{"values":{}}`}[tool]).Body)))
	}
}
