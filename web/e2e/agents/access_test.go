package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestAWriteNeitherTouchesNorMovesARowOutsideTheLimit(t *testing.T) {
	b := openBooks(t)
	clerk, small := b.Agent("books", "clerk"), b.invoice("A", 1)
	b.invoice("B", 5000)
	clerk.Call("invoices_update", `{"uid":%q,"values":{"amount":1000}}`, small).Want(403, `"code":"forbidden"`)
	clerk.Call("invoices_create", `{"rows":[{"number":"C","amount":1},{"number":"D","amount":1000}]}`).Want(403)
	clerk.Call("invoices_create", `{"values":{"number":"C"}}`).Want(403) // null is not under 1000
	clerk.Call("invoices_update", `{"filter":"true","values":{"notes":"x"}}`).Want(200, `"count":1`)
	b.WantValue("A 1 x,B 5000", "SELECT string_agg(concat_ws(' ', number, amount, notes), ',' ORDER BY number) FROM app_books.invoices")
}

func TestRolesCombine(t *testing.T) {
	b := openBooks(t)
	clerk := b.Agent("books", "clerk")
	b.invoice("small", 1)
	b.invoice("middle", 5000)
	large := b.invoice("large", 9000)
	b.add("vendors", `{"name":"Acme","iban":"MARKER"}`)
	b.change(func(a *catalog.App) {
		a.Roles = append(a.Roles, &catalog.Role{Name: "auditor", Grants: []string{"invoices:list", "vendors:list"}, Rows: map[string]string{"invoices": "amount > 8000"}})
		a.Agent("clerk").Roles = []string{"clerk", "auditor"}
	})
	webtest.SameList(t, each(clerk.Call("invoices_list", ""), "result.rows", "number"), "small", "large")
	clerk.Call("invoices_get", `{"uid":%q}`, large).Want(404)
	clerk.Call("invoices_update", `{"uid":%q,"values":{"notes":"x"}}`, large).Want(403)
	clerk.Call("vendors_list", "").Want(200, "Acme").Lacks("MARKER", "rows_limited")
}

func TestALimitMayNameTheCallerOrFollowAReference(t *testing.T) {
	b := openBooks(t)
	west, east := b.add("vendors", `{"name":"W","region":"west"}`), b.add("vendors", `{"name":"E","region":"east"}`)
	b.add("memos", `{"author":"keeper","vendor_uid":%q}`, west)
	b.add("memos", `{"author":"robot","vendor_uid":%q}`, east)
	b.add("memos", `{}`)
	for _, c := range []struct {
		limit string
		want  []string
	}{
		{"author = agent.name", []string{"robot"}},
		{"author = '{{ agent.name }}'", []string{"robot"}},
		{"author != user.email", nil},
		{"vendor.region = 'west'", []string{"keeper"}},
	} {
		b.change(func(a *catalog.App) { a.Role("all").Rows = map[string]string{"memos": c.limit} })
		webtest.SameList(t, each(b.robot.Call("memos_list", "").Want(200, `"rows_limited":true`), "result.rows", "author"), c.want...)
	}
	b.robot.Call("memos_create", `{"values":{"vendor_uid":%q}}`, west).Want(200)
	b.robot.Call("memos_update", `{"filter":"true","values":{"vendor_uid":%q}}`, east).Want(403)
}

func TestAReadonlyColumnIsSeenAndNotSet(t *testing.T) {
	b := openBooks(t)
	clerk := b.Agent("books", "clerk")
	uid := clerk.Call("invoices_create", `{"values":{"number":"A","amount":1}}`).Want(200, `"status":"open"`).Text("result.row.uid")
	clerk.Call("invoices_update", `{"uid":%q,"values":{"status":"paid"}}`, uid).Want(422, "values.status: is readonly")
	clerk.Do("GET", "/agent/tools/invoices_update", "").Want(200, `"notes"`).Lacks(`"status"`)
	b.WantValue("open", "SELECT status FROM app_books.invoices")
}

func TestACallerThatCannotReadGetsOnlyUIDs(t *testing.T) {
	b := openBooks(t)
	writer, vendor := b.Agent("books", "writer"), b.add("vendors", `{"name":"Acme"}`)
	created := writer.Call("invoices_create", `{"values":{"number":"A","vendor_uid":%q}}`, vendor).Want(200)
	uid := created.Text("result.row.uid")
	onlyUID := `{"count":1,"row":{"uid":"` + uid + `"}}`
	webtest.Same(t, created.At("result").String(), onlyUID)
	webtest.Same(t, writer.Call("invoices_update", `{"uid":%q,"values":{"amount":1}}`, uid).At("result").String(), onlyUID)
	writer.Call("invoices_update", `{"filter":"amount = 1","values":{"amount":2}}`).Want(422, "filter")
	b.WantValue("1", "SELECT amount FROM app_books.invoices")
}

