package attach

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

// Privilege is one that Remit's database role needs.
type Privilege struct {
	// Name is such as SELECT, and On such as TABLE public.orders.
	Name, On, Role string
	Held           bool
	// Instead, if set, is SQL that makes the privilege needless, and gives less away.
	Instead string `db:"-"`
}

// need is what governing one table takes.
type need struct {
	OID   int64    `json:"oid"`
	Verbs []string `json:"verbs"`
	// Columns, if set, are all that is read. Listed means that an admin chose them, so they are all that is asked for.
	Columns []string `json:"columns"`
	Listed  bool     `json:"listed"`
}

var verbs = map[catalog.Op]string{catalog.Create: "INSERT", catalog.Update: "UPDATE", catalog.Delete: "DELETE"}

// needOf asks for all the columns of a table that is written, since its trigger copies them all for undo.
func needOf(table *catalog.Table) need {
	source := table.Source
	n := need{OID: source.Relation.OID, Verbs: []string{"SELECT"}}
	if !source.Journaled() {
		n.Columns, n.Listed = slices.Clone(source.Relation.Key), len(source.Only) > 0
		for _, column := range table.Columns {
			n.Columns = append(n.Columns, column.Stored.In...)
		}
		return n
	}
	n.Verbs = append(n.Verbs, "TRIGGER")
	for op, verb := range verbs {
		if !slices.Contains(table.Locks, op) {
			n.Verbs = append(n.Verbs, verb)
		}
	}
	return n
}

// NeedsMore reports whether an admin's change to an attached table may take a privilege that it did not.
func NeedsMore(old, table *catalog.Table) bool {
	if !table.Source.Journaled() {
		return !old.Source.Journaled() && !slices.Equal(old.Source.Only, table.Source.Only)
	}
	return slices.ContainsFunc(old.Locks, func(op catalog.Op) bool { return verbs[op] != "" && !slices.Contains(table.Locks, op) })
}

// Privileges lists what Remit's role needs to govern some tables.
func Privileges(ctx context.Context, db database.Querier, tables []*catalog.Table) ([]Privilege, error) {
	needs := make([]need, len(tables))
	for i, table := range tables {
		needs[i] = needOf(table)
	}
	wanted, _ := json.Marshal(needs) // a need holds nothing that JSON cannot
	rows, _ := db.Query(ctx, `
		WITH wanted AS (SELECT *, 'TRIGGER' = ANY (verbs) AS written FROM json_to_recordset($1::text::json) w (oid oid, verbs text[], columns text[], listed boolean)),
		needed (name, oid) AS (
			SELECT unnest(verbs), oid FROM wanted WHERE columns IS NULL
			UNION SELECT 'TRIGGER', relid FROM wanted, pg_partition_tree(oid) WHERE written
			UNION SELECT 'USAGE', s.seqrelid FROM wanted JOIN pg_attrdef a ON a.adrelid = wanted.oid
				JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid AND d.refclassid = 'pg_class'::regclass
				JOIN pg_sequence s ON s.seqrelid = d.refobjid WHERE 'INSERT' = ANY (verbs)),
		read (name, oid, held) AS (
			SELECT CASE WHEN listed THEN 'SELECT (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' ELSE 'SELECT' END,
				oid, bool_and(has_column_privilege(oid, attnum, 'SELECT'))
			FROM wanted JOIN pg_attribute ON attrelid = oid AND attname = ANY (columns) GROUP BY oid, listed),
		schemas (oid) AS (
			SELECT relnamespace FROM wanted JOIN pg_class USING (oid)
			UNION SELECT t.typnamespace FROM wanted JOIN pg_attribute a ON a.attrelid = wanted.oid JOIN pg_type t ON t.oid = a.atttypid
				WHERE written AND t.typnamespace <> 'pg_catalog'::regnamespace)
		SELECT name, target, quote_ident(current_user), held FROM (
			SELECT 'USAGE', 'SCHEMA ' || oid::regnamespace, has_schema_privilege(oid, 'USAGE') FROM schemas
			UNION ALL
			SELECT name, format('%s %s.%I', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, relnamespace::regnamespace, relname),
				coalesce(held, CASE relkind WHEN 'S' THEN has_sequence_privilege(oid, 'USAGE, UPDATE') ELSE has_table_privilege(oid, name) END)
			FROM (SELECT *, NULL::boolean AS held FROM needed UNION ALL SELECT * FROM read) n JOIN pg_class USING (oid)) p (name, target, held)
		ORDER BY target, name`, string(wanted)) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Privilege])
}

// RowsHidden says of which tables row-level security shows Remit's role only what its policies allow.
func RowsHidden(ctx context.Context, db database.Querier, tables []*catalog.Table) ([]string, error) {
	oids := make([]int64, len(tables))
	for i, table := range tables {
		oids[i] = table.Source.Relation.OID
	}
	rows, _ := db.Query(ctx, `
		SELECT format('%s.%I has row-level security, so Remit sees only the rows that its policies give the role %I, and counts and sums leave out the rest',
			relnamespace::regnamespace, relname, current_user)
		FROM pg_class WHERE oid = ANY ($1::bigint[]::oid[]) AND relrowsecurity AND row_security_active(oid) ORDER BY 1`, oids) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Grants writes privileges as SQL, one statement for each thing that they are on.
func Grants(privileges []Privilege) []string {
	var merged []Privilege
	for _, p := range privileges {
		if last := len(merged) - 1; last >= 0 && merged[last].On == p.On {
			merged[last].Name += ", " + p.Name
		} else {
			merged = append(merged, p)
		}
	}
	grants := make([]string, len(merged))
	for i, p := range merged {
		if grants[i] = "GRANT " + p.Name + " ON " + p.On + " TO " + p.Role + ";"; p.Instead != "" && !p.Held {
			grants[i] = p.Instead + " -- or: " + grants[i]
		}
	}
	return grants
}

// Missing keeps the privileges that are not held.
func Missing(privileges []Privilege) (missing []Privilege) {
	for _, p := range privileges {
		if !p.Held {
			missing = append(missing, p)
		}
	}
	return missing
}
