package catalog

import "slices"

// Source is where an attached table's rows are. An admin says the first four fields; the rest follow from the database.
type Source struct {
	RelationName
	ReadOnly bool `json:"read_only,omitempty"`
	// Only, if set, names the only columns to show.
	Only []string `json:"only,omitempty"`
	// Volatile names the columns that are to be Column.Volatile.
	Volatile []string `json:"volatile,omitempty"`

	// Relation is the table as it was last read. In App.AsAccepted it is as an admin accepted it.
	Relation *Relation `json:"relation,omitempty"`
	History
	// Accept asks the change under way to take the table as it now is, and to redact its new columns for the roles in HideFrom.
	Accept   bool     `json:"-"`
	HideFrom []string `json:"-"`
	// Found is the table as the change under way has read it, if its rows can still be told apart. Accepted is the drift
	// that it has accepted, and Refit means that it must put Remit's triggers back.
	Found    *Relation `json:"-"`
	Accepted []string  `json:"-"`
	Refit    bool      `json:"-"`
	// Salt keeps the table's uids from giving its keys away.
	Salt string `json:"salt,omitempty"`
	// Unfillable names a column that a new row needs, and that is not shown.
	Unfillable string `json:"unfillable,omitempty"`

	Keys KeyMemory `json:"-"`
}

// Keyed reports whether the table's rows can be addressed one by one.
func (s *Source) Keyed() bool { return len(s.Relation.Key) > 0 }

// Journaled reports whether the table has Remit's trigger, without which nothing may be written to it.
func (s *Source) Journaled() bool { return !s.ReadOnly && s.Keyed() }

// bars says why op is impossible by how a table is attached. It is empty for a native table.
func (s *Source) bars(op Op) string {
	switch {
	case s == nil || s.Relation == nil || !slices.Contains(Ops(), op): // an endpoint may be named after the table
		return ""
	case op != List && !s.Keyed():
		return "it has no primary key, so it can only be listed"
	case op != List && op != Get && s.ReadOnly:
		return "it is attached read-only"
	case op == Create && s.Unfillable != "":
		return "a new row needs a column that is not shown"
	}
	return ""
}

// Stored is where a column of an attached table is kept.
type Stored struct {
	// In names the column or, for a reference, the foreign key's columns in the order of its target's key.
	In []string `json:"in"`
	// Made columns are the database's to fill when a new row leaves them out, and Generated ones always.
	Made      bool `json:"made,omitempty"`
	Generated bool `json:"generated,omitempty"`
	// Fixed columns are part of the key. Only a new row takes them, so that its uid never changes.
	Fixed bool `json:"fixed,omitempty"`
	// Items is the type of an array's elements.
	Items    Type       `json:"items,omitempty"`
	OnDelete DeleteRule `json:"on_delete,omitempty"`
	Text     StoredText `json:"text,omitzero"`
}

// Made reports whether the database fills the column, with a value that Remit does not know, if a new row leaves it out.
func (c *Column) Made() bool { return c.Stored != nil && c.Stored.Made }

// Generated reports whether only the database can fill the column.
func (c *Column) Generated() bool { return c.Stored != nil && c.Stored.Generated }

// Fixed reports whether the column keeps the value that its row was created with.
func (c *Column) Fixed() bool { return c.Stored != nil && c.Stored.Fixed }

// Needed reports whether a new row must be given a value for the column.
func (c *Column) Needed() bool { return c.Required && c.Default == nil && !c.Made() }

// Attached reports whether the table was in the database before Remit.
func (t *Table) Attached() bool { return t.Source != nil }

// AttachedTables lists the app's attached tables.
func (a *App) AttachedTables() (attached []*Table) {
	for _, table := range a.Tables {
		if table.Attached() {
			attached = append(attached, table)
		}
	}
	return attached
}

// AttachedAs returns the table under which a relation is attached, or nil.
func (a *App) AttachedAs(name RelationName) *Table {
	return find(a.Tables, func(t *Table) bool { return t.Attached() && t.Source.RelationName == name })
}

// Database names the source that holds the table's rows. It is empty for Remit's own database.
func (t *Table) Database() string {
	if t == nil || t.Source == nil {
		return ""
	}
	return t.Source.Database
}

// AttachedIn lists the app's attached tables in one database.
func (a *App) AttachedIn(database string) []*Table {
	return slices.DeleteFunc(a.AttachedTables(), func(t *Table) bool { return t.Database() != database })
}

// Writes reports whether the app has a table with Remit's trigger in a database.
func (a *App) Writes(database string) bool {
	return slices.ContainsFunc(a.Tables, func(t *Table) bool { return t.Attached() && t.Database() == database && t.Source.Journaled() })
}

// Databases lists, in order, those that hold some tables.
func Databases(tables []*Table) []string {
	databases := make([]string, len(tables))
	for i, table := range tables {
		databases[i] = table.Database()
	}
	slices.Sort(databases)
	return slices.Compact(databases)
}
