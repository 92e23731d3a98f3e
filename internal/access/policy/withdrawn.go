package policy

import (
	"fmt"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// ErrWithdrawn is in the chain of every refusal that lasts until an admin has accepted a changed schema.
var ErrWithdrawn = fmt.Errorf("withdrawn by a change of schema: %w", fault.ErrKnown)

// Withdrawn is that refusal. what is the subject of "is withdrawn", and must name nothing that is hidden from the caller.
func Withdrawn(what string) *fault.Error {
	return &fault.Error{Code: fault.Unavailable, Cause: ErrWithdrawn, Message: "The database's schema has changed, so " + what +
		" is withdrawn until an admin accepts the difference."}
}

// AsAccepted returns the access that the caller would have if nothing were withdrawn, or nil if no table has drifted.
// It serves only to tell what the caller may know of.
func (a *Access) AsAccepted() *Access { return a.accepted() }

func (a *Access) deriveAccepted() *Access {
	if !a.App.Drifted() {
		return nil
	}
	accepted := newAccess(a.App.AsAccepted(), a.Caller, a.holders)
	accepted.accepted = func() *Access { return nil }
	return accepted
}

// asAccepted is the view with nothing withdrawn, or nil if there can be no difference.
func (v *View) asAccepted() *View {
	if v.Access == nil || v.Access.AsAccepted() == nil {
		return nil
	}
	return v.Access.AsAccepted().View(v.Table)
}

// Misses reports whether a column is withdrawn, and the caller would otherwise see it.
func (v *View) Misses(column catalog.ID) bool {
	return v.Table.Withdraws(column) && v.asAccepted().Sees(column)
}

// MissesAll reports whether the caller would see every column that is withdrawn.
func (v *View) MissesAll() bool {
	return !slices.ContainsFunc(v.Table.WithdrawnColumns, func(c *catalog.Column) bool { return !v.Misses(c.ID) })
}

// withdrawn refuses the name of a column, or of a reference to follow, if only a change of schema keeps the caller from using it.
func (v *View) withdrawn(name string, followed bool) error {
	was := v.asAccepted()
	if was == nil {
		return nil
	}
	named := func(c *catalog.Column) bool { return c.Name == name && (!followed || c.Type.Is().Document) }
	if slices.ContainsFunc(was.Columns, named) || followed && catalog.Named(was.Followable(), name+"_uid") != nil {
		return Withdrawn(v.Table.Name + "." + name)
	}
	return nil
}
