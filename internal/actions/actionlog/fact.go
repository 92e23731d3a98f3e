package actionlog

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
)

// Fact is one line of a card that is not about a row.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	// Lasting means that no undo can take back what Text tells of.
	Lasting bool `json:"lasting,omitempty"`
	// Step, counted from 1, and Tool are set on the facts of a changeset's message.
	Step int    `json:"step,omitempty"`
	Tool string `json:"tool,omitempty"`
	// From lists, by table, the columns from which Text was computed, if any.
	From map[catalog.ID][]catalog.ID `json:"from,omitempty"`
}

// VisibleTo reports whether the viewer could have computed the fact: they read every row and column that went into it.
func (f Fact) VisibleTo(viewer *policy.Access) bool {
	for id, columns := range f.From {
		table := viewer.App.TableByID(id)
		if table == nil {
			return viewer.Admin()
		}
		view := viewer.View(table)
		if !viewer.Admin() && (!view.ReadRows().All() || slices.ContainsFunc(columns, func(c catalog.ID) bool { return !view.Sees(c) })) {
			return false
		}
	}
	return true
}

// Beyond tells of what a write does to a table that is not attached.
func Beyond(reached tables.Unrecorded) Fact {
	return Fact{Label: NotShown, Text: reached.Text, Lasting: !reached.Adds}
}
