package records_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const counts = `tables: {invoices: {columns: {items: {type: integer, default: 3, required: true}, parent_uid: {type: reference, table: invoices}}}}`

func TestComputeSetsEachRowFromItsOwnValues(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	b := f.Books(t, counts)
	for _, c := range []struct{ arguments, columns, want string }{
		{`"compute": {"amount": "amount * 1.05"}`, "amount", "105.00, 210.00, 315.00"},
		{`"compute": {"amount": "round(amount / 3, 2)"}, "values": {"note": "x"}`, "amount, note", "33.33 x, 66.67 x, 100.00 x"},
		{`"compute": {"amount": "amount / 8"}`, "amount", "12.5, 25, 37.5"},
		{`"compute": {"amount": "items", "items": "amount"}`, "amount, items", "3 100, 3 200, 3 300"},
		{`"compute": {"due": "due + 1_month", "status": "'paid'"}`, "status, due", "paid 2026-02-15, paid 2026-03-15, paid"},
		{`"compute": "{\"note\": \"vendor.name\", \"parent_uid\": \"uid\"}"`, "note, parent_uid = uid", "Acme t, Acme t, Globex t"},
	} {
		before := b.SQL("SELECT " + c.columns + " FROM invoices ORDER BY uid")
		held := b.Careful.Call("invoices_update", `{"filter": "amount > 0", `+c.arguments+`}`).Held()
		expect.Same(t, b.Ada.Approve(held).At("count"), "3")
		expect.Same(t, b.SQL("SELECT "+c.columns+" FROM invoices ORDER BY uid"), c.want)
		b.Admin.Undo(held).Ran()
		expect.Same(t, b.SQL("SELECT "+c.columns+" FROM invoices ORDER BY uid"), before)
	}
	expect.Same(t, b.Trusted.Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "amount + 0.00000001"}}`).At("row.amount"), "100.00000001")
}

func TestAComputeThatIsWrongForOneRowWritesNone(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, counts, clerk(`redact: {invoices: [note], vendors: [iban]}, readonly: {invoices: [status]}`))
	for compute, want := range map[string][]string{
		`{"items": "amount / 200"}`:               {"invalid", "compute.items: in the row <11>, must be a whole number"},
		`{"amount": "1 / (amount - 200)"}`:        {"invalid", "compute.amount: in the row <12>, divides by zero"},
		`{"items": "due - due"}`:                  {"invalid", "in the row <13>, is required"},
		`{"number": "vendor.name"}`:               {"conflict", "compute.number: in the row <12>, must be unique"},
		`{"vendor_uid": "uid"}`:                   {"invalid", "compute.vendor_uid: in the row <11>, there is no row"},
		`{"amount": "due"}`:                       {"invalid", "gives a date, but the column holds a number"},
		`{"amount": 5}`:                           {"invalid", "in a string"},
		`{"amount": "amount *"}`:                  {"invalid", "compute.amount"},
		`{"status": "'paid'"}`:                    {"invalid", "is readonly"},
		`{"uid": "uid"}`:                          {"invalid", "is readonly"},
		`{"note": "number"}`:                      {"invalid", "no column"},
		`{"number": "note"}`:                      {"invalid", "no column"},
		`{"number": "vendor.iban"}`:               {"invalid", "no column"},
		`{}`:                                      {"invalid", "at least one"},
		`{"due": "due"}, "values": {"due": null}`: {"invalid", "set twice"},
	} {
		t.Log(compute)
		b.Trusted.Call("invoices_update", `{"filter": "true", "compute": %s}`, compute).Want(want[0], want[1])
	}
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestComputeReadsOnlyWhatItsCallerMay(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, clerk(`rows: {invoices: "amount < 300", vendors: "name = 'Globex'"}`),
		`roles: {blind: {grants: [invoices:update]}, some: {grants: [invoices:get], rows: {invoices: "amount = 100"}}}`,
		`agents: {blind: {roles: [blind], auto_approve: true}, half: {roles: [blind, some], auto_approve: true}}`)
	b.Agent("blind").Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "amount * 2"}}`).Want("forbidden", "may not read")
	b.Agent("half").Call("invoices_update", `{"uids": ["<11>", "<12>"], "compute": {"amount": "1 / (amount - 200)"}}`).Want("forbidden", "may not read")
	b.Agent("blind").Call("invoices_update", `{"uid": "<11>", "compute": {"due": "today + 1_day"}}`).Ran()
	b.Trusted.Call("invoices_update", `{"filter": "true", "compute": {"amount": "amount * 2"}}`).Want("forbidden", "outside the rows")
	// Only the hidden invoice would divide by zero, and the vendor of the others is hidden.
	b.Trusted.Call("invoices_update", `{"filter": "true", "compute": {"amount": "200 / (300 - amount)", "note": "vendor.iban"}}`).Ran()
	expect.Same(t, b.SQL("SELECT amount, note FROM invoices ORDER BY uid"), "1, 2, 300")
}

