package apps

import (
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

const maxBudgets = 20

func (v *validator) budgets(path string, budgets []*catalog.Budget) {
	if len(budgets) > maxBudgets {
		v.Add(path, "passes the limit of %d budgets", maxBudgets)
	}
	seen := map[string]bool{}
	for i, b := range budgets {
		at := path + "." + strconv.Itoa(i)
		if !slices.Contains(catalog.Periods(), b.Per) {
			v.Add(at+".per", "must be one of %s", strings.Join(lists.Strings(catalog.Periods()), ", "))
		}
		if key := b.Sum + " " + string(b.Per); seen[key] {
			v.Add(at+".per", "the agent already has such a budget per %s", b.Per)
		} else {
			seen[key] = true
		}
		switch {
		case (b.RowsWritten != nil) == (b.Sum != "" || b.Max != ""):
			v.Add(at, "must have either rows_written, or sum and max")
		case b.RowsWritten == nil:
			v.sum(at, b)
		case *b.RowsWritten < 0:
			v.Add(at+".rows_written", "must be a whole number, 0 or more")
		}
	}
}

func (v *validator) sum(path string, b *catalog.Budget) {
	if summable := Summable(v.app); !slices.Contains(summable, b.Sum) {
		v.Add(path+".sum", "there is no integer or decimal column %s; write table.column%s", fault.Quote(b.Sum), fault.Hint(b.Sum, summable))
	}
	limit, err := (&catalog.Column{Type: catalog.TypeDecimal}).Parse(b.Max)
	if err != nil || strings.HasPrefix(limit, "-") {
		v.Add(path+".max", "must be a number, 0 or more")
	} else {
		b.Max = limit
	}
}

// Summable lists, as table.column, the columns on which there can be a budget.
func Summable(app *catalog.App) (paths []string) {
	for _, table := range app.Tables {
		for _, column := range table.Columns {
			if column.Type.Is().Numeric {
				paths = append(paths, table.Name+"."+column.Name)
			}
		}
	}
	return paths
}

func (d *description) budgets(old, agent *catalog.Agent) {
	texts := func(budgets []*catalog.Budget) (texts []string) {
		for _, b := range budgets {
			texts = append(texts, b.String())
		}
		return texts
	}
	d.set("give %s a budget of %s", "take from %s the budget of %s", agent.Name, texts(old.Budgets), texts(agent.Budgets))
}
