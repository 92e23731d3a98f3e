package records_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/records"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func offered(t *testing.T, overlays ...string) *toolbox.Set {
	app := nodetest.Definition(t, overlays...)
	return toolbox.NewSet(records.Tools(policy.For(app, policy.Caller{Agent: app.Agent("careful")}), nil))
}

func clerk(keys string) string { return `roles: {clerk: {` + keys + `}}` }

func TestEachGrantThatIsNotLockedGivesOneTool(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ grants, locks, want string }{
		{`"invoices:*"`, "", "invoices_create moderate, invoices_delete high, invoices_get low, invoices_list low, invoices_update moderate"},
		{`"invoices:*"`, "delete, list, update", "invoices_create moderate, invoices_get low"},
		{"vendors:get, invoices:delete", "", "invoices_delete high, vendors_get low"},
		{`invoices:pay, "tools:*"`, "", ""},
	} {
		var got []string
		for _, tool := range offered(t, clerk("grants: ["+c.grants+"]"), "tables: {invoices: {locks: ["+c.locks+"]}}").All {
			got = append(got, tool.Name+" "+string(tool.Risk))
			expect.Same(t, tool.Kind.Is().ReadOnly, tool.Risk == models.Low)
		}
		expect.Same(t, strings.Join(got, ", "), c.want)
	}
}

func TestWhatASchemaTells(t *testing.T) {
	t.Parallel()
	const limited = `redact: {invoices: [note]}, readonly: {invoices: [status]}`
	for _, c := range []struct{ role, tool, has, lacks string }{
		{limited, "invoices_list", "status", "note"},
		{limited, "invoices_create", `"amount"`, "note"},
		{limited, "invoices_update", `"filter"`, `"status"`},
		{"", "vendors_create", `"required":["name"]`, "created_at"},
		{"", "vendors_update", `"compute"`, `"required"`},
		{"grants: [invoices:update]", "invoices_update", `"uids"`, "filter"},
		{"grants: [invoices:list]", "invoices_list", `"offset"`, "vendor.name"},
	} {
		definition, err := json.Marshal(offered(t, clerk(c.role)).Get(c.tool).Definition())
		expect.NoError(t, err)
		expect.Contains(t, string(definition), c.has)
		expect.Lacks(t, string(definition), c.lacks)
	}
}

func TestAWriteThatIsUnclearOrPartlyWrongWritesNothing(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, clerk(`rows: {vendors: "name = 'Acme'"}, readonly: {vendors: [name]}`))
	for _, c := range []struct{ tool, arguments, want, says string }{
		{"invoices_update", `{"values": {"amount": 1}}`, "invalid", "exactly one"},
		{"invoices_update", `{"uid": "<11>", "filter": "true", "values": {"amount": 1}}`, "invalid", "exactly one"},
		{"invoices_update", `{"filter": null, "values": {"amount": 1}}`, "invalid", "exactly one"},
		{"invoices_update", `{"filter": " ", "values": {"amount": 1}}`, "invalid", "filter"},
		{"invoices_update", `{"uids": [], "values": {"amount": 1}}`, "invalid", "uids"},
		{"invoices_update", `{"uid": "<11>", "values": {}}`, "invalid", "at least one"},
		{"invoices_update", `{"uid": "<11>", "values": {"uid": "<14>"}}`, "invalid", "values.uid"},
		{"invoices_update", `{"uids": ["<11>", "<99>"], "values": {"amount": 1}}`, "not_found", "invoices"},
		{"invoices_update", `{"uids": ["<11>", "<12>"], "values": {"number": "same"}}`, "conflict", "number"},
		{"invoices_update", `{"uid": "<11>", "values": {"vendor_uid": "<2>"}}`, "invalid", "values.vendor_uid"},
		{"invoices_create", `{}`, "invalid", "either values or rows"},
		{"invoices_create", `{"values": {}, "rows": [{}]}`, "invalid", "either values or rows"},
		{"invoices_create", `{"rows": [{"number": "B-1"}, {"due": "2026-02-30"}]}`, "invalid", "rows.1.due"},
		{"invoices_create", `{"rows": [{"number": "B-1"}, {"vendor_uid": "<99>"}]}`, "invalid", "rows.1.vendor_uid"},
		{"invoices_create", `{"rows": [{"number": "B-1"}, {"number": "B-1"}]}`, "conflict", "rows.1.number"},
		{"invoices_create", `{"rows": [` + strings.Repeat("{},", 1000) + `{}]}`, "too_large", "1000"},
		{"vendors_create", `{"values": {"iban": "x"}}`, "forbidden", "may not set"},
		{"vendors_delete", `{"uid": "<1>"}`, "conflict", "invoices"},
		{"vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`, "not_found", "vendors"},
	} {
		t.Logf("%.100s", c.arguments)
		b.Trusted.Call(c.tool, c.arguments).Want(c.want, c.says)
	}
	expect.Same(t, b.Invoices(), nodetest.Untouched)
	expect.Same(t, b.SQL("SELECT name FROM vendors ORDER BY 1"), "Acme, Globex")
}

