package tables

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"remit/internal/catalog"
	"remit/internal/journal"
	"remit/internal/policy"
)

// Border notices what a write does beyond the journal's sight: to tables that a cascade reaches and that are not
// attached, and to those attached without a trigger. It goes by PostgreSQL's own counts of the rows that the
// transaction has written, which need no privilege on the tables.
type Border struct {
	Session
	access *policy.Access
	start  []tally
}

type tally struct {
	catalog.RelationName
	// DeletedFrom and UpdatedIn are the attached tables whose deletes and updates a rule passes on to this one.
	DeletedFrom, UpdatedIn     []catalog.ID
	Inserted, Updated, Deleted int
	// Counting is whether PostgreSQL keeps the counts at all.
	Counting bool
}

// Unrecorded is what a cascade does to a table that is not attached.
type Unrecorded struct {
	Text string
	Rows int
}

// Border must be called before the write. It is nil for an app that writes no attached table.
func (s Session) Border(ctx context.Context, access *policy.Access) (b *Border, err error) {
	if !slices.ContainsFunc(access.App.Tables, func(t *catalog.Table) bool { return t.Attached() && t.Source.Journaled() }) {
		return nil, nil
	}
	// For a role called remit, "$user" would put Remit's own tables before those that the team's triggers name.
	if _, err := s.DB.Exec(ctx, `SELECT set_config('search_path', replace(current_setting('search_path'), '"$user"', 'pg_catalog'), true) WHERE current_user = 'remit'`); err != nil {
		return nil, err
	}
	b = &Border{Session: s, access: access}
	b.start, err = b.count(ctx)
	return b, err
}

func (b *Border) count(ctx context.Context) ([]tally, error) {
	var ids []catalog.ID
	var schemas, names []string // the stored OIDs are stale after a restore, until the next look for drift
	var seen []bool
	for _, table := range b.access.App.AttachedTables() {
		ids = append(ids, table.ID)
		schemas = append(schemas, table.Source.Schema)
		names = append(names, table.Source.Table)
		seen = append(seen, table.Source.Journaled() && len(table.Source.Drift) == 0)
	}
	rows, _ := b.DB.Query(ctx, `
		WITH RECURSIVE attached AS (
			SELECT id, c.oid, seen FROM unnest($1::integer[], $2::name[], $3::name[], $4::boolean[]) a (id, nspname, relname, seen)
			JOIN pg_namespace n USING (nspname) JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = a.relname),
		rules AS (SELECT confrelid AS parent, coalesce(pg_partition_root(conrelid), conrelid)::oid AS child, confdeltype IN ('c', 'n', 'd') AS deletes,
				confupdtype IN ('c', 'n', 'd') AND NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = conindid AND indisprimary) AS updates
			FROM pg_constraint WHERE contype = 'f' AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))),
		reached (oid, id, deletes, updates) AS (
			SELECT child, id, deletes, updates FROM attached JOIN rules ON parent = oid WHERE seen AND (deletes OR updates)
			UNION
			SELECT child, id, reached.deletes, reached.updates FROM reached JOIN rules ON parent = oid AND rules.deletes
			WHERE oid NOT IN (SELECT oid FROM attached)),
		watched AS (
			SELECT oid, array_agg(id) FILTER (WHERE deletes) AS deleted_from, array_agg(id) FILTER (WHERE updates) AS updated_in
			FROM (SELECT * FROM reached UNION ALL SELECT oid, id, false, false FROM attached) r
			WHERE oid NOT IN (SELECT oid FROM attached WHERE seen) GROUP BY oid)
		SELECT n.nspname, c.relname, deleted_from, updated_in, counts.*, current_setting('track_counts')::boolean
		FROM watched JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace,
			LATERAL (SELECT sum(pg_stat_get_xact_tuples_inserted(part))::bigint, sum(pg_stat_get_xact_tuples_updated(part))::bigint,
					sum(pg_stat_get_xact_tuples_deleted(part))::bigint
				FROM (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid) WHERE c.relkind = 'p') parts (part)) counts
		ORDER BY 1, 2`, ids, schemas, names, seen) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[tally])
}

// Settle makes the tables' deferred constraints and triggers run, so that the journal has all that a write does.
func (b *Border) Settle(ctx context.Context) error {
	if b == nil {
		return nil
	}
	_, err := b.DB.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
	return explainAttached(b.access.View(b.access.App.AttachedTables()[0]), "", err)
}

// Crossings returns what an effect did to tables that are not attached. It refuses one that changed or deleted rows
// of an attached table that Remit must not write. A trigger may add to such a table, as to any audit trail, unless
// an admin has locked that.
func (b *Border) Crossings(ctx context.Context, effect journal.Effect) (crossings []Unrecorded, err error) {
	if b == nil || len(b.start) == 0 {
		return nil, nil
	}
	end, err := b.count(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range end {
		if i := slices.IndexFunc(b.start, func(was tally) bool { return was.RelationName == t.RelationName }); i >= 0 {
			t.Inserted -= b.start[i].Inserted
			t.Updated -= b.start[i].Updated
			t.Deleted -= b.start[i].Deleted
		}
		passedOn := slices.ContainsFunc(effect, func(c journal.Change) bool {
			return c.Op() == catalog.Delete && slices.Contains(t.DeletedFrom, c.Table) || c.Op() == catalog.Update && slices.Contains(t.UpdatedIn, c.Table)
		})
		switch table := b.access.App.AttachedAs(t.RelationName); {
		case table == nil && passedOn:
			crossings = append(crossings, t.describe()...)
		case table == nil:
		case t.Deleted > 0 || passedOn && !t.Counting:
			return nil, errLocked(b.access.View(table), catalog.Delete)
		case t.Updated > 0:
			return nil, errLocked(b.access.View(table), catalog.Update)
		case t.Inserted > 0 && slices.Contains(table.Locks, catalog.Create):
			return nil, errLocked(b.access.View(table), catalog.Create)
		}
	}
	return crossings, nil
}

func (t tally) describe() (crossings []Unrecorded) {
	say := func(what string, rows int) {
		crossings = append(crossings, Unrecorded{fmt.Sprintf("A cascade %s of %s, which is not attached.", what, t.RelationName), rows})
	}
	if !t.Counting {
		say("may reach rows", 0)
	}
	if t.Deleted > 0 {
		say("deletes "+catalog.Count(t.Deleted, "row"), t.Deleted)
	}
	if t.Updated > 0 {
		say("changes "+catalog.Count(t.Updated, "row"), t.Updated)
	}
	return crossings
}
