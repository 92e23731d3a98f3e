package agents_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/web/webtest"
)

// pages walks a list to its end, and returns one column of each page.
func pages(agent *webtest.Client, tool, sort string, limit int, column string) (all [][]string) {
	agent.Site.T.Helper()
	for cursor := ""; len(all) == 0 || cursor != ""; {
		page := agent.Call(tool, `{"sort":%q,"limit":%d,"cursor":%q}`, sort, limit, cursor).Want(200)
		all, cursor = append(all, each(page, "result.rows", column)), page.Text("result.next_cursor")
	}
	return all
}

func TestValuesComeBackExactly(t *testing.T) {
	b := openBooks(t)
	for _, c := range []struct{ column, given, want, filter string }{
		{"whole", `9007199254740993`, `9007199254740993`, "whole = 9007199254740993 AND whole != 9007199254740992"},
		{"whole", `"-9223372036854775808"`, `-9223372036854775808`, "whole < 0"},
		{"exact", `100000000.00000001`, `100000000.00000001`, "exact > 100000000"},
		{"exact", `".50"`, `0.50`, "exact = 0.5"},
		{"exact", `1e2`, `100`, "exact = 100"},
		{"flag", `false`, `false`, "flag = false"},
		{"day", `"2026-03-01"`, `"2026-03-01"`, "day = '2026-03-01'"},
		{"moment", `"2026-03-01T00:30:00.25-06:00"`, `"2026-03-01T06:30:00.25Z"`, "moment > '2026-03-01T06:30:00Z'"},
		{"data", `[9007199254740993,{"a":null}]`, `[9007199254740993,{"a":null}]`, "data IS NOT NULL"},
		{"order", `"it's ? @name 100% $1 {{ now }} <script>"`, `"it's ? @name 100% $1 {{ now }} <script>"`, "order = 'it''s ? @name 100% $1 {{ now }} <script>'"},
		{"user", `""`, `""`, "user = ''"},
	} {
		uid := b.add("samples", `{%q:%s}`, c.column, c.given)
		rows := b.robot.Call("samples_list", `{"filter":%q,"sort":"order, user desc","fields":["uid",%q]}`, c.filter, c.column).Want(200).At("result.rows")
		webtest.Same(t, rows.String(), fmt.Sprintf(`[{"uid":%q,%q:%s}]`, uid, c.column, c.want))
		webtest.Same(t, rpcCall(b.robot, "samples_get", `{"uid":"`+uid+`"}`).At("result.structuredContent.result.row."+c.column).String(), c.want)
		b.robot.Call("samples_update", `{"uid":%q,"values":{%q:null}}`, uid, c.column).Want(200, `"`+c.column+`":null`)
	}
	rpcCall(b.robot, "samples_create", `{"values":{"whole":9007199254740993,"exact":100000000.00000001}}`).Want(200)
	b.WantValue("9007199254740993 100000000.00000001", "SELECT sum(whole) || ' ' || sum(exact) FROM app_books.samples")
}