func TestMatchUpdatesTheRowsThatAreThere(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {vendors: {columns: {email: {type: text, required: true}}}}`)
	const vendors = "SELECT name, email, iban FROM vendors ORDER BY name"
	before := b.SQL(vendors)
	held := b.Careful.Call("vendors_create", `{"match": ["name"], "rows": [{"name": "New", "email": "n"}, {"name": "Globex", "iban": null}, {"name": "Acme", "email": "a"}]}`).Held()
	done := b.Ada.Approve(held)
	expect.SameList(t, []string{done.At("count"), done.At("created"), done.At("updated"), done.At("rows.1.uid")}, "3", "1", "2", "<2>")
	expect.Same(t, b.SQL(vendors), "Acme a DE-ACME, Globex ap@globex.example, New n")
	b.Admin.Undo(held).Ran()
	expect.Same(t, b.SQL(vendors), before)

	// What was shown as new must not overwrite a row that has come since.
	held = b.Careful.Call("vendors_create", `{"match": ["name"], "rows": [{"name": "Late", "email": "agent"}]}`).Held()
	b.SQL("INSERT INTO vendors (name, email) VALUES ('Late', 'other')")
	b.Ada.Approve(held).Want("stale")
	b.Trusted.Call("vendors_create", `{"match": ["name"], "rows": [{"name": "Acme"}, {"name": "None"}]}`).Want("invalid", "rows.1.email: is required")
	b.Trusted.Call("vendors_create", `{"rows": [{"name": "None"}]}`).Want("invalid", "rows.0.email: is required")
}

func TestARefusalOfOneOfRowsGivesItsIndex(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {invoices: {columns: {code: {type: decimal, unique: true}, secret: {type: text, unique: true}}}}`,
		clerk(`rows: {invoices: "status = 'open'"}, redact: {invoices: [secret]}`),
		`roles: {adder: {grants: [invoices:create, invoices:list]}}`, `agents: {adder: {roles: [adder], auto_approve: true}}`)
	many := ""
	for i := range 40 {
		many += fmt.Sprintf(`{"number": "N-%d"},`, i)
	}
	for _, c := range []struct{ match, rows, want, says string }{
		{`null`, many + `{"number": "N-7"}, {"number": "A-1"}`, "conflict", "rows.40.number: must be unique"},
		{`null`, `{"number": "A-1"}`, "conflict", "rows.0.number"},
		{`null`, `{}, {"status": "paid"}`, "forbidden", "rows.1: This would leave a row"},
		{`["number"]`, `{"number": "X"}, {"number": "A-1", "status": "paid"}`, "forbidden", "rows.1: This would leave a row"},
		{`["number"]`, `{"number": "X"}, {"number": "A-1", "code": 1}, {"number": "A-2", "code": 1}`, "conflict", "rows.2.code"},
		{`["number"]`, `{"number": "A-1"}, {"number": null}`, "invalid", "rows.1.number"},
		{`["number"]`, `{"amount": 1}`, "invalid", "rows.0.number"},
		{`["code"]`, `{"code": 1.0}, {"code": 2}, {"code": 1.00}`, "invalid", "rows.2: has the same key to match as rows.0"},
		{`["amount"]`, `{}`, "invalid", `unique key of invoices: ["number"] or ["code"]`},
		{`["number", "code"]`, `{}`, "invalid", "exactly one unique key"},
		{`["number", "number"]`, `{}`, "invalid", "exactly one unique key"},
		{`["secret"]`, `{}`, "invalid", "no column"},
	} {
		t.Log(c.says)
		b.Trusted.Call("invoices_create", `{"match": %s, "rows": [%s]}`, c.match, c.rows).Want(c.want, c.says)
	}
	const hidden = `"rows": [{"number": "X"}, {"number": "G-1"}]}`
	clash := b.Trusted.Call("invoices_create", `{`+hidden).Want("conflict")
	expect.Same(t, b.Trusted.Call("invoices_create", `{"match": ["number"], `+hidden).Want("conflict").Says(), clash.Says())
	b.Agent("adder").Call("invoices_create", `{"match": ["number"], `+hidden).Want("forbidden", "rows.1: matches a row")
	b.Trusted.Call("invoices_create", `{"match": ["number"], "values": {"number": "X"}}`).Want("invalid", "goes with rows")
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestCallsThatMatchOneKeyAtOnceCreateItOnce(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	created := make([]string, 8)
	var calls sync.WaitGroup
	for i := range created {
		calls.Go(func() {
			created[i] = b.Trusted.Call("invoices_create", `{"match": ["number"], "rows": [{"number": "R", "amount": %d}]}`, i).At("created")
		})
	}
	calls.Wait()
	expect.Same(t, strings.Count(strings.Join(created, ""), "1"), 1)
	expect.Same(t, strings.Count(strings.Join(created, ""), "0"), 7)
}

