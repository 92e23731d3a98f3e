package playbook_test

import (
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestAConditionReadsJSONAsAFilterDoes(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for where, want := range map[string]string{
		"meta.seats > 10": "A-1", "meta.seats != 12": "A-2, G-1", "'b' IN meta.tags": "A-1", "7 IN meta": "G-1", "meta.on": "A-1",
		"meta.ends < today": "A-1", "meta.seats * 2 = 24 OR meta.seats LIKE 'm%'": "A-1, A-2", "meta.seats IS NULL": "G-1",
	} {
		t.Run(where, func(t *testing.T) {
			b := node.Books(t, `tables: {invoices: {columns: {meta: json}}}`,
				watch(`type: data_change, collection: invoices, on: [update], where: "`+where+`"`, `{tool: vendors_create, values: {name: "{{ trigger.record.number }}"}}`))
			b.SQL(`UPDATE invoices SET meta = (CASE number WHEN 'A-1' THEN '{"seats": 12, "tags": ["a", "b"], "on": true, "ends": "2020-01-01"}'
				WHEN 'A-2' THEN '{"seats": "many", "tags": "b", "on": 1, "ends": "soon"}' ELSE '[7]' END)::jsonb`)
			listed := b.Trusted.Call("invoices_list", `{"filter": %q, "sort": "number", "fields": ["number"]}`, where).At("rows")
			expect.Same(t, listed, `[{"number":"`+strings.ReplaceAll(want, ", ", `"},{"number":"`)+`"}]`)
			expect.Same(t, len(runs(b)), len(strings.Fields(want)))
			expect.Same(t, b.SQL("SELECT name FROM vendors WHERE email IS NULL ORDER BY name"), want)
		})
	}
}

func TestAStepUsesAFieldThatWasReadThroughReferences(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, watch("type: data_change, collection: invoices, on: [update]",
		`{tool: payments_list, as: found, fields: [invoice.vendor.name]}`,
		`{tool: vendors_create, values: {name: "Paid {{ found.rows[0].invoice.vendor.name }}"}}`))
	b.SQL("UPDATE invoices SET note = 'x' WHERE number = 'A-1'")
	runs(b)
	expect.Same(t, b.SQL("SELECT name FROM vendors WHERE email IS NULL"), "Paid Globex")
}

func TestATemplateInHavingIsOneValue(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, watch("type: data_change, collection: invoices, on: [update]",
		`{tool: aggregateRecords, as: found, table: invoices, group_by: [number], having: "number = '{{ trigger.record.note }}' OR number = {{ trigger.record.number }}"}`,
		`{tool: vendors_create, values: {name: "Found {{ found.rows[*].number }}"}}`))
	b.SQL(`UPDATE invoices SET note = 'x'' OR ''a'' = ''a' WHERE number = 'A-1'`)
	runs(b)
	expect.Same(t, b.SQL("SELECT name FROM vendors WHERE email IS NULL"), "Found A-1")
}
