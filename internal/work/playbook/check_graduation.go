package playbook

import (
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
)

// Graduation refuses one for a tool that does not exist, or whose condition names no argument of it.
func (i Inspector) Graduation(app *catalog.App, graduation *catalog.Graduation) error {
	tools, _ := i.Toolbox.Everything(app)
	tool := tools.Get(graduation.Tool)
	if tool == nil {
		return fault.Field("tool", "there is no tool %s", fault.Quote(graduation.Tool))
	}
	if tool.Kind.Is().ReadOnly && graduation.Tier == catalog.DraftAndApprove {
		return fault.Field("tier", "%s only reads, so it cannot be held; take its grant away instead", tool.Name)
	}
	return checkArguments(app, tool, graduation.When)
}

// checkArguments checks a condition on a tool's arguments, if there is one.
func checkArguments(app *catalog.App, tool *toolbox.Tool, when string) error {
	if when == "" {
		return nil
	}
	condition, err := expr.ParseTemplate(when)
	if err != nil {
		return toolbox.Blame("when", err)
	}
	kind, err := condition.Kind(expr.Scope{Location: app.Location(), Resolve: func(path []string) (expr.Field, error) {
		schema := tool.Input
		if tool.Name == catalog.UpdateRecords && path[0] == "values" {
			return expr.Field{}, nil
		}
		for _, key := range path {
			if schema.Open || schema.Type == "" || (schema.Foreign != nil && len(schema.Properties) == 0) {
				break
			}
			if schema = schema.Property(key); schema == nil {
				return expr.Field{}, fault.New(fault.Invalid, "%s has no argument %s", tool.Name, strings.Join(path, "."))
			}
		}
		return expr.Field{}, nil
	}})
	if err == nil && kind != expr.Bool && condition.Path() == nil {
		err = fault.New(fault.Invalid, "must be a condition such as amount < 100")
	}
	return toolbox.Blame("when", err)
}
