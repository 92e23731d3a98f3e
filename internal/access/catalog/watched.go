package catalog

import "slices"

// WatchedSources lists the sources in which a playbook watches a table.
func (a *App) WatchedSources() []string {
	return Databases(slices.DeleteFunc(a.AttachedTables(), func(t *Table) bool { return t.Database() == "" || !a.Watches(t) }))
}
