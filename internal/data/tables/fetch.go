package tables

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
	"remit/internal/platform/memory"
)

const (
	// shortCell is the longest text that is fetched before its size is known.
	shortCell = 32 << 10
	// maxKept bounds the bytes of the rows that one statement loads whole.
	maxKept = 48 << 20
	// A row on its way in is held rowCopies times, and each cell that is kept takes cellFootprint beside its text.
	rowCopies     = 4
	cellFootprint = 64
)

var errTooWide = fault.New(fault.TooLarge, "The rows to be read pass the limit of 48 MiB at once. Nothing was written; ask for fewer rows or columns.")

// Fetch returns, in order of uid, the fields of those of the named rows that exist within a limit.
func (s Session) Fetch(ctx context.Context, view *policy.View, within policy.Limit, fields []policy.Field, uids ...string) ([][]catalog.Cell, error) {
	rows, err := s.fetchSized(ctx, view, within, fields, 0, uids)
	var widest int64 // a page or a condition may parse a JSON cell, one at a time
	for _, cells := range rows {
		for i, field := range fields {
			if field.Column.Type.Is().Document && cells[i] != nil && len(*cells[i]) > shortCell {
				widest = max(widest, exactjson.Footprint([]byte(*cells[i])))
			}
		}
	}
	return rows, cmp.Or(err, memory.Take(ctx, widest))
}

// fetchSized is fetch, which first waits for the memory if a cell is long.
func (s Session) fetchSized(ctx context.Context, view *policy.View, within policy.Limit, fields []policy.Field, clip int, uids []string) ([][]catalog.Cell, error) {
	rows, err := s.fetch(ctx, view, within, fields, shortCell, uids)
	if err != nil || !slices.ContainsFunc(rows, cut) {
		return rows, err
	}
	st := s.reading(view)
	sizes := lists.Map(st.texts(fields, clip), func(text string) string { return "coalesce(sum(octet_length((" + text + ")::text)), 0)" })
	total, err := st.column(ctx, "SELECT "+strings.Join(sizes, " + ")+st.named(within, uids))
	if err != nil {
		return nil, err
	}
	bytes, err := strconv.ParseInt(total[0], 10, 64)
	if err != nil || bytes > maxKept {
		return nil, cmp.Or(err, error(errTooWide))
	}
	if err := memory.Take(ctx, rowCopies*bytes); err != nil {
		return nil, err
	}
	return s.fetch(ctx, view, within, fields, clip, uids)
}

// cut reports whether a row that was fetched short may lack the end of a cell.
func cut(row []catalog.Cell) bool {
	return slices.ContainsFunc(row, func(cell catalog.Cell) bool { return cell != nil && len(*cell) > shortCell })
}

func (s Session) fetch(ctx context.Context, view *policy.View, within policy.Limit, fields []policy.Field, clip int, uids []string) ([][]catalog.Cell, error) {
	st := s.reading(view)
	selected := strings.Join(st.texts(fields, clip), ", ") + st.learning()
	return st.all(ctx, "SELECT "+selected+st.named(within, uids)+" ORDER BY t.uid")
}

func (s *statement) named(within policy.Limit, uids []string) string {
	where := s.rowsIn(uids) + " AND " + s.limit(within, "t")
	return s.from() + " WHERE " + where
}

// all runs sql and returns its rows, unless they pass maxKept.
func (s *statement) all(ctx context.Context, sql string) (rows [][]catalog.Cell, err error) {
	err = memory.WhileBlocking(ctx, func() (refusal error) {
		rows = nil
		kept := 0
		err := s.each(ctx, sql, func(cells []catalog.Cell) bool {
			size := sizeOf(cells)
			if kept += size; kept > maxKept {
				refusal = errTooWide
			} else {
				rows, refusal = append(rows, cells), memory.Take(ctx, int64(size+cellFootprint*len(cells)))
			}
			return refusal == nil
		})
		return cmp.Or(refusal, err)
	})
	return rows, err
}

func sizeOf(cells []catalog.Cell) (bytes int) {
	for _, cell := range cells {
		if cell != nil {
			bytes += len(*cell)
		}
	}
	return bytes
}

// Footprint is about the memory that a row takes.
func Footprint(row catalog.Row) int {
	return sizeOf(slices.Collect(maps.Values(row))) + cellFootprint*len(row)
}
