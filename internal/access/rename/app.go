package rename

import (
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
)

// Definition rewrites, in place, all that an app says in the old names.
func (m *Map) Definition(app *catalog.App) {
	if !m.Any() {
		return
	}
	var columns []*catalog.Column
	for _, table := range app.Tables {
		columns = append(columns, table.Columns...)
		if old := m.before.TableByID(table.ID); old != nil {
			for _, names := range [][]string{table.Label, table.Sensitive.Untrusted, table.Sensitive.Confidential} {
				respellAll(names, func(name string) string { return m.column(old, name) })
			}
		}
	}
	for _, endpoint := range app.Endpoints {
		columns = append(columns, endpoint.Input...)
	}
	for _, column := range columns {
		column.Table = m.table(column.Table)
	}
	for _, role := range app.Roles {
		m.role(role)
	}
	for _, agent := range app.Agents {
		for _, budget := range agent.Budgets {
			budget.Sum = m.qualified(budget.Sum)
		}
	}
	respellAll(app.Outbound.ExcludeRecipientsIn, m.qualified)
	for _, g := range app.Graduations {
		g.Tool, g.When, g.OptedIn = m.Tool(g.Tool), m.when(g), m.qualified(g.OptedIn)
	}
	for _, rule := range app.Rules {
		m.rule(rule)
	}
	templates := map[string]string{}
	for _, playbook := range app.Playbooks {
		maps.Copy(templates, m.Playbook(playbook).templates)
	}
	for name, text := range templates {
		app.Template(name).Text = text
	}
}

func (m *Map) role(role *catalog.Role) {
	respellAll(role.Grants, m.grant)
	role.Rows = byTable(m, role.Rows, m.rowLimit)
	columns := func(table *catalog.Table, names []string) []string {
		respellAll(names, func(name string) string { return m.column(table, name) })
		return names
	}
	role.Redact, role.Readonly = byTable(m, role.Redact, columns), byTable(m, role.Readonly, columns)
}

func (m *Map) rule(rule *catalog.Rule) {
	respellAll(rule.Tools, m.Tool)
	table := m.before.Table(rule.Table)
	if table == nil {
		return
	}
	row := rowOf(table)
	respelling := expr.Respelling{Path: m.within(&shape{members: map[string]*shape{"old": row, "new": row, expr.Changed: row}})}
	rule.Table, rule.When, rule.Owner = m.table(rule.Table), respelling.Filter(rule.When), respelling.Filter(rule.Owner)
	if total := rule.Total; total != nil {
		total.Sum, total.By = m.column(table, total.Sum), m.column(table, total.By)
	}
}

func (m *Map) grant(grant string) string {
	noun, verb, _ := strings.Cut(grant, ":")
	switch {
	case grant == policy.ChatWith(verb):
		return policy.ChatWith(m.agent(verb))
	case verb == "*" || slices.Contains(catalog.Ops(), catalog.Op(verb)):
		return m.table(noun) + ":" + verb
	}
	return grant
}

func (m *Map) rowLimit(table *catalog.Table, source string) string {
	return expr.Respelling{
		Path: func(path []string) []string {
			if slices.Contains([]string{"agent.name", "user.email", "user.uid"}, strings.Join(path, ".")) {
				return path
			}
			return m.within(rowOf(table))(path)
		},
		Text: func(subject []string, text string) string {
			if strings.Join(subject, ".") == "agent.name" {
				return m.agent(text)
			}
			return text
		},
	}.Expression(source)
}

// byTable rewrites what is keyed by the names of tables.
func byTable[T any](m *Map, entries map[string]T, change func(*catalog.Table, T) T) map[string]T {
	out := maps.Clone(entries)
	clear(out)
	for name, value := range entries {
		if table := m.before.Table(name); table != nil {
			value = change(table, value)
		}
		out[m.table(name)] = value
	}
	return out
}

func respellAll(names []string, respell func(string) string) {
	for i, name := range names {
		names[i] = respell(name)
	}
}
