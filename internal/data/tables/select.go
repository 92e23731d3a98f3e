package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/lib/query"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
	"remit/internal/platform/memory"
)

const (
	// MaxSelected is the most rows in the answer to a caller's SELECT.
	MaxSelected = 1000
	maxOutputs  = 500
)

// Selection is the answer to a caller's SELECT.
type Selection struct {
	// Columns have a name, and the type that is nearest to their own.
	Columns []*catalog.Column
	// Rows hold JSON.
	Rows [][]string
	// Truncated means that there are more rows, and Limited that a table which was read has a row limit.
	Truncated, Limited bool
}

// setUp readies a transaction for a caller's SELECT. Comparisons are looked up on the search path, so where the
// database has defined one between PostgreSQL's own types, whose ids are below 16384, the path is cut.
var setUp = `SELECT set_config('transaction_read_only', 'on', true), set_config('TimeZone', $1, true), set_config('` + query.Meter + `', '0', true),
	CASE WHEN current_setting('temp_file_limit') = '-1' AND has_parameter_privilege('temp_file_limit', 'SET') THEN set_config('temp_file_limit', '1GB', true) END,
	CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_operator WHERE oid >= '16384' AND oprleft < '16384' AND oprright < '16384' AND oprname = ANY ('{` +
	strings.Join(query.Comparisons, ",") + `}')) THEN set_config('search_path', 'pg_catalog', true) END`

// Select runs a query that was checked against schema. It stops at MaxSelected rows, or before maxBytes.
func (s Session) Select(ctx context.Context, schema *Schema, q *query.Query, maxBytes int) (*Selection, error) {
	if len(q.Outputs) > maxOutputs {
		return nil, fault.Field("sql", "passes the limit of %d columns in an answer", maxOutputs)
	}
	source, err := oneDatabase(lists.Map(q.Tables, func(t *query.Table) *catalog.Table { return schema.views[t].Table }))
	if err != nil {
		return nil, err
	}
	if q.Natural && len(schema.withheld) > 0 {
		return nil, fault.Field("sql", "a NATURAL join would pass over confidential columns, which count only if named; join with USING or ON")
	}
	if s.Used != nil {
		for _, ids := range schema.Sources(q) {
			s.useIDs(ids...)
		}
	}
	zone := schema.Zone()
	st := s.on(&policy.View{Access: schema.access})
	st.zoned = zone != time.UTC
	selects := map[*query.Table]string{}
	for _, table := range q.Tables {
		selects[table] = schema.rows(st, table)
	}
	if st.unzoned != nil {
		return nil, fault.Field("sql", "cannot read a table whose row limit tests an array of timestamps with no zone, unless the app's time zone is UTC")
	}
	before, after := framing(len(q.Outputs), maxBytes)
	statement := q.Statement(before, after, s.Now, func(table *query.Table) string { return selects[table] })

	batch := &pgconn.Batch{}
	batch.ExecParams(setUp, [][]byte{[]byte(zone.String())}, nil, nil, nil)
	batch.ExecParams(statement.SQL, lists.Map(st.args[1:], func(arg any) []byte { return []byte(arg.(string)) }), nil, nil, nil)
	if err := memory.Take(ctx, rowCopies*int64(maxBytes)); err != nil {
		return nil, err
	}
	results, err := database.Aside(ctx, s.DB.At(source), batch)
	if err != nil {
		return nil, schema.explain(q, statement, err)
	}
	if pathCut := results[0].Rows[0][4] != nil; pathCut && usesOwnOrder(q) {
		return nil, fault.Field("sql", "cannot use a citext or ltree column here, since this database has redefined how PostgreSQL's own types compare")
	}
	return selectionOf(q, results[1], zone, maxBytes)
}

// inUTC makes a limit's column mean in a zoned statement what it means in every other: a timestamp with no zone is UTC.
func (s *statement) inUTC(column *catalog.Column, value string) string {
	if !s.zoned || column.Stored == nil {
		return value
	}
	switch a := tableOf(s.view.Access.App, column).Source.Relation.Attribute(column.Stored.In[0]); {
	case a.Family != "timestamp" || column.Type == catalog.TypeReference:
	case a.Array:
		s.unzoned = column
	default:
		return "(" + value + " AT TIME ZONE 'UTC')"
	}
	return value
}

