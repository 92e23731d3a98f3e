package tables

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// foreignKey is one of the team's own foreign keys to a table, whether or not Remit shows it as a reference.
type foreignKey struct {
	// RelationName is the table that has it.
	catalog.RelationName
	// Join is the condition that the row c of that table refers to the row t.
	Join string
	// Cascades is whether it deletes its rows with the one that they refer to.
	Cascades bool
	// Readable is whether Remit's role can see all of those rows.
	Readable bool
}

// keysTo reads the foreign keys to a table or its partitions, but for those that Remit made. Any table of the
// database may gain one at any time, so they are never remembered.
func (s Session) keysTo(ctx context.Context, view *policy.View) ([]foreignKey, error) {
	rows, _ := s.DB.At(view.Table.Database()).Query(ctx, `
		SELECT n.nspname, c.relname,
			(SELECT string_agg(format('t.%I OPERATOR(%s.%s) c.%I', theirs.attname, o.oprnamespace::regnamespace, o.oprname, own.attname), ' AND ')
				FROM unnest(k.conkey, k.confkey, k.conpfeqop) pair (own, theirs, equals)
				JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
				JOIN pg_attribute theirs ON theirs.attrelid = k.confrelid AND theirs.attnum = pair.theirs
				JOIN pg_operator o ON o.oid = pair.equals),
			k.confdeltype = 'c',
			has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
				AND NOT EXISTS (SELECT FROM pg_operator WHERE oid = ANY (k.conpfeqop) AND NOT has_schema_privilege(oprnamespace, 'USAGE'))
		FROM pg_constraint k JOIN pg_class c ON c.oid = coalesce(pg_partition_root(k.conrelid), k.conrelid) JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE k.contype = 'f' AND k.conparentid = 0 AND n.nspname <> $2
			AND k.confrelid = ANY (ARRAY(SELECT to_regclass($1)::oid UNION SELECT relid::oid FROM pg_partition_tree(to_regclass($1))))
		ORDER BY 1, 2, 3`, storedName(view.Access.App, view.Table), view.Access.App.Schema()) // CollectRows reports the error
	keys, err := pgx.CollectRows(rows, pgx.RowToStructByPos[foreignKey])
	for i := range keys {
		keys[i].Database = view.Table.Database()
	}
	return keys, err
}

// referring is the FROM and WHERE for the other rows, called c, that refer by a key to some rows, called t.
func (s *statement) referring(key foreignKey, uids []string) string {
	from, named := " FROM "+storedName(s.view.Access.App, s.view.Table)+" t", " WHERE "+s.storedRowsIn(s.view.Table, uids)
	return from + " JOIN " + quote(key.Schema) + "." + quote(key.Table) + " c ON " + key.Join + named +
		" AND (c.tableoid, c.ctid) NOT IN (SELECT t.tableoid, t.ctid" + from + named + ")"
}

// removeAlone deletes a batch, and refuses if a rule of the database would take a row with it that the strategy keeps:
// restrict lets none refer to it, and nullify lets none be deleted. Rows that Remit may not read are judged by what the
// delete does to their table.
func (d deletion) removeAlone(ctx context.Context, row batch, strategy Strategy) error {
	keys, err := d.keysTo(ctx, row.view)
	if err != nil {
		return err
	}
	var unseen []foreignKey
	for _, key := range keys {
		if strategy == Nullify && !key.Cascades {
			continue
		}
		if !key.Readable {
			unseen = append(unseen, key)
			continue
		}
		st := d.on(row.view)
		if found, err := st.column(ctx, "SELECT 1"+st.referring(key, row.uids)+" LIMIT 1"); err != nil {
			return err
		} else if len(found) > 0 {
			return d.errKeyRefers(row, key)
		}
	}
	if len(unseen) == 0 {
		return d.removeAll(ctx, []batch{row}, []batch{row})
	}
	written, err := d.counted(ctx, func() error { return d.removeAll(ctx, []batch{row}, []batch{row}) })
	if err != nil {
		return err
	}
	for _, key := range unseen {
		t := written.of(key.RelationName)
		if d.access.App.AttachedAs(key.RelationName) == row.view.Table {
			t.Deleted -= len(row.uids)
		}
		if t.Deleted > 0 || t.Uncounted || strategy == Restrict && t.Updated > 0 {
			return d.errKeyRefers(row, key)
		}
	}
	return nil
}

// counted runs a write, and returns what it did to every table.
func (s Session) counted(ctx context.Context, write func() error) (tallies, error) {
	start, err := s.tallies(ctx)
	if err == nil {
		err = write()
	}
	if err != nil {
		return nil, err
	}
	return s.since(ctx, start)
}

func (d deletion) errKeyRefers(rows batch, key foreignKey) error {
	by := "rows of a table that is not attached"
	if table := d.access.App.AttachedAs(key.RelationName); table != nil {
		by = "other rows"
	} else if d.access.Unlimited() {
		by = "rows of " + key.String() + ", which is not attached"
	}
	advice := ""
	if key.Cascades {
		advice = ` Only deleteStrategy "cascade" can delete it, and those rows with it.`
	}
	return fault.New(fault.Conflict, "%s referred to by %s. Nothing was deleted.%s", rows.subject(), by, advice)
}

// referredByKeys finds the created rows that a row of an attached table refers to by a key that is no reference, and
// that would go or change with them. Tables that are not attached are left to the Cascades.
func (c *conflicts) referredByKeys(ctx context.Context, view *policy.View, created []string) error {
	app := c.viewer.App
	if len(app.AttachedTables()) == 0 {
		return nil
	}
	keys, err := c.keysTo(ctx, view)
	if err != nil {
		return err
	}
	for _, key := range keys {
		from := app.AttachedAs(key.RelationName)
		if from == nil || !key.Readable {
			continue
		}
		st := c.on(view)
		selected := uidSQL(app, from, "c") + ", " + uidSQL(app, view.Table, "t")
		err := st.each(ctx, "SELECT "+selected+st.referring(key, created), func(cells []catalog.Cell) bool {
			_, own := c.effect[*cells[0]]
			if !own && !slices.ContainsFunc(c.found, func(f conflict) bool { return f.change.UID.String() == *cells[1] }) {
				c.add(*cells[1], "is now referred to by other rows")
			}
			return len(c.found) <= maxConflicts
		})
		if err != nil {
			return err
		}
	}
	return nil
}
