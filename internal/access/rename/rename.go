// Package rename carries new names to all that is written with the old ones. It finds what was renamed by comparing
// ids, and rewrites by structure: a name is changed only where it stands for that table, column, tool or agent.
package rename

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

// Map takes the names of one version of an app to those of the next. Any other name stays as it is.
type Map struct {
	before *catalog.App
	// Each holds only what was renamed, by its old name. A column's is table.column.
	tables, columns, tools, agents map[string]string
}

// Between compares two versions of an app. before must not change afterwards.
func Between(before, after *catalog.App) *Map {
	m := &Map{before: before, tables: map[string]string{}, columns: map[string]string{}, tools: map[string]string{}, agents: map[string]string{}}
	note := func(names map[string]string, key, old, now string) {
		if old != now {
			names[key] = now
		}
	}
	for _, old := range before.Tables {
		table := after.TableByID(old.ID)
		if table == nil || old.ID == 0 {
			continue
		}
		note(m.tables, old.Name, old.Name, table.Name)
		for _, op := range catalog.Ops() {
			note(m.tools, old.Tool(op), old.Tool(op), table.Tool(op))
		}
		for _, was := range old.Columns {
			if column := table.ColumnByID(was.ID); column != nil && was.ID != 0 {
				note(m.columns, old.Name+"."+was.Name, was.Name, column.Name)
			}
		}
	}
	for _, old := range before.Agents {
		if agent := after.AgentByUID(old.UID); agent != nil && old.UID != uuid.Nil {
			note(m.agents, old.Name, old.Name, agent.Name)
		}
	}
	for _, old := range before.Endpoints {
		if endpoint := successor(before, after, old); endpoint != nil && old.Expose != nil && endpoint.Expose != nil {
			note(m.tools, old.Expose.Tool, old.Expose.Tool, endpoint.Expose.Tool)
		}
	}
	return m
}

// successor finds what has become of an endpoint. It has no id, so under a new name it is known by its action.
func successor(before, after *catalog.App, old *catalog.Endpoint) *catalog.Endpoint {
	if endpoint := after.Endpoint(old.Name); endpoint != nil {
		return endpoint
	}
	heirs := slices.DeleteFunc(slices.Clone(after.Endpoints), func(e *catalog.Endpoint) bool { return e.Action != old.Action || before.Endpoint(e.Name) != nil })
	if len(heirs) != 1 {
		return nil
	}
	return heirs[0]
}

// Any reports whether anything was renamed.
func (m *Map) Any() bool { return len(m.tables)+len(m.columns)+len(m.tools)+len(m.agents) > 0 }

// Tool returns a tool's new name.
func (m *Map) Tool(name string) string { return cmp.Or(m.tools[name], name) }

// Tools lists the tools that were renamed, each beside its new name.
func (m *Map) Tools() (old, now []string) {
	for name, renamed := range m.tools {
		old, now = append(old, name), append(now, renamed)
	}
	return old, now
}

func (m *Map) table(name string) string { return cmp.Or(m.tables[name], name) }
func (m *Map) agent(name string) string { return cmp.Or(m.agents[name], name) }

// column returns the new name of a column, which a playbook may have written as thing_id.
func (m *Map) column(table *catalog.Table, name string) string {
	if table.Column(name) == nil {
		return cmp.Or(m.columns[table.Name+"."+policy.AsUID(name)], name)
	}
	return cmp.Or(m.columns[table.Name+"."+name], name)
}

// qualified is for a column that is written table.column.
func (m *Map) qualified(path string) string {
	if table, column := m.before.ColumnAt(path); table != nil {
		return m.table(table.Name) + "." + m.column(table, column.Name)
	}
	return path
}

// field is for a column that may lie beyond a reference: "amount" or "vendor.name".
func (m *Map) field(table *catalog.Table, name string) string {
	path, _ := m.path(rowOf(table), strings.Split(name, "."))
	return strings.Join(path, ".")
}

// tableOf returns the table of a table's own tool, or nil.
func tableOf(app *catalog.App, tool string) *catalog.Table {
	table, _ := app.TableOfTool(tool)
	return table
}

var word = regexp.MustCompile(`\w+`)

// Mentions lists the old names of tables and columns that a script holds as words. What a script means by a word
// cannot be known, so it is never rewritten.
func (m *Map) Mentions(script string) (names []string) {
	old := map[string]bool{}
	for name := range m.tables {
		old[name] = true
	}
	for path := range m.columns {
		_, column := m.before.ColumnAt(path)
		old[column.Name] = true
		if column.Type == catalog.TypeReference {
			old[column.Thing()] = true
		}
	}
	for _, name := range word.FindAllString(script, -1) {
		if old[name] && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
