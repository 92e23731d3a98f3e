package tables

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Classes of SQLSTATE.
const (
	badData      = "22"
	badIntegrity = "23"
	raised       = "P0"
)

// about ties a problem to a column, if the caller may know of it.
func about(view *policy.View, column *catalog.Column, problem *fault.Error) *fault.Error {
	if column == nil || !view.Sees(column.ID) {
		return fault.New(problem.Code, "A value of the row %s.", problem.Message)
	}
	return problem.At("values." + column.Name)
}

// explainValue words why a column's type refused a value. The value is the caller's own, so the message may quote it.
func explainValue(view *policy.View, column *catalog.Column, a *catalog.Attribute, err error) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !slices.Contains([]string{badData, badIntegrity}, pg.Code[:2]) && pg.Code != database.SyntaxError {
		return err
	}
	return about(view, column, fault.New(fault.Invalid, "does not fit %s: %s", a.Type, fault.Shorten(pg.Message, 200)))
}

// explainFilter words what only PostgreSQL finds wrong with a filter: a malformed range, or a date moved past its end.
// Its own message could quote a row.
func explainFilter(err error) error {
	if state := database.State(err); strings.HasPrefix(state, badData) {
		return fault.Field("filter", "has or computes a value that its column's type cannot hold (SQLSTATE %s)", state)
	}
	return err
}

// explainAccess words the errors that any statement on an attached table can meet.
func explainAccess(view *policy.View, err error) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case pg.Code == database.InsufficientPrivilege && strings.Contains(pg.Routine, "WithCheckOptions"):
		return fault.New(fault.Forbidden, "The database's row-level security refuses this row. Nothing was written.")
	case pg.Code == database.InsufficientPrivilege:
		needs := "SELECT"
		if view.Table.Source.Journaled() {
			needs = "SELECT, INSERT, UPDATE and DELETE, but for what is locked,"
		}
		return &fault.Error{Code: fault.Unavailable, Cause: err, Message: "Remit's database role lacks a privilege: " + pg.Message +
			". It needs " + needs + " on " + view.Table.Source.String() + ", and whatever that table's triggers use."}
	case pg.Code == database.NotReady: // such as a materialized view that has never been refreshed
		return fault.New(fault.Conflict, "The database refused: %s.", pg.Message)
	case pg.Code == database.UndefinedColumn || pg.Code == database.UndefinedTable:
		return &fault.Error{Code: fault.Unavailable, Cause: err, Message: "The schema of an attached table has changed. Nothing was written; an admin must look at it."}
	}
	return err
}

// explainAttached is explain for a table whose constraints and triggers are the team's own. op is the statement's.
func explainAttached(view *policy.View, op catalog.Op, err error) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if _, explained := errors.AsType[*fault.Error](err); !ok || explained {
		return err
	}
	own := view.Table
	table := view.Access.App.AttachedAs(catalog.RelationName{Database: own.Database(), Schema: pg.SchemaName, Table: pg.TableName})
	if table != nil {
		view = view.Access.View(table)
	}
	constraint := catalog.Constraint{Columns: []string{pg.ColumnName}}
	columns := []*catalog.Column(nil)
	if i := slices.IndexFunc(view.Table.Source.Relation.Constraints, func(c catalog.Constraint) bool { return c.Name == pg.ConstraintName }); i >= 0 {
		constraint = view.Table.Source.Relation.Constraints[i]
	}
	// A partition's errors come under its own name.
	visible := (table != nil || own.Source.Relation.Kind == catalog.PartitionedTable) && slices.ContainsFunc(catalog.Ops(), view.May)
	for _, name := range constraint.Columns {
		i := slices.IndexFunc(view.Columns, func(c *catalog.Column) bool { return c.Stored != nil && slices.Contains(c.Stored.In, name) })
		if visible = visible && i >= 0; visible && !slices.Contains(columns, view.Columns[i]) {
			columns = append(columns, view.Columns[i])
		}
	}
	refuse := func(code fault.Code, problem, otherwise string) error {
		switch {
		case !visible || len(columns) == 0:
			return fault.New(code, "%s", otherwise)
		case len(columns) == 1 && view.Table == own:
			return about(view, columns[0], fault.New(code, "%s", problem))
		}
		return fault.New(code, "In %s, %s %s.", view.Table.Name, strings.Join(catalog.Names(columns), " with "), problem)
	}
	dangling := pg.Code == database.ForeignKeyViolation || pg.Code == database.RestrictViolation
	switch class := pg.Code[:2]; {
	case pg.Code == database.UniqueViolation:
		return clash(refuse(fault.Conflict, "must be unique, and another row has this value", "The row would clash with another on a value that must be unique."))
	case pg.Code == database.ExclusionViolation:
		return clash(refuse(fault.Conflict, "clashes with that of another row", "The row would clash with another."))
	case pg.Code == database.NotNullViolation:
		return refuse(fault.Invalid, "is required", "A row would lack a required value.")
	case pg.Code == database.CheckViolation && pg.ConstraintName == "" && pg.TableName != "":
		return fault.New(fault.Invalid, "No partition of the table takes a row with these values.")
	case pg.Code == database.CheckViolation && pg.TableName != "":
		return refuse(fault.Invalid, "breaks the rule "+constraint.Name+": "+constraint.Check, "A row would break one of its table's check constraints.")
	case dangling && op == catalog.Delete && table == nil:
		return fault.New(fault.Conflict, "The row is referred to by rows of a table that is not attached, or by a foreign key that Remit cannot follow. Nothing was deleted.")
	case dangling && op == catalog.Delete:
		return errReferred("The row is", "other rows")
	case dangling:
		return refuse(fault.Invalid, "refers to a row that does not exist", "A row would be left referring to one that does not exist.")
	case pg.Routine == "exec_stmt_raise" || class == raised:
		return fault.New(fault.Invalid, "A trigger of the database refused the change%s", triggerSays(view.Access, pg))
	case class == badData || class == badIntegrity || pg.Code == database.LimitExceeded:
		return fault.New(fault.Invalid, "The database refused a value that the change would store (SQLSTATE %s).", pg.Code)
	case pg.Code == database.NotSupported:
		return fault.New(fault.Conflict, "The database refused: %s.", pg.Message)
	}
	return err
}

// clash puts errClash in the chain of a refusal.
func clash(refusal error) error {
	marked := fault.From(refusal)
	marked.Cause = errClash
	return marked
}

// triggerSays passes a trigger's own words on, unless they could quote a row or column that a role hides from the
// caller, that has yet to be accepted, or that has a label. A script's caller is not known here.
func triggerSays(access *policy.Access, pg *pgconn.PgError) string {
	if !access.Unlimited() || access.App.Drifted() || access.Watched() {
		return "."
	}
	return ": " + fault.Shorten(pg.Message, 300)
}
