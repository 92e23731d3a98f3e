package tables

import (
	"context"

	"remit/internal/platform/fault"
)

// makeSchema makes a new app's schema, or takes an empty one that a DBA has made for it.
func (m *migration) makeSchema(ctx context.Context) {
	var exists, usable, occupied bool
	var role, database string
	schema := m.after.Schema()
	m.err = m.db.QueryRow(ctx, `SELECT n.oid IS NOT NULL, quote_ident(current_user), quote_ident(current_database()),
			coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE')),
			EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = n.oid AND deptype = 'n')
		FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1`, schema).Scan(&exists, &role, &database, &usable, &occupied)
	switch {
	case m.err != nil:
	case occupied:
		m.err = fault.New(fault.Conflict, "The schema %s already exists, and is not empty. Give the app another name.", schema)
	case !usable && exists:
		m.err = fault.New(fault.Conflict, "Remit's database role may not use the schema %s. Its owner can allow it with: GRANT USAGE, CREATE ON SCHEMA %s TO %s", schema, quote(schema), role)
	case !usable:
		m.err = fault.New(fault.Conflict, "Remit's database role may not create the schema %s. A DBA can make it with CREATE SCHEMA %s AUTHORIZATION %s, or allow it with: GRANT CREATE ON DATABASE %s TO %[3]s",
			schema, quote(schema), role, database)
	case !exists:
		m.exec(ctx, "CREATE SCHEMA %s", quote(schema))
	}
}

// dropSchema removes a deleted app's emptied schema, unless it is a DBA's: one that Remit does not own, or could not make again.
func (m *migration) dropSchema(ctx context.Context, schema string) {
	var ours bool
	if m.err == nil {
		m.err = m.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1 AND pg_has_role(nspowner, 'USAGE'))
			AND has_database_privilege(current_database(), 'CREATE')`, schema).Scan(&ours)
	}
	if ours {
		m.exec(ctx, "DROP SCHEMA %s", quote(schema))
	}
}
