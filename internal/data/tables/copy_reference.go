package tables

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

func (s *stage) resolveReferences(ctx context.Context, all []*stage) error {
	for _, column := range s.Columns {
		if column.By != nil {
			from, err := targets(ctx, s.tx, s.app, column.Column, column.By, "SELECT "+stagedCell(column.Column)+" FROM "+s.name)
			if err != nil {
				return err
			}
			if err := s.resolve(ctx, column, s.candidates(column, from, all)); err != nil {
				return err
			}
		}
	}
	return nil
}

// candidates is a query for the uid and name of each row that a reference could mean, as its table will be once every
// load is done.
func (s *stage) candidates(column LoadColumn, from string, all []*stage) string {
	target := s.app.Table(column.Table)
	query := fmt.Sprintf("SELECT t.uid, t.%s AS name FROM %s t", quote(column.By.Name), from)
	for _, other := range all {
		if other.Table.ID == target.ID && column.By.ID != catalog.UIDColumn && other.fills(column.By) {
			query += fmt.Sprintf(" WHERE NOT EXISTS (SELECT FROM %s s WHERE s.uid = t.uid) UNION ALL SELECT s.uid, %s FROM %[1]s s", other.name, other.stored(column.By))
		}
	}
	return query
}

// resolve finds the one row that each cell names. Text that matches no row exactly may match in another case.
func (s *stage) resolve(ctx context.Context, column LoadColumn, candidates string) error {
	cell, uid := "s."+stagedCell(column.Column), stagedValue(column.Column)
	spellings := []string{"%s"}
	if column.By.Type.Is().Prose {
		spellings = append(spellings, "lower(%s)")
	}
	for _, spelling := range spellings {
		err := s.exec(ctx, `UPDATE %s s SET %s = c.uid
			FROM (SELECT %s AS name, min(uid::text)::uuid AS uid FROM (%s) c GROUP BY 1 HAVING count(*) = 1) c
			WHERE s.%[2]s IS NULL AND c.name = %[5]s`, s.name, uid, fmt.Sprintf(spelling, "name"), candidates, fmt.Sprintf(spelling, cell))
		if err != nil {
			return err
		}
	}
	loosest := spellings[len(spellings)-1]
	unresolved := fmt.Sprintf(`SELECT line, %s, (SELECT count(*) FROM (%s) c WHERE %s = %s)
		FROM (SELECT * FROM %s s WHERE %[1]s IS NOT NULL AND %[6]s IS NULL ORDER BY line LIMIT 1) s`,
		cell, candidates, fmt.Sprintf(loosest, "name"), fmt.Sprintf(loosest, cell), s.name, uid)
	return s.forbid(ctx, fault.Invalid, column.Column, unresolved, func(f found) string { return column.unresolved(f.value, f.other) })
}

// unresolved says why a cell, which names so many rows, fills no reference.
func (c LoadColumn) unresolved(cell string, rows int) string {
	if rows == 0 {
		return fmt.Sprintf("no row of %s has the %s %s", c.Table, c.By.Name, fault.Quote(cell))
	}
	return fmt.Sprintf("%d rows of %s have the %s %s; match by a column that tells them apart", rows, c.Table, c.By.Name, fault.Quote(cell))
}
