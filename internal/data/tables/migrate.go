package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

// Step is one change to an app, in words.
type Step struct {
	Text string
	// Loss says what data the step destroys. It is empty if none.
	Loss string
}

// Migrate makes an app's schema match after, in a transaction that the caller rolls back if it does not like the
// steps. Tables and columns are matched by id, and retyped maps a retyped column's new id to its old one. before is
// nil for a new app.
func Migrate(ctx context.Context, db database.Querier, before, after *catalog.App, retyped map[catalog.ID]catalog.ID, undoable CountUndoable) ([]Step, error) {
	m := &migration{db: db, before: before, after: after, retyped: retyped, undoable: undoable}
	if before == nil {
		m.before = &catalog.App{Slug: after.Slug}
		m.makeSchema(ctx)
	}
	m.exec(ctx, Quiet)
	m.dropOutdatedWatches(ctx)
	m.dropOutdatedConstraints(ctx)
	m.dropTables(ctx)
	m.renameTables(ctx)
	for _, table := range after.Tables {
		if table.Attached() {
			m.noteRetypes(table) // TriggerSQL has all that is done to it
			continue
		}
		if old := m.before.TableByID(table.ID); old == nil {
			m.createTable(ctx, table)
		} else {
			m.alterTable(ctx, old, table)
		}
	}
	m.addConstraints(ctx)
	m.addWatches(ctx)
	return m.steps, m.err
}

// DropSchema removes an app's tables and all that is in them.
func DropSchema(ctx context.Context, db database.Querier, app *catalog.App) error {
	if _, err := Migrate(ctx, db, app, &catalog.App{Slug: app.Slug}, nil, nil); err != nil {
		return err
	}
	m := &migration{db: db}
	m.dropSchema(ctx, app.Schema())
	return m.err
}

// migration stops at its first error: after it, every method does nothing.
type migration struct {
	db            database.Querier
	before, after *catalog.App
	retyped       map[catalog.ID]catalog.ID
	undoable      CountUndoable
	steps         []Step
	err           error
}

func (m *migration) exec(ctx context.Context, format string, args ...any) {
	if m.err == nil {
		_, m.err = m.db.Exec(ctx, fmt.Sprintf(format, args...))
		m.err = explainDDL(m.err)
	}
}

// count returns how many rows of a table meet a condition.
func (m *migration) count(ctx context.Context, table, condition string) (n int) {
	if m.err == nil {
		m.err = m.db.QueryRow(ctx, "SELECT count(*) FROM "+table+" WHERE "+condition).Scan(&n)
	}
	return n
}

func (m *migration) step(format string, args ...any) {
	m.steps = append(m.steps, Step{Text: fmt.Sprintf(format, args...)})
}

// lose marks the last step as destroying n things, if there are any.
func (m *migration) lose(n int, thing, detail string) {
	if n > 0 {
		m.steps[len(m.steps)-1].Loss = catalog.Count(n, thing) + detail
	}
}

// former returns what a column was before the migration, or nil if it is new.
func (m *migration) former(table *catalog.Table, column *catalog.Column) *catalog.Column {
	old := m.before.TableByID(table.ID)
	if old == nil {
		return nil
	}
	if id, retyped := m.retyped[column.ID]; retyped {
		return old.ColumnByID(id)
	}
	return old.ColumnByID(column.ID)
}

func (m *migration) dropTables(ctx context.Context) {
	for _, table := range m.before.Tables {
		if m.after.TableByID(table.ID) != nil {
			continue
		}
		if table.Attached() {
			m.step("detach %s, leaving %s as it is", table.Name, table.Source)
			continue
		}
		name := relation(m.before, table)
		m.exec(ctx, "LOCK TABLE %s", name)
		m.step("drop table %s", table.Name)
		m.lose(m.count(ctx, name, "TRUE"), "row", "")
		m.exec(ctx, "DROP TABLE %s; DROP FUNCTION %s", name, journalFunction(m.before, table))
	}
}

// renameTables goes by way of temporary names, since one table may take the name that another gives up.
func (m *migration) renameTables(ctx context.Context) {
	var finish []string
	for _, table := range m.after.Tables {
		if old := m.before.TableByID(table.ID); old != nil && old.Name != table.Name && !table.Attached() {
			temporary := constraintName(table.ID, "renamed")
			m.step("rename table %s to %s", old.Name, table.Name)
			m.exec(ctx, "ALTER TABLE %s RENAME TO %s", relation(m.before, old), temporary)
			finish = append(finish, fmt.Sprintf("ALTER TABLE %s.%s RENAME TO %s", quote(m.after.Schema()), temporary, quote(table.Name)))
		}
	}
	for _, sql := range finish {
		m.exec(ctx, "%s", sql)
	}
}

func (m *migration) createTable(ctx context.Context, table *catalog.Table) {
	// The defaults serve plain SQL. Remit gives its own rows a UUIDv7, and the time of their action.
	definitions := []string{"uid uuid CONSTRAINT " + constraintName(table.ID, "key") + " PRIMARY KEY DEFAULT gen_random_uuid()"}
	for _, column := range table.Columns {
		definition := quote(column.Name) + " " + column.Type.SQL() + defaultClause(column)
		if column.Required {
			definition += " NOT NULL"
		}
		definitions = append(definitions, definition)
	}
	definitions = append(definitions, "created_at timestamptz NOT NULL DEFAULT now()", "updated_at timestamptz NOT NULL DEFAULT now()")
	if names := catalog.Names(table.Columns); len(names) == 0 {
		m.step("create the table %s", table.Name)
	} else {
		m.step("create the table %s, with %s: %s", table.Name, catalog.Count(len(names), "column"), strings.Join(names, ", "))
	}
	m.exec(ctx, "CREATE TABLE %s (%s)", relation(m.after, table), strings.Join(definitions, ", "))
	m.exec(ctx, "CREATE INDEX %s ON %s (created_at, uid)", constraintName(table.ID, "created"), relation(m.after, table))
	m.exec(ctx, "%s; %s", journalFunctionSQL(m.after, table), journalTriggerSQL(m.after, table))
}

func (m *migration) alterTable(ctx context.Context, old, table *catalog.Table) {
	name := relation(m.after, table)
	for _, was := range old.Columns {
		if !slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return m.former(table, c) == was }) {
			m.exec(ctx, "LOCK TABLE %s", name)
			m.step("drop column %s.%s", table.Name, was.Name)
			m.lose(m.count(ctx, name, quote(was.Name)+" IS NOT NULL"), "value", "")
			m.exec(ctx, "ALTER TABLE %s DROP COLUMN %s", name, quote(was.Name))
		}
	}
	var renamed []*catalog.Column
	for _, column := range table.Columns {
		if was := m.former(table, column); was != nil && was.Name != column.Name {
			m.step("rename column %s.%s to %s", table.Name, was.Name, column.Name)
			m.exec(ctx, "ALTER TABLE %s RENAME COLUMN %s TO %s", name, quote(was.Name), constraintName(column.ID, "renamed"))
			renamed = append(renamed, column)
		}
	}
	for _, column := range renamed {
		m.exec(ctx, "ALTER TABLE %s RENAME COLUMN %s TO %s", name, constraintName(column.ID, "renamed"), quote(column.Name))
	}
	for _, column := range table.Columns {
		m.alterColumn(ctx, table, column)
	}
	if function := journalFunctionSQL(m.after, table); function != journalFunctionSQL(m.before, old) {
		m.exec(ctx, "%s", function)
	}
}

func defaultClause(column *catalog.Column) string {
	if column.Default == nil {
		return ""
	}
	return " DEFAULT " + literal(*column.Default)
}
