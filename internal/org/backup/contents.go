package backup

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// item is an entry of a backup's table of contents.
type item struct {
	id, line string
	// what is its kind, schema, name and owner: "SCHEMA - remit postgres".
	what  string
	needs []string
}

var itemLine = regexp.MustCompile(`(?m)^(\d+); \d+ \d+ (.*)(?:\n;\s+depends on:(.*))?`)

// contents reads what pg_restore --list --verbose prints.
func contents(listing string) (items []item) {
	for _, match := range itemLine.FindAllStringSubmatch(listing, -1) {
		line, _, _ := strings.Cut(match[0], "\n")
		items = append(items, item{id: match[1], line: line, what: match[2], needs: strings.Fields(match[3])})
	}
	return items
}

func (i item) is(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(i.what, start+" ") })
}

// ground is what a database has before a restore, and what the role that restores may do in it.
type ground struct {
	superuser bool
	schemas   []string
	// extensions are there already, or the role may create them. roles are those for which it may act.
	extensions, roles []string
}

func survey(ctx context.Context, conn *pgx.Conn) (g ground, err error) {
	err = conn.QueryRow(ctx, `SELECT rolsuper, ARRAY(SELECT nspname::text FROM pg_namespace),
		ARRAY(SELECT name::text FROM pg_available_extension_versions
			WHERE installed OR rolsuper OR (trusted OR NOT superuser) AND has_database_privilege(current_database(), 'CREATE')),
		ARRAY(SELECT r.rolname::text FROM pg_roles r WHERE pg_has_role(r.oid, 'USAGE'))
		FROM pg_roles WHERE rolname = current_user`).Scan(&g.superuser, &g.schemas, &g.extensions, &g.roles)
	return g, err
}

// choose returns the list of items to restore, for pg_restore --use-list, and names those that the role may not make.
// None of those is Remit's. If a table needs one, the restore fails there.
func (g ground) choose(items []item) (list string, leftOut []string) {
	// made holds what the restore makes, and so may grant and comment on. An extension's members stay their owner's.
	made := map[string]bool{}
	for _, i := range items {
		_, beyond := g.beyond(i)
		made[i.id] = !beyond && !g.has(i) && !i.is("EXTENSION")
	}
	var lines []string
	for _, i := range items {
		// A comment or a grant depends first on what it is about.
		ours, listed := true, true
		if i.is("COMMENT", "ACL", "SECURITY LABEL") && len(i.needs) > 0 {
			ours, listed = made[i.needs[0]]
		}
		if name, beyond := g.beyond(i); beyond {
			leftOut = append(leftOut, name)
		} else if !g.has(i) && (ours || !listed && g.superuser) {
			lines = append(lines, i.line)
		}
	}
	slices.Sort(leftOut)
	return strings.Join(lines, "\n") + "\n", slices.Compact(leftOut)
}

// has reports whether an item is a schema that is there already.
func (g ground) has(i item) bool {
	return i.is("SCHEMA") && slices.ContainsFunc(g.schemas, func(schema string) bool { return i.is("SCHEMA - " + schema) })
}

// beyond reports whether the role may not make an item, and names it.
func (g ground) beyond(i item) (string, bool) {
	switch {
	case i.is("EXTENSION"):
		name := strings.TrimSpace(strings.TrimPrefix(i.what, "EXTENSION - "))
		return "the extension " + name, !slices.Contains(g.extensions, name)
	case i.is("DEFAULT ACL"):
		return "other roles' default privileges", !slices.ContainsFunc(g.roles, func(role string) bool { return strings.HasSuffix(i.what, " "+role) })
	case i.is("EVENT TRIGGER"):
		return "event triggers", !g.superuser
	case i.is("PUBLICATION", "SUBSCRIPTION"):
		return "publications and subscriptions", !g.superuser
	}
	return "", false
}
