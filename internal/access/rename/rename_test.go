package rename

import (
	"testing"

	"remit/internal/access/catalog"
)

func shop() *catalog.App {
	return &catalog.App{Slug: "shop", Tables: []*catalog.Table{
		{ID: 10, Name: "vendors", Columns: []*catalog.Column{{ID: 11, Name: "name"}, {ID: 12, Name: "amount"}}},
		{ID: 20, Name: "invoices", Columns: []*catalog.Column{
			{ID: 21, Name: "name"}, {ID: 22, Name: "amount"}, {ID: 23, Name: "due"}, {ID: 24, Name: "data", Type: catalog.TypeJSON},
			{ID: 25, Name: "vendor_uid", Type: catalog.TypeReference, Table: "vendors"},
		}},
	}}
}

// renamed makes invoices bills, with new names for amount, due and vendor_uid, and makes the name of vendors title.
func renamed() *Map {
	after := shop()
	bills := after.Tables[1]
	after.Tables[0].Columns[0].Name = "title"
	bills.Name, bills.Columns[1].Name, bills.Columns[2].Name, bills.Columns[4].Name = "bills", "total", "ends", "seller_uid"
	return Between(shop(), after)
}

func TestCallsAreRewrittenByTheirStructure(t *testing.T) {
	for _, c := range []struct{ tool, old, want string }{
		{"invoices_update", `{"filter":"amount > 1 AND name = 'amount' AND vendor.name = vendor.amount","values":{"amount":1.50,"name":"amount","data":{"amount":1}}}`,
			`{"filter":"total > 1 AND name = 'amount' AND seller.title = seller.amount","values":{"total":1.50,"name":"amount","data":{"amount":1}}}`},
		{"invoices_create", `{"rows":[{"vendor_uid":null},{"due":"x"}]}`, `{"rows":[{"seller_uid":null},{"ends":"x"}]}`},
		{"vendors_update", `{"values":{"amount":1,"name":"a"}}`, `{"values":{"amount":1,"title":"a"}}`},
		{"update_records", `{"collection":"invoices","filter":"vendor_id IS NULL","set":{"amount":1}}`, `{"collection":"bills","filter":"seller_uid IS NULL","set":{"total":1}}`},
		{"invoices_list", `{"sort":"-amount, vendor.name desc","fields":["name","vendor.name"]}`, `{"sort":"-total, seller.title desc","fields":["name","seller.title"]}`},
		{"chartData", `{"table":"invoices","metrics":[{"op":"sum","column":"amount"}],"group_by":["due:month"],"sort":"sum_amount desc, due_month","title":"amount"}`,
			`{"table":"bills","metrics":[{"op":"sum","column":"total"}],"group_by":["ends:month"],"sort":"sum_total desc, ends_month","title":"amount"}`},
		{"aggregateRecords", `{"table":"invoices","filter":"'a' IN data.amount","metrics":[{"op":"sum","column":"round(amount * vendor.amount, 2)"},{"op":"sum","column":"amount","as":"sum_amount"},{"op":"max","column":"due"}],"group_by":["vendor.name"],"having":"sum_amount > sum AND max_due < today AND vendor.name != 'amount'"}`,
			`{"table":"bills","filter":"'a' IN data.amount","metrics":[{"op":"sum","column":"round(total * seller.amount, 2)"},{"op":"sum","column":"total","as":"sum_amount"},{"op":"max","column":"ends"}],"group_by":["seller.title"],"having":"sum_amount > sum AND max_ends < today AND seller.title != 'amount'"}`},
		{"applyChanges", `{"steps":[{"tool":"createRecord","as":"a","arguments":{"table":"invoices","values":"{\"amount\":1}"}},{"tool":"invoices_update","arguments":{"uid":"$a","values":{"vendor_uid":"$a.row.vendor_uid"}}}]}`,
			`{"steps":[{"tool":"createRecord","as":"a","arguments":{"table":"bills","values":"{\"total\":1}"}},{"tool":"bills_update","arguments":{"uid":"$a","values":{"seller_uid":"$a.row.seller_uid"}}}]}`},
		{"invoices_update", `{"filter":"amount > 1","compute":{"amount":"round(amount * vendor.amount, 2)","name":"'amount'"}}`,
			`{"filter":"total > 1","compute":{"total":"round(total * seller.amount, 2)","name":"'amount'"}}`},
		{"createRecord", `{"table":"invoices","match":"[\"amount\"]","rows":[{"amount":1}]}`, `{"table":"bills","match":"[\"total\"]","rows":[{"total":1}]}`},
		{"deleteWhere", `{"table":"invoices","filter":"amount > 1"}`, `{"table":"bills","filter":"total > 1"}`},
		{"notify_user", `{"title":"invoices","link":"/invoices/1"}`, `{"title":"invoices","link":"/bills/1"}`},
		{"remote_tool", `{"table": "invoices", "values": {"amount": 1}}`, `{"table": "invoices", "values": {"amount": 1}}`},
	} {
		if got := renamed().Call(c.tool, c.old); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.tool, got, c.want)
		}
	}
}

