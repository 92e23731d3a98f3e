package apps

import (
	"cmp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// of follows the name of something in a source.
func of(source string) string {
	if source == "" {
		return ""
	}
	return " in the source " + source
}

// source says what has changed about where a table's rows are.
func (d *description) source(old, table *catalog.Table) {
	now := table.Source
	if old == nil {
		d.say("attach %s%s as %s (%s)", now, of(table.Database()), table.Name, cmp.Or(strings.Join(catalog.Names(table.Columns), ", "), "only its uid"))
		d.toggle("make %s read-only", "", table.Name, false, now.ReadOnly)
		return
	}
	was := old.Source
	if old.Name != table.Name {
		d.say("rename table %s to %s", old.Name, table.Name)
	}
	d.toggle("make %s read-only", "let %s be written", table.Name, was.ReadOnly, now.ReadOnly)
	switch drift := strings.Join(now.Drift, "; "); {
	case drift != "" && !slices.Equal(was.Drift, now.Drift):
		d.say("note that the schema of %s has changed: %s. Meanwhile %s", table.Name, drift, table.Consequence())
	case len(now.Accepted) > 0:
		d.say("accept the changed schema of %s: %s", table.Name, strings.Join(now.Accepted, "; "))
	case drift == "" && len(was.Drift) > 0:
		d.say("note that the schema of %s is the accepted one again", table.Name)
	case !sameJSON(was.Relation, now.Relation) || !sameJSON(was.Baseline, now.Baseline):
		d.say("read the definition of %s again", now)
	}
	d.set("show in %s %s", "stop showing in %s %s", table.Name, catalog.Names(slices.Concat(old.Columns, old.WithdrawnColumns)), catalog.Names(slices.Concat(table.Columns, table.WithdrawnColumns)))
}
