package browse

import (
	"context"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
)

const (
	pageRows = 50
	// MaxCounted is where counting stops, so that a page of a large table stays quick.
	MaxCounted = 10_000
	// CellLength is where a long cell is cut.
	CellLength = 200
)

// Grid is one page of a table's rows. Long cells are cut.
type Grid struct {
	View *policy.View
	Rows []catalog.Row
	// Labels name, by uid, the rows at which references point.
	Labels map[string]string
	// Count is that of all matching rows, and Totals has the sums of their amounts. If More is set, counting stopped at
	// MaxCounted, and there are no totals.
	Count  int
	More   bool
	Totals catalog.Row
	// Previous and Next are the cursors of the pages on either side, if there are any.
	Previous, Next string
}

// Grid reads the page after a cursor or, backward, the one before it. With no cursor, that is the first or the last.
func (s *Service) Grid(ctx context.Context, view *policy.View, selection Selection, cursor string, backward bool) (grid *Grid, err error) {
	arguments, err := selection.arguments(view)
	if err != nil {
		return nil, err
	}
	err = s.look(ctx, view, catalog.List, arguments, "view "+view.Table.Plural(), func(call *toolbox.Call, view *policy.View) error {
		q, err := selection.query(ctx, call.Session, view)
		if err != nil {
			return err
		}
		q.Cursor, q.Backward, q.Limit = cursor, backward, pageRows
		grid, err = readGrid(ctx, call.Session, view, q, selection)
		return err
	})
	return grid, err
}

func readGrid(ctx context.Context, session tables.Session, view *policy.View, q tables.Query, selection Selection) (grid *Grid, err error) {
	grid, limit := &Grid{View: view}, q.Limit
	q.Limit, q.Clip = limit+1, CellLength
	err = session.List(ctx, view, q, func(record tables.Record) bool {
		if len(grid.Rows) == 0 && q.Cursor != "" {
			grid.Previous = record.Cursor()
		}
		grid.Rows = append(grid.Rows, catalog.RowOf(view.Columns, record.Cells))
		if len(grid.Rows) == limit {
			grid.Next = record.Cursor()
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if len(grid.Rows) <= limit {
		grid.Next = ""
	}
	grid.Rows = grid.Rows[:min(len(grid.Rows), limit)]
	if q.Backward {
		slices.Reverse(grid.Rows)
		grid.Previous, grid.Next = grid.Next, grid.Previous
	}
	if err := grid.tally(ctx, session, q, selection); err != nil {
		return nil, err
	}
	grid.Labels, err = labelsOf(ctx, session, view, grid.Rows)
	return grid, err
}

// amounts lists those of some columns that are worth adding up, which a key or a code is not.
func amounts(view *policy.View, columns []*catalog.Column) []*catalog.Column {
	naming := catalog.LabellingBy(view.Columns).Naming
	return slices.DeleteFunc(slices.Clone(columns), func(c *catalog.Column) bool {
		is := c.Type.Is()
		return !is.Numeric || is.Whole && (c.Unique || c.Fixed() || c.Name == "id" || strings.HasSuffix(c.Name, "_id") || slices.Contains(naming, c))
	})
}

func (g *Grid) tally(ctx context.Context, session tables.Session, q tables.Query, selection Selection) (err error) {
	summed, atMost := amounts(g.View, selection.Shown(g.View)), MaxCounted+1
	// A search that finds little has read the whole table, and need not do so twice.
	if q.Cursor+g.Previous+g.Next == "" {
		g.Count, g.Totals = len(g.Rows), catalog.Row{}
		for _, column := range summed {
			g.Totals[column.ID] = sum(g.Rows, column)
		}
		return nil
	}
	if selection.TallyAll {
		atMost = 0
	}
	if g.Count, g.Totals, err = session.Tally(ctx, g.View, q, summed, atMost); g.Count == atMost && atMost > 0 {
		g.Count, g.More, g.Totals = MaxCounted, true, nil
	}
	return err
}

// sum is nil if the column has no value, or one that plain SQL has made NaN or infinite.
func sum(rows []catalog.Row, column *catalog.Column) (total catalog.Cell) {
	var all decimal.Decimal
	for _, row := range rows {
		if cell := row[column.ID]; cell != nil {
			n, err := decimal.NewFromString(*cell)
			if err != nil {
				return nil
			}
			all = all.Add(n)
			total = new(all.StringFixed(max(0, -all.Exponent())))
		}
	}
	return total
}
