package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Batch is a Load for an attached table, held in memory. Its rows are written as any call's are, so that the table's own
// defaults, constraints and triggers apply, and it is bound by the limits of one action.
type Batch struct {
	*Load
	rows []loaded
}

type loaded struct {
	line  int
	cells catalog.Row
	// written has each cell to the letter.
	written map[catalog.ID]string
}

// ErrLargeBatch refuses a file that is too much for an attached table.
var ErrLargeBatch = fault.New(fault.TooLarge, "An import into an attached table takes at most 10,000 rows and 32 MiB, so that it can be undone. Nothing was imported; split the file.")

// ReadBatch reads a load's rows.
func ReadBatch(load *Load) (*Batch, error) {
	b, size := &Batch{Load: load}, 0
	return b, load.Rows(func(line int, cells []catalog.Cell, written []string) error {
		if size += sizeOf(cells); size > journal.MaxBytes || len(b.rows) == delta.MaxRows {
			return ErrLargeBatch
		}
		row := loaded{line, catalog.Row{}, map[catalog.ID]string{}}
		for i, column := range load.Columns {
			row.cells[column.ID], row.written[column.ID] = cells[i], written[i]
		}
		b.rows = append(b.rows, row)
		return nil
	})
}

// Write writes a batch, and counts what it created and updated. view must hide nothing.
func (s Session) Write(ctx context.Context, view *policy.View, b *Batch) error {
	rows := lists.Map(b.rows, func(row loaded) loaded { row.cells = maps.Clone(row.cells); return row }) // a deadlock runs this again
	for _, column := range b.Columns {
		if column.By != nil {
			if err := s.resolveIn(ctx, view.Target(column.Column), b, column, rows); err != nil {
				return err
			}
		}
	}
	uids, err := s.keyed(ctx, view, b, rows)
	if err != nil {
		return err
	}
	held, err := s.lockedRows(ctx, view, b, uids)
	if err != nil {
		return err
	}
	var edits []Edit
	var fresh []catalog.Row
	lines := map[catalog.Op][]int{}
	for i, row := range rows {
		if uids[i] == "" {
			maps.DeleteFunc(row.cells, func(_ catalog.ID, cell catalog.Cell) bool { return cell == nil })
			row.cells[catalog.UIDColumn] = new(string)
			fresh, lines[catalog.Create] = append(fresh, row.cells), append(lines[catalog.Create], row.line)
		} else if values := b.changes(row, held[uids[i]]); len(values) > 0 {
			edits, lines[catalog.Update] = append(edits, Edit{UID: uids[i], Values: values}), append(lines[catalog.Update], row.line)
		}
	}
	b.Created, b.Updated = len(fresh), len(edits)
	if err := s.writeLines(ctx, b, catalog.Update, lines[catalog.Update], func(from, to int) error { return s.UpdateAll(ctx, view, edits[from:to]) }); err != nil {
		return err
	}
	return s.writeLines(ctx, b, catalog.Create, lines[catalog.Create], func(from, to int) error { return s.Insert(ctx, view, fresh[from:to]) })
}

// writeLines runs the writes of some lines, and blames a refusal on the first that causes it.
func (s Session) writeLines(ctx context.Context, b *Batch, op catalog.Op, lines []int, write func(from, to int) error) error {
	if len(lines) > 0 && b.Table.Locked(op) {
		return b.Refuse(BadRow{fault.Forbidden, lines[0], nil, fmt.Sprintf("would %s a row, and %[1]s is locked on %s", op, b.Table.Name)})
	}
	place, err := s.Culprit(ctx, len(lines), write)
	if err == nil || place < 0 || fault.From(err).Transient() {
		return err
	}
	refusal := fault.From(err)
	for _, column := range b.Table.Columns {
		if problem, found := refusal.Fields["values."+column.Name]; found {
			return b.Refuse(BadRow{refusal.Code, lines[place], column, problem})
		}
	}
	return b.Refuse(BadRow{refusal.Code, lines[place], nil, strings.TrimPrefix(refusal.Message, "values: ")})
}

// changes returns those of a row's cells that differ from what it holds. " a " keeps its spaces, and 1.50 its zero.
func (b *Batch) changes(row loaded, held catalog.Row) catalog.Row {
	values := catalog.Row{}
	for _, column := range b.Columns {
		cell, was := row.cells[column.ID], held[column.ID]
		switch is := column.Type.Is(); {
		case column.ID == b.Key.ID, catalog.SameCell(cell, was):
		case is.Verbatim && was != nil && *was == row.written[column.ID]:
		case is.Fractional && was != nil && cell != nil && sameNumber(*was, *cell):
		default:
			values[column.ID] = cell
		}
	}
	return values
}

func sameNumber(a, b string) bool {
	first, err := decimal.NewFromString(a)
	second, other := decimal.NewFromString(b)
	return err == nil && other == nil && first.Equal(second)
}

