package playbook

import (
	"cmp"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

// Rule refuses a rule on a tool that is not there or that a rule cannot bind by its name, or whose condition names what
// the tool does not take.
func (i Inspector) Rule(app *catalog.App, rule *catalog.Rule) error {
	tools, _ := i.Toolbox.Everything(app)
	for _, name := range rule.Tools {
		tool := cmp.Or(tools.Get(name), tools.Endpoint(name), tools.Withheld(name))
		table, _ := app.TableOfTool(name)
		switch {
		case table != nil || (tool != nil && tool.Kind.Is().WritesRows && tool.Kind != models.KindScript):
			return fault.Field("tools", "other tools can make the same writes as %s, so name the table and its ops instead", name)
		case tool == nil:
			return fault.Field("tools", "there is no tool %s that a rule can hold", fault.Quote(name))
		case tool.Kind.Is().ReadOnly || tool.Kind.Is().Answered:
			return fault.Field("tools", "%s only reads or asks, so it cannot be held; take its grant away instead", name)
		case tool.Kind == models.KindDraft:
			return fault.Field("tools", "a draft is judged as the call inside it, so name that tool instead")
		}
		if err := checkArguments(app, tool, rule.When); err != nil {
			return err
		}
	}
	return nil
}
