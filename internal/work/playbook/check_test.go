package playbook_test

import (
	"maps"
	"slices"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
)

// blamed lists the paths that an error is about.
func blamed(err error) []string {
	if err == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(fault.From(err).Fields))
}

func TestCheckingNamesThePathAtFault(t *testing.T) {
	t.Parallel()
	inspector := playbook.Inspector{Toolbox: nodetest.Idle(t).Toolbox}
	steps := func(list string) string { return `steps: [` + list + `]` }
	trigger := func(keys string) string { return `trigger: {` + keys + `}` }
	for _, c := range []struct{ keys, path, says string }{
		{`agent: nobody`, "agent", "no agent"},
		{`template_id: absent`, "template_id", "no template"},
		{`let: {org: "1"}`, "let.org", "cannot be a name"},
		{`let: {a: b, b: "1"}`, "let.a", `"b"`},

		{`guardrails: {risk_tier: manual}`, "guardrails.risk_tier", "draft_and_approve"},
		{`guardrails: {scope: [invoice]}`, "guardrails.scope", `"invoices"`},
		{`guardrails: {rate_limit_per_user: often}`, "guardrails.rate_limit_per_user", ""},
		{`guardrails: {undo_window: soon}`, "guardrails.undo_window", ""},
		{`guardrails: {max_steps: 10001}`, "guardrails.max_steps", "10,000"},
		{`guardrails: {scope: [vendors]}`, "trigger.collection", "scope"},
		{`guardrails: {scope: [invoices]}`, "steps.0.tool", "vendors_list"},

		{trigger(`type: hourly`), "trigger.type", "schedule"},
		{trigger(`cron: "0 9 * * *"`), "trigger.cron", "is not for"},
		{trigger(`type: schedule, collection: null, cron: "0 9 * *"`), "trigger.cron", "not a cron line"},
		{trigger(`type: schedule, collection: null, cron: "@every 1s"`), "trigger.cron", "@every"},
		{trigger(`type: schedule, collection: null, cron: "0 9 30 2 *"`), "trigger.cron", "never comes"},
		{trigger(`type: schedule, collection: null, cron: "0 9 * * *", timezone: Mars/Olympus`), "trigger.timezone", ""},
		{trigger(`type: webhook, collection: null`), "trigger.secret", "secret"},
		{trigger(`type: webhook, collection: null, secret: hook, signature: md5`), "trigger.signature", "stripe"},
		{trigger(`type: data_change, collection: null`), "trigger.collection", "no table"},
		{trigger(`type: data_change, on: [list]`), "trigger.on", "create"},
		{trigger(`type: data_change, where: "changed('stage')"`), "trigger.where", "stage"},
		{trigger(`type: data_change, where: "new.status = 'void'"`), "trigger.where", "void"},
		{trigger(`type: data_change, where: "new.amount + 1"`), "trigger.where", "condition"},
		{trigger(`type: data_change, where: "new.vendor.iban = 'x'"`), "trigger.where", "iban"},

		{steps(``), "steps", "at least one"},
		{steps(`{tool: shareChart, chart_uid: "<1>"}`), "steps.0.tool", "must grant"},
		{steps(`{tool: invoices_get}`), "steps.0.uid", "required"},
		{steps(`{tool: invoices_list, filtre: x}`), "steps.0.filtre", `"filter"`},
		{steps(`{tool: invoices_list, filter: "amout > {{ 1 }}"}`), "steps.0.filter", "amout"},
		{steps(`{tool: invoices_list, sort: amout}`), "steps.0.sort", "amout"},
		{steps(`{tool: invoices_list, limit: 101}`), "steps.0.limit", "max_records_per_call"},
		{steps(`{tool: invoices_list, as: now}`), "steps.0.as", "cannot be a name"},
		{steps(`{tool: invoices_list, if: trigger.record.number}`), "steps.0.if", "condition"},
		{steps(`{tool: vendors_list, fields: [iban]}`), "steps.0.fields", "iban"},
		{steps(`{tool: invoices_create, values: {status: void}}`), "steps.0.values.status", "open, paid"},
		{steps(`{tool: invoices_create, values: {amount: "{{ today }}"}}`), "steps.0.values.amount", "template gives"},
		{steps(`{tool: update_records, collection: invoices, filter: "true", set: {amount: "{{ record.amout }}"}}`), "steps.0.set.amount", "amout"},
		{steps(note("{{ trigger.recrod }}")), "steps.0.values.note", `"record"`},
		{steps(note("{{ trigger.body }}")), "steps.0.values.note", "body"},
		{steps(note("{{ trigger.record.vendor.iban }}")), "steps.0.values.note", "iban"},
		{steps(note("{{ record.amount }}")), "steps.0.values.note", "record"},
		{steps(note("{{ step1.count }}")), "steps.0.values.note", "step1"},
		{steps(note("{{ unclosed")), "steps.0.values.note", ""},
		{steps(note("{{ rendered_template }}")), "steps.0.values.note", "template_id"},
		{steps(note("{{ circle }}")), "steps.0.values.note", "holds itself"},
		{steps(`{tool: invoices_list, fields: [number], as: found}, ` + note("{{ found.rows[0].amount }}")), "steps.1.values.note", "not among the fields"},

		{steps(`{for_each: trigger.record.number, as: x, steps: [` + read + `]}`), "steps.0.for_each", "must be a list"},
		{steps(findOpen + `, {for_each: found.rows, steps: [` + read + `]}`), "steps.1.as", "cannot be a name"},
		{steps(findOpen + `, ` + loop(note("{{ bill.amout }}"))), "steps.1.steps.0.values.note", "amout"},
		{steps(findOpen + `, ` + loop(read) + `, ` + note("{{ bill.amount }}")), "steps.2.values.note", "bill"},

		{steps(`{tool: draft_for_approval, underlying: invoices_delete, payload: {uid: "<11>"}}`), "steps.0.underlying", "outbound"},
		{steps(`{tool: draft_for_approval, underlying: send_sms, payload: {to: "+4930123456"}}`), "steps.0.payload.body", "required"},
		{steps(note("{{ secrets.key }}")), "steps.0.values.note", "call_external"},
		{steps(`{tool: send_sms, to: "+4930123456", body: "{{ secrets.key }}"}`), "steps.0.body", "call_external"},
		{steps(`{tool: call_external, url: "https://{{ trigger.record.note }}/", body: "{{ secrets.key }}"}`), "steps.0.url", "written out"},
		{steps(`{tool: call_external, url: "https://api.example{{ trigger.record.note }}", body: "{{ secrets.key }}"}`), "steps.0.url", "written out"},

		{steps(`{tool: call_external, url: "https://api.example/{{ trigger.record.note }}", body: "{{ secrets.key }}"}`), "", ""},
		{steps(`{tool: invoices_create, values: {vendor_id: "{{ trigger.record.vendor.id }}", due: "{{ now }}", status: "{{ trigger.record.note }}"}}`), "", ""},
		{trigger(`type: webhook, collection: null, secret: hook`) + `, ` + steps(note("{{ trigger.body.anything.at.all }}")), "", ""},
		{`guardrails: {scope: [invoices, vendors, tasks]}`, "", ""},
	} {
		t.Run(c.keys, func(t *testing.T) {
			app := nodetest.Definition(t, `roles: {clerk: {redact: {vendors: [iban]}}}`, `templates: {circle: "{{ round }}", round: "{{ circle }}"}`,
				button(steps(read)), `playbooks: {chase: {`+c.keys+`}}`)
			err := inspector.Playbook(app, app.Playbook("chase"))
			if c.path == "" {
				expect.NoError(t, err)
				return
			}
			expect.SameList(t, blamed(err), c.path)
			expect.Contains(t, fault.From(err).Message, c.says)
		})
	}
}

