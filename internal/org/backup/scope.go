package backup

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// scope is what a backup can hold, as of one snapshot.
type scope struct {
	snapshot string
	// own are Remit's schemas, as patterns of pg_dump.
	own []string
	// unreadable names something outside them that the role cannot read whole, if there is any.
	unreadable string
}

// scopeOf holds for as long as tx lasts. An app that is made meanwhile is in neither the list nor the snapshot.
func scopeOf(ctx context.Context, tx pgx.Tx) (s scope, err error) {
	err = tx.QueryRow(ctx, `
		WITH own (name) AS (SELECT 'remit' UNION SELECT 'app_' || slug FROM remit.apps)
		SELECT pg_export_snapshot(), ARRAY(SELECT '"' || name || '"' FROM own), coalesce(
			(SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE relkind IN ('r', 'p', 'S') AND nspname NOT IN (TABLE own) AND nspname <> 'information_schema' AND nspname NOT LIKE 'pg\_%'
					AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = refobjid
						WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e' AND c.oid <> ALL (coalesce(extconfig, '{}')))
					AND (NOT has_schema_privilege(n.oid, 'USAGE') OR NOT has_table_privilege(c.oid, 'SELECT') OR row_security_active(c.oid))
				ORDER BY relkind = 'S', 1 LIMIT 1),
			(SELECT 'large object ' || oid FROM pg_largeobject_metadata WHERE NOT pg_has_role(lomowner, 'USAGE') AND NOT EXISTS (
				SELECT FROM aclexplode(lomacl) WHERE privilege_type = 'SELECT' AND (grantee = 0 OR pg_has_role(grantee, 'USAGE'))) LIMIT 1),
			'')`).Scan(&s.snapshot, &s.own, &s.unreadable)
	return s, err
}

// arguments are those of pg_dump.
func (s scope) arguments() []string {
	arguments := []string{"--format=custom", "--snapshot=" + s.snapshot}
	if s.unreadable != "" {
		for _, schema := range s.own {
			arguments = append(arguments, "--schema="+schema)
		}
	}
	return arguments
}