func TestBadInputNamesTheFieldAndWritesNothing(t *testing.T) {
	b := openBooks(t)
	uid := b.invoice("A", 1)
	for _, c := range []struct{ tool, arguments, field, says string }{
		{"invoices_get", `{"uid":"a","uid":"b"}`, "uid", "twice"},
		{"invoices_get", `{"uid":7}`, "uid", "uid of a row"},
		{"invoices_get", `{}`, "uid", "required"},
		{"invoices_list", `{"filtre":"true"}`, "filtre", `did you mean "filter"`},
		{"invoices_list", `{"filter":"amont > 1"}`, "filter", `did you mean "amount"`},
		{"invoices_list", `{"filter":{"amount":1}}`, "filter", "string"},
		{"invoices_list", `{"sort":"amount; drop"}`, "sort", "asc or desc"},
		{"invoices_list", `{"limit":1001}`, "limit", "1000"},
		{"invoices_list", `{"limit":0}`, "limit", "from 1"},
		{"invoices_list", `{"cursor":"x"}`, "cursor", "next_cursor"},
		{"invoices_create", `{}`, "values", "either"},
		{"invoices_create", `{"values":{"number":"B"},"rows":[{"number":"C"}]}`, "values", "either"},
		{"invoices_create", `{"values":{"amount":1}}`, "values.number", "required"},
		{"invoices_create", `{"values":{"number":"B","amont":1}}`, "values.amont", `did you mean "amount"`},
		{"invoices_create", `{"values":{"number":"B","number":"C"}}`, "values.number", "twice"},
		{"invoices_create", `{"values":"{\"number\":\"B\",\"number\":\"C\"}"}`, "values", "twice"},
		{"invoices_create", `{"values":{"number":"B","uid":"@"}}`, "values.uid", "readonly"},
		{"invoices_create", `{"rows":[{"number":"B"},{"number":"C","vendor_uid":"@"}]}`, "rows.1.vendor_uid", "no row"},
		{"invoices_create", `{"rows":[null]}`, "rows.0", "object"},
		{"invoices_update", `{"filter":"","values":{"amount":2}}`, "filter", "empty"},
		{"invoices_update", `{"filter":" ","values":{"amount":2}}`, "filter", "empty"},
		{"invoices_update", `{"uids":[],"values":{"amount":2}}`, "uids", "empty"},
		{"invoices_update", `{"filter":null,"values":{"amount":2}}`, "uid", "exactly one"},
		{"invoices_update", `{"uid":"@","filter":"true","values":{"amount":2}}`, "uid", "exactly one"},
		{"invoices_update", `{"uid":"@","values":{}}`, "values", "at least one"},
		{"invoices_update", `{"uid":"@","values":{"number":null}}`, "values.number", "required"},
		{"samples_create", `{"values":{"order":"a\u0000b"}}`, "values.order", "NUL"},
		{"samples_create", `{"values":{"data":{"a":"\u0000"}}}`, "values.data", "NUL"},
		{"samples_create", `{"values":{"day":"2026-02-30"}}`, "values.day", "real date"},
		{"samples_create", `{"values":{"moment":"2026-02-01T10:00:00"}}`, "values.moment", "zone"},
		{"samples_create", `{"values":{"exact":"NaN"}}`, "values.exact", "number"},
		{"samples_create", `{"values":{"exact":1e999999999}}`, "values.exact", "digits"},
		{"samples_create", `{"values":{"whole":9223372036854775808}}`, "values.whole", "64 bits"},
		{"samples_create", `{"values":{"whole":1.5}}`, "values.whole", "whole"},
		{"samples_create", `{"values":{"size":"xl"}}`, "values.size", "s, m"},
		{"samples_create", `{"values":{"flag":1}}`, "values.flag", "true or false"},
	} {
		arguments := strings.ReplaceAll(c.arguments, "@", uid)
		answer := b.keeper.Call(c.tool, arguments).Want(422, `"status":"refused"`, `"code":"invalid"`)
		if got := answer.At("error.fields").Get(c.field).Text; !strings.Contains(got, c.says) {
			t.Errorf("%s %s: want %s to say %q: %s", c.tool, arguments, c.field, c.says, answer.Body)
		}
		webtest.Same(t, rpcCall(b.keeper, c.tool, arguments).Want(200, `"isError":true`).Text("result.content.0.text"), answer.Body)
	}
	b.keeper.Call("invoices_create", `{"values":{"number":"A"}}`).Want(409, "values.number")
	b.keeper.Call("invoices_create", `{"rows":[{"number":"B"},{"number":"B"}]}`).Want(409, "number")
	for _, body := range []string{`{"values":`, `{"values":{"exact":NaN}}`, `{} {}`} {
		b.keeper.Call("samples_create", body).Want(400, `"code":"invalid"`)
	}
	b.keeper.Call("samples_create", `[]`).Want(422)
	b.WantValue("0", "SELECT count(*) FROM "+webtest.Entries+" WHERE agent = 'keeper' AND status <> 'refused'")
	b.has(1, "invoices")
}

func TestPagingOverTiesAndNullsGivesEachRowOnce(t *testing.T) {
	b := openBooks(t)
	long := `"` + strings.Repeat("é", 600) + `"`
	for i := range 14 {
		b.add("samples", `{"whole":%d,"exact":%s,"order":%s,"flag":%s,"moment":%s}`, i, []string{"1", "1.0", "null", "2"}[i%4],
			[]string{`"a"`, "null", `""`, long, `"B"`}[i%5], []string{"true", "null", "false"}[i%3], []string{`"2026-01-01T00:00:00.5Z"`, "null"}[i%2])
	}
	for _, sort := range []string{"", "exact", "exact desc", "order", "order desc, exact", "flag desc, moment", "uid desc", "created_at desc"} {
		whole := pages(b.robot, "samples_list", sort, 50, "whole")
		webtest.Same(t, len(whole[0]), 14)
		for _, limit := range []int{1, 3} {
			webtest.SameList(t, slices.Concat(pages(b.robot, "samples_list", sort, limit, "whole")...), whole[0]...)
		}
	}
	cursor := b.robot.Call("samples_list", `{"sort":"exact","limit":1}`).Text("result.next_cursor")
	b.robot.Call("samples_list", `{"sort":"whole","cursor":%q}`, cursor).Want(422, "cursor")
}