func usesOwnOrder(q *query.Query) bool {
	for column := range q.Used {
		if column.OwnOrder {
			return true
		}
	}
	return false
}

// framing is the SQL around a query of n columns. Each row says whether it still fits, then gives each value as JSON
// if it does, and then a null of each value's type.
func framing(n, maxBytes int) (before, after string) {
	var names, inner, sent, typed []string
	size := "3"
	for i := range n {
		c := "c" + strconv.Itoa(i)
		names = append(names, c)
		inner = append(inner, fmt.Sprintf("pg_catalog.to_json(%s)::text AS j%[1]s, CASE WHEN FALSE THEN %[1]s END AS %[1]s", c))
		size += " + coalesce(octet_length(j" + c + ")::bigint + 1, 5)"
		sent, typed = append(sent, "CASE WHEN fits THEN j"+c+" END"), append(typed, c)
	}
	if n > 0 {
		after = "(" + strings.Join(names, ", ") + ")"
	}
	before = fmt.Sprintf("SELECT %s FROM (SELECT *, sum(%s) OVER (ROWS UNBOUNDED PRECEDING) <= %d AS fits FROM (SELECT %s FROM (",
		strings.Join(slices.Concat([]string{"fits"}, sent, typed), ", "), size, maxBytes, strings.Join(inner, ", "))
	return before, fmt.Sprintf(") q %s LIMIT %d) q) q", after, MaxSelected+1)
}

func selectionOf(q *query.Query, result *pgconn.Result, zone *time.Location, maxBytes int) (*Selection, error) {
	n := len(q.Outputs)
	selection := &Selection{Limited: slices.ContainsFunc(q.Tables, func(t *query.Table) bool { return t.Limited })}
	spellings := make([]jsonSpelling, n)
	for i, name := range q.Outputs {
		spellings[i] = jsonSpellingOf(result.FieldDescriptions[1+n+i].DataTypeOID, zone == time.UTC)
		selection.Columns = append(selection.Columns, &catalog.Column{Name: name, Type: spellings[i].as})
	}
	for _, row := range result.Rows {
		if selection.Truncated = string(row[0]) != "t" || len(selection.Rows) == MaxSelected; selection.Truncated {
			break
		}
		values := make([]string, n)
		for i, value := range row[1 : 1+n] {
			values[i] = spellings[i].of(value)
		}
		selection.Rows = append(selection.Rows, values)
	}
	if selection.Truncated && len(selection.Rows) == 0 {
		return nil, fault.New(fault.TooLarge, "The first row alone passes the limit of %d KiB on an answer. Ask for fewer columns, or for a part of a long one with substr.", maxBytes>>10)
	}
	return selection, nil
}

// explain passes on what PostgreSQL says of a caller's query, which can quote only what the caller may see.
func (s *Schema) explain(q *query.Query, statement query.Statement, err error) error {
	err = explainMigration(err)
	pg, is := errors.AsType[*pgconn.PgError](err)
	switch {
	case !is:
		return err
	case pg.Code == database.InsufficientPrivilege:
		return fault.New(fault.Unavailable, "Remit's role in the database may not read a table of this query. An admin must grant it.")
	case pg.Code == database.ConfiguredLimit || pg.Code == database.OutOfMemory:
		return fault.New(fault.TooLarge, "needs more memory or temporary disk than a query may use; ask for less").At("sql")
	case !slices.Contains([]string{"0A", "21", "22", "42", "54"}, pg.Code[:2]), statement.InTable(int(pg.Position)):
		return err
	case pg.Position == 0 && slices.ContainsFunc(q.Tables, s.computesHidden):
		return fault.Field("sql", "failed on a value, with SQLSTATE %s. It reads a view, so PostgreSQL's words might quote what is hidden from you", pg.Code)
	}
	return statement.Refusal(pg.Message, int(pg.Position))
}

// computesHidden reports whether a table is a view, whose own SQL may fail on something that the caller does not see.
func (s *Schema) computesHidden(table *query.Table) bool {
	view := s.views[table]
	return view.Table.Attached() && !slices.Contains([]catalog.RelationKind{catalog.PlainTable, catalog.PartitionedTable}, view.Table.Source.Relation.Kind)
}
