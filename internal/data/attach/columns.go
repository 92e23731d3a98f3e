package attach

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// maxComment keeps a comment within the limit on descriptions.
const maxComment = 999

// Derive gives an attached table the columns that follow from its relation, and from which other tables the app has
// attached. They have no ids yet.
func Derive(app *catalog.App, table *catalog.Table) error {
	source := table.Source
	if table.Description == "" {
		table.Description = fault.Shorten(source.Relation.Comment, maxComment)
	}
	if table.ID == 0 && table.ShowKey == nil { // it is being attached, and the admin has not said
		table.ShowKey = new(true)
	}
	references := referencesOf(app, source.Relation)
	var columns []*catalog.Column
	for _, a := range source.Relation.Attributes {
		for _, reference := range references {
			if reference.Stored.In[0] == a.Name {
				columns = append(columns, reference)
			}
		}
		// People know a row by its serial number. A random key says nothing that the uid does not, unless an admin asks for it.
		surrogate := a.Drawn && slices.Contains(source.Relation.Key, a.Name) && !table.ShowsSerial(a) && !slices.Contains(source.Only, a.Name)
		if a.ShownAs() != "" && !surrogate && !holds(references, a) {
			column := plainColumn(source.Relation, a)
			column.Stored.Generated = column.Stored.Generated || table.ShowsSerial(a)
			columns = append(columns, column)
		}
	}
	makeDistinct(columns)
	err := checkOnly(source, columns)
	table.Columns = slices.DeleteFunc(columns, func(c *catalog.Column) bool { return !chosen(source, c) })
	source.Unfillable = ""
	for _, a := range source.Relation.Attributes {
		if a.NotNull && !a.Filled && !holds(table.Columns, a) {
			source.Unfillable = a.Name
		}
	}
	return err
}

func holds(columns []*catalog.Column, a *catalog.Attribute) bool {
	return slices.ContainsFunc(columns, func(c *catalog.Column) bool { return slices.Contains(c.Stored.In, a.Name) })
}

// chosen reports whether an admin's list has the column, by its name in Remit or by all of its names in the database.
func chosen(source *catalog.Source, column *catalog.Column) bool {
	return len(source.Only) == 0 || slices.Contains(source.Only, column.Name) ||
		!slices.ContainsFunc(column.Stored.In, func(name string) bool { return !slices.Contains(source.Only, name) })
}

func checkOnly(source *catalog.Source, columns []*catalog.Column) error {
	for _, name := range source.Only {
		if source.Relation.Attribute(name) == nil && catalog.Named(columns, name) == nil {
			return fault.New(fault.Invalid, "%s has no column %s%s", source, fault.Quote(name), fault.Hint(name, catalog.Names(columns)))
		}
	}
	return nil
}

func plainColumn(relation *catalog.Relation, a *catalog.Attribute) *catalog.Column {
	column := &catalog.Column{
		Name: ColumnName(a), Type: a.ShownAs(), Description: fault.Shorten(a.Comment, maxComment), Required: a.NotNull, Values: a.Values,
		Stored: &catalog.Stored{In: []string{a.Name}, Made: a.Filled, Generated: a.Generated || a.Always, Fixed: slices.Contains(relation.Key, a.Name)},
		Unique: slices.ContainsFunc(relation.Constraints, func(c catalog.Constraint) bool { return c.Unique && slices.Equal(c.Columns, []string{a.Name}) }),
	}
	if a.Array {
		column.Type, column.Stored.Items, column.Values = catalog.TypeJSON, column.Type, nil
	}
	if column.Type == catalog.TypeText {
		column.Stored.Text = catalog.StoredText{Family: a.Family, Base: a.Base, Collating: a.Collating}
	}
	return column
}

// referencesOf makes a column of each foreign key that points at the primary key of an attached table.
func referencesOf(app *catalog.App, relation *catalog.Relation) (references []*catalog.Column) {
	for _, key := range relation.ForeignKeys {
		target := app.AttachedAs(key.Target)
		if target == nil || !slices.Equal(slices.Sorted(slices.Values(key.TargetColumns)), slices.Sorted(slices.Values(target.Source.Relation.Key))) {
			continue
		}
		column := &catalog.Column{Type: catalog.TypeReference, Table: target.Name, Required: true, Stored: &catalog.Stored{Made: true, Fixed: true, OnDelete: key.OnDelete}}
		stored := column.Stored
		for _, name := range target.Source.Relation.Key {
			a := relation.Attribute(key.Columns[slices.Index(key.TargetColumns, name)])
			stored.In, column.Required = append(stored.In, a.Name), column.Required && a.NotNull
			stored.Made = stored.Made && a.Filled && !a.Drawn
			stored.Generated = stored.Generated || a.Generated
			stored.Fixed = stored.Fixed && slices.Contains(relation.Key, a.Name)
			column.Description = fault.Shorten(a.Comment, maxComment)
		}
		column.Name = referenceName(stored.In, target)
		if !slices.ContainsFunc(references, func(c *catalog.Column) bool { return c.Table == target.Name && slices.Equal(c.Stored.In, stored.In) }) {
			references = append(references, column)
		}
	}
	return references
}

// Notices tells an admin what is not as they might expect of an attached table.
func Notices(app *catalog.App, table *catalog.Table) (notices []string) {
	source := table.Source
	say := func(format string, args ...any) { notices = append(notices, fmt.Sprintf(format, args...)) }
	switch kind := source.Relation.Kind; {
	case source.Keyed():
	case kind == catalog.PlainTable || kind == catalog.PartitionedTable:
		say("%s has no primary key, so it can only be listed", source)
	default:
		say("%s is a %s, so it can only be listed", source, kind)
	}
	for _, a := range source.Relation.Attributes {
		if a.ShownAs() == "" && !holds(table.Columns, a) && (len(source.Only) == 0 || slices.Contains(source.Only, a.Name)) {
			say("%s.%s is left out: its type, %s, cannot be shown", source, a.Name, a.Type)
		}
	}
	if source.Unfillable != "" && source.Journaled() {
		say("%s cannot have rows created, since each needs %s, which is not shown", source, source.Unfillable)
	}
	for _, key := range source.Relation.ForeignKeys {
		if app.AttachedAs(key.Target) == nil && holds(table.Columns, source.Relation.Attribute(key.Columns[0])) {
			say("%s.%s is not a reference until %s is attached too", source, strings.Join(key.Columns, ", "), key.Target)
		}
	}
	return notices
}
