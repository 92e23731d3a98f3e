package toolbox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/models"
)

// shop has the tables vendors (10) and invoices (20), a clerk who may do all, and a member who sees no amount.
func shop() *catalog.App {
	return &catalog.App{
		Tables: []*catalog.Table{
			{ID: 10, Name: "vendors", Columns: []*catalog.Column{{ID: 11, Name: "name", Type: catalog.TypeText}, {ID: 12, Name: "iban", Type: catalog.TypeText}}},
			{ID: 20, Name: "invoices", Columns: []*catalog.Column{
				{ID: 21, Name: "amount", Type: catalog.TypeDecimal}, {ID: 22, Name: "note", Type: catalog.TypeText},
				{ID: 23, Name: "vendor_uid", Type: catalog.TypeReference, Table: "vendors"},
			}},
		},
		Roles: []*catalog.Role{
			{Name: "clerk", Grants: []string{"vendors:*", "invoices:*"}},
			{Name: "member", Grants: []string{"invoices:get"}, Redact: map[string][]string{"invoices": {"amount"}}},
		},
		Members: []*catalog.Member{{Email: "bob@example.com", Roles: []string{"member"}}},
	}
}

func clerk(app *catalog.App) *policy.Access {
	return policy.For(app, policy.Caller{Agent: &catalog.Agent{Roles: []string{"clerk"}}})
}

func tableTool(table *catalog.Table, op catalog.Op) *Tool {
	row := &Schema{Name: "values", Type: "object", Row: true}
	for _, column := range table.Columns {
		row.Properties = append(row.Properties, ForColumn(column))
	}
	return &Tool{Name: table.Tool(op), Kind: models.KindWrite, Table: table, Op: op, Input: Object(row, List("rows", "", row, 10))}
}

func fixed(tools ...*Tool) Family { return func(*policy.Access, []*Tool) []*Tool { return tools } }

func names(tools []*Tool) (all []string) {
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return all
}

func TestWhatIsWithheldOrOnlyForPeopleIsOnNoList(t *testing.T) {
	var seen []string
	box := Toolbox{
		fixed(&Tool{Name: "zap", Endpoint: "exposed"}, &Tool{Name: "undo", PeopleOnly: true}, &Tool{Name: "hidden", Endpoint: "hidden", PeopleOnly: true}),
		fixed(&Tool{Name: "changed", Remote: &Remote{Withheld: true}}, &Tool{Name: "ask"}),
		func(_ *policy.Access, held []*Tool) []*Tool { seen = names(held); return nil },
	}
	for person, access := range map[bool]*policy.Access{false: clerk(shop()), true: policy.For(shop(), policy.Caller{Person: &models.Person{Admin: true}})} {
		set := box.For(access)
		expect.SameList(t, names(set.All), "ask", "zap")
		expect.SameList(t, seen, "zap", "ask")
		for what, c := range map[string]struct {
			tool *Tool
			want bool
		}{
			"an act by name":                {set.Get("undo"), false},
			"an act":                        {set.Act("undo"), person},
			"a tool as an act":              {set.Act("ask"), false},
			"an endpoint as an act":         {set.Act("hidden"), false},
			"an endpoint with no tool":      {set.Endpoint("hidden"), person},
			"an exposed endpoint":           {set.Endpoint("exposed"), true},
			"the endpoint with no name":     {set.Endpoint(""), false},
			"a withheld tool by name":       {set.Get("changed"), false},
			"a withheld tool, for its hold": {set.Withheld("changed"), true},
		} {
			expect.Same(t, fmt.Sprint(what, c.tool != nil), fmt.Sprint(what, c.want))
		}
	}
}

func remoteSet(n int) *Set {
	tools := []*Tool{{Name: "own", Risk: models.High, Input: Object()}}
	for i := range n {
		tools = append(tools, &Tool{Name: fmt.Sprint("remote", i), Risk: []models.Risk{models.Low, models.Moderate}[i%2], Input: Object(), Remote: &Remote{}})
	}
	return Toolbox{fixed(tools...), CallCapability}.For(clerk(shop()))
}

func TestMoreThan25RemoteToolsLeaveTheList(t *testing.T) {
	few, many := remoteSet(25), remoteSet(26)
	expect.Same(t, len(few.Listed), 26)
	expect.Same(t, few.Get("callCapability"), nil)
	expect.SameList(t, names(many.Listed), "callCapability", "own")
	expect.SameList(t, names(many.Compact().Listed), "callCapability", "own")
	expect.Same(t, many.Get("callCapability").Risk, models.Moderate)
	expect.Same(t, many.Lists(many.Get("remote25")), false)
	rendered, err := many.JSON()
	expect.NoError(t, err)
	expect.Lacks(t, string(rendered), "remote0")
}

