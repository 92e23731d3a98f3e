package remote

import (
	"slices"

	"remit/internal/access/catalog"
)

// Reviewable lists the tools of a binding that can be given a level and be granted.
func Reviewable(app *catalog.App, binding *catalog.Binding) []Bound {
	return slices.DeleteFunc(BoundTo(app), func(b Bound) bool { return b.Binding != binding || b.Accepted.Flaw != "" })
}
