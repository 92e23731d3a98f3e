package attached

import (
	"fmt"
	"slices"
	"testing"

	"remit/web/webtest"
)

func TestTypesReadAndWrite(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	ada := s.uid(agent, "customers", "email = 'ada@example.com' AND tier = 'gold' AND rating = 0.1 AND seen_at > '2026-01-31T23:00:00Z' AND country.code = 'DE'")
	agent.Call("customers_get", `{"uid": %q}`, ada).Want(200, `"rating":0.1,`, `"credit":100000000.00000001`, `"seen_at":"2026-01-31T23:30:00Z"`,
		`"tags":["a", "b c"]`, `"shout":"ADA"`, `"country_uid":"`, `"id":1,`).Lacks("photo")
	agent.Call("customers_list", `{"filter": "id = 1"}`).Want(200, `"name":"Ada"`).Lacks("Bob")
	agent.Call("customers_create", `{"values": {"id": 77, "name": "Eve"}}`).Want(422, "values.id")
	agent.Call("customers_list", `{"filter": "name = 'Bob'"}`).Want(200, `"rating":16777216`)
	agent.Do("GET", "/shop/agent/tools/customers_create", "").Want(200, "People who buy", "What they may owe", `"required":["name"]`,
		`"tags":{"type":"array","items":{"type":"string"}}`, `"enum":["basic","gold"]`).Lacks("shout", "photo")

	agent.Call("customers_create", `{"values": {"name": "Cy", "tags": ["x,y", null], "scores": [1, "2"], "profile": "text", "notes": {"n": 9007199254740993},
		"rating": 2.5, "seen_at": "2026-03-01T10:00:00+01:00"}}`).Want(200, `"tier":"basic"`, `"shout":"CY"`)
	s.expect("SELECT (tags, scores, profile, notes, rating, seen_at) FROM customers WHERE name = 'Cy'",
		`("{""x,y"",NULL}","{1,2}","""text""","{""n"":9007199254740993}",2.5,"2026-03-01 09:00:00")`)
	agent.Call("products_create", `{"values": {"SKU": "?$1", "unit_price": 1, "grosse": "L", "order": 3, "source_uid": "u", "its_remit": "x"}}`).Want(200, `"SKU":"?$1"`)

	before := s.value(contents("customers", "countries"))
	for values, want := range map[string]string{
		`"email": "no-at"`: `"values.email"`, `"email": "a@ccccccccccccccccccccccccccccccccccccccccccccc"`: "too long",
		`"visits": 40000`: `"values.visits"`, `"credit": -1`: "credit_positive", `"credit": 1e15`: `"values.credit"`, `"tier": "tin"`: `"values.tier"`,
		`"scores": ["x"]`: `"values.scores"`, `"tags": "a"`: "must be a list", `"shout": "X"`: "readonly", `"rating": 1e50`: `"values.rating"`,
	} {
		agent.Call("customers_update", `{"uid": %q, "values": {%s}}`, ada, values).Want(422, want)
	}
	agent.Call("customers_update", `{"uid": %q, "values": {"email": "bob@example.com"}}`, ada).Want(409, `"values.email"`)
	agent.Call("countries_create", `{"values": {"code": "LONG", "name": "x"}}`).Want(422, `"values.code"`)
	s.expect(contents("customers", "countries"), before)

	agent.Call("aggregateRecords", `{"table": "customers", "filter": "name = 'Ada'", "group_by": ["seen_at:month"], "timezone": "Europe/Berlin"}`).Want(200, `"2026-02-01"`)
	agent.Call("aggregateRecords", `{"table": "order_lines", "group_by": ["order.status"], "metrics": [{"op": "sum", "column": "amount"}]}`).
		Want(200, `{"order.status":"first","sum_amount":30}`)
	for _, table := range s.App("shop").TableNames() {
		agent.Call("summarize", `{"table": %q}`, table).Want(200)
	}
}

