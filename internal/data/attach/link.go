package attach

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"remit/internal/data/journal"
	"remit/internal/platform/database"
)

// linkTables are those that journal.LinkSQL makes.
var linkTables = []string{"events", "journal", "receipts"}

// Link is the state of Remit's schema in a source.
type Link struct {
	// Exists means that the schema does, and Whole that all of journal.LinkSQL has been run, by whichever role.
	Exists, Whole bool
	// Published means that logical replication takes in every new table of the database.
	Published bool
	// Privileges are those that Remit's role needs to complete and use it.
	Privileges []Privilege
}

// ReadLink looks at Remit's schema in a source.
func ReadLink(ctx context.Context, there database.Querier) (link Link, err error) {
	var role string
	err = there.QueryRow(ctx, `
		SELECT quote_ident(current_user), to_regnamespace($1) IS NOT NULL,
			(SELECT count(*) FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relname = ANY ($2)) = cardinality($2)
			AND EXISTS (SELECT FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid WHERE relnamespace = to_regnamespace($1) AND tgname = 'use_room'),
			EXISTS (SELECT FROM pg_publication WHERE puballtables)`,
		journal.LinkSchema, linkTables).Scan(&role, &link.Exists, &link.Whole, &link.Published)
	if err != nil {
		return link, err
	}
	rows, _ := there.Query(ctx, `
		SELECT 'CREATE', format('DATABASE %I', current_database()), quote_ident(current_user), has_database_privilege(current_database(), 'CREATE')
			WHERE to_regnamespace($1::text) IS NULL
		UNION ALL
		SELECT name, 'SCHEMA ' || nspname, quote_ident(current_user), has_schema_privilege(oid, name)
			FROM pg_namespace, unnest('{USAGE,CREATE}'::text[]) name WHERE nspname = $1
		UNION ALL
		SELECT name, format('TABLE %I.%I', $1, relname), quote_ident(current_user), has_table_privilege(oid, name)
			FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) name WHERE relnamespace = to_regnamespace($1) AND relname = ANY ($2)
		ORDER BY 2, 1`, journal.LinkSchema, linkTables) // CollectRows reports the error
	if link.Privileges, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Privilege]); err == nil && !link.Exists {
		link.Privileges[0].Instead = LinkGrants(role, false)
	}
	return link, err
}

// LinkGrants is what a DBA runs to make the schema for a role: empty, for Remit to fill, or whole.
func LinkGrants(role string, whole bool) string {
	grant := fmt.Sprintf("GRANT USAGE, CREATE ON SCHEMA %s TO %s;", journal.LinkSchema, role)
	if !whole {
		return fmt.Sprintf("CREATE SCHEMA %s; %s", journal.LinkSchema, grant)
	}
	return fmt.Sprintf("%s\n%s\nGRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %s TO %s;\nGRANT SELECT, UPDATE ON SEQUENCE %[3]s.waiting TO %[4]s;", journal.LinkSQL, grant, journal.LinkSchema, role)
}

// HoldLink makes the installations that share a source take turns at adding to its schema, and at removing that.
func HoldLink(ctx context.Context, there *database.Tx) error {
	return there.Lock(ctx, journal.LinkSchema)
}

// Unlink drops Remit's schema from a source, as far as Remit's role owns it. left says what stays, and why.
func Unlink(ctx context.Context, there *database.Tx) (left string, err error) {
	if err := HoldLink(ctx, there); err != nil {
		return "", err
	}
	var exists, ownsSchema, ownsTables, crowded bool
	var triggered []string
	err = there.QueryRow(ctx, `
		SELECT n.oid IS NOT NULL, coalesce(pg_has_role(nspowner, 'USAGE'), false),
			coalesce(has_schema_privilege(n.oid, 'USAGE'), false) AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND NOT pg_has_role(relowner, 'USAGE')),
			EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relkind NOT IN ('i', 'S') AND relname <> ALL ($2))
				OR EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname <> 'use_room'),
			ARRAY(SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE pronamespace = n.oid AND proname <> 'use_room' ORDER BY 1)
		FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1`, journal.LinkSchema, linkTables).Scan(&exists, &ownsSchema, &ownsTables, &crowded, &triggered)
	if err != nil || !exists {
		return "", err
	}
	stays := func(why string) (string, error) {
		return "The schema " + journal.LinkSchema + " stays, since " + why + ". If no other Remit uses it, a DBA can run: " + UnlinkSQL, nil
	}
	link, err := ReadLink(ctx, there)
	if err != nil {
		return "", err
	}
	standby, err := ReadsOnly(ctx, there)
	switch {
	case err != nil:
		return "", err
	case len(triggered) > 0:
		return stays("triggers on " + strings.Join(triggered, ", ") + " use it")
	case crowded:
		return stays("it holds more than this Remit has put there")
	case standby != "":
		return stays(standby)
	case !ownsTables:
		return stays("another role made it")
	}
	if link.Whole {
		var receipts bool
		if err := there.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+journal.LinkSchema+".receipts)").Scan(&receipts); err != nil {
			return "", err
		} else if receipts {
			return stays("it holds receipts that this Remit does not know")
		}
	}
	drop := fmt.Sprintf("DROP TABLE IF EXISTS %[1]s.%[2]s; DROP FUNCTION IF EXISTS %[1]s.use_room;", journal.LinkSchema, strings.Join(linkTables, ", "+journal.LinkSchema+"."))
	if !ownsSchema {
		if _, err := there.Exec(ctx, drop); err != nil {
			return "", err
		}
		return stays("another role made it. It is empty")
	}
	_, err = there.Exec(ctx, drop+"DROP SCHEMA "+journal.LinkSchema)
	return "", err
}

// UnlinkSQL removes all that any Remit has put in a source: its triggers go with their functions.
const UnlinkSQL = "DROP SCHEMA " + journal.LinkSchema + " CASCADE;"

// ReadsOnly says why a database takes no writes. It is empty if it does.
func ReadsOnly(ctx context.Context, db database.Querier) (why string, err error) {
	err = db.QueryRow(ctx, `SELECT CASE WHEN pg_is_in_recovery() THEN 'it is a standby'
		WHEN current_setting('transaction_read_only')::boolean THEN 'default_transaction_read_only is on for Remit''s role' ELSE '' END`).Scan(&why)
	return why, err
}
