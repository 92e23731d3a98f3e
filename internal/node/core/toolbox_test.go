package core_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// Some families go by what those before them have given, so this holds their order too.
func TestTheWholeToolbox(t *testing.T) {
	const (
		analysis = " aggregateRecords summarize chartData semanticAnalyze digest extractFields"
		writing  = " applyChanges revertChanges"
		forward  = `endpoints: {pay: {script: null, forward: {url: "https://ledger.example"}}}`
	)
	box := nodetest.Idle(t).Toolbox
	for _, c := range []struct{ name, grants, app, want string }{
		{"no grant", "", "", ""},
		{"grants that only a person can use", "approvals:decide, agents:trusted", "", ""},
		{"get", "invoices:get", "", "invoices_get"},
		{"list", "invoices:list", "", "invoices_list" + analysis},
		{"list, locked", "invoices:list", `tables: {invoices: {locks: [list]}}`, ""},
		{"a write", "invoices:update", "", "invoices_update awaitApproval" + writing},
		{"a write, with auto_approve", "invoices:update", `agents: {careful: {auto_approve: true}}`, "invoices_update" + writing},
		{"a write, locked", "invoices:update", `tables: {invoices: {locks: [update]}}`, ""},
		{"a script", "invoices:pay", "", "pay_invoice awaitApproval" + writing},
		{"a script that is not exposed", "invoices:pay", `endpoints: {pay: {expose: null}}`, ""},
		{"a forward", "invoices:pay", forward, "pay_invoice awaitApproval"},
		{"sharing", "charts:share", "", "shareChart awaitApproval"},
		{"a notification", "tools:notify_user", "", "notify_user"},
		{"a message, with auto_approve", "tools:send_sms", `agents: {careful: {auto_approve: true}}`, "send_sms awaitApproval"},
	} {
		t.Run(c.name, func(t *testing.T) {
			app := nodetest.Definition(t, `roles: {clerk: {grants: [`+c.grants+`]}}`, c.app)
			var got []string
			for _, tool := range box.For(policy.For(app, policy.Caller{Agent: app.Agent("careful")})).All {
				got = append(got, tool.Name)
			}
			expect.SameList(t, got, slices.Sorted(slices.Values(strings.Fields(c.want+" findCapability")))...)
		})
	}

	t.Run("each tool is sound", func(t *testing.T) {
		app := nodetest.Definition(t, `tables: {invoices: {columns: {data: json, paid: boolean, at: timestamp, n: integer}}}`,
			`roles: {clerk: {grants: ["invoices:*", invoices:pay, "tools:*", charts:share]}}`)
		set := box.For(policy.For(app, policy.Caller{Agent: app.Agent("careful")}))
		for _, tool := range slices.Concat(set.All, set.Compact().All) {
			if tool.Kind == "" || tool.Title == "" || tool.Description == "" || (tool.Kind.Is().ReadOnly && tool.Risk != models.Low) {
				t.Errorf("%s lacks a kind, a title or a description, or only reads and yet could be held", tool.Name)
			}
			if tool.Table == nil && tool.Endpoint == "" && !apps.OwnTool(app, tool.Name) {
				t.Errorf("an endpoint or a tool server could take the name %s", tool.Name)
			}
			rendered, err := tool.Input.MarshalJSON()
			expect.NoError(t, err)
			schema, err := exactjson.Parse(rendered)
			expect.NoError(t, err)
			expect.Same(t, schema.Get("type").Text, "object")
			checkPortable(t, tool.Name, schema)
		}
	})
}

var portableKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// checkPortable fails the test for what would make a client drop the whole list of tools.
func checkPortable(t *testing.T, path string, schema exactjson.Value) {
	if schema.Get("type").Kind == exactjson.Array || (schema.Get("type").Text == "array") != schema.Has("items") ||
		slices.ContainsFunc([]string{"$ref", "oneOf", "anyOf", "allOf"}, schema.Has) {
		t.Errorf("%s is not portable: %s", path, schema)
	}
	for _, name := range schema.Get("required").Strings() {
		expect.Same(t, schema.Get("properties").Has(name), true)
	}
	for _, property := range schema.Get("properties").Items {
		expect.Same(t, portableKey.MatchString(property.Key), true)
		checkPortable(t, path+"."+property.Key, property)
	}
	if schema.Has("items") {
		checkPortable(t, path+".items", schema.Get("items"))
	}
}
