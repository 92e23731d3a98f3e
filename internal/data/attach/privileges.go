package attach

import (
	"context"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

// Privilege is one that Remit's database role needs.
type Privilege struct {
	// Name is such as SELECT, and On such as TABLE public.orders.
	Name, On, Role string
	Held           bool
}

// Privileges lists what Remit's role needs to govern some tables.
func Privileges(ctx context.Context, db database.Querier, tables []*catalog.Table) ([]Privilege, error) {
	oids, written := make([]int64, len(tables)), make([]bool, len(tables))
	for i, table := range tables {
		oids[i], written[i] = table.Source.Relation.OID, table.Source.Journaled()
	}
	rows, _ := db.Query(ctx, `
		WITH wanted AS (SELECT oid::oid, written FROM unnest($1::bigint[], $2::boolean[]) w (oid, written)),
		needed (name, oid) AS (
			SELECT 'SELECT', oid FROM wanted
			UNION SELECT unnest('{INSERT,UPDATE,DELETE,TRIGGER}'::text[]), oid FROM wanted WHERE written
			UNION SELECT 'TRIGGER', relid FROM wanted, pg_partition_tree(oid) WHERE written
			UNION SELECT 'USAGE', s.seqrelid FROM wanted JOIN pg_attrdef a ON a.adrelid = wanted.oid
				JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid AND d.refclassid = 'pg_class'::regclass
				JOIN pg_sequence s ON s.seqrelid = d.refobjid WHERE written),
		schemas (oid) AS (
			SELECT relnamespace FROM wanted JOIN pg_class USING (oid)
			UNION SELECT t.typnamespace FROM wanted JOIN pg_attribute a ON a.attrelid = wanted.oid JOIN pg_type t ON t.oid = a.atttypid
				WHERE written AND t.typnamespace <> 'pg_catalog'::regnamespace)
		SELECT name, target, quote_ident(current_user), held FROM (
			SELECT 'USAGE', 'SCHEMA ' || oid::regnamespace, has_schema_privilege(oid, 'USAGE') FROM schemas
			UNION ALL
			SELECT name, format('%s %s.%I', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, relnamespace::regnamespace, relname),
				CASE relkind WHEN 'S' THEN has_sequence_privilege(oid, 'USAGE, UPDATE') ELSE has_table_privilege(oid, name) END
			FROM needed JOIN pg_class USING (oid)) p (name, target, held)
		ORDER BY target, name`, oids, written) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Privilege])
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
		grants[i] = "GRANT " + p.Name + " ON " + p.On + " TO " + p.Role + ";"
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
