package browse

import (
	"context"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/records"
)

const (
	pageRows = 50
	// MaxCounted is where counting stops, so that a page of a large table stays quick.
	MaxCounted = 10_000
	cellLength = 200
)

// Selection chooses and orders rows, as a person typed it.
type Selection struct{ Search, Filter, Sort string }

func (s Selection) arguments(view *policy.View) (exactjson.Value, error) {
	filter := strings.TrimSpace(s.Filter)
	if search := strings.TrimSpace(s.Search); search != "" && filter == "" {
		filter = searching(view.Columns, search)
	} else if search != "" {
		// It is checked alone first, so that an error points into what was typed.
		if _, err := view.Filter(filter); err != nil {
			return exactjson.Value{}, toolbox.Blame("filter", err)
		}
		filter = "(" + filter + ") AND (" + searching(view.Columns, search) + ")"
	}
	return exactjson.Value{}.With("filter", exactjson.Text(filter)).With("sort", exactjson.Text(s.Sort)), nil
}

func queryOf(call *toolbox.Call, view *policy.View) (q tables.Query, err error) {
	q.Fields = tables.FieldsOf(view.Columns...)
	if q.Filter, err = records.Filter(view, call); err != nil {
		return q, err
	}
	q.Sort, err = tables.ParseSort(view, call.Arguments.Get("sort").Text)
	return q, toolbox.Blame("sort", err)
}

// Grid is one page of a table's rows. Long cells are cut.
type Grid struct {
	View *policy.View
	Rows []catalog.Row
	// Labels name, by uid, the rows at which references point.
	Labels map[string]string
	// Count is that of all matching rows, up to one more than MaxCounted.
	Count int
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
		q, err := queryOf(call, view)
		if err != nil {
			return err
		}
		q.Cursor, q.Backward, q.Limit = cursor, backward, pageRows
		grid, err = readGrid(ctx, call.Session, view, q)
		return err
	})
	return grid, err
}

func readGrid(ctx context.Context, session tables.Session, view *policy.View, q tables.Query) (grid *Grid, err error) {
	grid, limit := &Grid{View: view}, q.Limit
	q.Limit, q.Clip = limit+1, cellLength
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
	if grid.Count, err = session.Count(ctx, view, q, MaxCounted+1); err != nil {
		return nil, err
	}
	grid.Labels, err = labelsOf(ctx, session, view, grid.Rows)
	return grid, err
}
