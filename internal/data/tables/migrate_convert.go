package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

const (
	// convertBatch is how many values a retype holds in memory at once.
	convertBatch = 5000
	// missesListed is how many of the names that match no row a plan lists.
	missesListed = 10
)

// convert respells a column, which is text for the moment, as its new type, emptying what does not fit.
func (m *migration) convert(ctx context.Context, table *catalog.Table, was, column *catalog.Column) {
	from, name, read, listed := relation(m.after, table), quote(column.Name), m.reader(ctx, table, was, column), 1
	if was.Type.Is().Prose && column.Type == catalog.TypeReference {
		m.nameRows(ctx, table, column)
		listed = missesListed
	}
	lost, examples := 0, []string{}
	for after, more := uuid.Nil.String(), true; more && m.err == nil; {
		var uids []string
		var cells []catalog.Cell
		var text string
		rows, _ := m.db.Query(ctx, "SELECT t.uid::text, "+name+" FROM "+from+" t WHERE t.uid > $1::text::uuid AND "+name+
			" IS NOT NULL ORDER BY t.uid LIMIT $2", after, convertBatch) // ForEachRow reports the error
		batch, err := pgx.ForEachRow(rows, []any{&after, &text}, func() error {
			cell, whole := read(text)
			if !whole {
				if lost++; len(examples) < listed && !slices.Contains(examples, fault.Quote(text)) {
					examples = append(examples, fault.Quote(text))
				}
			}
			if !catalog.SameCell(cell, &text) {
				uids, cells = append(uids, after), append(cells, cell)
			}
			return nil
		})
		m.err, more = err, batch.RowsAffected() == convertBatch
		if err == nil && len(uids) > 0 {
			_, m.err = m.db.Exec(ctx, "UPDATE "+from+" t SET "+name+" = v.cell FROM unnest($1::text[]::uuid[], $2::text[]) v (uid, cell) WHERE t.uid = v.uid", uids, cells)
		}
	}
	if column.Type == catalog.TypeReference {
		dangling := name + "::uuid NOT IN (" + m.targets(ctx, table, column) + ")"
		lost += m.count(ctx, from, name+" IS NOT NULL AND "+dangling)
		m.exec(ctx, "UPDATE %s SET %s = NULL WHERE %s", from, name, dangling)
	}
	detail := " that the new type cannot hold exactly"
	if len(examples) > 0 {
		detail += ", such as " + strings.Join(examples, ", ")
	}
	m.lose(lost, "value", detail)
}

// reader returns what gives a value its new type, and says whether nothing was lost. Text is read as an import would
// read it, so the whole column is looked at first: 1.234 is a thousand beside 5,50.
func (m *migration) reader(ctx context.Context, table *catalog.Table, was, column *catalog.Column) func(string) (catalog.Cell, bool) {
	zone, is := m.after.Location(), column.Type.Is()
	plain := func(text string) (catalog.Cell, bool) { return column.Convert(was.Type, text, zone) }
	if m.err != nil || !was.Type.Is().Prose || is.Prose || is.Document || is.Link {
		return plain
	}
	var survey sheet.Survey
	var value string
	rows, _ := m.db.Query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE octet_length(%[1]s) <= 400", quote(column.Name), relation(m.after, table))) // ForEachRow reports the error
	_, m.err = pgx.ForEachRow(rows, []any{&value}, func() error {
		survey.Add(value)
		return nil
	})
	return func(text string) (catalog.Cell, bool) {
		cell, whole := plain(text)
		if cell != nil && !is.Numeric {
			return cell, whole
		}
		read, exact := survey.Read(text, column, zone)
		if catalog.SameCell(read, cell) || read == nil && !sheet.Unsure(text) {
			return cell, whole
		}
		return read, exact
	}
}

// targets selects the uids at which a reference, which is text for the moment, may point. A table that is new in this
// migration has none.
func (m *migration) targets(ctx context.Context, table *catalog.Table, reference *catalog.Column) string {
	if m.err != nil || m.before.TableByID(m.after.Table(reference.Table).ID) == nil {
		return "SELECT NULL::uuid WHERE FALSE"
	}
	var rows string
	rows, m.err = targets(ctx, m.db, m.after, reference, catalog.UID(), "SELECT "+quote(reference.Name)+" FROM "+relation(m.after, table))
	return "SELECT target.uid FROM " + rows + " target"
}
