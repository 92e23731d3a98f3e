package attach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// Comparison is what has become of a table. What is harmless makes no difference: comments, indexes, checks, defaults,
// partitions, any trigger but Remit's, a wider type, a further value of an enum.
type Comparison struct {
	catalog.Difference
	// Lost means that not even its rows can be told apart as they were.
	Lost bool
	// Unguarded means that Remit's triggers must be put on the table again.
	Unguarded bool
	// Accepted is the accepted table, with the harmless changes made to it.
	Accepted *catalog.Relation
}

// Compare finds the difference. ours names Remit's triggers on the table, and now is nil if the table is gone.
func Compare(source *catalog.Source, ours []string, now *Found) Comparison {
	was := source.Relation
	d := Comparison{Accepted: was}
	if now == nil {
		d.lose("%s is gone: it was dropped or renamed", source)
		return d
	}
	if was.Kind != now.Kind {
		d.lose("it was a %s, and is now a %s", was.Kind, now.Kind)
	}
	accepted := now.Relation
	accepted.Attributes = d.columns(was, &now.Relation)
	if !slices.Equal(was.Key, now.Key) {
		d.lose("the primary key was %s, and is now %s", listed(was.Key), listed(now.Key))
	} else if slices.ContainsFunc(was.Key, func(name string) bool { return slices.Contains(d.Unsound, name) }) {
		d.Fatal, d.Lost = cmp.Or(d.Fatal, "a column of its primary key has changed"), true
	}
	accepted.ForeignKeys = d.foreignKeys(was, &now.Relation)
	for _, name := range ours {
		if !slices.Contains(now.Firing, name) {
			d.Fatal, d.Unguarded = cmp.Or(d.Fatal, d.say("Remit's trigger %s was dropped or disabled", name)), true
		}
	}
	if !d.Lost {
		d.Accepted = &accepted
	}
	return d
}

func (d *Comparison) say(format string, args ...any) string {
	d.Drift = append(d.Drift, fmt.Sprintf(format, args...))
	return d.Drift[len(d.Drift)-1]
}

func (d *Comparison) lose(format string, args ...any) {
	d.Fatal, d.Lost = cmp.Or(d.Fatal, d.say(format, args...)), true
}

// columns returns the accepted ones: each as it is now or, if it is unsound, as it was.
func (d *Comparison) columns(was, now *catalog.Relation) (accepted []*catalog.Attribute) {
	continued := map[*catalog.Attribute]bool{}
	for _, old := range was.Attributes {
		a, said := Same(was, now, old), len(d.Drift)
		if continued[a] = true; a == nil {
			d.say("column %s (%s) was dropped", old.Name, describe(old))
		} else if a.Name != old.Name {
			d.say("column %s was renamed to %s", old.Name, a.Name)
		}
		if a != nil && !widens(old, a, slices.Contains(was.Key, old.Name)) {
			after := describe(a)
			if a.ShownAs() != old.ShownAs() || a.Array != old.Array {
				after += ", so accepting it ends undo for the earlier actions that wrote it"
			}
			d.say("column %s was %s, and is now %s", a.Name, describe(old), after)
		}
		if len(d.Drift) == said {
			accepted = append(accepted, a)
			continue
		}
		kept := *old
		kept.Number = cmp.Or(a, &catalog.Attribute{}).Number // the table may have been made anew
		accepted, d.Unsound = append(accepted, &kept), append(d.Unsound, old.Name)
	}
	for _, a := range now.Attributes {
		if !continued[a] {
			d.say("column %s (%s) was added", a.Name, describe(a))
		}
	}
	return accepted
}

// foreignKeys returns the accepted ones, each with the rule that it has now.
func (d *Comparison) foreignKeys(was, now *catalog.Relation) (accepted []catalog.ForeignKey) {
	added := slices.Clone(now.ForeignKeys)
	var dropped []catalog.ForeignKey
	for _, key := range was.ForeignKeys {
		renamed := key
		renamed.Columns = slices.Clone(key.Columns)
		for i, name := range key.Columns {
			renamed.Columns[i] = cmp.Or(Same(was, now, was.Attribute(name)), &catalog.Attribute{}).Name
		}
		key.OnDelete = catalog.NoRule
		if i := slices.IndexFunc(added, func(k catalog.ForeignKey) bool { return describeKey(k) == describeKey(renamed) }); i >= 0 {
			key.OnDelete = added[i].OnDelete
			added = slices.Delete(added, i, i+1)
		} else {
			d.say("%s was dropped", describeKey(key))
			dropped = append(dropped, key)
		}
		accepted = append(accepted, key)
	}
	for _, key := range added {
		d.say("%s was added", describeKey(key))
		// A reference without its foreign key still means the same rows, unless its columns now point at others.
		if slices.ContainsFunc(dropped, func(k catalog.ForeignKey) bool { return k.Target != key.Target && slices.Equal(k.Columns, key.Columns) }) {
			d.Unsound = append(d.Unsound, key.Columns...)
		}
	}
	return accepted
}

// Same returns a column as it is now, or nil. In the same table it is known by its number, which survives a rename; in
// one that was made anew or restored from a dump, by its name.
func Same(was, now *catalog.Relation, old *catalog.Attribute) *catalog.Attribute {
	if was.OID != now.OID {
		return now.Attribute(old.Name)
	}
	if i := slices.IndexFunc(now.Attributes, func(a *catalog.Attribute) bool { return a.Number == old.Number }); i >= 0 {
		return now.Attributes[i]
	}
	return nil
}

// Successor returns what an admin who accepts a change takes a column to have become, or nil: itself or, if it was
// dropped, a new column of its name.
func Successor(was, now *catalog.Relation, name string) *catalog.Attribute {
	if a := Same(was, now, was.Attribute(name)); a != nil {
		return a
	}
	heir := now.Attribute(name)
	if slices.ContainsFunc(was.Attributes, func(other *catalog.Attribute) bool { return Same(was, now, other) == heir }) && heir != nil {
		return nil
	}
	return heir
}

// LayoutOf says what has become of the columns of a table.
func LayoutOf(was, now *catalog.Relation) catalog.Layout {
	layout := catalog.Layout{Shape: was.Shape, Became: map[string]string{}}
	for _, old := range was.Attributes {
		same := Same(was, now, old)
		if name := cmp.Or(same, &catalog.Attribute{}).Name; name != old.Name {
			layout.Became[old.Name] = name
		}
		if same != nil && was.OID == now.OID && old.Identity != "" && same.Identity != old.Identity {
			layout.Retyped = append(layout.Retyped, old.Name)
		}
	}
	return layout
}

func describe(a *catalog.Attribute) string {
	text := a.Type
	if len(a.Values) > 0 {
		text += " " + listed(a.Values)
	}
	if a.Collation != "" {
		text += " collate " + a.Collation
	}
	if a.NotNull {
		text += " not null"
	}
	switch {
	case a.Generated || a.Always:
		text += " generated"
	case a.Default != "":
		text += " with a default"
	}
	return text
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func describeKey(key catalog.ForeignKey) string {
	return fmt.Sprintf("the foreign key %s to %s %s", listed(key.Columns), key.Target, listed(key.TargetColumns))
}