func TestCheckingAGraduation(t *testing.T) {
	t.Parallel()
	inspector := playbook.Inspector{Toolbox: nodetest.Idle(t).Toolbox}
	for keys, want := range map[string]string{
		`tool: invoices_update, when: "values.amount < 100"`:                     "",
		`tool: update_records, when: "collection = 'a' AND values.anything = 1"`: "",
		`tool: pay_invoice, when: "amount < 100"`:                                "",
		`tool: call_external, when: "headers.Accept = 'text/csv'"`:               "",
		`tool: invoice_update`:                                                   "no tool",
		`tool: invoices_list, tier: draft_and_approve`:                           "only reads",
		`tool: invoices_update, when: "amount < 100"`:                            "no argument amount",
		`tool: invoices_update, when: "values.amout < 100"`:                      "no argument values.amout",
		`tool: pay_invoice, when: "amount +"`:                                    "when",
		`tool: pay_invoice, when: "1 + 1"`:                                       "must be a condition",
	} {
		t.Run(keys, func(t *testing.T) {
			app := nodetest.Definition(t, `graduations: [{`+keys+`}]`)
			expect.Error(t, inspector.Graduation(app, app.Graduations[0]), want)
		})
	}
}

func TestSecretsListsWhatStepsAndTriggersNeed(t *testing.T) {
	t.Parallel()
	app := nodetest.Definition(t, `playbooks: {sync: {agent: trusted, trigger: {type: webhook, secret: hook}, steps: [
		{for_each: trigger.body.items, as: item, steps: [{tool: call_external, url: "https://api.example", headers: {Key: "{{ secrets.inner }}"}}]}]}}`)
	expect.SameList(t, playbook.Secrets(app.Playbooks...), "inner", "hook")
}
