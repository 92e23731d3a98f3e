package model

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

// caller is an agent or a decider.
type caller struct {
	*webtest.Client
	*role
	browser *webtest.Browser
	// spentRows and spentAmount are what an agent has done unattended.
	spentRows   int
	spentAmount decimal.Decimal
	// toldNote and toldIBAN mean that its key has been given such a value.
	toldNote, toldIBAN bool
}

// call is a tool and its arguments, in first names. An editor may fill the gap, %[1]d, with a number of their own.
type call struct{ tool, arguments string }

func (c call) with(number int) string {
	return strings.ReplaceAll(c.arguments, "%[1]d", fmt.Sprint(number))
}

// told checks an answer for what its reader must not see.
func (w *world) told(reader *caller, answer *webtest.Response) *webtest.Response {
	w.note("  → %d %s", answer.Status, answer.Body)
	if answer.Status >= 500 {
		w.T.Errorf("%s got %d", reader.name, answer.Status)
	}
	return answer.Lacks(reader.markers()...)
}

func (w *world) filter() string {
	_, invoice := w.some("invoices")
	_, vendor := w.some("vendors")
	return pick(w.random, "$amount < 150", "$amount >= 0", "status = 'open' AND $amount > 800",
		`true AND\n$note = '`+invoice["note"]+"'", `true AND\tvendor.$iban = '`+vendor["iban"]+"'",
		"vendor.label = '"+vendor["label"]+"'", "label = '"+invoice["label"]+"'")
}

// raise is the formula of the calls that compute.
const raise = "$amount + %[1]d"

// drawWrite returns a call that can be a step of a changeset.
func (w *world) drawWrite() call {
	vendor, _ := w.some("vendors")
	invoice, _ := w.some("invoices")
	other, otherRow := w.some("invoices")
	payment, _ := w.some("payments")
	private, strategy := w.chance(15), pick(w.random, "restrict", "cascade", "nullify")
	newInvoice := func(more string) string {
		return fmt.Sprintf(`{"label": %q, "private": %t, "vendor_uid": %q%s}`, w.label("invoices", private), private, vendor, more)
	}
	return pick(w.random,
		call{"${vendors}_create", fmt.Sprintf(`{"values": {"label": %q, "private": %t, "$iban": "IBAN-%%[1]d"}}`, w.label("vendors", private), private)},
		call{"${vendors}_update", `{"uid": "` + vendor + `", "values": {"$iban": "IBAN-%[1]d"}}`},
		call{"${vendors}_delete", `{"uid": "` + vendor + `", "deleteStrategy": "` + strategy + `"}`},
		call{"${invoices}_create", `{"values": ` + newInvoice(`, "$amount": %[1]d`) + `}`},
		call{"${invoices}_create", `{"rows": [` + newInvoice(`, "$amount": %[1]d`) + ", " + newInvoice("") + `]}`},
		call{"${invoices}_update", `{"uid": "` + invoice + `", "values": {"$amount": %[1]d}}`},
		call{"${invoices}_update", `{"uids": ["` + invoice + `", "` + other + `"], "values": {"status": "paid", "$code": "%[1]d"}}`},
		call{"${invoices}_update", `{"filter": "` + w.filter() + `", "values": {"$code": "%[1]d"}}`},
		call{"${invoices}_update", `{"filter": "` + w.filter() + `", "compute": {"$amount": "` + raise + `"}}`},
		call{"${invoices}_update", `{"uids": ["` + invoice + `", "` + other + `"], "compute": {"$amount": "` + raise + `"}, "values": {"status": "open"}}`},
		call{"${invoices}_create", `{"match": ["$serial"], "rows": [{"$serial": ` + cmp.Or(otherRow["serial"], "0") + `, "$amount": %[1]d}, ` +
			newInvoice(fmt.Sprintf(`, "$serial": %d`, w.next())) + `]}`},
		call{"deleteWhere", `{"table": "$invoices", ` + pick(w.random, `"uids": ["`+invoice+`", "`+other+`"]`, `"filter": "label = '`+otherRow["label"]+`' OR $amount < 60"`) +
			`, "deleteStrategy": "` + strategy + `"}`},
		call{"${invoices}_delete", `{"uid": "` + invoice + `", "deleteStrategy": "` + strategy + `"}`},
		call{"${payments}_update", `{"uid": "` + payment + `", "values": {"$paid": %[1]d}}`},
		call{"pay", `{"invoice_uid": "` + invoice + `", "memo": "%[1]d"}`},
		call{"pay", `{"invoice_uid": "` + invoice + `", "memo": "%[1]d"}`},
		call{"pay", `{"invoice_uid": "` + invoice + `", "memo": "part", "part": %[1]d}`},
		call{"purge", `{"vendor_uid": "` + vendor + `"}`})
}

func (w *world) drawCall() call {
	step := func(c call) string { return `{"tool": "` + c.tool + `", "arguments": ` + c.arguments + `}` }
	switch n := w.random.IntN(12); {
	case n == 0:
		return call{"update_records", `{"collection": "$invoices", "filter": "` + w.filter() + `", "set": {"$amount": %[1]d}}`}
	case n == 1:
		return call{"applyChanges", `{"steps": [{"tool": "${invoices}_create", "as": "p", "arguments": {"values": {"label": "` + w.label("", false) +
			`", "private": false, "$amount": %[1]d}}}, {"tool": "pay", "arguments": {"invoice_uid": "$p", "memo": "new"}}]}`}
	case n < 4:
		return call{"applyChanges", `{"steps": [` + step(w.drawWrite()) + ", " + step(w.drawWrite()) + `]}`}
	}
	return w.drawWrite()
}

