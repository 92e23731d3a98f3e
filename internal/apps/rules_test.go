package apps_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// try applies the books' file with an overlay, as a dry run.
func try(b *nodetest.Books, overlay string) (*apps.Plan, error) {
	file, err := appfile.Parse([]byte(b.File(overlay)))
	if err != nil {
		return nil, err
	}
	plan, err := b.Apps.Apply(b.T.Context(), audit.Actor{}, file.App, apps.Options{DryRun: true})
	return plan, file.Locate(err)
}

func TestAWrongRuleIsRefusedWithItsLineAndField(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for rule, want := range map[string]string{
		`approvals: 2`:                                              "table: a rule must name either",
		`table: payments, tools: [send_email]`:                      "table: a rule must name either",
		`table: paymnts`:                                            `table: there is no table "paymnts"`,
		`table: payments, ops: [list]`:                              "ops: each must be",
		`table: payments, ops: []`:                                  "ops: is empty",
		`table: payments, when: ""`:                                 "when: is empty",
		`table: payments, when: "amount > 5"`:                       "write new.amount or old.amount",
		`table: payments, when: "new.amont > 5"`:                    `when: payments has no column "amont"`,
		`table: payments, when: "changed('nope')"`:                  `when: payments has no column "nope"`,
		`table: payments, when: "new.amount >"`:                     "when: ",
		`table: payments, when: "new.amount"`:                       "when: expected a condition",
		`table: payments, when: "new.amount > 'x'"`:                 "when: ",
		`table: invoices, when: "new.status = 'payed'"`:             "when: ",
		`table: payments, when: "new.invoice.vendor.name = ''"`:     "follow one reference",
		`table: payments, approvers: [boss]`:                        `approvers: there is no role "boss"`,
		`table: payments, approvals: 0`:                             "approvals: must be a whole number",
		`table: payments, approvals: 21`:                            "approvals: must be a whole number",
		`table: vendors, owner: old.email, approvals: 2`:            "approvals: counts approvers",
		`table: payments, owner: old.amount`:                        "owner: amount must be text",
		`table: vendors, owner: "old.email = 'x'"`:                  "owner: must name the column",
		`table: invoices, total: {sum: note, over: 1}`:              "total.sum: note is not a number",
		`table: payments, total: {sum: amount}`:                     "total.over: must be a number",
		`table: payments, total: {sum: amount, over: -1}`:           "total.over: must be a number",
		`table: payments, total: {sum: amount, over: 1, per: year}`: "total.per: must be one of",
		`table: payments, total: {sum: amount, over: 1, by: x}`:     "total.by: payments has no column",
		`table: payments, escalate: {after: soon, to: [reader]}`:    "escalate.after: ",
		`table: payments, escalate: {after: 4h}`:                    "escalate.to: must name a role",
		`table: payments, refuse: No., approvers: [reader]`:         "refuse: a rule that refuses has no",
		`table: payments, peeple: false`:                            `unknown key "peeple"`,
		`tools: [send_email], ops: [create]`:                        "ops: is for a rule on a table",
		`tools: [send_mail]`:                                        `tools: there is no tool "send_mail"`,
		`tools: [payments_create]`:                                  "name the table and its ops instead",
		`tools: [update_records]`:                                   "name the table and its ops instead",
		`tools: [query_collection]`:                                 "cannot be held",
		`tools: [draft_for_approval]`:                               "name that tool instead",
		`tools: [pay_invoice], when: "sum > 5"`:                     "when: pay_invoice has no argument sum",
	} {
		_, err := try(b, "rules: {wrong: {"+rule+"}}")
		if err == nil || !strings.HasPrefix(err.Error(), "line ") || !strings.Contains(err.Error(), "rules.wrong.") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", rule, err, want)
		}
	}
}

