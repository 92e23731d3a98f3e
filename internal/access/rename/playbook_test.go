package rename

import (
	"fmt"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestATriggersConditionIsRewritten(t *testing.T) {
	for old, want := range map[string]string{
		"changed('amount') AND name != 'amount'": "changed('total') AND name != 'amount'",
		"new.amount > old.amount OR due IS NULL": "new.total > old.total OR ends IS NULL",
		"new.vendor.name = new.name":             "new.seller.title = new.name",
		"new.data.amount = 1":                    "new.data.amount = 1",
	} {
		playbook := &catalog.Playbook{Trigger: catalog.Trigger{Collection: "invoices", Where: old}, Guardrails: catalog.Guardrails{Scope: []string{"invoices", "vendors"}}}
		renamed().Playbook(playbook)
		expect.Same(t, playbook.Trigger.Where, want)
		expect.Same(t, fmt.Sprint(playbook.Trigger.Collection, playbook.Guardrails.Scope), "bills[bills vendors]")
	}
}

func TestWhatAWaitingRunHasKeptIsRewrittenByItsStep(t *testing.T) {
	run := renamed().Playbook(&catalog.Playbook{Trigger: catalog.Trigger{Collection: "invoices"}, Steps: []*catalog.Step{
		{Tool: "invoices_list", Arguments: `{}`, As: "found"},
		{ForEach: "{{ found.rows }}", As: "bill", Steps: []*catalog.Step{{Tool: "vendors_get", Arguments: `{}`}, {Tool: "call_external", Arguments: `{}`}}},
		{ForEach: "found.rows[*].data", As: "datum"},
	}})
	for _, c := range []struct{ path, old, want string }{
		{"1", `{"rows":[{"name":"amount","amount":1.50,"data":{"amount":1},"vendor.name":"a"}]}`, `{"rows":[{"name":"amount","total":1.50,"data":{"amount":1},"seller.title":"a"}]}`},
		{"2", `[{"due":null}]`, `[{"ends":null}]`},
		{"2.7.1", `{"row":{"name":"a","amount":1}}`, `{"row":{"title":"a","amount":1}}`},
		{"2.1.2", `{"body":{"amount":1},"row":{"name":"a"}}`, `{"body":{"amount":1},"row":{"name":"a"}}`},
		{"3", `[{"amount":1}]`, `[{"amount":1}]`},
	} {
		expect.Same(t, run.Result(models.RunStep{Path: c.path, Result: c.old}), c.want)
	}
	expect.Same(t, run.Cause(models.Cause{Record: `{"amount":2}`, Old: `{"amount":1}`, Body: `{"amount":3}`}), models.Cause{Record: `{"total":2}`, Old: `{"total":1}`, Body: `{"amount":3}`})
}

func TestATemplateIsRewrittenAsItsStepReadsIt(t *testing.T) {
	const old = "{{ row.amount }} amount, {{ row.name }}"
	for _, c := range []struct{ table, step, want string }{
		{"invoices", `{"template_id":"letter"}`, "{{ row.total }} amount, {{ row.name }}"},
		{"vendors", `{"template_id":"letter"}`, "{{ row.amount }} amount, {{ row.title }}"},
		{"vendors", `{"body":"{{ outer }}"}`, "{{ row.amount }} amount, {{ row.title }}"},
		{"vendors", `{"template_id":"letter","body":"Its own."}`, old},
	} {
		before := shop()
		before.Templates = []*catalog.Text{{Name: "letter", Text: old}, {Name: "outer", Text: "{{ letter }} {{ outer }}"}}
		before.Playbooks = []*catalog.Playbook{{
			Trigger: catalog.Trigger{Collection: c.table}, Let: []*catalog.Text{{Name: "row", Text: "trigger.record"}},
			Steps: []*catalog.Step{{Tool: catalog.SendEmail, Arguments: c.step}},
		}}
		after := before.Clone()
		after.Tables[0].Columns[0].Name, after.Tables[1].Columns[1].Name = "title", "total"
		Between(before, after).Definition(after)
		expect.Same(t, after.Template("letter").Text, c.want)
	}
}
