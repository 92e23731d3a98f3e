package tables

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

// A caller's SQL also sees an attached table's keys and foreign keys, as they are stored. A foreign key spells out its
// target's key, so it shows no more than the target does.

// showing says for which rows a caller sees a stored value.
type showing int

const (
	never showing = iota
	whereTargetShows
	always
)

// keyShown says whether a caller sees a stored column, to which the foreign keys of some others have led.
func keyShown(view *policy.View, a *catalog.Attribute, through ...*catalog.Attribute) showing {
	source, references := view.Table.Source, referencesHolding(view.Table, a)
	switch plain := plainColumn(view.Table, a); {
	case plain != nil && view.Sees(plain.ID), slices.Contains(through, a):
		return always
	case plain != nil || references == nil && view.Table.ShowsSerial(a):
		return never
	case references == nil && a.Drawn && slices.Contains(source.Relation.Key, a.Name) && len(source.Only) == 0:
		return always
	case references == nil:
		return never
	}
	shown := always
	for _, reference := range references {
		target, key := view.Target(reference), targetKey(view, reference, a)
		if !view.Sees(reference.ID) || !target.Readable() {
			return never
		}
		// A key that the database draws says nothing of its row.
		if shown = min(shown, keyShown(target, key, append(through, a)...)); !key.Drawn && !target.ReadRows().All() {
			shown = min(shown, whereTargetShows)
		}
	}
	return shown
}

// keyValue is the SQL for a stored column that is shown, in the attached table called alias.
func (s *statement) keyValue(view *policy.View, a *catalog.Attribute, alias string, through ...*catalog.Attribute) string {
	value := alias + "." + quote(rawName(a))
	if keyShown(view, a, through...) == always {
		return value
	}
	app, to, shows := view.Access.App, alias+"k", "TRUE"
	for _, reference := range referencesHolding(view.Table, a) {
		target := view.Target(reference)
		shows += " AND EXISTS (SELECT FROM " + relation(app, target.Table) + " " + to + " WHERE " + joinSQL(app, reference, alias, to) +
			" AND " + s.limit(target.ReadRows(), to) + " AND " + s.keyValue(target, targetKey(view, reference, a), to, append(through, a)...) + " IS NOT NULL)"
	}
	return "CASE WHEN " + shows + " THEN " + value + " END"
}

// plainColumn returns the column that shows a stored one as it is, or nil.
func plainColumn(table *catalog.Table, a *catalog.Attribute) *catalog.Column {
	for _, c := range table.Columns {
		if c.Type != catalog.TypeReference && c.Stored.In[0] == a.Name {
			return c
		}
	}
	return nil
}

func referencesHolding(table *catalog.Table, a *catalog.Attribute) (references []*catalog.Column) {
	for _, c := range table.Columns {
		if c.Type == catalog.TypeReference && slices.Contains(c.Stored.In, a.Name) {
			references = append(references, c)
		}
	}
	return references
}

// targetKey returns the part of its target's key that a reference holds in a stored column.
func targetKey(view *policy.View, reference *catalog.Column, a *catalog.Attribute) *catalog.Attribute {
	target := view.Target(reference).Table.Source.Relation
	return target.Attribute(target.Key[slices.Index(reference.Stored.In, a.Name)])
}
