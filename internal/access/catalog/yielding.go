package catalog

import "slices"

// Tools of Remit's whose names were not set aside from the start.
const (
	DeleteWhere = "deleteWhere"
	RunQuery    = "runQuery"
)

// Yields reports whether a name is that of one of those. An endpoint or a tool server may have it, and then keeps it.
func Yields(name string) bool { return name == DeleteWhere || name == RunQuery }

// Displaces reports whether the app has taken such a name for a tool of its own. Remit's is then offered to nobody in
// the app, so that the name means one thing to every caller, playbook and graduation.
func (a *App) Displaces(name string) bool {
	if !Yields(name) {
		return false
	}
	servers := slices.DeleteFunc(slices.Clone(a.Bindings), func(b *Binding) bool {
		if b.Server == nil {
			return true
		}
		tool := b.Server.Tool(name)
		return tool == nil || tool.Gone
	})
	// Two servers that clash both get their prefix.
	return a.EndpointOfTool(name) != nil || len(servers) == 1 && !servers[0].Server.Tool(name).Late
}

// AnyTable returns, for a tool that writes to whichever table an argument names, that argument and the operation.
func (a *App) AnyTable(tool string) (argument string, op Op) {
	switch {
	case tool == UpdateRecords:
		return "collection", Update
	case tool == DeleteWhere && a.Offers(tool):
		return "table", Delete
	}
	return "", ""
}

// Offers reports whether a name is that of a tool of Remit's that yields, and that the app has not displaced.
func (a *App) Offers(name string) bool { return Yields(name) && !a.Displaces(name) }
