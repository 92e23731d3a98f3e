// Package attach works out how tables that are already in the database look in an app. It reads PostgreSQL's
// catalogs and none of the tables' rows.
package attach

import (
	"context"
	_ "embed"
	"strings"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

//go:embed inspect.sql
var inspectSQL string

// edition must go up whenever the functions that Remit puts on attached tables change.
const edition = 2

// Found is a relation as it is now.
type Found struct {
	catalog.RelationName
	catalog.Relation
	Triggers []trigger `json:"triggers"`
	// Firing names the triggers that are on the table and on each of its partitions, and enabled.
	Firing []string `json:"firing"`
}

// Inspect describes those of the tables' relations that exist. They are all in one database, and db must be a transaction there.
func Inspect(ctx context.Context, db database.Querier, tables []*catalog.Table) (map[catalog.RelationName]*Found, error) {
	// With nothing on the search path, PostgreSQL writes each name with its schema, the same for every role.
	var path string
	if err := db.QueryRow(ctx, "SELECT current_setting('search_path'), set_config('search_path', '', true)").Scan(&path, nil); err != nil {
		return nil, err
	}
	schemas, names := namesOf(tables)
	rows, _ := db.Query(ctx, strings.NewReplacer("$shape", ShapeSQL("c.oid"), "$identity", IdentitySQL).Replace(inspectSQL), schemas, names) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowTo[*Found])
	if err != nil {
		return nil, err
	}
	byName := make(map[catalog.RelationName]*Found, len(all))
	for _, found := range all {
		found.Database, found.Edition = tables[0].Database(), edition
		for i := range found.ForeignKeys {
			found.ForeignKeys[i].Target.Database = found.Database
		}
		found.noteWhatTheDatabaseSets()
		byName[found.RelationName] = found
	}
	_, err = db.Exec(ctx, "SELECT set_config('search_path', $1, true)", path)
	return byName, err
}

func namesOf(tables []*catalog.Table) (schemas, names []string) {
	for _, table := range tables {
		schemas, names = append(schemas, table.Source.Schema), append(names, table.Source.Table)
	}
	return schemas, names
}

// Fingerprints returns a text for each table that changes whenever its definition does, and at some other times. It
// is made of the versions of catalog rows, which is quick enough to ask before every call. The tables are all in one database.
func Fingerprints(ctx context.Context, db database.Querier, tables []*catalog.Table) ([]string, error) {
	schemas, names := namesOf(tables)
	rows, _ := db.At(tables[0].Database()).Query(ctx, `
		SELECT concat_ws(' ', c.oid, c.xmin,
			(SELECT sum(a.xmin::text::bigint) FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0),
			(SELECT sum(k.xmin::text::bigint) FROM pg_constraint k WHERE k.conrelid = c.oid),
			(SELECT sum(d.xmin::text::bigint) FROM pg_attrdef d WHERE d.adrelid = c.oid),
			(SELECT sum(g.xmin::text::bigint + (SELECT p.xmin::text::bigint FROM pg_proc p WHERE p.oid = g.tgfoid AND NOT g.tgisinternal))
				FROM pg_trigger g WHERE g.tgrelid = c.oid),
			(SELECT sum(g.xmin::text::bigint) FROM pg_inherits i JOIN pg_trigger g ON g.tgrelid = i.inhrelid WHERE i.inhparent = c.oid),
			(SELECT sum(e.xmin::text::bigint) FROM pg_enum e))
		FROM unnest($1::text[]::name[], $2::text[]::name[]) WITH ORDINALITY wanted (schema, name, n)
		LEFT JOIN LATERAL (SELECT c.oid, c.xmin FROM pg_class c
			WHERE c.relname = wanted.name AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = wanted.schema) LIMIT 1) c ON true
		ORDER BY wanted.n`, schemas, names) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
