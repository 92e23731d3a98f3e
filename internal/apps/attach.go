package apps

import (
	"cmp"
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

// Detach removes attached tables from an app, each named as the app or as its database knows it.
func Detach(app *catalog.App, names ...string) error {
	return detach(app, catalog.Databases(app.Tables), names)
}

// DetachFrom is Detach within one source. With no names, it detaches all the app's tables there.
func DetachFrom(app *catalog.App, source string, names ...string) error {
	attached := app.AttachedIn(source)
	if source == "" || len(attached) == 0 {
		return fault.New(fault.Invalid, "%s has no table in such a source", app.Slug)
	}
	if len(names) == 0 {
		for _, table := range attached {
			names = append(names, table.Name)
		}
	}
	return detach(app, []string{source}, names)
}

func detach(app *catalog.App, databases, names []string) error {
	for _, text := range names {
		found := []*catalog.Table{app.Table(text)}
		if name, err := catalog.ParseRelationName(text); found[0] == nil && err == nil {
			for _, name.Database = range databases {
				found = append(found, attachedLike(app, name))
			}
		}
		found = slices.DeleteFunc(found, func(t *catalog.Table) bool {
			return t == nil || !t.Attached() || !slices.Contains(databases, t.Database())
		})
		switch len(found) {
		case 0:
			var known []string
			for _, table := range app.AttachedTables() {
				if slices.Contains(databases, table.Database()) {
					known = append(known, table.Source.String())
				}
			}
			return fault.New(fault.Invalid, "%s has no attached table %s%s", app.Slug, fault.Quote(text), fault.Hint(text, known))
		case 1:
			DropTable(app, found[0])
		default:
			return fault.New(fault.Invalid, "%s is attached from more than one database, as %s and as %s; give that name", text, found[0].Name, found[1].Name)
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

// of follows the name of something in a source.
func of(source string) string {
	if source == "" {
		return ""
	}
	return " in the source " + source
}

// source says what has changed about where a table's rows are.
func (d *description) source(old, table *catalog.Table) {
	now := table.Source
	if old == nil {
		d.say("attach %s%s as %s (%s)", now, of(table.Database()), table.Name, cmp.Or(strings.Join(catalog.Names(table.Columns), ", "), "only its uid"))
		d.toggle("make %s read-only", "", table.Name, false, now.ReadOnly)
		return
	}
	was := old.Source
	if old.Name != table.Name {
		d.say("rename table %s to %s", old.Name, table.Name)
	}
	d.toggle("make %s read-only", "let %s be written", table.Name, was.ReadOnly, now.ReadOnly)
	switch drift := strings.Join(now.Drift, "; "); {
	case drift != "" && !slices.Equal(was.Drift, now.Drift):
		d.say("note that the schema of %s has changed: %s. Meanwhile %s", table.Name, drift, table.Consequence())
	case len(now.Accepted) > 0:
		d.say("accept the changed schema of %s: %s", table.Name, strings.Join(now.Accepted, "; "))
	case drift == "" && len(was.Drift) > 0:
		d.say("note that the schema of %s is the accepted one again", table.Name)
	case !sameJSON(was.Relation, now.Relation) || !sameJSON(was.Baseline, now.Baseline):
		d.say("read the definition of %s again", now)
	}
	d.set("show in %s %s", "stop showing in %s %s", table.Name, catalog.Names(slices.Concat(old.Columns, old.WithdrawnColumns)), catalog.Names(slices.Concat(table.Columns, table.WithdrawnColumns)))
}
