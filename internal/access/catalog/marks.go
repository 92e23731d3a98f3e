package catalog

import (
	"cmp"
	"slices"
)

// Marks are all that guards a column, and its place in the label. When a team drops or renames one, its marks pass to the next column of that name.
type Marks struct {
	// Redact and Readonly name roles.
	Redact     []string `json:"redact,omitempty"`
	Readonly   []string `json:"readonly,omitempty"`
	LabelPlace int      `json:"label_place,omitempty"`
}

// None reports whether nothing is marked.
func (m Marks) None() bool { return len(m.Redact)+len(m.Readonly)+m.LabelPlace == 0 }

// With returns the marks of both.
func (m Marks) With(other Marks) Marks {
	return Marks{Redact: union(m.Redact, other.Redact...), Readonly: union(m.Readonly, other.Readonly...), LabelPlace: cmp.Or(m.LabelPlace, other.LabelPlace)}
}

// MarksOf returns a column's marks.
func (a *App) MarksOf(table *Table, column *Column) (marks Marks) {
	marks.LabelPlace = column.LabelPlace
	for _, role := range a.Roles {
		if slices.Contains(role.Redact[table.Name], column.Name) {
			marks.Redact = append(marks.Redact, role.Name)
		}
		if slices.Contains(role.Readonly[table.Name], column.Name) {
			marks.Readonly = append(marks.Readonly, role.Name)
		}
	}
	return marks
}

// Mark adds to a column's marks.
func (a *App) Mark(table *Table, column *Column, marks Marks) {
	if marks.LabelPlace > 0 && column.CanLabel() && len(table.Label) < MaxLabelColumns && !slices.Contains(table.Label, column.Name) {
		table.Label = slices.Insert(table.Label, min(marks.LabelPlace-1, len(table.Label)), column.Name)
	}
	add := func(lists *map[string][]string) {
		if *lists == nil {
			*lists = map[string][]string{}
		}
		(*lists)[table.Name] = union((*lists)[table.Name], column.Name)
	}
	for _, role := range a.Roles {
		if slices.Contains(marks.Redact, role.Name) {
			add(&role.Redact)
		}
		if slices.Contains(marks.Readonly, role.Name) {
			add(&role.Readonly)
		}
	}
}

func union(names []string, more ...string) []string {
	names = slices.Clone(names)
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
