package apps

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/models"
)

// copyOf is Clone for a definition that may hold renames. A transaction that is run again must start from the original.
func copyOf(file *catalog.App) *catalog.App {
	app := file.Clone()
	for i, table := range file.Tables {
		app.Tables[i].RenamedFrom = table.RenamedFrom
		for j, column := range table.Columns {
			app.Tables[i].Columns[j].RenamedFrom = column.RenamedFrom
		}
	}
	for i, agent := range file.Agents {
		app.Agents[i].RenamedFrom = agent.RenamedFrom
	}
	return app
}

// adopt replaces app's definition with a file's. What the file knows only by name keeps its identity, and what a
// file cannot say is carried over.
func adopt(app, file *catalog.App) error {
	var problems fault.Problems
	tableNames := func(t *catalog.Table) (string, string) { return t.Name, t.RenamedFrom }
	columnNames := func(c *catalog.Column) (string, string) { return c.Name, c.RenamedFrom }
	agentNames := func(a *catalog.Agent) (string, string) { return a.Name, a.RenamedFrom }

	for _, table := range file.AttachedTables() {
		// Where its rows are says which table it is, whatever it is called.
		if old := attachedLike(app, table.Source.RelationName); old != nil && old.Name != table.Name {
			table.RenamedFrom = old.Name
		}
	}
	renamed := map[string]string{}
	leftOut := match(&problems, "tables.", app.Tables, file.Tables, tableNames, func(old, table *catalog.Table) {
		table.ID, table.Imported, renamed[old.Name] = old.ID, old.Imported, table.Name
		if table.Attached() {
			table.ShowKey = cmp.Or(table.ShowKey, old.ShowKey)
		}
		match(&problems, "tables."+table.Name+".columns.", old.Columns, table.Columns, columnNames, func(old, column *catalog.Column) {
			column.ID = old.ID
		})
	})
	for _, table := range leftOut {
		if !table.Imported && !table.Attached() {
			continue
		}
		for _, column := range table.Columns {
			if name, found := renamed[column.Table]; found {
				column.Table = name
			}
		}
		file.Tables = append(file.Tables, table)
	}
	match(&problems, "agents.", app.Agents, file.Agents, agentNames, func(old, agent *catalog.Agent) {
		agent.UID, agent.Paused = old.UID, old.Paused
	})

	for _, playbook := range file.Playbooks {
		stored := cmp.Or(app.Playbook(playbook.Name), playbook)
		playbook.Paused, playbook.Source = stored.Paused, stored.Source
	}
	file.UID = app.UID
	file.Version = app.Version
	file.LastID = app.LastID
	file.Retired, file.Links = app.Retired, app.Links
	file.StandIns = app.StandIns
	*app = *file
	return problems.Err()
}

// match pairs each wanted thing with the existing one that it continues, and returns the existing ones left over.
// A rename that has already happened is no error, so a file can be applied twice.
func match[T any](problems *fault.Problems, path string, existing, wanted []*T, names func(*T) (name, renamedFrom string), pair func(old, now *T)) []*T {
	free, origins := map[string]*T{}, map[string]string{}
	for _, old := range existing {
		name, _ := names(old)
		free[name] = old
	}
	for _, now := range wanted {
		name, from := names(now)
		origins[name] = from
	}
	paired := map[*T]bool{}
	take := func(name string, now *T) {
		pair(free[name], now)
		paired[now], paired[free[name]] = true, true
		delete(free, name)
	}
	// One rename can free the name that another needs.
	for progress := true; progress; {
		progress = false
		for _, now := range wanted {
			if name, from := names(now); !paired[now] && free[from] != nil && free[name] == nil {
				take(from, now)
				progress = true
			}
		}
	}
	for _, now := range wanted {
		name, from := names(now)
		if paired[now] || free[name] == nil {
			continue
		}
		if _, stays := origins[from]; free[from] != nil && !stays {
			problems.Add(path+name+".renamed_from", "both %s and %s exist; remove one of them first", from, name)
		} else if from != name && swaps(origins, name) {
			problems.Add(path+name+".renamed_from", "a file that swaps names would swap them back when applied again; go by way of a third name")
		}
		take(name, now)
	}
	return slices.DeleteFunc(slices.Clone(existing), func(old *T) bool { return paired[old] })
}

// swaps reports whether following renames back from name leads to name again.
func swaps(origins map[string]string, name string) bool {
	at := name
	for range origins {
		if at = origins[at]; at == name {
			return true
		}
	}
	return false
}

// assignIDs gives identities to what is new or retyped, and retires those that go. It returns, by each retyped
// column's new id, its old one.
func assignIDs(before, app *catalog.App) map[catalog.ID]catalog.ID {
	next := func() catalog.ID {
		app.LastID = max(app.LastID+1, catalog.FirstID)
		return app.LastID
	}
	for _, table := range app.Tables {
		if before.TableByID(table.ID) == nil {
			table.ID = next()
		}
	}
	retyped, live := map[catalog.ID]catalog.ID{}, map[catalog.ID]bool{}
	became := map[catalog.ID]catalog.Retired{}
	for _, table := range app.Tables {
		old := before.TableByID(table.ID)
		for _, column := range table.Columns {
			if old != nil && old.ColumnByID(column.ID) != nil {
				column.Header = old.ColumnByID(column.ID).Header // no form and no file can say it
			}
			if old == nil || old.ColumnByID(column.ID) == nil {
				column.ID = next()
			} else if was := old.ColumnByID(column.ID); (was.Type != column.Type && (table.Attached() || !was.Type.SpelledAs(column.Type))) ||
				(was.Type == catalog.TypeReference && before.Table(was.Table).ID != app.Table(column.Table).ID) {
				column.ID = next()
				retyped[column.ID], became[was.ID] = was.ID, retirement(app, table, was, column)
			}
			live[column.ID] = true
		}
		live[table.ID] = true
	}

	members := sync.OnceValue(func() (all []*policy.Access) {
		for _, member := range before.Members {
			all = append(all, policy.For(before, policy.Caller{Person: &models.Person{Email: member.Email}}))
		}
		return all
	})
	retire := func(table *catalog.Table, id catalog.ID, was catalog.Retired) {
		if live[id] {
			return
		}
		was.At = time.Now().UTC()
		for _, member := range members() {
			if view := member.View(table); view.Sees(id) || (id == table.ID && view.Whole()) {
				was.SeenBy = append(was.SeenBy, member.Person.Email)
			}
		}
		if app.Retired == nil {
			app.Retired = map[catalog.ID]catalog.Retired{}
		}
		app.Retired[id] = was
	}
	for _, table := range before.Tables {
		retire(table, table.ID, catalog.Retired{Name: table.Name})
		for _, column := range table.Columns {
			was, retyped := became[column.ID]
			if !retyped {
				was = catalog.Retired{Name: column.Name, Type: column.Type}
			}
			retire(table, column.ID, was)
		}
	}
	for _, agent := range app.Agents {
		if agent.UID == uuid.Nil {
			agent.UID = models.NewUID()
		}
	}
	return retyped
}

// retirement says what has become of a retyped column. How the team converted one of their own, Remit cannot know.
func retirement(app *catalog.App, table *catalog.Table, was, column *catalog.Column) catalog.Retired {
	retired := catalog.Retired{Name: was.Name, Type: was.Type, Became: column.ID}
	if !table.Attached() && was.Type.Fits(column.Type) {
		retired.As, retired.Zone = column.Type, app.Timezone
	}
	return retired
}
