package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/expr"
)

// Related holds the rows that rules read through references, by their table and uid.
type Related map[RowID]RelatedRow

// RowID names a row.
type RowID struct {
	Table catalog.ID
	UID   string
}

// RelatedRow is a row before and after a deed. It is nil where there was none.
type RelatedRow struct{ Before, After catalog.Row }

// Follows visits the rows that the rule would read through references.
func (r *Rule) Follows(effect delta.Effect, visit func(table *catalog.Table, uid string)) {
	for _, field := range r.Reads {
		for i := 0; field.Via != nil && i < len(effect); i++ {
			for _, row := range []catalog.Row{effect[i].Before, effect[i].After} {
				if uid := row[field.Via[0].ID]; uid != nil && effect[i].Table == r.table.ID {
					visit(r.TableOf(field), *uid)
				}
			}
		}
	}
}

// Finding is what one rule makes of an action. A large effect can be added to it piece by piece.
type Finding struct {
	*Rule
	// Matched means that the rule matches, whatever its total comes to.
	Matched bool
	// Sums are how far the rows that the rule picks have moved its total's column, for each value that it sums by.
	Sums map[string]decimal.Decimal
	// Owners are what those rows name as their owner, in lower case. One is empty where a row names nobody.
	Owners map[string]bool
}

// Add tries the rule on a deed. Whatever cannot be evaluated matches.
func (f *Finding) Add(deed Deed, related Related) {
	if len(f.Tools) > 0 {
		f.Matched = f.Matched || f.matchesCall(deed)
		return
	}
	m := matcher{app: f.app, deed: deed, source: f.When, rule: f.Rule, related: related}
	for i := range deed.Effect {
		change := &deed.Effect[i]
		if f.Broken != nil {
			if f.table == nil || change.Table == f.table.ID {
				f.Matched = true
				f.own("")
			}
			continue
		}
		f.guard(&m, change)
		if change.Table != f.table.ID || !f.About(change.Op()) {
			continue
		}
		if holds := m.when(change); holds != no {
			f.Matched = f.Matched || holds == unknown || f.Total == nil || !f.count(change)
			f.own(m.ownerOf(change))
		}
	}
}

// Exceeds reports whether one of the sums passes the total's threshold, on top of what was counted before.
func (f *Finding) Exceeds(before map[string]decimal.Decimal) bool {
	for key, sum := range f.Sums {
		if sum.Add(before[key]).GreaterThan(f.Over) {
			return true
		}
	}
	return false
}

func (f *Finding) matchesCall(deed Deed) bool {
	named := slices.ContainsFunc(f.Tools, func(tool string) bool {
		return tool == deed.Tool || tool == deed.Endpoint || slices.Contains(deed.Aliases, tool)
	})
	m := matcher{app: f.app, deed: deed, source: f.When, condition: f.condition, own: true}
	return (named && (f.Broken != nil || m.touchesCall())) || slices.ContainsFunc(deed.Steps, f.matchesCall)
}

// guard matches a write to a column by which the rule finds an owner, or that it reads through a reference.
func (f *Finding) guard(m *matcher, change *delta.Change) {
	for _, field := range f.guarded {
		id := field.Column.ID
		if change.Table != f.TableOf(field).ID || field.Column.SameValue(change.Before[id], change.After[id]) {
			continue
		}
		// Deleting one of the rule's own rows picks nobody, and a new one that refers to a row takes that row's owner.
		if field.Via == nil && (change.Op() == catalog.Delete || (change.Op() == catalog.Create && f.owner.Via != nil)) {
			continue
		}
		switch f.Matched = true; {
		case f.owner == nil:
		case field.Via == nil:
			f.own(m.ownerOf(change))
		case slices.Equal(f.owner.Via, field.Via):
			f.own(textOf(change.Before[f.owner.Column.ID]))
		default:
			f.own("") // the rows that refer to this one may have many
		}
	}
}

