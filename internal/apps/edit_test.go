package apps_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// governed is an overlay on the books that names each kind of thing from somewhere else.
const governed = `
roles:
  reader: {grants: [payments:list, "payments:*", invoices:get, invoices:pay, agents:careful, playbooks:nightly], rows: {payments: amount < 5}, redact: {invoices: [due]}}
agents: {trusted: {budgets: [{sum: invoices.amount, max: 5, per: day}]}}
outbound: {exclude_recipients_in: [vendors.email]}
playbooks:
  nightly: {agent: trusted, trigger: {type: user_triggered}, steps: [{tool: invoices_list, filter: due < today}]}
graduations:
  - {tool: payments_create}
  - {tool: pay_invoice}
  - {tool: send_slack, playbook: nightly}
  - {tool: invoices_update, when: "values.note = 'x'", tier: draft_and_approve}`

func TestAFormsEditReachesWhateverNamesItsSubject(t *testing.T) {
	t.Parallel()
	drop := func(table, column string) func(*catalog.App) {
		return func(app *catalog.App) { apps.DropColumn(app, app.Table(table), app.Table(table).Column(column)) }
	}
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name string
		edit func(app *catalog.App)
		// gone and kept are looked for in the stored definition.
		gone, kept       string
		refusal, warning string
	}{
		{name: "drop a table", edit: func(app *catalog.App) { apps.DropTable(app, app.Table("payments")) }, gone: `payments: payments_create "rows"`, kept: "invoices:pay"},
		{name: "drop a table that is referred to", edit: func(app *catalog.App) { apps.DropTable(app, app.Table("vendors")) }, refusal: "vendors"},
		{name: "drop a column that a playbook reads", edit: drop("invoices", "due"), gone: "redact", warning: "nightly"},
		{name: "drop a column that a row limit needs", edit: drop("payments", "amount"), refusal: "rows"},
		{name: "drop a column that a budget sums", edit: drop("invoices", "amount"), refusal: "budget"},
		{name: "drop a column that a hold names", edit: drop("invoices", "note"), refusal: "would hold nothing"},
		{name: "drop the do-not-contact list", edit: drop("vendors", "email"), refusal: "exclude_recipients_in"},
		{name: "rename a column that a script names", edit: func(app *catalog.App) { apps.RenameColumn(app, app.Table("invoices").Column("amount"), "total") },
			gone: "invoices.amount", kept: "invoices.total", warning: "pay"},
		{name: "rename a role", edit: func(app *catalog.App) { apps.PutRole(app, "approver", &catalog.Role{Name: "boss"}) }, gone: "approver", kept: `["boss"]`},
		{name: "drop the role of a playbook's agent", edit: func(app *catalog.App) { apps.DropRole(app, "clerk") }, gone: "clerk", warning: "nightly"},
		{name: "rename an agent", edit: func(app *catalog.App) { apps.RenameAgent(app, app.Agent("trusted"), "bot") }, gone: "trusted", kept: `"agent":"bot"`},
		{name: "drop an agent", edit: func(app *catalog.App) { apps.DropAgent(app, app.Agent("careful")) }, gone: "careful"},
		{name: "drop a playbook", edit: func(app *catalog.App) { apps.DropPlaybook(app, app.Playbook("nightly")) }, gone: "nightly send_slack"},
		{name: "drop an endpoint", edit: func(app *catalog.App) { apps.PutEndpoint(app, "pay", nil) }, gone: "invoices:pay pay_invoice"},
		{name: "give an endpoint another action and tool", edit: func(app *catalog.App) {
			changed := app.Clone().Endpoint("pay")
			changed.Action, changed.Expose.Tool = "invoices:settle", "settle"
			apps.PutEndpoint(app, "pay", changed)
		}, gone: `invoices:pay pay_invoice ,"invoices:settle"`, kept: `{"tool":"settle","tier"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, governed)
			before := b.Current()
			plan, err := b.Apps.Change(t.Context(), audit.Actor{}, before.UID, apps.Options{AllowDataLoss: true}, func(app *catalog.App) error {
				c.edit(app)
				return nil
			})
			if expect.Error(t, err, c.refusal); err != nil {
				expect.Same(t, b.Current().Version, before.Version)
				return
			}
			expect.Lacks(t, b.Current().Encode(), strings.Fields(c.gone)...)
			expect.Contains(t, b.Current().Encode(), c.kept)
			expect.Contains(t, strings.Join(plan.Warnings, "\n"), c.warning)
		})
	}
}

func TestWhatAFileMaySayOfUnattendedWork(t *testing.T) {
	t.Parallel()
	budget := func(keys string) string { return `agents: {trusted: {budgets: [{` + keys + `}]}}` }
	graduation := func(keys string) string { return `graduations: [{` + keys + `}]` }
	b := nodetest.Idle(t).Books(t)
	for overlay, refusal := range map[string]string{
		budget(`rows_written: 0, per: month`):                             "",
		budget(`rows_written: -1, per: day`):                              "budgets",
		budget(`rows_written: 1.5, per: day`):                             "budgets",
		budget(`rows_written: 1, per: year`):                              "per",
		budget(`per: day`):                                                "budgets",
		budget(`rows_written: 1, sum: invoices.amount, max: 1, per: day`): "budgets",
		budget(`sum: invoices.amount, per: day`):                          "max",
		budget(`sum: invoices.amount, max: -1, per: day`):                 "max",
		budget(`sum: invoices.note, max: 1, per: day`):                    "sum",
		`agents: {trusted: {rate_limit: 0/minute}}`:                       "rate_limit",
		`approval_expiry: never`:                                          "approval_expiry",

		graduation(`tool: send_sms, opted_in: vendors.iban`):         "",
		graduation(`tool: send_sms`):                                 "opted_in",
		graduation(`tool: send_sms, opted_in: vendors.phone`):        "opted_in",
		graduation(`tool: applyChanges`):                             "tool",
		graduation(`tool: draft_for_approval`):                       "tool",
		graduation(`tool: send_email, tier: manual`):                 "tier",
		graduation(`tool: send_email, playbook: absent`):             "playbook",
		graduation(`tool: send_email, undo_window: soon`):            "undo_window",
		graduation(`tool: invoices_update, recipients: [a.example]`): "recipients",
		`outbound: {exclude_recipients_in: [vendors]}`:               "exclude_recipients_in",
		`outbound: {private_hosts: [ledger.example]}`:                "private_hosts",
	} {
		t.Run(overlay, func(t *testing.T) {
			_, err := dryRun(b, overlay)
			expect.Error(t, err, refusal)
		})
	}
}
