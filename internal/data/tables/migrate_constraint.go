package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// constraint is a rule or an index on one column.
type constraint struct {
	table  *catalog.Table
	column *catalog.Column
	kind   string
	// identity changes when the constraint must be made anew. It holds no name, so a rename leaves it alone.
	identity string
	// body follows ADD CONSTRAINT. An index has none.
	body string
}

func constraintsOf(app *catalog.App) []constraint {
	var all []constraint
	for _, table := range app.Tables {
		if table.Attached() {
			continue
		}
		for _, column := range table.Columns {
			add := func(kind, detail, body string) {
				all = append(all, constraint{table, column, kind, constraintName(column.ID, kind) + detail, body})
			}
			name := quote(column.Name)
			if column.Unique {
				add("unique", "", "UNIQUE ("+name+")")
			} else if hasPairedIndex(column) {
				add("index", "", "")
			}
			if column.Type == catalog.TypeEnum {
				values := make([]string, len(column.Values))
				for i, value := range column.Values {
					values[i] = literal(value)
				}
				list := strings.Join(values, ", ")
				add("values", list, "CHECK ("+name+" IN ("+list+"))")
			}
			// A foreign key to an attached table would stand in the way of the team's own deletes.
			if column.Type == catalog.TypeReference && !app.Table(column.Table).Attached() {
				add("reference", "", "FOREIGN KEY ("+name+") REFERENCES "+relation(app, app.Table(column.Table))+" DEFERRABLE")
			}
		}
	}
	return all
}

// hasPairedIndex reports whether a column of a native table has an index on itself and uid.
func hasPairedIndex(column *catalog.Column) bool {
	return !column.Unique && (column.Index || column.Type == catalog.TypeReference)
}

// missingFrom lists the constraints of one app that another lacks.
func missingFrom(other, app *catalog.App) []constraint {
	present := map[string]bool{}
	for _, c := range constraintsOf(other) {
		present[c.identity] = true
	}
	var missing []constraint
	for _, c := range constraintsOf(app) {
		if !present[c.identity] {
			missing = append(missing, c)
		}
	}
	return missing
}

func (m *migration) dropOutdatedConstraints(ctx context.Context) {
	for _, c := range missingFrom(m.after, m.before) {
		if name := constraintName(c.column.ID, c.kind); c.body == "" {
			m.exec(ctx, "DROP INDEX %s.%s", quote(m.before.Schema()), name)
		} else {
			m.exec(ctx, "ALTER TABLE %s DROP CONSTRAINT %s", relation(m.before, c.table), name)
		}
	}
}

func (m *migration) addConstraints(ctx context.Context) {
	for _, c := range missingFrom(m.before, m.after) {
		if m.err != nil {
			return
		}
		name, table := constraintName(c.column.ID, c.kind), relation(m.after, c.table)
		if c.body == "" {
			// With uid in it, the index also serves a sorted page that starts among many equal values.
			m.exec(ctx, "CREATE INDEX %s ON %s (%s, uid)", name, table, quote(c.column.Name))
		} else {
			m.exec(ctx, "ALTER TABLE %s ADD CONSTRAINT %s %s", table, name, c.body)
		}
		switch path := ColumnPath(c.table, c.column); database.State(m.err) {
		case database.UniqueViolation:
			m.err = fault.Field(path+".unique", "some rows share a value; make them differ first")
		case database.ForeignKeyViolation:
			m.err = fault.Field(path, "some rows would refer to a row of %s that does not exist", c.column.Table)
		case database.LimitExceeded:
			m.err = fault.Field(path, "some values are too long to be indexed (about 2,700 bytes)")
		}
	}
}

// explainDDL passes on what PostgreSQL says about objects that are not Remit's, such as someone's view on a column.
// Only admins change schemas.
func explainDDL(err error) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if ok && slices.Contains([]string{database.DuplicateSchema, database.DependentObjects, database.NotSupported, database.InsufficientPrivilege}, pg.Code) {
		return fault.New(fault.Conflict, "%s", strings.TrimSpace(fmt.Sprintf("The database refused: %s. %s", pg.Message, pg.Detail)))
	}
	return err
}
