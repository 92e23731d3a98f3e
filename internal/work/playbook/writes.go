package playbook

import (
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/analysis"
	"remit/internal/tools/records"
	"remit/models"
)

// findWrites notes where the call has the arguments of a write to a table.
func (c *call) findWrites(tools *toolbox.Set, written exactjson.Value) {
	if c.tool.Kind == models.KindWrite {
		c.writes = [][]string{nil}
	}
	for i, step := range written.Get("steps").Items {
		// A name that is folded, or itself a template, is no tool's yet.
		if tool := tools.Get(step.Get("tool").Text); c.tool.Steps != nil && (tool == nil || tool.Kind == models.KindWrite) {
			c.writes = append(c.writes, []string{"steps", strconv.Itoa(i), "arguments"})
		}
	}
}

// isExpression reports whether the text at a path is such a write's filter, one of its formulas, or an aggregate's having.
func (c *call) isExpression(path []string) bool {
	if slices.Equal(path, []string{"having"}) && (c.tool.Name == analysis.Aggregate || c.tool.Name == analysis.Draw) {
		return true
	}
	return slices.ContainsFunc(c.writes, func(at []string) bool {
		if len(path) <= len(at) || !slices.Equal(path[:len(at)], at) {
			return false
		}
		rest := path[len(at):]
		return len(rest) == 1 && rest[0] == "filter" || len(rest) == 2 && rest[0] == "compute"
	})
}

// checkMany checks the columns in a step's compute and match, as far as they are written out.
func (c *call) checkMany(written exactjson.Value) {
	switch match := written.Get("match"); {
	case c.tool.Op == catalog.Update:
		formulas := written.Get("compute")
		formulas.Items = slices.Clone(formulas.Items)
		for i, formula := range formulas.Items {
			if strings.Contains(formula.Text, "{{") {
				formulas.Items[i].Text = "null"
			}
		}
		_, err := records.ComputationOf(c.view, c.arguments.With("compute", formulas))
		c.problems.Take("", err)
	case c.tool.Input.Property("match") != nil && c.tool.Op == catalog.Create && len(match.Items) > 0 && !strings.Contains(match.String(), "{{"):
		_, err := records.Key(c.view, match.Strings())
		c.problems.Take("", err)
	}
}