func TestKeysOfEveryKind(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	order, product := s.uid(agent, "orders", "status = 'second'"), s.uid(agent, "products", `SKU = "A'1"`)
	line := s.uid(agent, "order_lines", fmt.Sprintf("order_uid = '%s'", order))
	agent.Call("staff_create", `{"values": {"name": "No key"}}`).Want(422, `"values.staff_no"`)
	other := agent.On(s.Node()) // which has seen no key yet
	for table, values := range map[string]string{
		"countries":   `"code": "NL", "name": "Netherlands"`,
		"customers":   `"name": "Cy"`,
		"staff":       `"staff_no": -7`,
		"order_lines": fmt.Sprintf(`"order_uid": %q, "sku_uid": %q, "amount": 1`, order, product),
		"returns":     fmt.Sprintf(`"order_line_uid": %q`, line),
		"payments":    fmt.Sprintf(`"paid_on": "2026-02-01", "order_uid": %q`, order),
	} {
		before := s.value(contents(table))
		uid := agent.Call(table+"_create", `{"values": {%s}}`, values).Want(200).Text("result.row.uid")
		other.Call(table+"_get", `{"uid": %q}`, uid).Want(200, uid)
		s.uid(agent, table, "uid = '"+uid+"'")
		agent.Call("orders_get", `{"uid": %q}`, uid).Want(404)
		created := s.value(contents(table))
		deleted := agent.Call(table+"_delete", `{"uid": %q}`, uid).Want(200, `"count":1`)
		agent.Call(table+"_get", `{"uid": %q}`, uid).Want(404)
		s.expect(contents(table), before)
		undo(agent, deleted).Want(200)
		s.expect(contents(table), created)
	}
	s.expect("SELECT (order_id, sku) FROM returns", "(2,B2)")
	agent.Call("returns_list", `{"fields": ["order_line.amount"]}`).Want(200, `"order_line.amount":40`)
	agent.Call("products_update", `{"uid": %q, "values": {"SKU": "other"}}`, product).Want(422, "readonly")
	agent.Call("payments_create", `{"values": {"paid_on": "1999-01-01"}}`).Want(422, "No partition")
	agent.Call("orders_create", `{"values": {"customer_uid": %q}}`, product).Want(422, `"values.customer_uid"`)

	several := agent.Call("staff_create", `{"rows": [{"staff_no": 9}, {"staff_no": 8, "name": "n"}, {"staff_no": 7}]}`).Want(200)
	if got := several.Text("result.rows.0.staff_no") + several.Text("result.rows.1.staff_no") + several.Text("result.rows.2.staff_no"); got != "987" {
		t.Errorf("the rows came back as %s", got)
	}
}

func pageThrough(agent *webtest.Client, table, sort string) (rows []string) {
	for cursor := ""; ; {
		page := agent.Call(table+"_list", `{"limit": 2, "sort": %q, "cursor": %q}`, sort, cursor).Want(200)
		for _, row := range page.At("result.rows").Items {
			rows = append(rows, row.String())
		}
		if cursor = page.Text("result.next_cursor"); cursor == "" {
			return rows
		}
	}
}

func TestPagingGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	s.sql(`INSERT INTO customers (name, rating) SELECT repeat('n', i % 2 * 600), CASE WHEN i % 3 = 0 THEN 'NaN'::real END FROM generate_series(1, 7) i;
		INSERT INTO "Products" SELECT 'k' || i, i % 2 FROM generate_series(1, 5) i;
		INSERT INTO payments (paid_on) SELECT date '2025-12-30' + i / 2 FROM generate_series(1, 7) i`)
	for table, sorts := range map[string][]string{
		"customers": {"", "name desc", "rating", "uid desc", "country.name"}, "products": {"", "unit_price"}, "order_lines": {"", "sku_uid"},
		"payments": {""}, "clicks": {"", "n desc"},
	} {
		var want []string
		for _, row := range agent.Call(table+"_list", `{}`).Want(200).At("result.rows").Items {
			want = append(want, row.String())
		}
		for _, sort := range sorts {
			if got := pageThrough(agent, table, sort); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s by %q gives %d rows, want %d", table, sort, len(got), len(want))
			}
		}
	}
	cursor := agent.Call("customers_list", `{"limit": 1}`).Text("result.next_cursor")
	agent.Call("products_list", `{"cursor": %q}`, cursor).Want(422)
	s.sql("DELETE FROM orders; DELETE FROM customers WHERE id = 1")
	agent.Call("customers_list", `{"limit": 1, "cursor": %q}`, cursor).Want(200, "Bob")
}

