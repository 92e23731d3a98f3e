package model

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

// held is a call that waits.
type held struct {
	call
	uid   string
	agent *caller
	// previewed is the world's count of changes when it was, and script whether it rests on one.
	previewed int
	scripts   string
	// cards are what each decider last read of it, perhaps many steps ago.
	cards map[*caller]card
}

type card struct {
	revision string
	changes  map[place]change
	// editable is whether its arguments were shown.
	editable bool
}

// done is a write that stands. after is the world's count of changes once it had run.
type done struct {
	uid     string
	agent   *caller
	changes []change
	after   int
}

func (w *world) scripts() string { return w.app.spell(scripts["pay"] + scripts["purge"]) }

func (w *world) hold(agent *caller, c call, uid string) {
	h := &held{c, uid, agent, w.changes, w.scripts(), map[*caller]card{}}
	w.held = append(w.held, h)
	if strings.Contains(w.admin.Action(uid).Text("action.reason"), "draft_and_approve") {
		w.seen[heldByAHold]++
	}
	w.readCard(pick(w.random, w.deciders...), h)
}

func (w *world) readCard(decider *caller, h *held) {
	w.note("%s reads %s", decider.name, h.uid)
	answer := w.told(decider, decider.Action(h.uid))
	read := card{answer.Text("action.revision"), map[place]change{}, answer.At("action.arguments").Given()}
	for _, json := range answer.At("action.changes").Items {
		at := place{w.app.first(json.Get("table").Text), json.Get("uid").Text}
		read.changes[at] = change{at, w.rowOf(json.Get("before")), w.rowOf(json.Get("after"))}
		for column, value := range read.changes[at].before {
			if now, known := w.rows[at][column]; known && now != value && !json.Get("gone").Given() && !w.isRetired(column) {
				w.T.Errorf("the card gives %s of %v as %q, and it is %q", column, at, value, now)
			}
		}
	}
	if answer.At("action.part_hidden").Given() {
		w.seen[hiddenFromDecider]++
	}
	h.cards[decider] = read
	w.unchanged("reading a card")
}

// isRetired reports whether a card may show a column as it was before it lost its type.
func (w *world) isRetired(column string) bool {
	return column == "code" && w.App("m").Table(w.app.spell("$invoices")).Column("code").Type == catalog.TypeText
}

// look is a decider who opens pages and lists.
func (w *world) look() {
	decider := pick(w.random, w.deciders[1:]...)
	paths := []string{"/autopilot", "/autopilot/bulk", "/autopilot/log"}
	for _, h := range w.held[max(0, len(w.held)-2):] {
		paths = append(paths, "/autopilot/actions/"+h.uid, "/autopilot/actions/"+h.uid+"/edit")
	}
	path := pick(w.random, paths...)
	w.note("%s opens %s", decider.name, path)
	w.told(decider, decider.browser.Get(path).Response)
	w.told(decider, decider.Do(http.MethodGet, "/api/apps/m/actions?limit=20", ""))
}

// approve is a decider who approves a card, as they last read it, perhaps with a number of their own.
func (w *world) approve() {
	if len(w.held) == 0 {
		return
	}
	h := w.held[max(0, len(w.held)-1-w.random.IntN(4))]
	decider := pick(w.random, w.admin, pick(w.random, w.deciders...))
	if _, read := h.cards[decider]; !read || w.chance(40) {
		w.readCard(decider, h)
	}
	shown, typed, body := h.cards[decider], "", ""
	if shown.editable && strings.Contains(h.arguments, "%[1]d") && w.chance(50) {
		// Sometimes it is an amount that a script could copy.
		_, invoice := w.some("invoices")
		number := pick(w.random, 1+w.random.IntN(1000), 1+int(invoice.figure("amount").IntPart())%1000, int(invoice.figure("amount").IntPart()))
		typed, body = fmt.Sprint(number), `, "arguments": `+w.app.spell(h.with(number))
	}
	w.note("%s approves %s at revision %s%s", decider.name, h.uid, shown.revision, body)
	current := shown.revision == w.admin.Action(h.uid).Text("action.revision")
	answer := w.told(decider, decider.Decide("approve", h.uid, `{"revision": `+shown.revision+body+`}`))
	if answer.Status != http.StatusOK {
		w.unchanged("an approval that failed")
		w.refused(h, answer, decider == w.admin && current && typed == "")
		w.underRules(h.uid, nil) // an edit or a changed row can bring it there
	} else {
		w.committed(h, shown, typed)
	}
	// An edited call's arguments go back to its agent, with any label that the agent itself wrote.
	outcome := h.agent.Outcome(h.uid)
	for _, own := range privateLabel.FindAllString(h.arguments, -1) {
		outcome.Body = strings.ReplaceAll(outcome.Body, own, "")
	}
	w.told(h.agent, outcome)
}

// refused takes note of an approval that wrote nothing. A plain one of a call that nothing has overtaken must not.
func (w *world) refused(h *held, answer *webtest.Response, plain bool) {
	usesScript := strings.Contains(h.tool+h.arguments, `"pay"`) || strings.Contains(h.tool+h.arguments, "purge") || h.tool == "pay"
	if plain && h.previewed == w.changes && (h.scripts == w.scripts() || !usesScript) && h.tool != "revertChanges" {
		w.T.Errorf("no row has changed since %s was previewed, and it was not approved", h.uid)
	}
	switch answer.Text("status") {
	case "pending":
		w.seen[returned]++
		if answer.Text("error.message") != "" && !strings.Contains(answer.Text("error.message"), "now at revision") {
			h.previewed, h.scripts = w.changes, w.scripts()
		}
	case "failed":
		w.held = slices.DeleteFunc(w.held, func(other *held) bool { return other == h })
	}
}

