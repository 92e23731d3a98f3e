package tables

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/lists"
)

// ErrAlone means that a get could not travel with others. It must be made again, in a session with no Share.
var ErrAlone = errors.New("the get needs a connection of its own")

// Wanted is a get that travels with others.
type Wanted struct {
	view   *policy.View
	fields []policy.Field
	uid    string
	// cells stay nil if the row is missing, hidden or wide.
	cells []catalog.Cell
}

// Get returns fields of a row, or ErrNoRow. clip is as in a Query.
func (s Session) Get(ctx context.Context, view *policy.View, fields []policy.Field, clip int, uid string) ([]catalog.Cell, error) {
	if s.Share != nil {
		return s.getTogether(&Wanted{view: view, fields: fields, uid: uid})
	}
	rows, err := s.fetchSized(ctx, view, view.Rows(catalog.Get), fields, clip, []string{uid})
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, ErrNoRow(view.Table)
	}
	return rows[0], nil
}

func (s Session) getTogether(w *Wanted) ([]catalog.Cell, error) {
	// An attached table may fail on one key and not on another, and what a reference leads to depends on who follows it.
	if w.view.Table.Attached() || slices.ContainsFunc(w.fields, func(f policy.Field) bool { return f.Via != nil }) {
		return nil, ErrAlone
	}
	if err := s.Share(w); err != nil {
		return nil, err
	} else if w.cells == nil {
		return nil, ErrAlone
	}
	for _, field := range w.fields {
		s.useField(field)
	}
	return w.cells, nil
}

// alike is the gets that one statement answers. st has bound the parameters of limit, and no others yet.
type alike struct {
	st    *statement
	limit string
	gets  []*Wanted
}

func (a *alike) asksFor(w *Wanted) bool {
	return a.st.view.Table == w.view.Table && slices.EqualFunc(a.gets[0].fields, w.fields, policy.Field.Same)
}

// QueueGets adds to a batch the statements that answer some gets. Those that ask for the same columns under the same row
// limit share one, whoever their callers are. onMiss is an SQL expression that is run for each get that finds nothing.
func QueueGets(ctx context.Context, batch *pgx.Batch, gets []*Wanted, onMiss string) {
	s := Session{Now: database.Now()} // a row limit must not be judged as of before a call was made
	var statements []*alike
	for _, w := range gets {
		i := slices.IndexFunc(statements, func(a *alike) bool { return a.st.view == w.view && a.asksFor(w) })
		if i < 0 {
			st := s.on(w.view)
			limit := st.limit(w.view.Rows(catalog.Get), "t")
			same := func(a *alike) bool {
				return a.limit == limit && a.asksFor(w) && reflect.DeepEqual(a.st.args[1:], st.args[1:])
			}
			if i = slices.IndexFunc(statements, same); i < 0 {
				i, statements = len(statements), append(statements, &alike{st: st, limit: limit})
			}
		}
		statements[i].gets = append(statements[i].gets, w)
	}
	for _, a := range statements {
		a.queue(ctx, batch, onMiss)
	}
}

// queue adds the statement to a batch. It passes over a wide row, since no call's claim on memory covers what is shared.
func (a *alike) queue(ctx context.Context, batch *pgx.Batch, onMiss string) {
	st := a.st
	var selected, size strings.Builder
	for _, field := range a.gets[0].fields {
		value := st.field(field)
		selected.WriteString(", " + field.Column.Type.TextSQL(value)) // a batch cannot ask for its results as text
		if field.Column.Type.Is().Long {
			size.WriteString("coalesce(octet_length(" + value + "::text), 0)::bigint + ")
		}
	}
	uids := st.param(lists.Map(a.gets, func(w *Wanted) string { return w.uid }))
	sql := "SELECT CASE WHEN t.uid IS NULL THEN " + onMiss + " ELSE t.uid::text END" + selected.String() +
		" FROM unnest(" + uids + "::text[]::uuid[]) wanted (uid) LEFT JOIN " + st.table() + " t ON t.uid = wanted.uid AND " + a.limit +
		" AND " + size.String() + "0 <= " + strconv.Itoa(shortCell)
	batch.Queue(st.versioned(sql), st.args[1:]...).Query(func(rows pgx.Rows) error {
		return st.scan(ctx, rows, func(cells []catalog.Cell) bool {
			for _, w := range a.gets {
				if w.uid == *cells[0] {
					w.cells = cells[1:]
				}
			}
			return true
		})
	})
}
