package model

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/apps"
)

// The model knows tables and columns by their first names. In a text, $amount stands for the name that one has now.
var (
	tables = []string{"vendors", "invoices", "payments"}
	// renamable gives each column's table.
	renamable = map[string]string{"iban": "vendors", "amount": "invoices", "code": "invoices", "serial": "invoices", "note": "invoices", "paid": "payments", "account": "payments"}
	// figures names the column of a table on which conditions are.
	figures = map[string]string{"invoices": "amount", "payments": "paid"}
)

type app struct {
	names            map[string]string
	agents, deciders []*role
	graduations      []graduation
	// lowRisk is whether the scripts are, and needsInvoice whether a payment must have one.
	lowRisk, needsInvoice bool
	// ruledOver is the amount above which a rule holds an invoice, or 0 if the app has no rules.
	ruledOver int
	// labelled means that invoices' notes are untrusted, and vendors' accounts confidential.
	labelled bool
	// inSource means that its tables are attached from another database.
	inSource bool
}

// role is that of one agent or one decider.
type role struct {
	name string
	// limited lists the tables whose private rows are hidden from it.
	limited               []string
	hidesIBAN, hidesNotes bool
	auto                  bool
	// mostRows and mostPaid are its budgets, or 0.
	mostRows, mostPaid int
}

// graduation is on one operation: on all rows or, if over is set, on those whose figure is, or is not, above that.
type graduation struct {
	holds bool
	table string
	op    catalog.Op
	over  int
}

func drawApp(random *rand.Rand) *app {
	half := func() bool { return random.IntN(2) == 0 }
	a := &app{names: map[string]string{}, lowRisk: random.IntN(4) == 0, needsInvoice: half()}
	drawRole := func(name string, limits bool) *role {
		r := &role{name: name, hidesIBAN: limits && half(), hidesNotes: limits && half()}
		for _, table := range tables {
			if limits && half() {
				r.limited = append(r.limited, table)
			}
		}
		return r
	}
	a.agents = []*role{drawRole("free", false), drawRole("careful", false), drawRole("narrow", true)}
	a.agents[0].auto, a.agents[2].auto = true, half()
	a.agents[0].mostRows, a.agents[0].mostPaid = pick(random, 0, 0, 60), pick(random, 0, 2500)
	a.deciders = []*role{drawRole("ann", true), drawRole("bob", true)}
	for _, holds := range []bool{true, true, false, false} {
		g := graduation{holds: holds, table: pick(random, tables...), op: pick(random, catalog.Create, catalog.Update, catalog.Delete)}
		if figures[g.table] != "" && g.op != catalog.Delete {
			g.over = pick(random, 0, 300, 700)
		}
		a.graduations = append(a.graduations, g)
	}
	return a
}

// spell puts today's names into a text. "$p", which names a step, stays.
func (a *app) spell(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case a.names[name] != "":
			return a.names[name]
		case name == "p":
			return "$p"
		}
		return name
	})
}

// first returns the first name of what is now called name.
func (a *app) first(name string) string {
	for first, now := range a.names {
		if now == name {
			return first
		}
	}
	return name
}

// The scripts copy values that their inputs do not hold, and reach tables that their callers may not.
var scripts = map[string]string{
	"pay": `def handle(input):
    invoice = db.get("$invoices", input["invoice_uid"])
    vendor = db.get("$vendors", invoice["vendor_uid"]) or {"$iban": None}
    db.create("$payments", {"label": input["memo"], "private": invoice["private"], "$paid": input["part"] or invoice["$amount"], "$account": vendor["$iban"], "invoice_uid": invoice["uid"]})
    if not input["part"]:
        db.update("$invoices", invoice["uid"], {"status": "paid"})
    return {}
`,
	"purge": `def handle(input):
    db.delete("$vendors", input["vendor_uid"], strategy="cascade")
    return {}
`,
}

const ownTables = `
  vendors:
    columns: {label: text, private: boolean, iban: text}
  invoices:
    columns:
      label: text
      private: boolean
      amount: {type: integer, default: 500}
      code: integer
      serial: {type: integer, unique: true}
      note: text
      status: {type: enum, values: [open, paid], default: open}
      vendor_uid: {type: reference, table: vendors}
  payments:
    columns: {label: text, private: boolean, paid: decimal, account: text, invoice_uid: {type: reference, table: invoices, required: %t}}`

const fixed = `app: m
tables: %s
playbooks:
  raise:
    agent: free
    trigger: {type: user_triggered, collection: invoices}
    steps: [{tool: update_records, collection: invoices, filter: "uid = {{ trigger.record.uid }}", set: {amount: "{{ record.amount + 250 }}"}}]
endpoints:
  pay:
    action: books:pay
    input: {invoice_uid: {type: reference, table: invoices, required: true}, memo: text, part: decimal}
    expose: {tool: pay, description: Pay an invoice., risk: %s}
    script: %q
  purge:
    action: books:purge
    input: {vendor_uid: {type: reference, table: vendors, required: true}}
    expose: {tool: purge, description: Remove a vendor., risk: %[2]s}
    script: %[4]q
`