func TestARuleIsWarnedOf(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, "roles: {typist: {grants: ['vendors:update', 'vendors:list', 'payments:*'], redact: {vendors: [iban]}}}")
	for rule, want := range map[string]string{
		`table: payments, approvals: 2`:                           "",
		`table: payments, approvals: 3`:                           "needs 3 people who may decide approvals, and the app has 2",
		`table: payments, approvers: [approver], approvals: 2`:    "needs 2 people with the role approver, and the app has 1",
		`table: payments, approvers: [reader]`:                    "the app has 0 who may read payments",
		`table: vendors, owner: old.email, approvers: [approver]`: "where one of them is the row's owner",
		`table: payments, ops: [create], when: "old.amount > 5"`:  "reads only nulls",
		`table: vendors, when: "changed('name')"`:                 "",
		`table: vendors, when: "changed('iban')"`:                 "reads vendors.iban, which the role typist cannot see",
		`table: payments, when: "new.invoice.amount > 5"`:         "reads invoices.amount, which the role typist cannot see",
		`table: payments, escalate: {after: 7d, to: [reader]}`:    "never escalates",
	} {
		plan, err := try(b, "rules: {r: {"+rule+"}}")
		b.Must(err)
		if got := strings.Join(plan.Warnings, "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", rule, got, want)
		}
	}
}

func TestARuleFollowsRenamesAndKeepsWhatItNames(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `rules:
  r:
    table: invoices
    ops: [update]
    when: "changed('amount') AND old.vendor.iban != 'amount'"
    total: {sum: amount, over: 1e3, per: day, by: vendor_uid}
    owner: old.vendor.email
    approvers: [approver]
    escalate: {after: 4h, to: [reader]}
  t: {tools: [pay_invoice], when: "amount > 5", refuse: No., people: false}`)
	change := func(edit func(*catalog.App)) error {
		_, err := b.Apps.Change(t.Context(), audit.Actor{}, b.Current().UID, apps.Options{AllowDataLoss: true}, func(app *catalog.App) error { edit(app); return nil })
		return err
	}
	for want, drop := range map[string]func(*catalog.App){
		"rules.r.when": func(app *catalog.App) {
			apps.DropColumn(app, app.Table("vendors"), app.Table("vendors").Column("iban"))
		},
		"rules.r.owner": func(app *catalog.App) {
			apps.DropColumn(app, app.Table("vendors"), app.Table("vendors").Column("email"))
		},
		"rules.r.total.sum":   func(app *catalog.App) { app.Table("invoices").Column("amount").Type = catalog.TypeText },
		"rules.r.approvers":   func(app *catalog.App) { apps.DropRole(app, "approver") },
		"rules.r.escalate.to": func(app *catalog.App) { apps.DropRole(app, "reader") },
		"rules.t.tools":       func(app *catalog.App) { apps.PutEndpoint(app, "pay", nil) },
		"rules.t.when":        func(app *catalog.App) { app.Endpoint("pay").Input[1].Name = "sum" },
	} {
		expect.Error(t, change(drop), want)
	}
	expect.Error(t, change(func(app *catalog.App) { apps.DropRole(app, "reader") }), `remove this rule first, since afterwards there is no role "reader"`)

	b.Must(change(func(app *catalog.App) {
		for path, name := range map[string]string{"invoices.amount": "gross", "vendors.iban": "account", "vendors.email": "buyer", "invoices.vendor_uid": "supplier_uid"} {
			_, column := app.ColumnAt(path)
			apps.RenameColumn(app, column, name)
		}
		apps.RenameTable(app, app.Table("invoices"), "bills")
		endpoint := *app.Endpoint("pay")
		endpoint.Expose = &catalog.Exposure{Tool: "settle", Description: "Pay.", Risk: "high"}
		apps.PutEndpoint(app, "pay", &endpoint)
	}))
	exported, err := appfile.Export(b.Current())
	b.Must(err)
	expect.Contains(t, string(exported), "table: bills", "changed('gross') AND old.supplier.account != 'amount'",
		"{sum: gross, over: 1000, per: day, by: supplier_uid}", "owner: old.supplier.buyer", "tools: [settle]", "people: false")
	file, err := appfile.Parse(exported)
	b.Must(err)
	plan, err := b.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
	b.Must(err)
	expect.Same(t, len(plan.Steps), 0)
}
