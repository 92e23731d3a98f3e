package tables

import (
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// constraintName names a constraint or index by the id of what it belongs to. No table can have such a name.
func constraintName(id catalog.ID, kind string) string {
	return quote(strconv.Itoa(int(id)) + ":" + kind)
}

// constraintColumn returns the id in a name that constraintName made, or zero.
func constraintColumn(name string) catalog.ID {
	digits, _, _ := strings.Cut(name, ":")
	id, _ := strconv.ParseInt(digits, 10, 32)
	return catalog.ID(id)
}

// explain turns a broken constraint into an error that names only what the caller may see. PostgreSQL's own detail
// quotes whole rows, so none of it is shown.
func explain(view *policy.View, err error) error { return rejected(reword(view, err), err) }

func reword(view *policy.View, err error) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	if view.Table.Attached() {
		return explainAttached(view, "", err)
	}
	if table := view.Access.App.Table(pg.TableName); table != nil {
		view = view.Access.View(table)
	}
	column := view.Table.ColumnByID(constraintColumn(pg.ConstraintName))
	if pg.ColumnName != "" {
		column = view.Table.Column(pg.ColumnName)
	}
	refuse := func(code fault.Code, about, otherwise string) error {
		if column != nil && view.Sees(column.ID) {
			return fault.New(code, "%s", about).At("values." + column.Name)
		}
		return fault.New(code, "%s", otherwise)
	}
	switch pg.Code {
	case database.UniqueViolation:
		return refuse(fault.Conflict, "must be unique, and another row has this value", "The row would clash with another on a value that must be unique.")
	case database.NotNullViolation:
		return refuse(fault.Invalid, "is required", "The row would lack a required value.")
	case database.CheckViolation:
		return refuse(fault.Invalid, "is not one of the column's values", "The row would hold a value that is not allowed.")
	case database.ForeignKeyViolation:
		return fault.New(fault.Conflict, "A row would be left referring to one that does not exist.")
	case database.LimitExceeded:
		return refuse(fault.Invalid, "is too long for a unique or indexed column (about 2,700 bytes)", "A value is too long to be stored or indexed.")
	}
	return err
}
