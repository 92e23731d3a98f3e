package autopilot

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/models"
	"remit/views/ui"
)

// Ticket names a held action at the revision that is shown.
func (c Card) Ticket() string { return c.Action.UID.String() + ":" + strconv.Itoa(c.Action.Revision) }

// Doubtful reports whether a held action's card carries a warning.
func (c Card) Doubtful() bool {
	return c.NoUndo != "" || actionlog.HasMessages(&c.Action) || c.singular()
}

// singular reports whether a card carries a warning that is about this call alone.
func (c Card) singular() bool {
	return c.OverBudget || c.Outdated || c.Edited || len(c.Rules) > 0 || len(c.Causes) > 0
}

// shape is the same for calls that can be lines of one table, with nothing lost of their cards. It is empty for one that cannot.
func (c Card) shape() string {
	a := &c.Action
	plain := (len(c.Facts) == 0 && len(c.Changes) > 0 && len(c.Changes) <= fewRows) || (a.Kind == models.KindMessage && len(c.Changes) == 0)
	if !plain || c.singular() || c.Partial || a.Scope != nil || len(movements(c.Card)) > 0 {
		return ""
	}
	shape := fmt.Sprintf("%v %q %q %q %q", a.AppUID, actionlog.Who(a), a.Tool, a.Reason, c.NoUndo)
	for _, change := range c.Changes {
		shape += fmt.Sprint(" ", change.Op, change.Table.ID)
		for _, field := range change.Fields {
			shape += fmt.Sprint(",", field.Column.ID, field.Changed && change.Op == catalog.Update)
		}
	}
	for _, fact := range c.Facts {
		if shape += " " + fact.Label; fact.Label == actionlog.SenderFact {
			return ""
		}
	}
	return shape
}

// alike is calls of one shape, or one call.
type alike []Card

func groupAlike(cards []Card) (groups []alike) {
	places := map[string]int{}
	for _, card := range cards {
		shape := card.shape()
		if _, known := places[shape]; !known || shape == "" {
			places[shape], groups = len(groups), append(groups, nil)
		}
		groups[places[shape]] = append(groups[places[shape]], card)
	}
	return groups
}

// part is the change at one position of each call's effect.
func (g alike) part(position int) (part changeGroup) {
	for _, card := range g {
		part = append(part, card.Changes[position])
	}
	return part
}

// named starts the words about one part with its table, if the calls have several.
func (g alike) named(part changeGroup, words string) string {
	if len(g[0].Changes) == 1 {
		return words
	}
	return catalog.Words(part[0].Table.Noun()) + " · " + words
}

// sums totals what the calls write.
func (g alike) sums() (lines []string) {
	for position := range g[0].Changes {
		part := g.part(position)
		for _, sum := range part.sums() {
			lines = append(lines, g.named(part, sum))
		}
	}
	return lines
}

// aspect is one thing that each call of a group has a value for.
type aspect struct {
	label   string
	numeric bool
	// keys tell the values apart.
	keys   []string
	values []templ.Component
}

func (a *aspect) add(key string, value templ.Component) {
	a.keys, a.values = append(a.keys, key), append(a.values, value)
}

func (a aspect) sharing(key string) (n int) {
	for _, other := range a.keys {
		if other == key {
			n++
		}
	}
	return n
}

// odd reports whether most of the calls agree in the aspect, and one does not.
func (a aspect) odd(call int) bool {
	return slices.ContainsFunc(a.keys, func(key string) bool { return key != a.keys[call] && 2*a.sharing(key) > len(a.keys) })
}

func cellKey(cell catalog.Cell) string {
	if cell == nil {
		return "null"
	}
	return strconv.Quote(*cell)
}

// aspects parts all that the calls' cards show into what is the same in each, and what is not.
func (g alike) aspects() (same, differing []aspect) {
	var all []aspect
	for position := range g[0].Changes {
		part := g.part(position)
		if part[0].Op != catalog.Create {
			row := aspect{label: catalog.Words(part[0].Table.Noun())}
			for _, change := range part {
				row.add(change.UID.String(), plainText(change.Label))
			}
			all = append(all, row)
		}
		for _, i := range part.changed() {
			column := part[0].Fields[i].Column
			values := aspect{label: g.named(part, ui.ColumnLabel(column)), numeric: ui.Numeric(column)}
			for _, change := range part {
				field := change.Fields[i]
				values.add(cellKey(field.Before)+cellKey(field.After), changedValue(change.Op, field))
			}
			all = append(all, values)
		}
	}
	texts := func(label string, of func(Card) string) {
		said := aspect{label: label}
		for _, card := range g {
			said.add(of(card), plainText(of(card)))
		}
		if said.sharing("") < len(g) {
			all = append(all, said)
		}
	}
	for i, fact := range g[0].Facts {
		texts(fact.Label, func(c Card) string { return c.Facts[i].Text })
	}
	texts("The agent says why", func(c Card) string { return c.Action.Reasoning })
	for _, a := range all {
		if a.sharing(a.keys[0]) == len(g) {
			same = append(same, a)
		} else {
			differing = append(differing, a)
		}
	}
	return same, differing
}

// deed says what each of the calls does.
func (g alike) deed() string {
	if len(g[0].Changes) == 0 {
		return "send a message"
	}
	var deeds []string
	for _, change := range g[0].Changes {
		deeds = append(deeds, string(change.Op)+" "+catalog.Count(1, change.Table.Noun()))
	}
	return ui.Listed(deeds, "")
}
