package tables

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

// Link matches the values of a column of one of Remit's own tables to the rows that they name. It is for admins, and
// needs a transaction.
type Link struct {
	App   *catalog.App
	Table *catalog.Table
	Text  *catalog.Column
	// Target is the table that the values name rows of, by its column By.
	Target *catalog.Table
	By     *catalog.Column
}

// matches is SQL for each different value as text, with its rows, its candidates and, if there is just one, that uid.
// A value that no row has to the letter may match in another case, and without the spaces around it.
func (l Link) matches(ctx context.Context, tx database.Querier) (string, error) {
	text, from := quote(l.Text.Name)+"::text", relation(l.App, l.Table)
	names := fmt.Sprintf("SELECT unnest(ARRAY[%s, btrim(%[1]s)]) FROM %s", text, from)
	if l.By.Type.Is().Whole {
		names += fmt.Sprintf(` WHERE %s ~ '^ *-?\d{1,18} *$'`, text)
	} else if l.By.ID == catalog.UIDColumn {
		names = fmt.Sprintf(`SELECT btrim(%s) FROM %s WHERE %[1]s ~* '^ *[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} *$'`, text, from)
	}
	rows, err := targets(ctx, tx, l.App, &catalog.Column{ID: l.Text.ID, Table: l.Target.Name}, l.By, names)
	by := func(spelling string) string {
		return fmt.Sprintf("(SELECT "+spelling+" AS name, count(*) AS n, min(t.uid::text) AS uid FROM %s t GROUP BY 1)", "t."+quote(l.By.Name)+`::text COLLATE "default"`, rows)
	}
	return fmt.Sprintf(`SELECT v.text, v.rows, coalesce(exact.n, loose.n, 0) AS candidates, CASE WHEN coalesce(exact.n, loose.n) = 1 THEN coalesce(exact.uid, loose.uid) END AS uid
		FROM (SELECT %s AS text, count(*) AS rows FROM %s WHERE btrim(%[1]s) <> '' GROUP BY 1) v
		LEFT JOIN %[3]s exact ON exact.name = v.text LEFT JOIN %s loose ON loose.name = lower(btrim(v.text))`, text, from, by("%s"), by("lower(btrim(%s))")), err
}

// Preview changes nothing, and lists at most so many misses, each cut to clip characters and one more.
func (l Link) Preview(ctx context.Context, tx database.Querier, most, clip int) (m catalog.LinkMatches, err error) {
	matches, err := l.matches(ctx, tx)
	if err != nil {
		return m, err
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`SELECT left(text, %d), rows, candidates, coalesce(sum(rows) FILTER (WHERE candidates = 1) OVER (), 0)::bigint,
		coalesce(sum(rows) FILTER (WHERE candidates <> 1) OVER (), 0)::bigint, count(*) FILTER (WHERE candidates <> 1) OVER ()
		FROM (%s) m ORDER BY candidates = 1, rows DESC, text LIMIT %d`, clip+1, matches, most), pgx.QueryExecModeExec) // ForEachRow reports the error
	var miss catalog.LinkMiss
	_, err = pgx.ForEachRow(rows, []any{&miss.Text, &miss.Rows, &miss.Candidates, &m.Matched, &m.Missed, &m.Values}, func() error {
		if miss.Candidates != 1 {
			m.Misses = append(m.Misses, miss)
		}
		return nil
	})
	return m, err
}

// Fill gives a new reference the uids that the values name. It belongs to a change of schema, and is not journaled.
func (l Link) Fill(ctx context.Context, tx database.Querier, reference *catalog.Column) error {
	return l.write(ctx, tx, quote(reference.Name)+" = m.uid::uuid", "TRUE")
}

func (l Link) write(ctx context.Context, tx database.Querier, assignment, condition string) error {
	matches, err := l.matches(ctx, tx)
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("UPDATE %s t SET %s FROM (%s) m WHERE m.text = t.%s::text AND m.uid IS NOT NULL AND %s",
			relation(l.App, l.Table), assignment, matches, quote(l.Text.Name), condition))
	}
	return err
}

// nameRows replaces the names in a column of text, which is about to become a reference, by the uids of the rows that go by them.
func (m *migration) nameRows(ctx context.Context, table *catalog.Table, column *catalog.Column) {
	target := m.after.Table(column.Table)
	by := catalog.LabelColumn(target.Columns)
	if m.err != nil || by == nil || !by.CanName() {
		return
	}
	// The target may be altered later, so only a column that stays as it is can be read now.
	if was := m.former(target, by); was != nil && was.Name == by.Name && was.Type == by.Type {
		link := Link{App: m.after, Table: table, Text: column, Target: target, By: by}
		m.err = link.write(ctx, m.db, quote(column.Name)+" = m.uid", `m.text !~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'`)
	}
}