func TestFollowingAReferenceNeedsTheRightToReadThere(t *testing.T) {
	b := openBooks(t)
	b.add("invoices", `{"number":"A","vendor_uid":%q}`, b.add("vendors", `{"name":"Acme"}`))
	const query = `{"fields":["vendor.name"],"filter":"vendor.name = 'Acme'","sort":"vendor.name"}`
	b.robot.Call("invoices_list", query).Want(200, `"rows":[{"vendor.name":"Acme"}]`)
	b.robot.Call("payments_list", `{"fields":["invoice.vendor.name"]}`).Want(200)
	b.change(func(a *catalog.App) { a.Table("vendors").Locks = []catalog.Op{catalog.List, catalog.Get} })
	b.robot.Call("invoices_list", query).Want(422)
}

func TestDeleteStrategies(t *testing.T) {
	b := openBooks(t)
	vendor := b.add("vendors", `{"name":"Acme"}`)
	invoice := b.add("invoices", `{"number":"A","vendor_uid":%q}`, vendor)
	b.robot.Call("payments_create", `{"rows":%s}`, repeated(2, `{"invoice_uid":"`+invoice+`"}`)).Want(200)
	const by = `{"uid":%q,"deleteStrategy":%q}`
	b.robot.Call("invoices_delete", `{"uid":%q}`, invoice).Want(409, "2 rows of payments (invoice_uid)", "cascade").Lacks("nullify")
	b.robot.Call("vendors_delete", `{"uid":%q}`, vendor).Want(409, "cascade", "nullify")
	b.keeper.Call("invoices_delete", by, invoice, "restrict").Want(409) // refused, not held
	b.robot.Call("invoices_delete", by, invoice, "nullify").Want(409, "required")
	b.robot.Call("invoices_delete", by, invoice, "force").Want(422, "deleteStrategy")

	for _, c := range []struct {
		strategy string
		edit     func(*catalog.App)
	}{
		{"cascade", func(a *catalog.App) { a.Table("payments").Locks = []catalog.Op{catalog.Delete} }},
		{"cascade", func(a *catalog.App) { a.Role("all").Grants = []string{"vendors:*", "invoices:*", "payments:update"} }},
		{"cascade", func(a *catalog.App) { a.Role("all").Rows = map[string]string{"payments": "amount > 0"} }},
		{"nullify", func(a *catalog.App) { a.Table("invoices").Locks = []catalog.Op{catalog.Update} }},
		{"nullify", func(a *catalog.App) { a.Role("all").Grants = []string{"vendors:*", "invoices:delete"} }},
		{"nullify", func(a *catalog.App) { a.Role("all").Readonly = map[string][]string{"invoices": {"vendor_uid"}} }},
	} {
		b.change(c.edit)
		b.robot.Call("vendors_delete", by, vendor, c.strategy).Want(403)
		b.Apply(booksFile)
	}
	b.has(2, "payments")

	card := b.Admin("books").Action(b.hold("vendors_delete", by, vendor, "cascade"))
	webtest.SameList(t, each(card, "action.changes", "table"), "vendors", "invoices", "payments", "payments")
	b.robot.Call("vendors_delete", by, vendor, "nullify").Want(200, `"count":1`)
	b.has(1, "invoices WHERE vendor_uid IS NULL")
	b.robot.Call("invoices_delete", by, invoice, "cascade").Want(200, `"count":3`)
	b.has(0, "payments")
}

func TestACascadeEndsOnACycle(t *testing.T) {
	b := openBooks(t)
	first := b.add("memos", `{}`)
	b.set("memos", first, `{"parent_uid":"`+b.add("memos", `{"parent_uid":%q}`, first)+`"}`)
	own := b.add("memos", `{}`)
	b.set("memos", own, `{"parent_uid":"`+own+`"}`)
	b.robot.Call("memos_delete", `{"uid":%q,"deleteStrategy":"cascade"}`, first).Want(200, `"count":2`)
	b.robot.Call("memos_delete", `{"uid":%q}`, own).Want(200, `"count":1`)
	b.has(0, "memos")
}

func TestGetsAtOnceEachAnswerWithTheirOwnRowOrNone(t *testing.T) {
	b := openBooks(t)
	clerk, uids := b.Agent("books", "clerk"), []string{missing}
	for n := 1; n < 8; n++ {
		uids = append(uids, b.invoice(fmt.Sprint("N-", n), n*200))
	}
	uids[1] = strings.ToUpper(uids[1])
	callers := []*webtest.Client{clerk, b.robot}
	answers := webtest.AtOnce(96, func(i int) *webtest.Response {
		return callers[i/8%2].Call("invoices_get", `{"uid":%q}`, uids[i%8])
	})
	for i, answer := range answers {
		if n, limited := i%8, callers[i/8%2] == clerk; n == 0 || (limited && n*200 >= 1000) {
			answer.Want(404).Lacks("N-")
		} else {
			webtest.Same(t, answer.Want(200).Text("result.row.number"), fmt.Sprint("N-", n))
		}
	}
	b.WantValue("96", "SELECT count(*) FROM "+webtest.Entries+" WHERE tool = 'invoices_get'")
}