func TestDeleteWhere(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, counts, `roles: {blind: {grants: [invoices:delete], rows: {invoices: "amount < 300"}}, some: {grants: [invoices:delete, invoices:list], rows: {invoices: "amount < 200"}}}`,
		`agents: {blind: {roles: [blind], auto_approve: true}, some: {roles: [some], auto_approve: true}}`)
	b.SQL("UPDATE invoices SET parent_uid = '<12>' WHERE uid = '<11>'")
	for _, c := range []struct{ agent, arguments, want, says string }{
		{"trusted", `"filter": "status = 'open'"`, "executed", `{"count":2}`},
		{"trusted", `"uids": ["<12>", "<13>"], "deleteStrategy": "nullify"`, "executed", `{"count":2}`},
		{"trusted", `"filter": "amount > 100", "deleteStrategy": "cascade"`, "executed", `{"count":4}`},
		{"blind", `"uids": ["<11>"]`, "executed", `{"count":1}`},
		{"some", `"filter": "true"`, "executed", `{"count":1}`},
		{"trusted", `"filter": "true"`, "conflict", "Some of the rows are referred to by 1 row of payments"},
		{"trusted", `"filter": ""`, "invalid", "must not be empty"},
		{"trusted", `"uids": []`, "invalid", "must not be empty"},
		{"trusted", `"filter": null`, "invalid", "exactly one"},
		{"trusted", `"filter": "true", "uids": ["<11>"]`, "invalid", "exactly one"},
		{"blind", `"filter": "true"`, "forbidden", "may not list"},
		{"blind", `"uids": ["<11>", "<13>"]`, "not_found", "no row"},
	} {
		t.Log(c.arguments)
		if answer := b.Agent(c.agent).Call("deleteWhere", `{"table": "invoices", %s}`, c.arguments).Want(c.want, c.says); c.want == "executed" {
			b.Admin.Undo(answer.Ran()).Ran()
		}
		expect.Same(t, b.Invoices()+b.SQL("SELECT parent_uid FROM invoices, payments WHERE invoices.uid = '<11>' AND invoice_uid = '<13>'"), nodetest.Untouched+"<12>")
	}
	b.Agent("some").Call("deleteWhere", `{"table": "vendors", "filter": "true"}`).Want("invalid", "table")
	b.Bob.Call("deleteWhere", `{"table": "invoices", "filter": "true"}`).Want("not_found")
}

func TestAnEndpointKeepsTheNameOfANewerTool(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	for _, name := range []string{"deleteWhere", "runQuery"} {
		b := f.Books(t, `endpoints: {pay: {expose: {tool: `+name+`}}}`, `graduations: [{tool: `+name+`, tier: auto, when: "amount < 50"}]`)
		expect.Same(t, b.Careful.Call(name, `{"invoice_uid": "<11>", "amount": 40}`).At("owed"), "60")
		b.Careful.Call(name, `{"invoice_uid": "<11>", "amount": 60}`).Held()
		b.Ada.Call(name, `{"table": "payments", "filter": "true"}`).Want("not_found")
	}
}

