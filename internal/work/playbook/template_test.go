package playbook_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
)

func TestWhatATemplateGives(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t, func(config *core.Config) { config.Providers.OrgName = "Initech" })
	b := node.Books(t, `templates: {greeting: "Dear {{ bill.vendor.name }}", letter: "{{ greeting }}, please pay."}`)
	b.SQL(`UPDATE invoices SET note = '{{ org.name }} {{ secrets.key }}', amount = 9007199254740993.01 WHERE uid = '<11>'; UPDATE vendors SET email = NULL`)
	cases := []struct{ template, want string }{
		{"{{ trigger.record.number }}", "A-1"},
		{"{{ bill.amount + 0.01 }}", "9007199254740993.02"},
		{"{{ bill.due + 30_days }}", "2026-02-14"},
		{"{{ bill.vendor.name }} ({{ bill.vendor.email }})", "Acme ()"},
		{"{{ bill.id }} {{ bill.vendor_id }}", "<11> <1>"},
		{"{{ seller }}", "Acme"},
		{"{{ bill.note }}", "{{ org.name }} {{ secrets.key }}"},
		{"x {{ bill.note }}", "x {{ org.name }} {{ secrets.key }}"},
		{"{{ found.rows[1].number }}", "A-2"},
		{"[{{ found.rows[7].vendor.name }}]", "[]"},
		{"{{ found.rows[*].number }}", "A-1, A-2"},
		{"{{ step1.rows[0].status }}", "open"},
		{"[{{ skipped.rows[0].name }}]", "[]"},
		{"{{ bill.amount > 1 }}", "true"},
		{"{{ org.name }}: {{ trigger.user.email }}", "Initech: admin@example.com"},
		{"{{ agent.reasoning }}", "admin@example.com started it. It is about the invoice A-1."},
		{"{{ rendered_template }}", "Dear Acme, please pay."},
	}
	steps := []string{findOpen, `{tool: vendors_list, if: "1 = 2", as: skipped}`}
	for i, c := range cases {
		steps = append(steps, fmt.Sprintf(`{tool: vendors_create, values: {name: "case %d", iban: %q}}`, i, c.template))
	}
	b.Amend(button(`let: {bill: trigger.record, seller: bill.vendor.name}, template_id: letter, steps: [` + strings.Join(steps, ", ") + `]`))
	_, message := progress(b, press(b))
	expect.Same(t, message, "")
	for i, c := range cases {
		expect.Same(t, c.template+" → "+b.SQL(fmt.Sprintf("SELECT iban FROM vendors WHERE name = 'case %d'", i)), c.template+" → "+c.want)
	}
}

func TestATemplateInAFilterIsOneValue(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ name, filter, value, want string }{
		{"quoted", "number = '{{ trigger.record.note }}'", "'G-1'", "G-1"},
		{"unquoted", "number = {{ trigger.record.note }}", "'G-1'", "G-1"},
		{"a quote in the value", "number = '{{ trigger.record.note }}'", `'x'' OR number != '''`, ""},
		{"a condition in the value", "number = {{ trigger.record.note }}", "'number OR true'", ""},
		{"null", "note = {{ trigger.record.note }}", "NULL", ""},
		{"null, negated", "number != {{ trigger.record.note }}", "NULL", "A-1, A-2, G-1"},
		{"part of a pattern", "number LIKE '{{ trigger.record.note }}-%'", "'A'", "A-1, A-2"},
		{"a list", "uid IN {{ found.rows[*].uid }}", "NULL", "A-1, A-2"},
		{"arithmetic", "amount > {{ trigger.record.amount * 2 }}", "NULL", "G-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, button(fmt.Sprintf(`steps: [%s, {tool: update_records, collection: invoices, filter: %q, set: {amount: 0}}]`, findOpen, c.filter)))
			b.SQL("UPDATE invoices SET note = " + c.value + " WHERE uid = '<11>'")
			wantProgress(b, press(b), "completed: 1 executed, 2 executed")
			expect.Same(t, b.SQL("SELECT number FROM invoices WHERE amount = 0 ORDER BY 1"), c.want)
		})
	}
}

func TestRecordIsEachRowAsItIsWhenItIsSet(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`guardrails: {risk_tier: draft_and_approve}, steps: [{tool: update_records, collection: invoices, filter: "status = 'open'",
		set: {amount: "{{ record.amount + trigger.record.amount }}", note: "{{ record.number }} of {{ record.vendor.name }}"}}]`))
	run := press(b)
	wantProgress(b, run, "waiting: 1 pending")
	held := b.Held()[0].UID.String()

	b.SQL("UPDATE invoices SET amount = amount + 1")
	b.Ada.Approve(held).Want("stale")
	again := b.Ada.Decision(held)
	again.Revision = 2
	b.Answer(b.Gate.Approve(t.Context(), again)).Ran()
	expect.Same(t, b.Invoices(), "A-1 201 open A-1 of Acme, A-2 301 open A-2 of Acme, G-1 301 paid")
}