func (f *Finding) own(owner string) {
	if f.Owner == "" {
		return
	}
	if f.Owners == nil {
		f.Owners = map[string]bool{}
	}
	f.Owners[strings.ToLower(strings.TrimSpace(owner))] = true
}

// count adds a change to the sums, and reports whether it could. A row that moves from one value to another takes its
// amount from the first and gives it to the second.
func (f *Finding) count(change *delta.Change) bool {
	moved := map[string]decimal.Decimal{}
	for sign, row := range map[int64]catalog.Row{-1: change.Before, 1: change.After} {
		cell, present := row[f.sum.ID]
		if row != nil && !present {
			return false
		} else if cell == nil {
			continue
		}
		amount, err := decimal.NewFromString(*cell)
		if err != nil {
			return false
		}
		key := f.keyOf(row)
		moved[key] = moved[key].Add(amount.Mul(decimal.NewFromInt(sign)))
	}
	for key, amount := range moved {
		if amount.IsZero() {
			continue
		} else if f.Sums == nil {
			f.Sums = map[string]decimal.Decimal{}
		}
		f.Sums[key] = f.Sums[key].Add(amount.Abs())
	}
	return true
}

// keyOf is the value by which a row is summed. A number is one value however many zeros it ends in.
func (f *Finding) keyOf(row catalog.Row) string {
	if f.by == nil {
		return ""
	}
	key := textOf(row[f.by.ID])
	if f.by.Type.Is().Numeric && strings.Contains(key, ".") {
		return strings.TrimSuffix(strings.TrimRight(key, "0"), ".")
	}
	return key
}

func textOf(cell catalog.Cell) string {
	if cell == nil {
		return ""
	}
	return *cell
}

// ownerOf returns whom a row names. What the write itself has put there does not count.
func (m *matcher) ownerOf(change *delta.Change) string {
	if m.rule.owner == nil {
		return ""
	}
	at := *m.rule.owner
	at.old = at.old || change.Op() == catalog.Update || (change.Op() == catalog.Create && at.Via == nil)
	row, _ := m.rowAt(change, at) // a row that is not known names nobody
	return textOf(row[at.Column.ID])
}

// rowAt returns the row that has a path's column, or nil if there is none.
func (m *matcher) rowAt(change *delta.Change, at rowPath) (catalog.Row, error) {
	side := func(before, after catalog.Row) catalog.Row {
		if at.old {
			return before
		}
		return after
	}
	row := side(change.Before, change.After)
	if at.Via == nil || row == nil {
		return row, nil
	}
	uid, present := row[at.Via[0].ID]
	if !present {
		return nil, errUnknown
	} else if uid == nil {
		return nil, nil
	}
	target := m.related[RowID{m.rule.TableOf(at.Field).ID, *uid}]
	if row = side(target.Before, target.After); row == nil {
		return nil, errUnknown
	}
	return row, nil
}

// ruleValue gives a rule's old.x, new.x and changed('x') their values.
func (m *matcher) ruleValue(change *delta.Change, path []string) (expr.Value, error) {
	at := m.rule.paths[slices.IndexFunc(m.rule.paths, func(at rowPath) bool { return slices.Equal(at.path, path) })]
	id := at.Column.ID
	if path[0] == expr.Changed {
		if _, present := change.Row()[id]; !present {
			return expr.Value{}, errUnknown
		}
		return expr.ParseValue(expr.Bool, strconv.FormatBool(!at.Column.SameValue(change.Before[id], change.After[id])))
	}
	row, err := m.rowAt(change, at)
	switch cell, present := row[id]; {
	case err != nil || row == nil:
		return expr.Value{}, err
	case at.Via == nil && id == catalog.UIDColumn:
		return expr.ParseValue(expr.UID, change.UID.String())
	case !present:
		return expr.Value{}, errUnknown
	case cell == nil:
		return expr.Value{}, nil
	default:
		return expr.ParseValue(at.Column.Type.Is().Kind, *cell)
	}
}
