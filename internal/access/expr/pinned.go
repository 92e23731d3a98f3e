package expr

// Pin says that a condition holds only where the field at Path is one of some uids.
type Pin struct {
	Path []string
	UIDs []string
}

// Pins lists the tests of a field against uids that every matching row passes.
func (c *Condition) Pins() []Pin { return pins(c.root) }

func pins(n *node) (all []Pin) {
	if n.op == opAnd {
		for _, arg := range n.args {
			all = append(all, pins(arg)...)
		}
		return all
	}
	if n.op != "=" && n.op != opIn || n.args[0].op != opPath {
		return nil
	}
	pin := Pin{Path: n.args[0].path}
	for _, arg := range n.args[1:] {
		if arg.op != opLiteral || arg.value.kind != UID {
			return nil
		}
		pin.UIDs = append(pin.UIDs, arg.value.text)
	}
	return []Pin{pin}
}
