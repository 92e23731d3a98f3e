package apps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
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

// Attachment is an admin's wish to govern tables under their own names.
type Attachment struct {
	// Relations are each written schema.table.
	Relations []string
	// Source names the one that they are in, if any.
	Source   string
	ReadOnly bool
	// Accept takes the tables that are attached already as they now are, and leaves whether they are read-only.
	Accept bool
	// HideFrom names the roles for which the columns that are new to them are redacted.
	HideFrom []string
}

// Edit is the change to an app that carries the wish out.
func (a Attachment) Edit(app *catalog.App) error {
	if len(a.Relations) == 0 {
		return fault.New(fault.Invalid, "Choose at least one table.")
	}
	for _, text := range a.Relations {
		name, err := catalog.ParseRelationName(text)
		if err != nil {
			return fault.New(fault.Invalid, "%s %v", fault.Quote(text), err)
		}
		name.Database = a.Source
		switch table := app.AttachedAs(name); {
		case table == nil:
			app.Tables = append(app.Tables, &catalog.Table{Source: &catalog.Source{RelationName: name, ReadOnly: a.ReadOnly}})
		case a.Accept:
			table.Source.Accept, table.Source.HideFrom, table.Source.ReadOnly = true, a.HideFrom, table.Source.ReadOnly || a.ReadOnly
		default:
			table.Source.ReadOnly = a.ReadOnly
		}
	}
	return nil
}

// Detach removes attached tables from an app, each named as the app or as the database knows it.
func Detach(app *catalog.App, names ...string) error {
	for _, text := range names {
		table := app.Table(text)
		if name, err := catalog.ParseRelationName(text); table == nil && err == nil {
			for _, name.Database = range catalog.Databases(app.Tables) {
				table = cmp.Or(table, attachedLike(app, name))
			}
		}
		if table == nil || !table.Attached() {
			var known []string
			for _, table := range app.AttachedTables() {
				known = append(known, table.Source.String())
			}
			return fault.New(fault.Invalid, "%s has no attached table %s%s", app.Slug, fault.Quote(text), fault.Hint(text, known))
		}
		DropTable(app, table)
	}
	return nil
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
	for _, table := range p.taken {
		notices = append(notices, attach.Notices(p.After, table)...)
	}
	for _, table := range p.After.Tables {
		if table.Drifted() {
			notices = append(notices, "the schema of "+table.Name+" has changed: "+strings.Join(table.Source.Drift, "; ")+
				". Until an admin accepts that, on its page or with remit attach --accept, "+table.Consequence())
		}
	}
	return notices
}

// govern puts Remit's trigger on the attached tables that need it, and takes it off the others. A dry run takes no
// lock on them. What it does in sources waits for commitSources.
func (p *Plan) govern(ctx context.Context, tx *database.Tx, dryRun bool) error {
	all := p.After.AttachedTables()
	if p.Before != nil {
		all = append(all, p.Before.AttachedTables()...)
	}
	for _, source := range catalog.Databases(all) {
		statements := tables.TriggerSQL(source, p.Before, p.After)
		taken := slices.DeleteFunc(slices.Clone(p.taken), func(t *catalog.Table) bool { return t.Database() != source })
		if len(statements)+len(taken) == 0 {
			continue
		}
		there, err := tx.Visit(ctx, source)
		if err != nil {
			return err
		}
		privileges, err := attach.Privileges(ctx, there, taken)
		if err != nil {
			return err
		}
		p.SQL, p.Privileges = append(p.SQL, statements...), append(p.Privileges, privileges...)
		if missing := attach.Missing(privileges); len(missing) > 0 {
			return &fault.Error{Code: fault.Conflict, Cause: ErrPrivilege, Message: "Remit's database role lacks privileges" + of(source) + ", so nothing was changed. The owner can give them with:\n" +
				strings.Join(attach.Grants(missing), "\n")}
		}
		if dryRun {
			continue
		}
		if err := tables.RunTriggerSQL(ctx, there, statements); err != nil {
			return err
		}
		if there != tx {
			p.altered = append(p.altered, there)
		}
	}
	return nil
}

// commitSources is the last step before home commits. Should that then fail, the triggers are not as the app says: a missing
// one is drift, and a spare one is replaced by the next attempt.
func (p *Plan) commitSources(ctx context.Context) error {
	for _, there := range p.altered {
		if err := there.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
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