func TestALongCellIsCutAndCanBeReadToItsEnd(t *testing.T) {
	b := openBooks(t)
	cell := strings.Repeat("größe \"\n😀", 80_000)
	encoded, err := json.Marshal(cell)
	b.Must(err)
	uid := b.add("samples", `{"order":%s}`, encoded)
	b.Exec(`INSERT INTO app_books.samples (uid, created_at, updated_at, "order") SELECT gen_random_uuid(), now(), now(), repeat('"', 2000) FROM generate_series(1, 300)`)

	list := b.robot.Call("samples_list", `{"limit":1000,"sort":"created_at"}`).Want(200, `"next_cursor"`, `"cut"`)
	webtest.Same(t, len(list.Body) <= 256<<10, true)
	webtest.Same(t, len(rpcCall(b.robot, "samples_list", `{"limit":1000}`).Want(200, "next_cursor").Text("result.content.0.text")) <= 64<<10, true)
	webtest.Same(t, len(slices.Concat(pages(b.robot, "samples_list", "", 1000, "uid")...)), 301)

	read := list.Text("result.rows.0.order")
	for offset := list.Text("result.cut.0.next_offset"); offset != ""; {
		piece := b.robot.Call("samples_get", `{"uid":%q,"column":"order","offset":%s}`, uid, offset).Want(200)
		webtest.Same(t, len(piece.Body) <= 256<<10, true)
		read, offset = read+piece.Text("result.row.order"), piece.Text("result.cut.0.next_offset")
	}
	webtest.Same(t, read == cell, true)
}

func TestLimitsAreNamed(t *testing.T) {
	b := openBooks(t)
	huge := `{"values":{"order":"` + strings.Repeat("x", 4<<20) + `"}}`
	b.robot.Call("samples_create", huge).Want(413, `"code":"too_large"`, "4 MiB")
	rpcCall(b.robot, "samples_create", huge).Want(413, "4 MiB")
	b.robot.Call("samples_create", `{"values":{"data":%s}}`, strings.Repeat("[", 63)+strings.Repeat("]", 63)).Want(422, "nesting limit of 64")
	b.robot.Call("samples_list", `{"filter":"%sflag"}`, strings.Repeat("(", 65)).Want(422, "nesting limit of 64")
	b.robot.Call("samples_list", `{"filter":"%sflag"}`, strings.Repeat("flag OR ", 2048)).Want(413, "16 KiB")
	b.robot.Call("samples_create", `{"rows":%s}`, repeated(1001, `{}`)).Want(413, "1000")
	b.robot.Call("samples_update", `{"uids":%s,"values":{"whole":1}}`, repeated(1001, `"`+missing+`"`)).Want(413, "1000")
	b.has(0, "samples")
	b.robot.Call("samples_create", `{"rows":%s}`, repeated(1000, `{}`)).Want(200, `"count":1000`)

	vendor := b.add("vendors", `{"name":"Acme"}`)
	b.Exec("INSERT INTO app_books.memos (uid, created_at, updated_at, vendor_uid) SELECT gen_random_uuid(), now(), now(), $1 FROM generate_series(0, 10000)", vendor)
	b.robot.Call("memos_update", `{"filter":"true","values":{"author":"x"}}`).Want(413, "10,000")
	b.robot.Call("vendors_delete", `{"uid":%q,"deleteStrategy":"cascade"}`, vendor).Want(413, "10,000")
	b.has(10001, "memos WHERE author IS NULL")

	held := b.hold("samples_create", `{"values":{}}`)
	b.Exec(`INSERT INTO remit.actions SELECT copy.* FROM remit.actions a, generate_series(2, 1000) n,
		jsonb_populate_record(a, jsonb_build_object('uid', md5(n::text)::uuid, 'fingerprint', n::text)) copy WHERE a.uid = $1`, held)
	webtest.Same(t, b.keeper.Call("memos_create", `{"values":{}}`).Want(429, `"code":"rate_limited"`, "1,000").Header.Get("Retry-After"), "60")
	webtest.Same(t, b.hold("samples_create", `{"values":{}}`), held)
}
