package catalog

import (
	"slices"
	"time"
)

// Retired is what a table or column was. A table has no type.
type Retired struct {
	Name string `json:"name"`
	Type Type   `json:"type,omitempty"`
	// Became is the id under which a retyped column went on.
	Became ID `json:"became,omitempty"`
	// As is its new type if the retype was lossless, and Zone the one in which its dates then began.
	As   Type   `json:"as,omitempty"`
	Zone string `json:"zone,omitempty"`
	// At is when it was retired, and SeenBy lists the members from whom none of it was hidden until then.
	At     time.Time `json:"at,omitzero"`
	SeenBy []string  `json:"seen_by,omitempty"`
}

// Lineage lists a column's id and those that it had before it was retyped, newest first.
func (a *App) Lineage(id ID) []ID {
	ids := []ID{id}
	for was, retired := range a.Retired {
		if retired.Became == id {
			return slices.Concat(ids, a.Lineage(was))
		}
	}
	return ids
}

// Successor returns the id that a column has now, however often it was retyped.
func (a *App) Successor(id ID) ID {
	for a.Retired[id].Became != 0 {
		id = a.Retired[id].Became
	}
	return id
}

// Carried is Successor as far as the retypes were lossless.
func (a *App) Carried(id ID) ID {
	for a.Retired[id].As != "" {
		id = a.Retired[id].Became
	}
	return id
}

// LinkedText returns the column of text from which a reference of a table was filled, or nil.
func (a *App) LinkedText(table *Table, reference *Column) *Column {
	if text, linked := a.Links[reference.ID]; linked {
		return table.ColumnByID(a.Successor(text))
	}
	return nil
}
