package appfile

import (
	"strconv"

	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
)

func readBudget(n node) *catalog.Budget {
	budget := &catalog.Budget{}
	n.fields(keys{
		"rows_written": func(n node) { budget.RowsWritten = catalog.ParseRows(n.text()) },
		"sum":          text(&budget.Sum),
		"max":          text(&budget.Max),
		"per":          text(&budget.Per),
	})
	return budget
}

func writeBudget(budget *catalog.Budget) *yaml.Node {
	number := func(digits string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: digits} }
	m := inline()
	if budget.RowsWritten != nil {
		m.put("rows_written", number(strconv.FormatInt(*budget.RowsWritten, 10)))
	} else {
		m.text("sum", budget.Sum).put("max", number(budget.Max))
	}
	return m.text("per", string(budget.Per)).Node
}
