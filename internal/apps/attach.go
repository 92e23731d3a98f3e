package apps

import (
	"errors"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/internal/platform/fault"
)

// ErrPrivilege is in the chain of the error that refuses a change for a privilege that Remit's database role lacks.
// Its plan comes with it.
var ErrPrivilege = errors.New("a privilege is missing")

// These refuse an edit that is for the other kind of table.
var (
	ErrAttached    = fault.New(fault.Invalid, "The table is attached, so its columns are changed in the database.")
	ErrNotAttached = fault.New(fault.Invalid, "The table is not an attached one.")
)

// ErrNoTables refuses to attach nothing.
var ErrNoTables = fault.New(fault.Invalid, "Choose at least one table.")

// Attachment is an admin's wish to govern tables under their own names.
type Attachment struct {
	// Relations are each written schema.table.
	Relations []string
	// Source names the one that they are in, if any.
	Source   string
	ReadOnly bool
	// Locks are added to those of each table.
	Locks []catalog.Op
	// Accept takes the tables that are attached already as they now are, and leaves whether they are read-only.
	Accept bool
	// HideFrom names the roles for which the columns that are new to them are redacted.
	HideFrom []string
}

// Edit is the change to an app that carries the wish out.
func (a Attachment) Edit(app *catalog.App) error {
	if len(a.Relations) == 0 {
		return ErrNoTables
	}
	for _, text := range a.Relations {
		name, err := catalog.ParseRelationName(text)
		if err != nil {
			return fault.New(fault.Invalid, "%s %v", fault.Quote(text), err)
		}
		name.Database = a.Source
		switch table := app.AttachedAs(name); {
		case table == nil && a.Accept && attachedElsewhere(app, name):
			return fault.New(fault.Invalid, "%s is attached from another database; say which with --source", name)
		case table == nil:
			app.Tables = append(app.Tables, &catalog.Table{Source: &catalog.Source{RelationName: name, ReadOnly: a.ReadOnly}})
		case a.Accept:
			table.Source.Accept, table.Source.HideFrom, table.Source.ReadOnly = true, a.HideFrom, table.Source.ReadOnly || a.ReadOnly
		default:
			table.Source.ReadOnly = a.ReadOnly
		}
		table := app.AttachedAs(name)
		for _, op := range a.Locks {
			table.Locks = append(without(table.Locks, op), op)
		}
	}
	return nil
}

func attachedElsewhere(app *catalog.App, name catalog.RelationName) bool {
	here := attachedLike(app, name)
	for _, name.Database = range catalog.Databases(app.Tables) {
		if here == nil && attachedLike(app, name) != nil {
			return true
		}
	}
	return false
}

// attachedLike is AttachedAs for a name that may be in another case.
func attachedLike(app *catalog.App, name catalog.RelationName) *catalog.Table {
	if table := app.AttachedAs(name); table != nil {
		return table
	}
	for _, table := range app.AttachedIn(name.Database) {
		if strings.EqualFold(table.Source.Schema, name.Schema) && strings.EqualFold(table.Source.Table, name.Table) {
			return table
		}
	}
	return nil
}

// Notices lists what an admin should know of the tables that a change attaches or accepts, and of those that drifted.
func (p *Plan) Notices() (notices []string) {
	notices = slices.Concat(p.Left, p.notices)
	for _, table := range p.taken {
		notices = append(notices, attach.Notices(p.After, table)...)
		if advice := table.LabelAdvice(); advice != "" {
			notices = append(notices, advice)
		}
	}
	for _, table := range p.After.Tables {
		if table.Drifted() {
			notices = append(notices, "the schema of "+table.Name+" has changed: "+strings.Join(table.Source.Drift, "; ")+
				". Until an admin accepts that, on its page or with remit attach --accept, "+table.Consequence())
		}
	}
	return notices
}
