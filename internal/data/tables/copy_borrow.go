package tables

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/lists"
)

// borrowBatch is how many names a source is asked for at once.
const borrowBatch = 20_000

// targets is what a transaction at home can read a reference's targets from, by one of their columns. Of a table in a
// source, that is a temporary copy of the rows that the query names selects, in any letter case.
func targets(ctx context.Context, tx database.Querier, app *catalog.App, reference, by *catalog.Column, names string) (string, error) {
	target := app.Table(reference.Table)
	if target.Database() == "" {
		return relation(app, target), nil
	}
	copied := "pg_temp." + constraintName(reference.ID, "targets")
	_, err := tx.Exec(ctx, fmt.Sprintf(`DROP TABLE IF EXISTS %s; CREATE TABLE %[1]s (uid uuid PRIMARY KEY, name %s) ON COMMIT DROP;
		DECLARE names CURSOR FOR SELECT DISTINCT name::text FROM (%s) q (name) WHERE name IS NOT NULL`, copied, by.Type.SQL(), names))
	for more := true; more && err == nil; {
		more, err = borrow(ctx, tx, policy.Authority(app).View(target), by, copied)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "CLOSE names; ANALYZE "+copied)
	}
	if by.ID == catalog.UIDColumn {
		return copied, err
	}
	return "(SELECT uid, name AS " + quote(by.Name) + " FROM " + copied + ")", err
}

// borrow copies the rows for the cursor's next names.
func borrow(ctx context.Context, tx database.Querier, view *policy.View, by *catalog.Column, into string) (more bool, err error) {
	rows, _ := tx.Query(ctx, fmt.Sprintf("FETCH %d FROM names", borrowBatch), pgx.QueryExecModeExec) // CollectRows reports the error
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(names) == 0 {
		return false, err
	}
	st, name := Session{DB: tx}.reading(view), "t."+quote(by.Name)
	var named string
	switch {
	case by.ID == catalog.UIDColumn:
		named = st.rowsIn(names)
	case by.Type.Is().Prose:
		named = "lower(" + name + `::text COLLATE "default") IN (SELECT lower(n) FROM unnest(` + st.param(names) + "::text[]) n)"
	default:
		named = name + "::" + by.Type.SQL() + " IN (SELECT n::" + by.Type.SQL() + " FROM unnest(" + st.param(names) + "::text[]) n)"
	}
	found, err := st.all(ctx, "SELECT t.uid, "+name+"::text"+st.from()+" WHERE "+named)
	if err != nil {
		return false, err
	}
	part := func(i int) []string { return lists.Map(found, func(cells []catalog.Cell) string { return *cells[i] }) }
	_, err = tx.Exec(ctx, "INSERT INTO "+into+" SELECT uid::uuid, name::"+by.Type.SQL()+" FROM unnest($1::text[], $2::text[]) r (uid, name) ON CONFLICT DO NOTHING",
		pgx.QueryExecModeExec, part(0), part(1))
	return len(names) == borrowBatch, err
}