func TestUnwrap(t *testing.T) {
	for _, c := range []struct {
		remote                   int
		arguments, want, refusal string
	}{
		{26, `{"name": "remote1", "arguments": {"n": 9007199254740993}}`, `remote1 {"n":9007199254740993}`, ""},
		{26, `{"name": "remote1", "arguments": "{\"n\": 1}"}`, `remote1 {"n":1}`, ""},
		{26, `{"name": "remote1"}`, `remote1 {}`, ""},
		{26, `{"arguments": {}}`, "", "name: is required"},
		{26, `{"name": "remote1", "arguments": [1]}`, "", "arguments: must be an object"},
		{25, `{"name":"remote1"}`, `callCapability {"name":"remote1"}`, ""},
	} {
		name, raw, err := remoteSet(c.remote).Unwrap("callCapability", []byte(c.arguments))
		if expect.Error(t, err, c.refusal); err == nil {
			expect.Same(t, name+" "+string(raw), c.want)
		}
	}
}

func TestFoldedToolsReachOnlyWhatIsHeld(t *testing.T) {
	vendors, invoices := shop().Tables[0], shop().Tables[1]
	set := NewSet([]*Tool{tableTool(vendors, catalog.Create), tableTool(invoices, catalog.Create), tableTool(invoices, catalog.Update), {Name: "other", Input: Object()}})
	expect.SameList(t, names(set.Compact().All), "createRecord", "other", "updateRecord")
	expect.SameList(t, set.Compact().Get("updateRecord").Input.Property("table").Enum, "invoices")
	rendered, err := set.Compact().JSON()
	expect.NoError(t, err)
	expect.Lacks(t, string(rendered), "amount", "iban")

	for _, c := range []struct{ tool, arguments, want, refusal string }{
		{"createRecord", `{"values": {"table": 1}, "table": "vendors"}`, `vendors_create {"values":{"table":1}}`, ""},
		{"updateRecord", `{"table": "vendors"}`, "", `no table "vendors" that you may update; use one of invoices`},
		{"updateRecord", `{}`, "", "table:"},
		{"deleteRecord", `{"table":"invoices"}`, `deleteRecord {"table":"invoices"}`, ""},
		{"other", `{"table":"invoices"}`, `other {"table":"invoices"}`, ""},
	} {
		name, raw, err := set.Unfold(c.tool, []byte(c.arguments))
		if expect.Error(t, err, c.refusal); err == nil {
			expect.Same(t, name+" "+string(raw), c.want)
		}
	}
	expect.Same(t, set.Get("invoices_update").Input.Property("table"), nil)
	expect.Same(t, len(TableSchema(make([]string, 51)).Enum), 0)
}

// llama.cpp's grammar closes an object with no properties, so its model could send only {}: see its grammars/README.md.
func TestAFoldedRowIsSaidToBeOpen(t *testing.T) {
	row := &Schema{Name: "values", Type: "object", Row: true, Properties: []*Schema{String("note", "")}}
	set := NewSet([]*Tool{{Name: "notes_create", Table: &catalog.Table{Name: "notes"}, Op: catalog.Create, Input: Object(row)}})
	schema, err := set.Compact().Get("createRecord").Input.Property("values").MarshalJSON()
	expect.NoError(t, err)
	expect.Contains(t, string(schema), `"additionalProperties":true`)
}

func TestAnnotationsFollowFromTheKind(t *testing.T) {
	for _, c := range []struct {
		tool Tool
		want Annotations
	}{
		{Tool{Kind: models.KindRead}, Annotations{ReadOnly: true, Idempotent: true}},
		{Tool{Kind: models.KindWrite, Destructive: true, Idempotent: true}, Annotations{Destructive: true, Idempotent: true}},
		{Tool{Kind: models.KindMessage}, Annotations{OpenWorld: true}},
		{Tool{Kind: models.KindRemote, Remote: &Remote{ReadsOnly: true}}, Annotations{ReadOnly: true, OpenWorld: true}},
	} {
		expect.Same(t, c.tool.Definition().Annotations, c.want)
	}
	meta, err := json.Marshal((&Tool{Risk: models.High}).Definition().Meta)
	expect.NoError(t, err)
	expect.Same(t, string(meta), `{"remit/riskLevel":"high","authoric.ai/riskLevel":"high"}`)
}

func TestAnEditorIsOfferedNoColumnThatIsHiddenFromThem(t *testing.T) {
	app := shop()
	tool := tableTool(app.Tables[1], catalog.Create)
	visible, err := json.Marshal(tool.VisibleInput(policy.For(app, policy.Caller{Person: &models.Person{Email: "bob@example.com"}})))
	expect.NoError(t, err)
	expect.Lacks(t, string(visible), "amount")
	expect.Same(t, strings.Count(string(visible), `"note"`), 2)
	expect.Same(t, tool.Input.Property("values").Property("amount") != nil, true)
}

