package attach

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// Drift says how a table differs from what an admin accepted. Only what shapes its tools counts: comments, indexes,
// checks, partitions and any trigger but ours may change freely. now is nil if the table is gone.
func Drift(source *catalog.Source, ours []string, now *Found) (lines []string) {
	if now == nil {
		return []string{source.String() + " is gone: it was dropped or renamed"}
	}
	was := source.Relation
	differ := func(what, before, after string) {
		if before != after {
			lines = append(lines, fmt.Sprintf("%s was %s, and is now %s", what, before, after))
		}
	}
	differ("it", "a "+string(was.Kind), "a "+string(now.Kind))
	continued := map[*catalog.Attribute]bool{}
	for _, old := range was.Attributes {
		a := Successor(was, &now.Relation, old.Name)
		if a == nil {
			lines = append(lines, fmt.Sprintf("column %s (%s) was dropped", old.Name, describe(old)))
			continue
		}
		continued[a] = true
		if a.Name != old.Name {
			lines = append(lines, fmt.Sprintf("column %s was renamed to %s", old.Name, a.Name))
		}
		after := describe(a)
		if a.ShownAs() != old.ShownAs() || a.Array != old.Array {
			after += ", so accepting it ends undo for the earlier actions that wrote it"
		}
		differ("column "+a.Name, describe(old), after)
	}
	for _, a := range now.Attributes {
		if !continued[a] {
			lines = append(lines, fmt.Sprintf("column %s (%s) was added", a.Name, describe(a)))
		}
	}
	differ("the primary key", listed(was.Key), listed(now.Key))
	before, after := foreignKeys(was), foreignKeys(&now.Relation)
	for _, key := range slices.Concat(before, after) {
		if !slices.Contains(after, key) {
			lines = append(lines, key+" was dropped")
		} else if !slices.Contains(before, key) {
			lines = append(lines, key+" was added")
		}
	}
	for _, name := range ours {
		if !slices.Contains(now.Firing, name) {
			lines = append(lines, "Remit's trigger "+name+" was dropped or disabled")
		}
	}
	return lines
}

// Successor returns what has become of a column, or nil. In the same table it is known by its number, which survives
// a rename; in one that was made anew or restored from a dump, by its name.
func Successor(was, now *catalog.Relation, name string) *catalog.Attribute {
	old := was.Attribute(name)
	for _, a := range now.Attributes {
		if was.OID == now.OID && a.Number == old.Number {
			return a
		}
	}
	return now.Attribute(name)
}

func describe(a *catalog.Attribute) string {
	text := a.Type
	if len(a.Values) > 0 {
		text += " " + listed(a.Values)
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

func foreignKeys(relation *catalog.Relation) (keys []string) {
	for _, key := range relation.ForeignKeys {
		text := fmt.Sprintf("the foreign key %s to %s %s", listed(key.Columns), key.Target, listed(key.TargetColumns))
		if key.OnDelete != catalog.NoRule {
			text += " on delete " + string(key.OnDelete)
		}
		keys = append(keys, text)
	}
	return keys
}
