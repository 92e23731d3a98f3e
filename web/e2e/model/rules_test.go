package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
)

// Half of the apps have these rules. Each takes two of three controllers.
const rules = `rules:
  raising: {table: invoices, when: "changed('amount') AND new.amount > %d", approvers: [controller], approvals: 2}
  erasing: {table: payments, ops: [delete], approvers: [controller], approvals: 2}
`

var controllers = []string{"c1", "c2", "c3"}

// ruled is a call that waits under the rules.
type ruled struct {
	uid       string
	requester *caller
	// approvers are those whose approval was taken, by revision.
	approvers map[string][]*caller
}

func (a *app) covers(c change) bool {
	amount := c.after.figure("amount")
	return a.ruledOver > 0 && ((c.table == "payments" && c.op() == catalog.Delete) ||
		(c.table == "invoices" && !amount.Equal(c.before.figure("amount")) && amount.GreaterThan(decimal.NewFromInt(int64(a.ruledOver)))))
}

// unruled is diff for a step that had no controllers' approval.
func (w *world) unruled(by string) []change {
	changes := w.diff()
	if i := slices.IndexFunc(changes, w.app.covers); i >= 0 {
		w.T.Errorf("%s wrote %v, which a rule covers", by, changes[i])
	}
	return changes
}

// underRules reports whether rules hold an action, and if so leaves it to the controllers.
func (w *world) underRules(uid string, requester *caller) bool {
	if w.app.ruledOver == 0 || len(w.admin.Action(uid).At("action.rules").Items) == 0 {
		return false
	}
	w.held = slices.DeleteFunc(w.held, func(h *held) bool { return h.uid == uid })
	if !slices.ContainsFunc(w.ruled, func(r *ruled) bool { return r.uid == uid }) {
		w.ruled = append(w.ruled, &ruled{uid, requester, map[string][]*caller{}})
		w.seen[heldByARule]++
	}
	return true
}

// typeIn is a controller who sets an amount on a row's page.
func (w *world) typeIn() {
	invoice, row := w.some("invoices")
	if w.app.ruledOver == 0 || len(row) == 0 {
		return
	}
	person, amount := pick(w.random, w.controllers...), fmt.Sprint(1+w.random.IntN(1000))
	w.note("%s types %s into %s", person.name, amount, invoice)
	page := person.browser.Get(w.app.spell("/apps/m/tables/$invoices/rows/")+invoice).Press("Save", w.app.spell("values.$amount"), amount).Want(http.StatusOK)
	if uid, held := strings.CutPrefix(page.URL.Path, "/autopilot/actions/"); held && !w.underRules(uid, person) {
		w.T.Errorf("%s's own call waits under no rule", person.name)
	}
	w.unruled("a page")
}

// vote is anyone who approves a call that waits under the rules. It may commit only on the word of a second controller.
func (w *world) vote() {
	if len(w.ruled) == 0 {
		return
	}
	r := w.ruled[max(0, len(w.ruled)-1-w.random.IntN(2))]
	person := pick(w.random, slices.Concat(w.controllers, w.controllers, w.deciders)...)
	revision := w.admin.Action(r.uid).Text("action.revision")
	w.note("%s approves %s at revision %s", person.name, r.uid, revision)
	answer := w.told(person, person.Decide("approve", r.uid, `{"revision": `+revision+`}`))
	counts := slices.Contains(w.controllers, person) && person != r.requester && !slices.Contains(r.approvers[revision], person)
	switch {
	case answer.Status == http.StatusOK && counts && len(r.approvers[revision]) == 1:
		if slices.ContainsFunc(w.diff(), w.app.covers) {
			w.seen[approvedByTwo]++
		}
	case answer.Status == http.StatusOK:
		w.unruled("an approval by " + person.name) // the rows may have changed so that no rule matches
	case answer.Status == http.StatusAccepted:
		if r.approvers[revision] = append(r.approvers[revision], person); !counts || len(r.approvers[revision]) > 1 {
			w.T.Errorf("the approval of %s was taken as number %d, and the call did not run", person.name, len(r.approvers[revision]))
		}
		fallthrough
	default:
		w.unchanged("an approval that was not the last")
	}
	if w.admin.Action(r.uid).Text("action.status") != "pending" {
		w.ruled = slices.DeleteFunc(w.ruled, func(other *ruled) bool { return other == r })
	}
}
