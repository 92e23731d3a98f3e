package tables

import (
	"context"
	"errors"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/convoy"
	"remit/internal/platform/database"
)

// Getter gets single rows for one caller. Those that the caller asks for at the same time come in one statement.
type Getter struct {
	View *policy.View
	line convoy.Line[*wanted]
}

type wanted struct {
	uid   string
	cells []catalog.Cell
}

// Get returns fields of a row, or ErrNoRow. clip is as in a Query.
func (g *Getter) Get(ctx context.Context, s Session, fields []policy.Field, clip int, uid string) ([]catalog.Cell, error) {
	within := g.View.Rows(catalog.Get)
	// A transaction sees rows of its own, and an attached table may fail on one key and not on another.
	if _, inTx := s.DB.(*database.Tx); inTx || g.View.Table.Attached() || !slices.EqualFunc(fields, g.View.Open, isColumn) {
		return g.alone(ctx, s, fields, clip, uid)
	}
	s.use(g.View.Open...) // another call may make the statement
	row := &wanted{uid: uid}
	err := g.line.Join(row, func(ctx context.Context, all []*wanted) error {
		uids := make([]string, len(all))
		for i, w := range all {
			uids[i] = w.uid
		}
		s := s
		s.Used, s.Now = nil, database.Now() // a row limit must not be judged as of before a call was made
		rows, err := s.fetch(ctx, g.View, within, fields, shortCell, uids)
		for _, w := range all {
			if i := slices.IndexFunc(rows, func(cells []catalog.Cell) bool { return *cells[0] == w.uid }); i >= 0 {
				w.cells = rows[i]
			}
		}
		return err
	})
	if errors.Is(err, errTooWide) || (err == nil && cut(row.cells)) {
		return g.alone(ctx, s, fields, clip, uid) // the memory for a wide row is its own call's to wait for
	} else if err == nil && row.cells == nil {
		err = ErrNoRow(g.View.Table)
	}
	return row.cells, err
}

func (g *Getter) alone(ctx context.Context, s Session, fields []policy.Field, clip int, uid string) ([]catalog.Cell, error) {
	rows, err := s.fetchSized(ctx, g.View, g.View.Rows(catalog.Get), fields, clip, []string{uid})
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, ErrNoRow(g.View.Table)
	}
	return rows[0], nil
}

func isColumn(field policy.Field, column *catalog.Column) bool {
	return field.Via == nil && field.Column == column
}