func TestAConditionKeepsItsMeaningForEveryTable(t *testing.T) {
	for _, c := range []struct{ tool, old, want string }{
		{"invoices_update", "values.amount > 1 AND values.name != 'amount'", "values.total > 1 AND values.name != 'amount'"},
		{"vendors_update", "values.amount > 1", "values.amount > 1"},
		{"update_records", "set.due IS NULL", "set.ends IS NULL"},
		{"update_records", "collection IN ('invoices', 'vendors')", "collection IN ('bills', 'vendors')"},
		{"update_records", "collection = 'invoices' AND set.amount > 1 or collection = 'vendors' AND set.amount > 2",
			"collection = 'bills' AND set.total > 1 OR collection = 'vendors' AND set.amount > 2"},
		{"update_records", "set.amount > 1", "collection = 'bills' AND (set.total > 1) OR collection NOT IN ('bills') AND (set.amount > 1)"},
	} {
		if got := renamed().when(&catalog.Graduation{Tool: c.tool, When: c.old}); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.old, got, c.want)
		}
	}
}

func TestAPlaybooksNamesFollowTheirValues(t *testing.T) {
	playbook := &catalog.Playbook{
		Trigger: catalog.Trigger{Collection: "invoices", Where: "changed('amount') AND old.amount < amount AND new.vendor.name != name"},
		Let:     []*catalog.Text{{Name: "amount", Text: "{{ trigger.record.vendor }}"}},
		Steps: []*catalog.Step{
			{Tool: "aggregateRecords", Arguments: `{"table":"invoices","metrics":[{"op":"sum","column":"amount"}]}`},
			{Tool: "invoices_list", As: "found", Arguments: `{"filter":"amount > {{ amount.amount }} AND name = '{{ amount.name }}'"}`},
			{ForEach: "found.rows[*].vendor", As: "v", If: "step1.rows[0].sum_amount > trigger.body.amount", Steps: []*catalog.Step{
				{Tool: "update_records", Arguments: `{"collection":"invoices","set":{"amount":"{{ record.amount + v.amount }}","name":"name {{ v.name }}"}}`},
			}},
		},
	}
	renamed().Playbook(playbook)
	for want, got := range map[string]string{
		"changed('total') AND old.total < total AND new.seller.title != name":                                playbook.Trigger.Where,
		"{{ trigger.record.seller }}":                                                                        playbook.Let[0].Text,
		`{"filter":"total > {{ amount.amount }} AND name = '{{ amount.title }}'"}`:                           playbook.Steps[1].Arguments,
		"found.rows[*].seller":                                                                               playbook.Steps[2].ForEach,
		"step1.rows[0].sum_total > trigger.body.amount":                                                      playbook.Steps[2].If,
		`{"collection":"bills","set":{"total":"{{ record.total + v.amount }}","name":"name {{ v.title }}"}}`: playbook.Steps[2].Steps[0].Arguments,
	} {
		if got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}