func TestWritesOfManyRowsInAnAttachedTable(t *testing.T) {
	t.Parallel()
	f, schema := nodetest.Idle(t), "s"+strings.ToLower(rand.Text()[:8])
	f.Exec(`CREATE SCHEMA ` + schema + `; SET LOCAL search_path = ` + schema + `;
		CREATE TABLE shops (id serial PRIMARY KEY, name text); INSERT INTO shops (name) VALUES ('North');
		CREATE TABLE stock (code text PRIMARY KEY, shop_id int REFERENCES shops, sku varchar(3), price numeric(4, 2) CHECK (price < 90), units smallint DEFAULT 7,
			parent_code text REFERENCES stock ON DELETE CASCADE, UNIQUE (shop_id, sku));
		INSERT INTO stock VALUES ('a', 1, 'A', 19.99, 1, NULL), ('b', 1, 'B', 50, 20000, 'a'), ('c', 1, 'C', 10, 3, NULL)`)
	b := f.Books(t, `tables: {shops: {attach: `+schema+`.shops}, stock: {attach: `+schema+`.stock}}`, clerk(`grants: ["shops:*", "stock:*"]`))
	shop := b.Trusted.Call("shops_list", `{}`).At("rows.0.uid")
	stock := func() string { return b.SQL("SELECT code, sku, price, units FROM " + schema + ".stock ORDER BY code") }
	before := stock()
	for _, c := range []struct{ tool, arguments, want, says string }{
		{"stock_update", `{"filter": "true", "compute": {"price": "price * 1.05", "units": "units + 1"}}`, "pending", "a A 20.99 2, b B 52.50 20001, c C 10.50 4"},
		{"stock_update", `{"filter": "true", "compute": {"price": "price * 2"}}`, "invalid", "does not fit numeric(4,2)"},
		{"stock_update", `{"filter": "true", "compute": {"units": "units * 2"}}`, "invalid", "compute.units: in the row"},
		{"stock_update", `{"filter": "true", "compute": {"price": "price + 45"}}`, "invalid", "compute.price: in the row"},
		{"stock_update", `{"filter": "true", "compute": {"code": "sku"}}`, "invalid", "readonly"},
		{"stock_create", `{"match": ["code"], "rows": [{"code": "d"}, {"code": "b", "price": 1}, {"code": "a", "units": 2}]}`, "pending", "a A 19.99 2, b B 1.00 20000, c C 10.00 3, d 7"},
		{"stock_create", `{"match": ["sku", "shop_uid"], "rows": [{"shop_uid": "SHOP", "sku": "C", "code": "c", "price": 2}, {"shop_uid": "SHOP", "sku": "E", "code": "e"}]}`,
			"pending", "a A 19.99 1, b B 50.00 20000, c C 2.00 3, e E 7"},
		{"stock_create", `{"match": ["sku", "shop_uid"], "rows": [{"shop_uid": "SHOP", "sku": "C"}, {"shop_uid": "SHOP", "sku": "LONG"}]}`, "invalid", "rows.1.sku"},
		{"stock_create", `{"match": ["sku"], "rows": [{"sku": "C"}]}`, "invalid", "exactly one unique key"},
		{"stock_create", `{"rows": [{"code": "x"}, {"code": "y", "price": 95}, {"code": "z"}]}`, "invalid", "rows.1.price: breaks the rule"},
		{"stock_create", `{"rows": [{"code": "x"}, {"code": "y", "shop_uid": "SHOP", "sku": "A"}]}`, "conflict", "rows.1: In stock"},
		{"deleteWhere", `{"table": "stock", "filter": "code != 'c'"}`, "pending", "c C 10.00 3"},
		{"deleteWhere", `{"table": "stock", "filter": "code != 'b'"}`, "conflict", "referred to"},
		{"deleteWhere", `{"table": "stock", "filter": "code != 'b'", "deleteStrategy": "nullify"}`, "pending", "b B 50.00 20000"},
		{"deleteWhere", `{"table": "stock", "filter": "code != 'b'", "deleteStrategy": "cascade"}`, "pending", ""},
	} {
		t.Log(c.arguments)
		if answer := b.Careful.Call(c.tool, strings.ReplaceAll(c.arguments, "SHOP", shop)); c.want != "pending" {
			answer.Want(c.want, c.says)
		} else {
			b.Admin.Approve(answer.Held()).Ran()
			expect.Same(t, stock(), c.says)
			b.Admin.Undo(answer.Held()).Ran()
		}
		expect.Same(t, stock(), before)
	}
}
