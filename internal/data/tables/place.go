package tables

import (
	"cmp"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Elsewhere is the cause of the error for work on a table that is not in the call's database. The gate starts such a call
// over in the table's, unless it has worked in two.
type Elsewhere struct{ Table *catalog.Table }

func (e Elsewhere) Error() string { return e.Table.Name + " is in " + PlaceOf(e.Table.Database()) }

// PlaceOf names a database in a sentence.
func PlaceOf(database string) string {
	if database == "" {
		return "Remit's own database"
	}
	return "the source " + database
}

// source names the one that the session's transaction is in, if it is in one.
func (s Session) source() string {
	if tx, inside := s.DB.(*database.Tx); inside {
		return tx.Source()
	}
	return ""
}

// ownSchema is where a database keeps its journal and its events.
func ownSchema(database string) string {
	if database == "" {
		return "remit"
	}
	return journal.LinkSchema
}

// Require refuses a table that is not where the session's transaction is. A session with none may use any.
func (s Session) Require(table *catalog.Table) error {
	if tx, inside := s.DB.(*database.Tx); inside && tx.Source() != table.Database() {
		return &fault.Error{Code: fault.Unavailable, Message: "The call would span two databases.", Cause: Elsewhere{table}}
	}
	return nil
}

// reading starts a statement that only reads and locks nothing, and so may run in another database than the session's.
func (s Session) reading(view *policy.View) *statement {
	st := s.on(view)
	st.anywhere = true
	return st
}

// querier is where the statement runs.
func (s *statement) querier() (database.Querier, error) {
	table := s.view.Table
	if tx, inside := s.DB.(*database.Tx); inside && tx.RowsBarred != nil {
		return nil, tx.RowsBarred
	}
	if s.anywhere {
		return s.DB.At(table.Database()), nil
	}
	return s.DB.At(table.Database()), s.Require(table)
}

// oneDatabase returns the database of some tables, or refuses them if they are in two.
func oneDatabase(tables []*catalog.Table) (string, error) {
	for _, table := range tables {
		if first := tables[0]; table.Database() != first.Database() {
			return "", fault.Field("sql", "cannot span two databases: %v, and %v", Elsewhere{first}, Elsewhere{table})
		}
	}
	return cmp.Or(lists.Map(tables, (*catalog.Table).Database)...), nil
}