func TestWhatAWriteAnswers(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {blind: {grants: [invoices:update]}}`, `agents: {blind: {roles: [blind], auto_approve: true}}`)
	for _, c := range []struct{ agent, tool, arguments, path, want string }{
		{"trusted", "invoices_create", `{"values": {}}`, "row.status", "open"},
		{"trusted", "invoices_create", `{"rows": [{"number": "Z"}, {"number": "Y", "status": null}]}`, "rows.1.status", "null"},
		{"trusted", "invoices_update", `{"uid": "<11>", "values": {"amount": "100000000.00000001"}}`, "row.amount", "100000000.00000001"},
		{"trusted", "invoices_update", `{"uids": ["<11>", "<12>", "<11>"], "values": {"note": "x"}}`, "count", "2"},
		{"trusted", "invoices_update", `{"filter": "amount < 0", "values": {"note": "x"}}`, "count", "0"},
		{"blind", "invoices_update", `{"uid": "<11>", "values": {"note": "x"}}`, "row", `{"uid":"<11>"}`},
		{"trusted", "vendors_delete", `{"uid": "<1>", "deleteStrategy": "nullify"}`, "count", "1"},
		{"trusted", "vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`, "count", "3"},
	} {
		expect.Same(t, b.Agent(c.agent).Call(c.tool, c.arguments).Want("executed").At(c.path), c.want)
	}
}

func TestWhatAListAnswers(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {all: {grants: [invoices:list], rows: {invoices: "amount > 0"}}}`, `agents: {limited: {roles: [all]}}`)
	for _, c := range []struct{ agent, arguments, want string }{
		{"trusted", `{"fields": ["number", "vendor.name", "number"], "filter": "due IS NULL"}`, `{"rows":[{"number":"G-1","vendor.name":"Globex"}]}`},
		{"trusted", `{"fields": ["number"], "sort": "due desc", "limit": 3}`, `{"rows":[{"number":"A-2"},{"number":"A-1"},{"number":"G-1"}]}`},
		{"trusted", `{"filter": "amount < 0"}`, `{"rows":[]}`},
		{"limited", `{"filter": "amount < 0"}`, `{"rows":[],"rows_limited":true}`},
	} {
		expect.Same(t, b.Agent(c.agent).Call("invoices_list", c.arguments).Says(), c.want)
	}

	b.AddInvoices(48)
	cursor := b.Trusted.Call("invoices_list", `{}`).At("next_cursor")
	expect.Same(t, strings.Count(b.Trusted.Call("invoices_list", `{"cursor": %q}`, cursor).Says(), `"number"`), 1)
	b.Trusted.Call("invoices_list", `{"cursor": %q, "sort": "amount"}`, cursor).Want("invalid", "cursor")
	b.Trusted.Call("vendors_list", `{"cursor": %q}`, cursor).Want("invalid", "cursor")
}

func TestACutCellCanBeReadToItsEndOnEverySurface(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {lister: {grants: [invoices:list]}}`, `agents: {lister: {roles: [lister]}}`)
	b.SQL(`UPDATE invoices SET note = (SELECT string_agg(n || 'é"😀', '') FROM generate_series(1, 30000) n) WHERE uid = '<11>'`)
	for _, c := range []struct {
		agent, tool, row, path string
		via                    models.Via
		most                   int
	}{
		{"trusted", "invoices_get", `"uid": "<11>"`, "row.note", models.ViaREST, 256 << 10},
		{"trusted", "invoices_get", `"uid": "<11>"`, "row.note", models.ViaMCP, 64 << 10},
		{"lister", "invoices_list", `"filter": "number = 'A-1'"`, "rows.0.note", models.ViaChat, 64 << 10},
	} {
		read := ""
		for rest := ""; !strings.HasSuffix(rest, "null"); {
			request := b.Agent(c.agent).Request(c.tool, "{"+c.row+rest+"}")
			request.Via = c.via
			answer := b.Answer(b.Gate.Call(t.Context(), request)).Want("executed")
			expect.Same(t, len(answer.Result) <= c.most, true)
			read, rest = read+answer.At(c.path), fmt.Sprint(`, "column": "note", "offset": `, answer.At("cut.0.next_offset"))
		}
		expect.Same(t, read == b.SQL("SELECT note FROM invoices WHERE uid = '<11>'"), true)
	}
	b.Trusted.Call("invoices_get", `{"uid": "<11>", "offset": 5}`).Want("invalid", "needs column")
	b.Trusted.Call("invoices_get", `{"uid": "<11>", "column": "amount"}`).Want("invalid", "text or json")
}