func TestWhatAStepNames(t *testing.T) {
	app := shop()
	app.Tables[0].Columns = append(app.Tables[0].Columns, &catalog.Column{ID: 13, Name: "meta", Type: catalog.TypeJSON},
		&catalog.Column{ID: 14, Name: "parent_uid", Type: catalog.TypeReference, Table: "vendors"})
	update, byName := tableTool(app.Tables[1], catalog.Update), &Tool{Kind: models.KindWrite, TableArgument: "collection"}
	script := &Tool{Kind: models.KindScript}
	wrote := delta.Effect{{Table: 10, After: catalog.Row{11: new("abc"), 12: new("DE-1234")}}}
	for _, c := range []struct {
		tool               *Tool
		arguments, formula string
		effect             delta.Effect
		want               []catalog.ID
	}{
		{tool: update, arguments: `{"values": {"note": "amount"}}`, want: []catalog.ID{22}},
		{tool: update, arguments: `{"rows": [{"note": null}, {"amount": 1}]}`, want: []catalog.ID{21, 22}},
		{tool: update, arguments: `{"filter": "amount > 1 AND 'note' = 'x'"}`, want: []catalog.ID{21}},
		{tool: update, arguments: `{"filter": "vendor.iban = 'x'"}`, want: []catalog.ID{10, 12, 23}},
		{tool: update, arguments: `{"filter": "'x' IN vendor.parent.meta.tags"}`, want: []catalog.ID{10, 13, 14, 23}},
		{tool: byName, arguments: `{"collection": "invoices", "set": {"note": ""}}`, formula: "record.amount * rate", want: []catalog.ID{21, 22}},
		{tool: script, arguments: `{"iban": 1, "vendor": 2}`, want: []catalog.ID{12, 23}},
		{tool: script, arguments: `{"account": "DE-1234", "short": "abc"}`, effect: wrote, want: []catalog.ID{12}},
		{tool: &Tool{Kind: models.KindMessage}, arguments: `{"note": "x"}`},
	} {
		named := Step{Tool: c.tool, Arguments: parse(t, c.arguments), Effect: c.effect}.Named(clerk(app), []models.Binding{{Parts: []models.Part{{Formula: c.formula}}}})
		slices.Sort(named)
		expect.Same(t, fmt.Sprint(c.arguments, slices.Compact(named)), fmt.Sprint(c.arguments, c.want))
	}
}

func TestNewUIDsRepeatForOneActionAndForNoOther(t *testing.T) {
	action, other := &models.Action{UID: models.NewUID()}, &models.Action{UID: models.NewUID()}
	made := func(action *models.Action) (uids []string) {
		for _, place := range []int{0, 1, MaxSteps - 1} {
			call := (&Call{Action: action}).Within(place, exactjson.Value{})
			for range delta.MaxRows {
				uid := call.NewUID()
				if uid.Version() != 7 || uid.Variant() != uuid.RFC4122 || uid.Time() != action.UID.Time() {
					t.Fatalf("%s is no UUIDv7 of its action's time", uid)
				}
				uids = append(uids, uid.String())
			}
		}
		return uids
	}
	first := made(action)
	expect.Same(t, slices.IsSorted(first), true)
	expect.Same(t, slices.Equal(first, made(action)), true)
	both := slices.Sorted(slices.Values(append(made(other), first...)))
	expect.Same(t, len(slices.Compact(both)), 2*len(first))
}

func TestABindingCountsOnlyWhileItsArgumentIsAsWritten(t *testing.T) {
	action := &models.Action{Bindings: []models.Binding{{Path: []string{"headers", "Key"}, Parts: []models.Part{{Text: "Bearer "}, {Secret: "key"}}}}}
	for arguments, want := range map[string]int{
		`{"headers": {"Key": "Bearer {{ secrets.key }}"}}`:   1,
		`{"headers": {"Key": "Bearer {{ secrets.key }}!"}}`:  0,
		`{"headers": {"Other": "Bearer {{ secrets.key }}"}}`: 0,
	} {
		expect.Same(t, len(Bound(action, parse(t, arguments))), want)
	}
	expect.Same(t, action.Bindings[0].String(), "Bearer {{ secrets.key }}")
}

func TestConform(t *testing.T) {
	east := time.FixedZone("east", 9*60*60)
	for _, c := range []struct {
		column      catalog.Type
		given, want string
	}{
		{catalog.TypeText, `1.50`, `"1.50"`},
		{catalog.TypeText, `null`, `null`},
		{catalog.TypeDecimal, `1.50`, `1.50`},
		{catalog.TypeJSON, `[1]`, `[1]`},
		{catalog.TypeDate, `"2026-03-01T15:00:00Z"`, `"2026-03-02"`},
		{catalog.TypeDate, `"2026-03-01"`, `"2026-03-01"`},
	} {
		expect.Same(t, ForColumn(&catalog.Column{Type: c.column}).Conform(parse(t, c.given), east).String(), c.want)
	}
}
