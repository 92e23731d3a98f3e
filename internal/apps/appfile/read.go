package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
	"remit/models"
)

func readTable(name string, n node) *catalog.Table {
	table, source := &catalog.Table{Name: name}, &catalog.Source{}
	var columns *node
	var database string
	n.fields(keys{
		"attach": func(n node) {
			var err error
			if source.RelationName, err = catalog.ParseRelationName(n.text()); err != nil {
				n.fail("%v", err)
			}
			table.Source = source
		},
		"source":       text(&database),
		"read_only":    flag(&source.ReadOnly),
		"volatile":     list(&source.Volatile),
		"description":  text(&table.Description),
		"renamed_from": text(&table.RenamedFrom),
		"locks":        list(&table.Locks),
		"label":        list(&table.Label),
		"untrusted":    list(&table.Sensitive.Untrusted),
		"confidential": list(&table.Sensitive.Confidential),
		"show_key": func(n node) {
			table.ShowKey = new(false)
			flag(table.ShowKey)(n)
		},
		"columns": func(n node) { columns = &n },
	})
	switch source.Database = database; {
	case database != "" && !table.Attached():
		n.fail("source says where an attached table is; also give attach: schema.table")
	case source.ReadOnly && !table.Attached():
		n.fail("read_only is for an attached table; for any other, use locks")
	case table.ShowKey != nil && !table.Attached():
		n.fail("show_key is for an attached table; any other has no key but its uid")
	case len(source.Volatile) > 0 && !table.Attached():
		n.fail("volatile lists columns of an attached table; for any other, give the column volatile: true")
	case columns == nil:
	case !table.Attached():
		named(&table.Columns, readColumn)(*columns)
	case columns.yaml.Kind == yaml.MappingNode:
		columns.fail("an attached table's types come from the database; list only the names of the columns to show, as in [name, email]")
	default:
		if source.Only = columns.list(); len(source.Only) == 0 {
			columns.fail("is empty; leave it out to show every column")
		}
	}
	return table
}

func readColumn(name string, n node) *catalog.Column {
	column := &catalog.Column{Name: name}
	if n.yaml.Kind != yaml.MappingNode {
		column.Type = catalog.Type(n.text())
		return column
	}
	var fallback *node
	n.fields(keys{
		"type":         text(&column.Type),
		"description":  text(&column.Description),
		"required":     flag(&column.Required),
		"unique":       flag(&column.Unique),
		"index":        flag(&column.Index),
		"volatile":     flag(&column.Volatile),
		"values":       list(&column.Values),
		"table":        text(&column.Table),
		"renamed_from": text(&column.RenamedFrom),
		"default":      func(n node) { fallback = &n },
	})
	switch {
	case fallback == nil || fallback.null():
	case column.Type.Is().Document && fallback.yaml.Kind != yaml.ScalarNode:
		column.Default = new(fallback.json(0).String())
	default:
		column.Default = new(fallback.text())
	}
	return column
}

func readRole(name string, n node) *catalog.Role {
	role := &catalog.Role{Name: name}
	n.fields(keys{
		"description": text(&role.Description),
		"grants":      list(&role.Grants),
		"rows":        mapping(&role.Rows, node.text),
		"redact":      mapping(&role.Redact, node.list),
		"readonly":    mapping(&role.Readonly, node.list),
	})
	return role
}

func readAgent(name string, n node) *catalog.Agent {
	agent := &catalog.Agent{Name: name}
	n.fields(keys{
		"instructions": text(&agent.Instructions),
		"roles":        list(&agent.Roles),
		"auto_approve": flag(&agent.AutoApprove),
		"budgets":      listOf(&agent.Budgets, readBudget),
		"rate_limit":   text(&agent.RateLimit),
		"renamed_from": text(&agent.RenamedFrom),
	})
	return agent
}

func readMember(email string, n node) *catalog.Member {
	member := &catalog.Member{Email: email}
	n.fields(keys{"roles": list(&member.Roles)})
	return member
}

func readEndpoint(name string, n node) *catalog.Endpoint {
	endpoint := &catalog.Endpoint{Name: name}
	n.fields(keys{
		"action": text(&endpoint.Action),
		"input":  named(&endpoint.Input, readColumn),
		"script": text(&endpoint.Script),
		"forward": func(n node) {
			forward := &catalog.Forward{}
			n.fields(answerKeys(&forward.Answers, keys{"method": text(&forward.Method), "url": text(&forward.URL), "headers": mapping(&forward.Headers, node.text)}))
			endpoint.Forward = forward
		},
		"expose": func(n node) {
			expose := &catalog.Exposure{Tool: name, Risk: models.Moderate}
			n.fields(keys{"tool": text(&expose.Tool), "description": text(&expose.Description), "risk": text(&expose.Risk)})
			if !n.null() {
				endpoint.Expose = expose
			}
		},
	})
	return endpoint
}