// committed checks that all that an approval wrote was on the card, or typed.
func (w *world) committed(h *held, shown card, typed string) {
	changes := w.unruled("one approval")
	for _, change := range changes {
		card, found := shown.changes[change.place]
		if !found || card.op() != change.op() {
			w.T.Errorf("%v was not on the card", change)
			continue
		}
		for column, was := range change.before {
			if value, visible := card.before[column]; visible && value != was && !w.isRetired(column) {
				w.T.Errorf("the card had %s as %q, and it was %q: %v", column, value, was, change)
			}
		}
		for column, now := range change.after {
			value, visible := card.after[column]
			own := typed != "" && strings.TrimPrefix(now, "IBAN-") == typed && h.mayType(column)
			own = own || typed != "" && column == "amount" && strings.Contains(h.arguments, raise) && raisedBy(change, typed)
			if now != change.before[column] && (!visible || value != now) && !own {
				w.T.Errorf("%s became %q, which was neither shown nor typed: %v; the card had %v", column, now, change, card)
			}
		}
	}
	w.held = slices.DeleteFunc(w.held, func(other *held) bool { return other == h })
	if typed == "" {
		w.seen[approved]++
	} else {
		w.seen[approvedEdited]++
	}
	if len(changes) > 0 {
		w.sawMany(h.call)
		w.done = append(w.done, &done{h.uid, h.agent, changes, w.changes})
	}
}

// raisedBy reports whether an amount is what it was, or what an earlier step made it, raised by a number in one step or two.
func raisedBy(c change, typed string) bool {
	by := decimal.RequireFromString(typed)
	return slices.ContainsFunc([]decimal.Decimal{c.before.figure("amount"), by, decimal.NewFromInt(500)}, func(from decimal.Decimal) bool {
		rise := c.after.figure("amount").Sub(from)
		return rise.Equal(by) || rise.Equal(by.Add(by))
	})
}

// mayType reports whether the gap in a call's arguments leads to a column. A script's copy of it counts.
func (h *held) mayType(column string) bool {
	gap := func(key string) bool {
		return slices.ContainsFunc([]string{`": %`, `": "%`, `": "IBAN-%`}, func(rest string) bool { return strings.Contains(h.arguments, key+rest) })
	}
	return gap("$"+column) || (column == "label" && gap("memo")) || (column == "paid" && (gap("part") || gap("$amount"))) || (column == "account" && gap("$iban"))
}

// undo is the admin, or the agent that made a write, taking it back.
func (w *world) undo() {
	if len(w.done) == 0 {
		return
	}
	i := max(0, len(w.done)-1-pick(w.random, 0, 0, 1, 2, 5))
	d, overtaken, before := w.done[i], w.done[i].after != w.changes, w.rows
	w.done = slices.Delete(w.done, i, i+1)
	var changes []change
	if w.note("undo %s", d.uid); w.chance(30) {
		answer := w.told(d.agent, d.agent.Call("revertChanges", `{"action_uid": %q}`, d.uid))
		w.checkMarks(d.agent, answer)
		if changes = w.ended(d.agent, call{tool: "revertChanges"}, answer.Text("status"), answer.UID()); answer.Status != http.StatusOK {
			return
		}
	} else if answer := w.told(w.admin, w.admin.Decide("undo", d.uid, "")); answer.Status == http.StatusOK {
		changes = w.unruled("an undo")
	} else if answer.Status == http.StatusAccepted && w.underRules(answer.UID(), w.admin) {
		w.unchanged("an undo that waits")
		return
	} else {
		w.seen[undoRefused]++
		if w.unchanged("an undo that was refused"); !overtaken {
			w.T.Errorf("nothing has happened since %s, and it cannot be undone", d.uid)
		}
		return
	}
	w.seen[undone]++
	w.checkRestored(d, before, changes)
}

// checkRestored checks that an undo put back what an action changed, lost no later change, and did nothing else.
func (w *world) checkRestored(d *done, before snapshot, undoing []change) {
	for _, c := range d.changes {
		want := c.before
		if c.op() == catalog.Update {
			want = maps.Clone(before[c.place])
			for column, was := range c.before {
				if was == c.after[column] {
					continue
				}
				if later := before[c.place][column]; later != c.after[column] && later != was {
					w.T.Errorf("the undo overwrote a later %s of %v", column, c.place)
				}
				want[column] = was
			}
		}
		if c.op() == catalog.Create && before[c.place] != nil && !maps.Equal(before[c.place], c.after) {
			w.T.Errorf("the undo removed %v, which had changed since", c.place)
		}
		if !maps.Equal(w.rows[c.place], want) {
			w.T.Errorf("after the undo %v is %v, want %v", c.place, w.rows[c.place], want)
		}
	}
	for _, c := range undoing {
		if !slices.ContainsFunc(d.changes, func(own change) bool { return own.place == c.place }) {
			w.T.Errorf("the undo also wrote %v", c)
		}
	}
}