func TestATimestampIsCutToItsDayInTheAppsZone(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for zone, want := range map[string]string{"UTC": "2026-03-01", "Asia/Tokyo": "2026-03-02", "Pacific/Honolulu": "2026-03-01"} {
		b := node.Books(t, "timezone: "+zone, button(`steps: [{tool: invoices_update, uid: "<12>", values: {due: "{{ trigger.record.created_at }}"}}]`))
		b.SQL("UPDATE invoices SET created_at = '2026-03-01T23:30:00Z'")
		wantProgress(b, press(b), "completed: 1 executed")
		expect.Same(t, b.SQL("SELECT due FROM invoices WHERE uid = '<12>'"), want)
	}
}

func TestAReferenceToAHiddenRowLeadsToNull(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {clerk: {rows: {vendors: "name != 'Acme'"}}}`, button(`steps: [`+note("[{{ trigger.record.vendor.iban }}]")+`]`))
	wantProgress(b, press(b), "completed: 1 executed")
	expect.Same(t, noted(b), "[]")
}

// awkward is a row's text that would break out of JSON or an address, or fetch a secret, if it were read again.
const awkward = `a"}], "x": "&b=/../{{ secrets.key }}`

func TestARowsTextStaysTextInAMessage(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	node := nodetest.Idle(t)
	node.Must(node.Secrets.Set(t.Context(), audit.Actor{}, "key", "s3cret-value"))
	for _, c := range []struct {
		name, step, path, want string
		secrets                int
	}{
		{"blocks", `{tool: send_slack, channel: "#books", blocks: "{{ rendered_blocks }}", template_id: card}`, "blocks.0.text", "Note: " + awkward, 0},
		{"an email with no body", `{tool: send_email, to: ap@acme.example, subject: Hello, template_id: letter}`, "body", "Note: " + awkward, 0},
		{"an address", `{tool: call_external, url: "` + service.URL + `/find?q={{ trigger.record.note }}"}`, "url",
			service.URL + "/find?q=a%22%7D%5D%2C%20%22x%22%3A%20%22%26b%3D%2F..%2F%7B%7B%20secrets.key%20%7D%7D", 0},
		{"beside a secret", `{tool: call_external, url: "` + service.URL + `", body: "{{ secrets.key }} {{ trigger.record.note }}"}`, "body", "{{ secrets.key }} " + awkward, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `outbound: {private_hosts: ["`+service.Listener.Addr().String()+`"]}`,
				`templates: {letter: "Note: {{ trigger.record.note }}", card: '{"blocks": [{"type": "markdown", "text": "Note: {{ trigger.record.note }}"}]}'}`,
				button(`steps: [`+c.step+`]`))
			b.SQL("UPDATE invoices SET note = '" + awkward + "'")
			wantProgress(b, press(b), "waiting: 1 pending")
			action := b.Action(b.Held()[0].UID.String())
			arguments, err := exactjson.Parse([]byte(action.Arguments))
			b.Must(err)
			expect.Same(t, arguments.At(strings.Split(c.path, ".")...).Text, c.want)

			secrets := 0
			for _, binding := range action.Bindings {
				for _, part := range binding.Parts {
					if part.Secret != "" {
						secrets++
					}
				}
			}
			expect.Same(t, secrets, c.secrets)
			expect.Lacks(t, fmt.Sprint(b.Admin.Card(action.UID.String())), "s3cret-value")
		})
	}
}

func TestAStepQuotesNothingThatItsReaderMayNotSee(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ name, title, want string }{
		{"a visible column", "{{ trigger.record.number }}", "completed: 1 executed"},
		{"a hidden column", "{{ trigger.record.amount }}", "failed: 1 refused"},
		{"a value computed from one", "{{ trigger.record.amount * 2 }}", "failed: 1 refused"},
		{"one under another name", "{{ twice }}", "failed: 1 refused"},
		{"one inside a template", "{{ sum }}", "failed: 1 refused"},
		{"the whole row", "{{ trigger.record }}", "failed: 1 refused"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `roles: {reader: {redact: {invoices: [amount]}}}`, `templates: {sum: "{{ trigger.record.amount }}"}`,
				button(fmt.Sprintf(`let: {twice: trigger.record.amount * 2}, steps: [{tool: notify_user, user_id: bob@example.com, title: Hello, body: %q}]`, c.title)))
			wantProgress(b, press(b), c.want)
		})
	}
}
