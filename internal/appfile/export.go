package appfile

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"remit/internal/catalog"
)

// Export writes an app's file. Applying it changes nothing.
func Export(app *catalog.App) ([]byte, error) {
	file := block().
		text("app", app.Slug).text("name", app.Name).text("timezone", app.Timezone).text("approval_expiry", app.ApprovalExpiry).
		nest("tables", byName(app.Tables, writeTable)).
		nest("tool_servers", byName(app.Bindings, writeBinding)).
		nest("roles", byName(app.Roles, writeRole)).
		nest("agents", byName(app.Agents, writeAgent)).
		nest("members", byName(app.Members, writeMember)).
		nest("endpoints", byName(app.Endpoints, writeEndpoint)).
		autopilot(app)
	return yaml.Dump(file.Node, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

func writeTable(table *catalog.Table) (string, *yaml.Node) {
	if source := table.Source; source != nil {
		return table.Name, block().text("attach", source.String()).flag("read_only", source.ReadOnly).text("description", table.Description).
			put("locks", sequence(table.Locks)).put("columns", sequence(source.Only)).Node
	}
	return table.Name, block().text("description", table.Description).put("locks", sequence(table.Locks)).
		nest("columns", byName(table.Columns, writeColumn)).Node
}

func writeColumn(column *catalog.Column) (string, *yaml.Node) {
	m := inline().text("type", string(column.Type)).put("values", sequence(column.Values)).text("table", column.Table).
		flag("required", column.Required).flag("unique", column.Unique).flag("index", column.Index)
	if column.Default != nil {
		fallback := scalar(*column.Default)
		if slices.Contains([]catalog.Type{catalog.TypeInteger, catalog.TypeDecimal, catalog.TypeBoolean}, column.Type) {
			fallback.Tag = ""
		}
		m.put("default", fallback)
	}
	if m.text("description", column.Description); len(m.Content) == 2 && column.Type != "" {
		return column.Name, m.Content[1]
	}
	return column.Name, m.Node
}

func writeRole(role *catalog.Role) (string, *yaml.Node) {
	return role.Name, block().text("description", role.Description).put("grants", sequence(role.Grants)).
		nest("rows", sorted(role.Rows, scalar)).
		nest("redact", sorted(role.Redact, sequence)).
		nest("readonly", sorted(role.Readonly, sequence)).Node
}

func writeAgent(agent *catalog.Agent) (string, *yaml.Node) {
	return agent.Name, block().text("instructions", agent.Instructions).put("roles", sequence(agent.Roles)).flag("auto_approve", agent.AutoApprove).
		text("rate_limit", agent.RateLimit).put("budgets", items(agent.Budgets, writeBudget)).Node
}

func writeMember(member *catalog.Member) (string, *yaml.Node) {
	return member.Email, inline().put("roles", sequence(member.Roles)).Node
}

func writeEndpoint(endpoint *catalog.Endpoint) (string, *yaml.Node) {
	m := block().text("action", endpoint.Action).nest("input", byName(endpoint.Input, writeColumn))
	if expose := endpoint.Expose; expose != nil {
		m.nest("expose", block().text("tool", expose.Tool).text("description", expose.Description).text("risk", string(expose.Risk)))
	}
	if forward := endpoint.Forward; forward != nil {
		m.nest("forward", block().text("method", forward.Method).text("url", forward.URL).nest("headers", sorted(forward.Headers, scalar)))
	}
	return endpoint.Name, m.text("script", endpoint.Script).Node
}

// builder makes a YAML mapping, leaving out whatever is empty.
type builder struct{ *yaml.Node }

func block() builder  { return builder{&yaml.Node{Kind: yaml.MappingNode}} }
func inline() builder { return builder{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

func (b builder) put(key string, value *yaml.Node) builder {
	if value != nil {
		b.Content = append(b.Content, scalar(key), value)
	}
	return b
}

func (b builder) text(key, value string) builder {
	if value == "" {
		return b
	}
	return b.put(key, scalar(value))
}

func (b builder) flag(key string, set bool) builder {
	if !set {
		return b
	}
	return b.put(key, &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
}

func (b builder) nest(key string, inner builder) builder {
	if len(inner.Content) == 0 {
		return b
	}
	return b.put(key, inner.Node)
}

func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.Contains(text, "\n") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

func sequence[T ~string](items []T) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, scalar(string(item)))
	}
	return n
}

func byName[T any](things []*T, write func(*T) (string, *yaml.Node)) builder {
	b := block()
	for _, thing := range things {
		b.put(write(thing))
	}
	return b
}

func sorted[T any](entries map[string]T, write func(T) *yaml.Node) builder {
	b := block()
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		b.put(key, write(entries[key]))
	}
	return b
}
