package catalog

import (
	"cmp"
	"slices"

	"remit/models"
)

// Guards are all that protects a column, and its place in the label. When a team drops or renames one, its guards pass to the next column of that name.
type Guards struct {
	// Redact and Readonly name roles.
	Redact     []string       `json:"redact,omitempty"`
	Readonly   []string       `json:"readonly,omitempty"`
	Labels     []models.Label `json:"labels,omitempty"`
	LabelPlace int            `json:"label_place,omitempty"`
}

// None reports whether there are none.
func (g Guards) None() bool { return len(g.Redact)+len(g.Readonly)+len(g.Labels)+g.LabelPlace == 0 }

// With returns the guards of both.
func (g Guards) With(other Guards) Guards {
	return Guards{
		Redact: union(g.Redact, other.Redact...), Readonly: union(g.Readonly, other.Readonly...),
		Labels: union(g.Labels, other.Labels...), LabelPlace: cmp.Or(g.LabelPlace, other.LabelPlace),
	}
}

// GuardsOf returns a column's guards.
func (a *App) GuardsOf(table *Table, column *Column) (guards Guards) {
	guards.LabelPlace, guards.Labels = column.LabelPlace, table.Sensitive.Of(column.Name)
	for _, role := range a.Roles {
		if slices.Contains(role.Redact[table.Name], column.Name) {
			guards.Redact = append(guards.Redact, role.Name)
		}
		if slices.Contains(role.Readonly[table.Name], column.Name) {
			guards.Readonly = append(guards.Readonly, role.Name)
		}
	}
	return guards
}

// Guard adds to a column's guards.
func (a *App) Guard(table *Table, column *Column, guards Guards) {
	if guards.LabelPlace > 0 && column.CanLabel() && len(table.Label) < MaxLabelColumns && !slices.Contains(table.Label, column.Name) {
		table.Label = slices.Insert(table.Label, min(guards.LabelPlace-1, len(table.Label)), column.Name)
	}
	for _, label := range guards.Labels {
		table.Sensitive.Add(label, column.Name)
	}
	add := func(lists *map[string][]string) {
		if *lists == nil {
			*lists = map[string][]string{}
		}
		(*lists)[table.Name] = union((*lists)[table.Name], column.Name)
	}
	for _, role := range a.Roles {
		if slices.Contains(guards.Redact, role.Name) {
			add(&role.Redact)
		}
		if slices.Contains(guards.Readonly, role.Name) {
			add(&role.Readonly)
		}
	}
}

func union[Name ~string](names []Name, more ...Name) []Name {
	names = slices.Clone(names)
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
