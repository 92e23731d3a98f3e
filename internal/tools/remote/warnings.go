package remote

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// Warnings says where an app does not get from a server what it asks for: a tool is withheld, or is named in a grant
// or a level and does not exist.
func Warnings(app *catalog.App, binding *catalog.Binding) (warnings []string) {
	var known []string
	for _, tool := range binding.Server.Tools {
		switch {
		case tool.Gone:
			continue
		case tool.Changed != nil:
			warnings = append(warnings, binding.Action(tool.Name)+" has changed, and is withheld until an admin accepts the difference")
		case !tool.Offered():
			warnings = append(warnings, fault.Quote(binding.Action(tool.Name))+" is withheld. "+tool.Accepted.Flaw)
		}
		known = append(known, tool.Name)
	}
	named := slices.Collect(maps.Keys(binding.Risk))
	for _, role := range app.Roles {
		for _, grant := range role.Grants {
			if tool, ok := strings.CutPrefix(grant, binding.Action("")); ok && tool != "*" {
				named = append(named, tool)
			}
		}
	}
	slices.Sort(named)
	for _, tool := range slices.Compact(named) {
		if !slices.Contains(known, tool) {
			warnings = append(warnings, fmt.Sprintf("%s has no tool %s%s", binding.Name, fault.Quote(tool), fault.Hint(tool, known)))
		}
	}
	return warnings
}