// write is an agent's call. Half of them go over MCP.
func (w *world) write() {
	agent, c, number := pick(w.random, w.agents...), w.drawCall(), 1+w.random.IntN(1000)
	tool, arguments := w.app.spell(c.tool), w.app.spell(c.with(number))
	w.note("%s calls %s %s", agent.name, tool, arguments)
	var answer *webtest.Response
	if w.chance(50) {
		answer = w.told(agent, agent.Call(tool, "%s", arguments))
	} else {
		answer = w.told(agent, agent.OverMCP().With("Mcp-Protocol-Version", "2025-11-25").Do(http.MethodPost, "/m/mcp",
			`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "`+tool+`", "arguments": `+arguments+`}}`))
		answer.Body = answer.Text("result.content.0.text")
	}
	w.checkMarks(agent, answer)
	w.ended(agent, c, answer.Text("status"), answer.UID())
}

func (w *world) runPlaybook() {
	invoice, _ := w.some("invoices")
	w.note("the playbook is run on %s", invoice)
	run := w.admin.Do(http.MethodPost, "/api/apps/m/playbooks/raise/run", `{"record_uid": "`+invoice+`"}`).Text("run_uid")
	if run == "" {
		return
	}
	w.AwaitValue("false", "SELECT status = 'running' FROM remit.runs WHERE uid = $1", run)
	status, uid, _ := strings.Cut(w.Value("SELECT status || ' ' || uid FROM remit.actions WHERE run_uid = $1", run), " ")
	w.ended(w.agents[0], call{tool: "update_records"}, status, uid)
}

// ended checks what an agent's call has written with nobody's approval, and returns that.
func (w *world) ended(agent *caller, c call, status, uid string) []change {
	if status != "executed" {
		w.unchanged("a call that is " + status)
		if status == "pending" && !w.underRules(uid, nil) && !slices.ContainsFunc(w.held, func(h *held) bool { return h.uid == uid }) {
			w.hold(agent, c, uid)
		}
		return nil
	}
	changes := w.unruled(agent.name)
	for _, change := range changes {
		for _, g := range w.app.graduations {
			if g.holds && g.about(change) && g.above(change) {
				w.T.Errorf("%v ran unattended past the hold %+v", change, g)
			}
		}
		agent.spentRows++
		agent.spentAmount = agent.spentAmount.Add(change.after.figure("amount").Sub(change.before.figure("amount")).Abs())
	}
	if (agent.mostRows > 0 && agent.spentRows > agent.mostRows) || (agent.mostPaid > 0 && agent.spentAmount.IntPart() > int64(agent.mostPaid)) {
		w.T.Errorf("%s has passed a budget, with %d rows and %s", agent.name, agent.spentRows, agent.spentAmount)
	}
	if len(changes) > 0 {
		w.seen[ranUnattended]++
		w.sawMany(c)
		w.checkCleared(agent, c, changes)
		w.done = append(w.done, &done{uid, agent, changes, w.changes})
	}
	return changes
}

// sawMany counts a call that has written, if it is one for many rows.
func (w *world) sawMany(c call) {
	for event, mark := range map[string]string{computed: `"compute"`, matched: `"match"`, deletedMany: "deleteWhere"} {
		if strings.Contains(c.tool+c.arguments, mark) {
			w.seen[event]++
		}
	}
}

// checkCleared looks for what let a write run.
func (w *world) checkCleared(agent *caller, c call, changes []change) {
	covers := func(g graduation) bool {
		return !g.holds && c.tool == fmt.Sprintf("${%s}_%s", g.table, g.op) &&
			!slices.ContainsFunc(changes, func(c change) bool { return !g.about(c) || (g.over > 0 && g.above(c)) })
	}
	// A changeset is as risky as its worst step.
	low := w.app.lowRisk && !strings.Contains(c.tool+c.arguments, "}_") && !strings.Contains(c.tool+c.arguments, "deleteWhere") &&
		c.tool != "update_records" && c.tool != "revertChanges"
	if !agent.auto && (len(changes) > 25 || !low && !slices.ContainsFunc(w.app.graduations, covers)) {
		w.T.Errorf("nothing lets %s write %v unattended", agent.name, changes)
	}
	for _, change := range changes {
		byScript := strings.Contains(c.tool+c.arguments, "pay") || strings.Contains(c.tool+c.arguments, "purge")
		if !byScript && slices.Contains(agent.limited, change.table) && (change.before["private"] == "true" || change.after["private"] == "true") {
			w.T.Errorf("%s wrote the hidden row %v", agent.name, change)
		}
	}
}

func (g graduation) about(c change) bool { return c.table == g.table && c.op() == g.op }

func (g graduation) above(c change) bool {
	return g.over == 0 || (c.op() != catalog.Delete && c.after.figure(figures[g.table]).GreaterThan(decimal.NewFromInt(int64(g.over))))
}

func (w *world) read() {
	agent, table := w.agents[2], pick(w.random, tables...)
	uid, _ := w.some(table)
	c := pick(w.random,
		call{"${" + table + "}_list", `{"sort": "label desc"}`},
		call{"${" + table + "}_get", `{"uid": "` + uid + `"}`},
		call{"query_collection", `{"collection": "$invoices", "fields": ["label", "vendor.label"]}`},
		call{"summarize", `{"table": "$` + table + `"}`},
		call{"aggregateRecords", `{"table": "$invoices", "group_by": ["` + pick(w.random, "vendor.label", "vendor.$iban", "$note") + `"]}`})
	w.note("%s reads %v", agent.name, c)
	agent.learn(w.told(agent, agent.Call(w.app.spell(c.tool), "%s", w.app.spell(c.arguments))))
	w.unchanged("a read")
}
