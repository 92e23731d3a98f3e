package changeset

import (
	"slices"

	"remit/internal/gate/toolbox"
	"remit/models"
)

// resultOf describes what applyChanges answers a caller who holds some tools.
func resultOf(held []*toolbox.Tool) func() *toolbox.Schema {
	scripts := slices.ContainsFunc(held, func(tool *toolbox.Tool) bool { return tool.Kind == models.KindScript })
	messages := slices.ContainsFunc(held, sends)
	return func() *toolbox.Schema {
		row := func() *toolbox.Schema { return toolbox.Object(toolbox.String("uid", "").Needed()).AndMore() }
		step := toolbox.Object(toolbox.Count("count", "How many rows a write touched."), row().As("row", ""), toolbox.Many("rows", "", row())).AndMore()
		if messages {
			step.Properties = append(step.Properties, toolbox.String("action_uid", "The action of a message."), toolbox.Status("action_status", "That action's, as of now."),
				toolbox.Flag("delivered", "Whether a provider took the message."), toolbox.Free("error", "Why it was not sent, or may not have been."))
		}
		if scripts {
			step = &toolbox.Schema{AnyOf: []*toolbox.Schema{step, toolbox.Any("", "What a script returned.")}}
		}
		return toolbox.Object(toolbox.Many("results", "Each step's, as its own tool gives it.", step).Needed())
	}
}