// file is the app as it was drawn.
func (a *app) file() string {
	risk, first := "moderate", &app{}
	if a.lowRisk {
		risk = "low"
	}
	defined := fmt.Sprintf(ownTables, a.needsInvoice)
	if a.inSource {
		defined = attachedTables
	}
	if a.labelled {
		defined = strings.NewReplacer("vendors:\n", "vendors:\n    confidential: [iban]\n", "invoices:\n", "invoices:\n    untrusted: [note]\n",
			"vendors: {", "vendors: {confidential: [iban], ", "invoices: {", "invoices: {untrusted: [note], ").Replace(defined)
	}
	file := fmt.Sprintf(fixed, defined, risk, first.spell(scripts["pay"]), first.spell(scripts["purge"]))
	roles, agents, members, graduations := "roles:\n", "agents:\n", "members:\n", "graduations:\n"
	for _, r := range a.agents {
		roles += r.entry(`"vendors:*", "invoices:*", "payments:*", books:pay, books:purge, tools:update_records, tools:query_collection`)
		var budgets []string
		if r.mostRows > 0 {
			budgets = append(budgets, fmt.Sprintf("{rows_written: %d, per: day}", r.mostRows))
		}
		if r.mostPaid > 0 {
			budgets = append(budgets, fmt.Sprintf("{sum: invoices.amount, max: %d, per: day}", r.mostPaid))
		}
		agents += fmt.Sprintf("  %s: {roles: [%[1]s], auto_approve: %t, budgets: [%s]}\n", r.name, r.auto, strings.Join(budgets, ", "))
	}
	for _, r := range a.deciders {
		roles += r.entry("approvals:decide, vendors:list, invoices:list, payments:list")
		members += fmt.Sprintf("  %s@example.com: {roles: [%[1]s]}\n", r.name)
	}
	for _, g := range a.graduations {
		tier, test, when := catalog.Auto, "<=", ""
		if g.holds {
			tier, test = catalog.DraftAndApprove, ">"
		}
		if g.over > 0 {
			when = fmt.Sprintf(`, when: "values.%s %s %d"`, figures[g.table], test, g.over)
		}
		graduations += fmt.Sprintf("  - {tool: %s_%s, tier: %s%s}\n", g.table, g.op, tier, when)
	}
	if a.ruledOver > 0 {
		file += fmt.Sprintf(rules, a.ruledOver)
		roles += (&role{name: "controller"}).entry(`vendors:list, "invoices:*", payments:list`)
		members += "  " + strings.Join(controllers, "@example.com: {roles: [controller]}\n  ") + "@example.com: {roles: [controller]}\n"
	}
	return file + roles + agents + members + graduations
}

func (r *role) entry(grants string) string {
	var rows, redact []string
	for _, table := range r.limited {
		rows = append(rows, table+": private = false")
	}
	if r.hidesIBAN {
		redact = append(redact, "vendors: [iban]", "payments: [account]")
	}
	if r.hidesNotes {
		redact = append(redact, "invoices: [note]")
	}
	return fmt.Sprintf("  %s: {grants: [%s], rows: {%s}, redact: {%s}}\n", r.name, grants, strings.Join(rows, ", "), strings.Join(redact, ", "))
}

// changeApp renames a table or a column, or retypes one, as its page would. Only the scripts are mended by hand.
func (w *world) changeApp() {
	a, what := w.app, pick(w.random, "vendors", "invoices", "payments", "iban", "amount", "serial", "note", "paid", "account", "retype amount", "retype code")
	if a.inSource && !slices.Contains(tables, what) {
		what = pick(w.random, tables...) // the columns are the source's own
	}
	w.note("the admin changes %s", what)
	w.Change("m", func(stored *catalog.App) {
		column := func(name string) *catalog.Column {
			return stored.Table(a.spell("$" + renamable[name])).Column(a.spell("$" + name))
		}
		name := fmt.Sprintf("%s_v%d", what, w.next())
		switch {
		case what == "retype amount":
			column("amount").Type = catalog.TypeDecimal
		case what == "retype code":
			column("code").Type = catalog.TypeText
		case renamable[what] != "":
			apps.RenameColumn(stored, column(what), name)
			a.names[what] = name
		default:
			apps.RenameTable(stored, stored.Table(a.spell("$"+what)), name)
			a.names[what] = name
		}
		for name, script := range scripts {
			stored.Endpoint(name).Script = a.spell(script)
		}
	})
	if strings.HasPrefix(what, "retype") {
		w.seen[retyped]++
	} else {
		w.seen[renamed]++
	}
	if what == "retype code" {
		w.changes++
	}
	w.unchanged("a change to the app")
}