func TestViewsAndKeylessTablesAreOnlyListed(t *testing.T) {
	t.Parallel()
	_, agent := newShop(t)
	agent.Do("GET", "/shop/agent/tools", "").Want(200, "gold_list", "clicks_list").Lacks("gold_get", "gold_update", "clicks_create", "clicks_delete")
	agent.Call("gold_list", `{}`).Want(200, "Ada").Lacks("Bob")
}

func TestRowLimitsAndRedaction(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	limited := s.Agent("shop", "limited")
	ada, bob, order := s.uid(agent, "customers", "name = 'Ada'"), s.uid(agent, "customers", "name = 'Bob'"), s.uid(agent, "orders", "status = 'first'")
	limited.Call("customers_list", `{}`).Want(200, "Ada", `"rows_limited":true`).Lacks("Bob", "credit")
	limited.Call("customers_get", `{"uid": %q}`, bob).Want(404)
	limited.Call("orders_list", `{"fields": ["status", "customer.name"]}`).Want(200, "first", "Ada").Lacks("second")
	limited.Call("orders_update", `{"uid": %q, "values": {"customer_uid": %q}}`, order, bob).Want(422)
	limited.Call("customers_update", `{"uid": %q, "values": {"country_uid": %q}}`, ada, s.uid(agent, "countries", "code = 'FRA'")).Want(403, "outside")
	limited.Call("customers_update", `{"uid": %q, "values": {"name": "Ida"}}`, ada).Want(200).Lacks("credit")
	limited.Call("orders_delete", `{"uid": %q}`, order).Want(409).Lacks("order_lines")
	limited.Call("orders_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, order).Want(403).Lacks("order_lines")
	s.expect("SELECT count(*) FROM order_lines", "3")
	if rows := pageThrough(limited, "products", ""); len(rows) != 2 {
		t.Errorf("the products are %q", rows)
	}

	s.sql("ALTER TABLE customers ADD CONSTRAINT credit_by_visits CHECK (visits < credit)")
	s.sql("UPDATE customers SET credit = 7 WHERE id = 1")
	limited.Call("customers_update", `{"uid": %q, "values": {"visits": 9}}`, ada).Want(422, "check constraints").Lacks("credit")
	agent.Call("customers_update", `{"uid": %q, "values": {"visits": 9}}`, ada).Want(422, "credit_by_visits")
}

func TestNativeTableRefersToAnAttachedOne(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	cy := agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200).Text("result.row.uid")
	agent.Call("memos_create", `{"values": {"body": "hi", "customer_uid": %q}}`, cy).Want(200)
	agent.Call("memos_list", `{"fields": ["customer.name"]}`).Want(200, "Cy")
	agent.Call("customers_delete", `{"uid": %q}`, cy).Want(409, "1 row of memos")
	undo(agent, agent.Call("customers_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, cy).Want(200, `"count":2`)).Want(200)
	agent.Call("memos_list", `{"fields": ["customer.name"]}`).Want(200, "Cy")
	s.sql("DELETE FROM customers WHERE name = 'Cy'")
	agent.Call("memos_list", `{"fields": ["customer.name"]}`).Want(200, `"customer.name":null`)
}
