package catalog

import "slices"

// serial reports whether a stored column is a number of the primary key that the database counts up.
func (r *Relation) serial(a *Attribute) bool {
	return a.Drawn && a.ShownAs() != "" && a.ShownAs().Is().Numeric && slices.Contains(r.Key, a.Name)
}

// HasSerial reports whether the table is attached, and has a serial key.
func (t *Table) HasSerial() bool {
	return t.Attached() && t.Source.Relation != nil && slices.ContainsFunc(t.Source.Relation.Attributes, t.Source.Relation.serial)
}

// ShowsKey reports whether the table shows a serial key, if it has one.
func (t *Table) ShowsKey() bool { return t != nil && t.ShowKey != nil && *t.ShowKey }

// ShowsSerial reports whether a stored column is a serial key that is to be a readonly column.
func (t *Table) ShowsSerial(a *Attribute) bool { return t.ShowsKey() && t.Source.Relation.serial(a) }
