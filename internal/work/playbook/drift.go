package playbook

import (
	"fmt"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
)

// awaitSchema is the blockage of a run that needs what a change of schema has withdrawn.
const awaitSchema = "It waits until an admin accepts the changed schema of a table that it needs."

// misses reports whether a playbook that works in an app as it was accepted does not in one that lacks something of that.
func (i Inspector) misses(accepted, lacking *catalog.App, playbook *catalog.Playbook) bool {
	return lacking != accepted && i.Playbook(lacking, playbook) != nil && i.Playbook(accepted, playbook) == nil
}

// gaps remembers which playbooks cannot do without which columns.
type gaps map[string]bool

// inEvent reports whether a migration has kept from an event a column that a playbook names. Such a run would go on
// without the value for good.
func (g gaps) inEvent(i Inspector, app *catalog.App, playbook *catalog.Playbook, change delta.Change) bool {
	table, image := app.TableByID(change.Table), change.Row()
	if image[catalog.ShapeColumn] == nil && len(table.WithdrawnColumns) == 0 {
		return false
	}
	var absent []catalog.ID
	for _, column := range slices.Concat(table.Columns, table.WithdrawnColumns) {
		if _, present := image[column.ID]; !present || table.Withdraws(column.ID) {
			absent = append(absent, column.ID)
		}
	}
	key := fmt.Sprint(app.UID, app.Version, playbook.Name, absent)
	if _, known := g[key]; !known {
		accepted := app.AsAccepted()
		lacking := accepted.Clone()
		table = lacking.TableByID(table.ID)
		table.Columns = slices.DeleteFunc(table.Columns, func(c *catalog.Column) bool { return slices.Contains(absent, c.ID) })
		g[key] = i.misses(accepted, lacking, playbook)
	}
	return g[key]
}
