package tables

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/attach"
	"remit/internal/platform/fault"
)

// Cascades notices what the database's own rules and triggers make a write do beyond the journal's sight: to tables that
// are not attached, and to those attached without a trigger.
type Cascades struct {
	Session
	access *policy.Access
	start  tallies
}

// Unrecorded is what a write does to a table that is not attached.
type Unrecorded struct {
	Text string
	Rows int
	// Adds means that it only adds rows, as to an audit trail. Those are not among Rows.
	Adds bool
}

// Cascades must be called before the write. It is nil for an app whose writes can reach no table but its own.
func (s Session) Cascades(ctx context.Context, access *policy.Access) (b *Cascades, err error) {
	if source := s.source(); !access.App.Writes(source) {
		if source != "" {
			return nil, nil
		}
		var referred bool
		err := s.DB.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid
			WHERE k.contype = 'f' AND k.connamespace <> c.relnamespace AND c.relnamespace = to_regnamespace($1))`, quote(access.App.Schema())).Scan(&referred)
		if err != nil || !referred {
			return nil, err
		}
	}
	// For a role called remit, "$user" would put Remit's own tables before those that the team's triggers name.
	if _, err := s.DB.Exec(ctx, `SELECT set_config('search_path', replace(current_setting('search_path'), '"$user"', 'pg_catalog'), true) WHERE current_user = 'remit'`); err != nil {
		return nil, err
	}
	b = &Cascades{Session: s, access: access}
	b.start, err = s.tallies(ctx)
	return b, err
}

// Settle makes the tables' deferred constraints and triggers run, so that the journal has all that a write does.
func (b *Cascades) Settle(ctx context.Context) error {
	if b == nil {
		return nil
	}
	_, err := b.DB.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
	if attached := b.access.App.AttachedIn(b.source()); len(attached) > 0 {
		return rejected(explainAttached(b.access.View(attached[0]), "", err), err)
	}
	return err
}

// Unrecorded returns the rows that the write added, changed or deleted with no record in the journal. It refuses a write that
// changed or deleted any in an attached table that Remit must not write. A trigger may add rows anywhere, as to any audit trail, unless
// an admin has locked that.
func (b *Cascades) Unrecorded(ctx context.Context) (reached []Unrecorded, err error) {
	if b == nil {
		return nil, nil
	}
	written, err := b.since(ctx, b.start)
	if err != nil {
		return nil, err
	}
	app := b.access.App
	for _, t := range written {
		switch table := app.AttachedAs(t.RelationName); {
		case table == nil && t.Schema == app.Schema() && t.Database == "":
		case table == nil:
			reached = append(reached, t.describe()...)
		case t.Emptied:
			return nil, fault.New(fault.Forbidden, "A trigger would truncate or alter an attached table. Nothing was written.")
		case table.Source.Journaled() && table.Withdrawn == "":
			if t.any() && (t.Unguarded || t.Shape != table.Source.Relation.Shape) {
				return nil, ErrMigrated
			}
		case t.Deleted > 0 || t.Uncounted:
			return nil, errLocked(b.access.View(table), catalog.Delete)
		case t.Updated > 0:
			return nil, errLocked(b.access.View(table), catalog.Update)
		case t.Inserted > 0 && slices.Contains(table.Locks, catalog.Create):
			return nil, errLocked(b.access.View(table), catalog.Create)
		default:
			reached = append(reached, t.added()...)
		}
	}
	return reached, nil
}

// tally is what the transaction has written to one table, its partitions included. It goes by PostgreSQL's own counts,
// which need no privilege on the table.
type tally struct {
	catalog.RelationName
	Inserted, Updated, Deleted int
	// Emptied marks a table that was truncated or altered, which no count shows.
	Emptied bool
	// Uncounted marks one that was opened for writing where PostgreSQL keeps no counts.
	Uncounted bool
	// Unguarded marks one on which the journal's trigger does not fire, and Shape is its Relation.Shape.
	Unguarded bool
	Shape     string
}

func (t tally) any() bool { return t.Inserted+t.Updated+t.Deleted > 0 || t.Uncounted }

type tallies []tally

func (all tallies) of(name catalog.RelationName) tally {
	if i := slices.IndexFunc(all, func(t tally) bool { return t.RelationName == name }); i >= 0 {
		return all[i]
	}
	return tally{}
}

// tallies lists the tables that have been written, but for Remit's own and PostgreSQL's. The counts may include earlier
// transactions, so only a difference means anything.
func (s Session) tallies(ctx context.Context) (tallies, error) {
	// The locks are read only if a case needs them. A table that this transaction has truncated has a new row in pg_class.
	rows, _ := s.DB.Query(ctx, `
		WITH locks AS MATERIALIZED (SELECT relation, mode FROM pg_locks WHERE pid = pg_backend_pid()),
		parts AS (
			SELECT oid, pg_stat_get_xact_tuples_inserted(oid) AS inserted, pg_stat_get_xact_tuples_updated(oid) AS updated,
				pg_stat_get_xact_tuples_deleted(oid) AS deleted,
				CASE WHEN age(xmin) <= 0 THEN oid IN (SELECT relation FROM locks WHERE mode = 'AccessExclusiveLock') ELSE false END AS emptied,
				CASE WHEN relkind = 'r' AND current_setting('track_counts')::boolean THEN false
					ELSE oid IN (SELECT relation FROM locks WHERE mode = 'RowExclusiveLock') END AS uncounted
			FROM pg_class WHERE relkind IN ('r', 'f') AND relpersistence <> 't'
				AND relnamespace NOT IN ('`+ownSchema(s.source())+`'::regnamespace, 'pg_catalog'::regnamespace))
		SELECT n.nspname, c.relname, sum(inserted)::bigint, sum(updated)::bigint, sum(deleted)::bigint, bool_or(emptied), bool_or(uncounted),
			bool_or(NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p.oid AND tgname = '`+journalTrigger+`' AND tgenabled IN ('O', 'A'))), `+attach.ShapeSQL("c.oid")+`
		FROM (SELECT * FROM parts WHERE inserted + updated + deleted > 0 OR emptied OR uncounted OFFSET 0) p
		JOIN pg_class c ON c.oid = coalesce(pg_partition_root(p.oid), p.oid) JOIN pg_namespace n ON n.oid = c.relnamespace
		GROUP BY 1, 2, c.oid ORDER BY 1, 2`) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[tally])
	for i := range all {
		all[i].Database = s.source()
	}
	return all, err
}

// since returns what has been written since some tallies were taken.
func (s Session) since(ctx context.Context, start tallies) (tallies, error) {
	now, err := s.tallies(ctx)
	for i, t := range now {
		was := start.of(t.RelationName)
		now[i].Inserted, now[i].Updated, now[i].Deleted = t.Inserted-was.Inserted, t.Updated-was.Updated, t.Deleted-was.Deleted
	}
	return now, err
}

func (t tally) describe() (reached []Unrecorded) {
	say := func(what string, rows int) {
		reached = append(reached, Unrecorded{Text: fmt.Sprintf("A cascade or trigger %s of %s, which is not attached.", what, t.RelationName), Rows: rows})
	}
	switch {
	case t.Emptied:
		say("may delete all rows", 0)
	case t.Uncounted:
		say("may change or delete rows", 0)
	}
	if t.Deleted > 0 {
		say("deletes "+catalog.Count(t.Deleted, "row"), t.Deleted)
	}
	if t.Updated > 0 {
		say("changes "+catalog.Count(t.Updated, "row"), t.Updated)
	}
	return append(reached, t.added()...)
}

func (t tally) added() []Unrecorded {
	if t.Inserted == 0 {
		return nil
	}
	text := fmt.Sprintf("A trigger adds %s to %s, where Remit keeps no record. An undo leaves what was added.", catalog.Count(t.Inserted, "row"), t.RelationName)
	return []Unrecorded{{Text: text, Adds: true}}
}
