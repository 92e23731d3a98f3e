package attach

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Candidate is a table or view of the database.
type Candidate struct {
	catalog.RelationName
	View, Keyed bool
	// Rows is PostgreSQL's estimate, or negative if it has none.
	Rows int64
	// Size is its estimate too, with indexes and partitions, or empty. To measure it would wait for a migration's lock.
	Size string
	// Readable means that Remit's role may select some column, and RowSecurity that policies limit the rows.
	Readable, RowSecurity bool
	// Obstacle says why the app cannot attach it. It is empty if it can.
	Obstacle string
	// Internal relations are Remit's own, an app's or PostgreSQL's, or partitions. No list shows them.
	Internal bool
}

// Candidates lists a database's relations by name, as an app may or may not attach them.
func Candidates(ctx context.Context, home database.Querier, source string, app uuid.UUID) ([]Candidate, error) {
	var own []string
	var held string
	err := home.QueryRow(ctx, `
		SELECT ARRAY(SELECT 'app_' || slug FROM remit.apps WHERE $2 = ''), (SELECT coalesce(jsonb_agg(jsonb_build_array(t->'source'->'schema', t->'source'->'table', slug)), '[]')::text
			FROM remit.apps, jsonb_path_query(definition, '$.tables[*] ? (exists(@.source))') t WHERE uid <> $1 AND coalesce(t->'source'->>'database', '') = $2)`,
		app, source).Scan(&own, &held)
	if err != nil {
		return nil, err
	}
	// A source may be the database of a Remit, even of this one.
	rows, _ := home.At(source).Query(ctx, `
		WITH RECURSIVE relations AS (
			SELECT c.*, n.nspname, n.nspname IN ('remit', 'remit_link') OR n.nspname = ANY ($1::text[]) OR $3 AND n.nspname LIKE 'app\_%'
					AND EXISTS (SELECT FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace WHERE s.nspname = 'remit' AND relname = 'apps') AS own,
				n.nspname = 'information_schema' OR n.nspname LIKE 'pg\_%' AS system,
				(SELECT h->>2 FROM jsonb_array_elements($2::text::jsonb) h WHERE h->>0 = n.nspname AND h->>1 = c.relname LIMIT 1) AS holder
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
		), revealing (oid) AS (
			SELECT oid FROM relations WHERE own
			UNION
			SELECT w.ev_class FROM revealing
			JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = revealing.oid AND d.classid = 'pg_rewrite'::regclass
			JOIN pg_rewrite w ON w.oid = d.objid AND w.ev_type = '1'
		), sizes AS (
			SELECT coalesce(pg_partition_root(c.oid)::oid, c.oid) AS oid,
				sum(CASE WHEN c.reltuples >= 0 THEN c.reltuples::bigint ELSE nullif(pg_stat_get_live_tuples(c.oid), 0) END)::bigint AS tuples,
				sum(c.relpages::bigint) AS pages, sum(coalesce(toast.relpages, 0) + coalesce(indexes.pages, 0)) AS more
			FROM relations c LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
			LEFT JOIN (SELECT indrelid, sum(relpages) AS pages FROM pg_index JOIN pg_class ON oid = indexrelid GROUP BY 1) indexes ON indrelid = c.oid
			WHERE c.relkind IN ('r', 'm') GROUP BY 1)
		SELECT nspname, relname, relkind IN ('v', 'm'), EXISTS (SELECT FROM pg_constraint WHERE conrelid = r.oid AND contype = 'p'), coalesce(tuples, -1),
			CASE WHEN pages > 0 THEN pg_size_pretty((pages + more) * current_setting('block_size')::bigint) ELSE '' END,
			has_schema_privilege(relnamespace, 'USAGE') AND coalesce(has_any_column_privilege(r.oid, 'SELECT'), false), relrowsecurity AND row_security_active(r.oid),
			CASE WHEN own THEN 'it belongs to Remit or to one of its apps'
				WHEN system THEN 'it belongs to PostgreSQL'
				WHEN relispartition THEN 'it is a partition; attach ' || pg_partition_root(r.oid)::text || ', which holds them all'
				WHEN holder IS NOT NULL THEN 'the app ' || holder || ' has attached it'
				WHEN r.oid IN (SELECT oid FROM revealing) THEN 'it reads tables that belong to Remit or to one of its apps'
				ELSE '' END,
			own OR system OR relispartition
		FROM relations r LEFT JOIN sizes USING (oid) ORDER BY nspname, relname`, own, held, source != "") // CollectRows reports the error
	candidates, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Candidate])
	for i := range candidates {
		candidates[i].Database = source
	}
	return candidates, err
}

// Find returns the name under which the database has a relation that may be attached. Case matters only where two
// relations differ in nothing else.
func Find(candidates []Candidate, name catalog.RelationName) (catalog.RelationName, error) {
	i := slices.IndexFunc(candidates, func(c Candidate) bool { return c.RelationName == name })
	if i < 0 {
		i = slices.IndexFunc(candidates, func(c Candidate) bool {
			return strings.EqualFold(c.Schema, name.Schema) && strings.EqualFold(c.Table, name.Table)
		})
	}
	if i < 0 {
		var known []string
		for _, c := range candidates {
			if c.Obstacle == "" {
				known = append(known, c.String())
			}
		}
		return name, fault.New(fault.Invalid, "the database has no table or view %s%s", name, fault.Hint(name.String(), known))
	}
	if obstacle := candidates[i].Obstacle; obstacle != "" {
		return name, fault.New(fault.Invalid, "%s cannot be attached: %s", name, obstacle)
	}
	return candidates[i].RelationName, nil
}
