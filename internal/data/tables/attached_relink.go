package tables

import (
	"context"
	"encoding/json"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// unshownLinks names the columns that a foreign key's rule may empty or reset, and that no image has since they are not shown.
func unshownLinks(table *catalog.Table) (names []string) {
	relation := table.Source.Relation
	for _, key := range relation.ForeignKeys {
		for _, name := range key.Columns {
			shown := slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return slices.Contains(c.Stored.In, name) })
			if key.OnDelete != catalog.NoRule && key.OnDelete != catalog.RuleCascade && !shown && !slices.Contains(relation.Key, name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// relink puts back the unshown links that the effect changed, now that the rows to which they referred are there again.
func (r reversal) relink(ctx context.Context) error {
	for _, t := range slices.Concat(r.layers...) {
		table := t.view.Table
		links := unshownLinks(table)
		for _, change := range t.changes {
			uid, exact := change.UID.String(), record{}
			for _, name := range links {
				was := r.earliest[uid][name]
				if change.Op() != catalog.Update || was == nil {
					continue
				}
				var before, after catalog.Cell
				_ = json.Unmarshal(was, &before) // the trigger wrote both
				_ = json.Unmarshal(storedRecord(change.After)[name], &after)
				st, now := r.on(t.view), "t."+quote(name)+"::text"
				others, err := st.column(ctx, "SELECT 1 FROM "+storedName(r.viewer.App, table)+" t WHERE "+st.storedRowsIn(table, []string{uid})+
					" AND "+now+" IS DISTINCT FROM "+st.value(catalog.TypeText, before)+" AND "+now+" IS DISTINCT FROM "+st.value(catalog.TypeText, after))
				if err != nil {
					return err
				}
				if len(others) > 0 {
					return fault.New(fault.Conflict, "%s have since been made to refer to something else.", rowsOf(t.view))
				}
				exact[name] = was
			}
			if len(exact) == 0 {
				continue
			}
			if err := r.UpdateAll(ctx, t.view, []Edit{{UID: uid, exact: exact}}); err != nil {
				return err
			}
		}
	}
	return nil
}
