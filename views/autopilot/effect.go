package autopilot

import (
	"context"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/lists"
	"remit/views/ui"
)

const (
	// fewRows is the most rows of one kind that are each shown field by field, and pageRows how many a table shows at once.
	fewRows  = 3
	pageRows = 200
)

// changeGroup is the changes of one operation on one table.
type changeGroup []actionlog.RowChange

func groupChanges(changes []actionlog.RowChange) []changeGroup {
	type key struct {
		table catalog.ID
		op    catalog.Op
	}
	return lists.Group(changeGroup(changes), func(change actionlog.RowChange) key { return key{change.Table.ID, change.Op} })
}

// changed lists the positions of the fields that any row of the group changes.
func (g changeGroup) changed() (positions []int) {
	for i := range g[0].Fields {
		if slices.ContainsFunc(g, func(row actionlog.RowChange) bool { return row.Fields[i].Changed }) {
			positions = append(positions, i)
		}
	}
	return positions
}

// sums says what each changed decimal column adds up to.
func (g changeGroup) sums() (lines []string) {
	for _, i := range g.changed() {
		column := g[0].Fields[i].Column
		if !column.Type.Is().Fractional {
			continue
		}
		total := func(side func(actionlog.FieldChange) catalog.Cell) string {
			sum := decimal.Zero
			for _, row := range g {
				if cell := side(row.Fields[i]); cell != nil {
					n, _ := decimal.NewFromString(*cell) // NaN, which only plain SQL can store, adds nothing
					sum = sum.Add(n)
				}
			}
			return ui.Grouped(sum.StringFixed(max(0, -sum.Exponent())))
		}
		before := total(func(f actionlog.FieldChange) catalog.Cell { return f.Before })
		after := total(func(f actionlog.FieldChange) catalog.Cell { return f.After })
		text := map[catalog.Op]string{catalog.Create: after, catalog.Delete: before, catalog.Update: before + " before and " + after + " after"}[g[0].Op]
		lines = append(lines, ui.ColumnLabel(column)+" totals "+text+".")
	}
	return lines
}

// pageKey is the parameter that says where the group's table starts.
func (g changeGroup) pageKey() string { return string(g[0].Op) + "_" + g[0].Table.Name }

func (g changeGroup) page(ctx context.Context) (from, to int) {
	from, _ = strconv.Atoi(ui.Param(ctx, g.pageKey()))
	from = max(0, min(from, len(g)-1))
	return from, min(len(g), from+pageRows)
}

// nameOf is empty for a new row with no name, whose uid would tell a person nothing.
func nameOf(change actionlog.RowChange) string {
	if change.Op == catalog.Create && change.Label == catalog.Label(nil, catalog.Row{catalog.UIDColumn: new(change.UID.String())}) {
		return ""
	}
	return change.Label
}

func unchanged(change actionlog.RowChange) []actionlog.FieldChange {
	return slices.DeleteFunc(slices.Clone(change.Fields), func(f actionlog.FieldChange) bool { return f.Changed || f.Column.Builtin() })
}

func diffHeaders(op catalog.Op) []string {
	if op == catalog.Update {
		return []string{"Field", "Before", "After"}
	}
	return []string{"Field", "Value"}
}
