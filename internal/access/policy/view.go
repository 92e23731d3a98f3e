package policy

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

// View is a table as one caller has it.
type View struct {
	Table  *catalog.Table
	Access *Access
	// Columns are the visible ones, uid and the timestamps among them. Writable are those that the caller may set.
	Columns  []*catalog.Column
	Writable []*catalog.Column
	// Open are the Columns that a whole row has. Withheld names the rest, which are confidential and must be asked for.
	Open     []*catalog.Column
	Withheld []string

	allowed map[catalog.Op]Limit
	read    *Limit
	reach   Limit
}

func (a *Access) newView(table *catalog.Table) *View {
	v := &View{Table: table, Access: a, allowed: map[catalog.Op]Limit{}}
	var redacted, readonly []string
	for _, h := range a.holders {
		for _, role := range h.roles {
			redacted = append(redacted, role.Redact[table.Name]...)
			readonly = append(readonly, role.Readonly[table.Name]...)
		}
	}
	for _, column := range table.AllColumns() {
		if slices.Contains(redacted, column.Name) {
			continue
		}
		if v.Columns = append(v.Columns, column); slices.Contains(a.labels[column.ID], models.Confidential) {
			v.Withheld = append(v.Withheld, column.Name)
		} else {
			v.Open = append(v.Open, column)
		}
		if !column.Builtin() && !column.Generated() && !slices.Contains(readonly, column.Name) {
			v.Writable = append(v.Writable, column)
		}
	}
	for _, op := range catalog.Ops() {
		if limit, granted := a.limit(table, op); granted {
			v.allowed[op] = limit
		}
	}
	if limit, granted := a.limit(table, catalog.List, catalog.Get); granted {
		v.read = &limit
	}
	v.reach = a.reach(table)
	return v
}

// May reports whether op is granted and not locked.
func (v *View) May(op catalog.Op) bool {
	_, allowed := v.allowed[op]
	return allowed
}

// Rows returns the rows that op may touch: none, if it is not allowed.
func (v *View) Rows(op catalog.Op) Limit { return v.allowed[op] }

// Readable reports whether the caller may list or get.
func (v *View) Readable() bool { return v.read != nil }

// ReadRows returns the rows that the caller may list or get.
func (v *View) ReadRows() Limit {
	if v.read == nil {
		return Limit{}
	}
	return *v.read
}

// ReachRows returns the rows that the caller may name as the target of a reference.
func (v *View) ReachRows() Limit { return v.reach }

// Whole reports whether the caller may read every row and column, and could those that are withdrawn.
func (v *View) Whole() bool {
	return v.ReadRows().All() && len(v.Columns) == len(v.Table.AllColumns()) && v.MissesAll()
}

// Sees reports whether the column with that id exists and is visible.
func (v *View) Sees(id catalog.ID) bool { return hasColumn(v.Columns, id) }

// Opens reports whether the column with that id is among Open.
func (v *View) Opens(id catalog.ID) bool { return hasColumn(v.Open, id) }

// Sets reports whether the caller may set the column with that id.
func (v *View) Sets(id catalog.ID) bool { return hasColumn(v.Writable, id) }

func hasColumn(columns []*catalog.Column, id catalog.ID) bool {
	return slices.ContainsFunc(columns, func(c *catalog.Column) bool { return c.ID == id })
}

// Column finds a visible column. A hidden one answers as one that does not exist.
func (v *View) Column(name string) (*catalog.Column, error) {
	if column := catalog.Named(v.Columns, name); column != nil {
		return column, nil
	}
	if column := catalog.Named(v.Columns, AsUID(name)); column != nil && v.Access != nil && v.Access.Playbook != nil {
		return column, nil
	}
	if err := v.withdrawn(name, false); err != nil {
		return nil, err
	}
	return nil, fault.New(fault.Invalid, "%s has no column %s%s", v.Table.Name, fault.Quote(name), fault.Hint(name, catalog.Names(v.Columns)))
}

// AsUID is what a playbook means by id or vendor_id, where there is no such column: uid or vendor_uid.
func AsUID(name string) string {
	if thing, found := strings.CutSuffix(name, "id"); found && (thing == "" || strings.HasSuffix(thing, "_")) {
		return thing + "uid"
	}
	return name
}

// Target returns the view of the table that a reference column points at.
func (v *View) Target(reference *catalog.Column) *View {
	return v.Access.View(v.Access.App.Table(reference.Table))
}

// Followable lists the References that a statement can follow, since their targets are in the same database.
func (v *View) Followable() []*catalog.Column { return slices.DeleteFunc(v.References(), v.Crosses) }

// Crosses reports whether a reference's target is in another database.
func (v *View) Crosses(reference *catalog.Column) bool {
	return v.Target(reference).Table.Database() != v.Table.Database()
}

// References lists the visible references whose targets the caller may read.
func (v *View) References() []*catalog.Column {
	var references []*catalog.Column
	for _, column := range v.Columns {
		if column.Type == catalog.TypeReference && v.Target(column).Readable() {
			references = append(references, column)
		}
	}
	return references
}
