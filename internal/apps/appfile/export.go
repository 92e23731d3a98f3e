package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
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
		nest("rules", byName(app.Rules, writeRule)).
		nest("webhooks", byName(app.Webhooks, writeHook)).
		autopilot(app)
	return yaml.Dump(file.Node, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

func writeTable(table *catalog.Table) (string, *yaml.Node) {
	if source := table.Source; source != nil {
		return table.Name, block().text("source", source.Database).text("attach", source.String()).flag("read_only", source.ReadOnly).text("description", table.Description).
			put("label", sequence(table.Label)).put("locks", sequence(table.Locks)).put("columns", sequence(source.Only)).put("volatile", sequence(source.Volatile)).
			put("show_key", hiddenKey(table)).sensitive(table.Sensitive).Node
	}
	return table.Name, block().text("description", table.Description).put("label", sequence(table.Label)).put("locks", sequence(table.Locks)).
		sensitive(table.Sensitive).nest("columns", byName(table.Columns, writeColumn)).Node
}

func (b builder) sensitive(columns catalog.Sensitive) builder {
	return b.put("untrusted", sequence(columns.Untrusted)).put("confidential", sequence(columns.Confidential))
}

// hiddenKey says that a serial key is not shown, so that it is not wherever the file is applied.
func hiddenKey(table *catalog.Table) *yaml.Node {
	if table.ShowsKey() || !table.HasSerial() || len(table.Source.Only) > 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "false"}
}

func writeColumn(column *catalog.Column) (string, *yaml.Node) {
	m := inline().text("type", string(column.Type)).put("values", sequence(column.Values)).text("table", column.Table).
		flag("required", column.Required).flag("unique", column.Unique).flag("index", column.Index).flag("volatile", column.Volatile)
	if column.Default != nil {
		fallback := scalar(*column.Default)
		if column.Type.JSONKind() != exactjson.String {
			fallback.Tag = ""
		}
		m.put("default", fallback)
	}
	m.text("description", column.Description)
	if len(m.Content) == 2 && column.Type != "" {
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
		m.nest("forward", block().text("method", forward.Method).text("url", forward.URL).nest("headers", sorted(forward.Headers, scalar)).answers(forward.Answers))
	}
	return endpoint.Name, m.text("script", endpoint.Script).Node
}
