package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const progressRows = 10_000

// run is a job under way.
type run struct {
	Job
	actor  audit.Actor
	parts  []*part
	report Report
	// copied counts the rows that the loads have been given.
	copied int
}

// Import carries out a job in one transaction. The caller has checked that actor is an admin.
func Import(ctx context.Context, db *database.DB, store *apps.Store, actor audit.Actor, job Job) (Report, error) {
	file, err := open(job.Path, job.Options)
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	r := &run{Job: job, actor: actor}
	if err := r.read(ctx, file); err != nil {
		return Report{}, err
	}
	if err := r.commit(ctx, db, store); err != nil {
		return Report{}, err
	}
	return r.report, nil
}

func (r *run) fileName() string { return filepath.Base(cmp.Or(r.Options.FileName, r.Path)) }

func (r *run) progress(phase Phase, rows, total int) {
	if r.Progress != nil {
		r.Progress(Progress{phase, rows, total})
	}
}

func (r *run) commit(ctx context.Context, db *database.DB, store *apps.Store) error {
	if r.NewApp == nil && len(r.parts) == 1 && !r.parts[0].Create {
		app, err := store.Get(ctx, r.App.String())
		if err != nil {
			return err
		}
		if table := app.Table(r.parts[0].Table); table != nil && table.Attached() {
			return r.fillAttached(ctx, store, app, table.Database())
		}
	}
	options := apps.Options{Then: func(tx *database.Tx, app *catalog.App) error { return r.load(ctx, tx, app) }}
	switch {
	case r.NewApp != nil:
		app := r.NewApp.Clone()
		if err := r.addTables(app); err != nil {
			return err
		}
		plan, err := store.Create(ctx, r.actor, app, options)
		if err == nil {
			r.report.Invitations = plan.Invitations
		}
		return err
	case slices.ContainsFunc(r.parts, func(p *part) bool { return p.Create }):
		plan, err := store.Change(ctx, r.actor, r.App, options, r.addTables)
		if errors.Is(err, apps.ErrDataLoss) {
			return errTaken(r.parts[slices.IndexFunc(r.parts, func(p *part) bool { return p.Create && plan.Before.Table(p.Table) != nil })].Table)
		}
		return err
	}
	// With no table to make, the app's other writers need not wait.
	return db.Transact(ctx, func(tx *database.Tx) error {
		app, err := store.Use(ctx, tx, r.App)
		if err != nil {
			return err
		}
		return r.load(ctx, tx, app)
	})
}

func (r *run) addTables(app *catalog.App) error {
	for _, p := range r.parts {
		if !p.Create {
			continue
		}
		// The table of an import that was undone gives way. Should it have rows, the change refuses to lose them.
		if old := app.Table(p.Table); old != nil && !asImported(app, old) {
			return errTaken(p.Table)
		}
		app.Tables = slices.DeleteFunc(app.Tables, func(old *catalog.Table) bool { return old.Name == p.Table })
		table, err := p.newTable()
		if err != nil {
			return err
		}
		app.Tables = append(app.Tables, table)
	}
	return nil
}

func errTaken(table string) error {
	return fault.New(fault.Conflict, "There is already a table %s. Import into it without --create, or choose another name.", table)
}

// asImported reports whether a table is still as an import made it, so that nothing but its rows could be missed.
func asImported(app *catalog.App, table *catalog.Table) bool {
	return table.Imported && len(table.Locks) == 0 && table.Description == "" && len(app.ReferencesTo(table)) == 0 &&
		!slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return c.Required || c.Default != nil })
}

// plan maps each sheet to its table, and returns the loads with the sum of their rows. It starts afresh each time, since a
// deadlock runs it again.
func (r *run) plan(app *catalog.App) (loads []*tables.Load, total int, err error) {
	r.report, r.copied = Report{App: app}, 0
	tick := func() {
		if r.copied++; r.copied%progressRows == 0 {
			r.progress(Copying, r.copied, total)
		}
	}
	for _, p := range r.parts {
		m, err := p.mapTo(app)
		if err != nil {
			return nil, 0, err
		}
		total += p.sheet.Rows
		loads = append(loads, m.load(tick))
		if advice := m.table.LabelAdvice(); p.Create && advice != "" {
			m.notes = append(m.notes, catalog.Capital(advice)+".")
		}
		r.report.Tables = append(r.report.Tables, TableReport{Sheet: p.sheet.Name, Table: p.Table, New: p.Create, Notes: m.notes})
	}
	r.progress(Copying, 0, total)
	return loads, total, nil
}

func newEntry(app *catalog.App) audit.Entry {
	return audit.Entry{UID: models.NewUID(), App: &app.UID, Act: "import", Kind: models.KindImport}
}

var errFileChanged = fault.New(fault.Conflict, "The file changed while it was being imported. Nothing was imported; try again.")

// load copies the rows into Remit's own tables, and logs the import.
func (r *run) load(ctx context.Context, tx *database.Tx, app *catalog.App) error {
	loads, total, err := r.plan(app)
	if err != nil {
		return err
	}
	for _, load := range loads {
		if load.Table.Attached() {
			return fault.New(fault.Invalid, "%s is attached, so its sheet must be imported by itself. Leave the others out.", load.Table.Name)
		}
	}
	entry, written := newEntry(app), 0
	if err := tables.Copy(ctx, tx, app, entry.UID, loads, func() { r.progress(Saving, r.copied, total) }); err != nil {
		return err
	} else if r.copied != total {
		return errFileChanged
	}
	for _, load := range loads {
		written += load.Created + load.Updated
	}
	r.describe(&entry, loads, total, written)
	if err := r.obeyRules(ctx, tx, app, &entry); err != nil {
		return err
	}
	return actionlog.Audit(ctx, tx, r.actor, entry)
}

// describe fills in the report and the log's entry, for a file of total rows that has written so many.
func (r *run) describe(entry *audit.Entry, loads []*tables.Load, total, written int) {
	for i, load := range loads {
		report := &r.report.Tables[i]
		report.Created = load.Created
		report.Updated = load.Updated
		report.Unchanged = r.parts[i].sheet.Rows - load.Created - load.Updated
		entry.Details = append(entry.Details, report.String())
	}
	into := r.parts[0].Table
	if len(r.parts) > 1 {
		into = catalog.Count(len(r.parts), "table")
	}
	entry.Summary = fmt.Sprintf("import %s into %s from %s", catalog.Count(total, "row"), into, r.fileName())
	if entry.Rows = written; written > 0 {
		r.report.Action = entry.UID
	}
}
