package catalog

import (
	"slices"
	"strings"
)

// An app has two forms while a team's migration awaits an admin. The one that is stored, and that calls run under, lacks
// what has been withdrawn. The one that admins edit, and that is validated, is as they accepted it.

// Withdrawal is what a table cannot offer because an attached table's schema has changed.
type Withdrawal struct {
	// Withdrawn says why nobody can use the table at all. It is empty if they can.
	Withdrawn string `json:"withdrawn,omitempty"`
	// WithdrawnColumns were dropped, renamed or retyped. They are not among the table's Columns.
	WithdrawnColumns []*Column `json:"withdrawn_columns,omitempty"`
}

// Difference is how a table has come to differ from what an admin accepted.
type Difference struct {
	// Drift says so in words. It is empty if there is no difference.
	Drift []string `json:"drift,omitempty"`
	// Unsound names the accepted columns that were dropped, renamed or retyped.
	Unsound []string `json:"unsound,omitempty"`
	// Fatal says why the whole table cannot be used, if it cannot.
	Fatal string `json:"fatal,omitempty"`
}

// History is what Remit keeps of the migrations of an attached table.
type History struct {
	Difference
	// Baseline is the table as an admin accepted it, while it differs from that.
	Baseline *Relation `json:"baseline,omitempty"`
	// Layouts are the table's earlier ones, oldest first.
	Layouts []Layout `json:"layouts,omitempty"`
	// Vacated holds the guards of the columns that were dropped or renamed, under the names that they gave up.
	Vacated map[string]Guards `json:"vacated,omitempty"`
}

// Layout says what became of the columns that a table had under one Relation.Shape.
type Layout struct {
	Shape string `json:"shape"`
	// Became has the next name of each column that did not keep its own. It is empty for one that was dropped.
	Became map[string]string `json:"became,omitempty"`
	// Retyped names the columns that went on to hold another kind of value.
	Retyped []string `json:"retyped,omitempty"`
}

// NameToday returns what a stored column is called, given its name under an earlier shape. It is empty if the column is gone.
func (s *Source) NameToday(shape, name string) (today string, retyped bool) {
	from := len(s.Layouts)
	for i, layout := range s.Layouts {
		if layout.Shape == shape && shape != s.Relation.Shape {
			from = i
		}
	}
	for _, layout := range s.Layouts[from:] {
		retyped = retyped || slices.Contains(layout.Retyped, name)
		if next, moved := layout.Became[name]; moved {
			name = next
		}
	}
	return name, retyped
}

// Bars says why op is impossible on the table, whatever its locks. It is empty if it is not.
func (t *Table) Bars(op Op) string {
	if t.Withdrawn != "" {
		return "it is withdrawn until an admin accepts a changed schema"
	}
	return t.Source.bars(op)
}

// Drifted reports whether the table is attached, and differs from what an admin accepted.
func (t *Table) Drifted() bool { return t.Attached() && len(t.Source.Drift) > 0 }

// Withdraws reports whether one of the table's columns is withdrawn.
func (t *Table) Withdraws(column ID) bool {
	return slices.ContainsFunc(t.WithdrawnColumns, func(c *Column) bool { return c.ID == column })
}

// Consequence says what the table's drift, or another's, has taken from it. It is empty if neither has happened.
func (t *Table) Consequence() string {
	switch {
	case t.Withdrawn != "":
		return "the table is withdrawn, since " + t.Withdrawn
	case len(t.WithdrawnColumns) > 0:
		return "its tools work, but lack " + Count(len(t.WithdrawnColumns), "column") + " (" + strings.Join(Names(t.WithdrawnColumns), ", ") + ")"
	case t.Drifted():
		return "its tools work as before"
	}
	return ""
}

// Gains reports whether the table has a column that has yet to be accepted.
func (t *Table) Gains() bool {
	return t.Drifted() && t.Source.Baseline != nil && slices.ContainsFunc(t.Source.Relation.Attributes, func(a *Attribute) bool {
		return !slices.ContainsFunc(t.Source.Baseline.Attributes, func(old *Attribute) bool { return old.Number == a.Number })
	})
}

// Drifted reports whether any of the app's tables has.
func (a *App) Drifted() bool { return slices.ContainsFunc(a.Tables, (*Table).Drifted) }

// AsAccepted returns the app with nothing withdrawn: itself, or else a copy. No row may be read or written by that.
func (a *App) AsAccepted() *App {
	if !a.Drifted() {
		return a
	}
	accepted := a.Clone()
	for _, table := range accepted.Tables {
		table.Columns, table.Withdrawal = append(table.Columns, table.WithdrawnColumns...), Withdrawal{}
		if source := table.Source; source != nil && source.Baseline != nil {
			source.Relation, source.Baseline = source.Baseline, nil
		}
	}
	return accepted
}