func (s Session) lockedRows(ctx context.Context, view *policy.View, b *Batch, uids []string) (map[string]catalog.Row, error) {
	known := slices.DeleteFunc(slices.Clone(uids), func(uid string) bool { return uid == "" })
	if len(known) == 0 {
		return nil, nil
	}
	if !view.Table.Locked(catalog.Update) {
		if _, err := s.Lock(ctx, view, catalog.Update, known...); err != nil {
			return nil, err
		}
	}
	columns := append([]*catalog.Column{catalog.UID()}, lists.Map(b.Columns, func(c LoadColumn) *catalog.Column { return c.Column })...)
	return s.rows(ctx, view, policy.AllRows(), columns, known)
}

// keyed returns the uid of the row that each one's key matches, or nothing for a new row.
func (s Session) keyed(ctx context.Context, view *policy.View, b *Batch, rows []loaded) ([]string, error) {
	uids := make([]string, len(rows))
	if b.Key == nil {
		return uids, nil
	}
	exact, _, err := s.rowsNamed(ctx, view, b.Key, lists.Map(rows, func(row loaded) catalog.Cell { return row.cells[b.Key.ID] }))
	// The database gives such a key, and one from a file would later clash with its own.
	given, seen := b.Key.ID == catalog.UIDColumn || b.Key.Fixed() && b.Key.Made(), map[string]int{}
	for i := 0; err == nil && i < len(rows); i++ {
		cell, problem := rows[i].cells[b.Key.ID], ""
		switch {
		case cell == nil && given:
			continue
		case cell == nil:
			problem = "is the key, so it cannot be empty"
		case len(exact[i]) > 1:
			problem = fmt.Sprintf("%s matches %d rows of %s, and a key must match at most one", fault.Quote(*cell), len(exact[i]), b.Table.Name)
		case len(exact[i]) == 0 && given:
			problem = fmt.Sprintf("%s has no row with this %s; leave it empty for a new row", b.Table.Name, b.Key.Name)
		default:
			uids[i] = strings.Join(exact[i], "")
			for _, same := range []string{"value " + *cell, uids[i]} {
				if line := seen[same]; line > 0 && same != "" {
					problem = fmt.Sprintf("must be unique, and line %d has %s too", line, fault.Quote(*cell))
				}
				seen[same] = rows[i].line
			}
		}
		if problem != "" {
			err = b.Refuse(BadRow{fault.Invalid, rows[i].line, b.Key, problem})
		}
	}
	return uids, err
}

// resolveIn replaces a reference's cells by the uids of the rows that they name.
func (s Session) resolveIn(ctx context.Context, target *policy.View, b *Batch, column LoadColumn, rows []loaded) error {
	exact, loose, err := s.rowsNamed(ctx, target, column.By, lists.Map(rows, func(row loaded) catalog.Cell { return row.cells[column.ID] }))
	for i := 0; err == nil && i < len(rows); i++ {
		cell, named := rows[i].cells[column.ID], exact[i]
		if len(named) == 0 {
			named = loose[i]
		}
		if len(named) == 1 {
			rows[i].cells[column.ID] = &named[0]
		} else if cell != nil {
			err = b.Refuse(BadRow{fault.Invalid, rows[i].line, column.Column, column.unresolved(*cell, len(named))})
		}
	}
	return err
}

// rowsNamed returns, by the place of each value, the uids of the rows that have it in a column: to the letter, and in another case.
func (s Session) rowsNamed(ctx context.Context, view *policy.View, by *catalog.Column, values []catalog.Cell) (exact, loose map[int][]string, err error) {
	st, own, given := s.reading(view), "t."+quote(by.Name)+"::"+by.Type.SQL(), "x.value::"+by.Type.SQL()
	places, distinct := map[string][]int{}, []string{}
	for i, value := range values {
		if value != nil {
			if places[*value] = append(places[*value], i); len(places[*value]) == 1 {
				distinct = append(distinct, *value)
			}
		}
	}
	if len(distinct) == 0 {
		return nil, nil, nil
	}
	same := own + " = " + given
	alike := same
	if by.Type.Is().Prose {
		own += ` COLLATE "default"`
		same, alike = own+" = "+given, "lower("+own+") = lower("+given+")"
	} else if by.ID == catalog.UIDColumn {
		alike += " AND " + st.rowsIn(distinct)
	}
	found, err := st.all(ctx, "SELECT x.n, t.uid, "+same+st.learning()+st.from()+" JOIN unnest("+st.param(distinct)+"::text[]) WITH ORDINALITY x (value, n) ON "+alike)
	byValue := map[bool]map[string][]string{true: {}, false: {}}
	for _, cells := range found {
		n, _ := strconv.Atoi(*cells[0])
		uids := byValue[*cells[2] == "t"]
		uids[distinct[n-1]] = append(uids[distinct[n-1]], *cells[1])
	}
	exact, loose = map[int][]string{}, map[int][]string{}
	for value, all := range places {
		for _, place := range all {
			exact[place], loose[place] = byValue[true][value], byValue[false][value]
		}
	}
	return exact, loose, err
}
