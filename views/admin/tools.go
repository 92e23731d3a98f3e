package admin

import (
	"slices"

	"remit/internal/gate/toolbox"
)

// grantedFirst puts the tools that a role gave before those that follow from them.
func grantedFirst(tools []*toolbox.Tool) []*toolbox.Tool {
	return slices.SortedStableFunc(slices.Values(tools), func(a, b *toolbox.Tool) int { return min(1, len(b.Roles)) - min(1, len(a.Roles)) })
}
