package browse

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

const relatedRows = 10

// Row is one row with all that belongs on its page.
type Row struct {
	View    *policy.View
	UID     string
	Cells   catalog.Row
	Labels  map[string]string
	Related []Related
	// History is a page of what was done to it, as far as the person may know.
	History actionlog.History
	// Gone is set if the row no longer exists, and so has no cells. It is the last that the person may know of it.
	Gone *actionlog.Event
}

// Related is the first of the rows that point at a row by one column.
type Related struct {
	*Grid
	Column *catalog.Column
}

// Label is what people call the row.
func (r *Row) Label() string { return catalog.Label(r.View.Columns, r.Cells) }

// Row reads a row that the person may get, or could before it was deleted.
func (s *Service) Row(ctx context.Context, view *policy.View, uid string) (*Row, error) {
	return s.RowFrom(ctx, view, uid, "")
}

// RowFrom is Row with the page of its history that a cursor names.
func (s *Service) RowFrom(ctx context.Context, view *policy.View, uid, cursor string) (row *Row, err error) {
	if uid, err = catalog.UID().Parse(uid); err != nil {
		return nil, tables.ErrNoRow(view.Table)
	}
	arguments := exactjson.Value{}.With("uid", exactjson.Text(uid))
	err = s.look(ctx, view, catalog.Get, arguments, "view a row of "+view.Table.Name, func(call *toolbox.Call, view *policy.View) error {
		if row, err = readRow(ctx, call.Session, view, uid); err == nil {
			err = row.readRelated(ctx, call.Session)
		} else if fault.Is(err, fault.NotFound) {
			row, err = s.goneRow(ctx, view, uid)
		}
		if err == nil && (row.Gone == nil || cursor != "") {
			row.History, err = s.log.HistoryOf(ctx, view, uuid.MustParse(uid), cursor)
		}
		return err
	})
	return row, err
}

func readRow(ctx context.Context, session tables.Session, view *policy.View, uid string) (*Row, error) {
	found, err := session.Fetch(ctx, view, view.Rows(catalog.Get), tables.FieldsOf(view.Columns...), uid)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, tables.ErrNoRow(view.Table)
	}
	row := &Row{View: view, UID: uid, Cells: catalog.RowOf(view.Columns, found[0])}
	row.Labels, err = labelsOf(ctx, session, view, []catalog.Row{row.Cells})
	return row, err
}

// Update changes the row that the arguments name, unless check refuses it as it stands, locked. A person who may not get
// rows has seen none, and nothing is checked.
func (s *Service) Update(ctx context.Context, asked *policy.View, arguments exactjson.Value, check func(*Row) error) (actionlog.Envelope, error) {
	request := Request(asked, catalog.Update, arguments)
	request.Work = func(ctx context.Context, call *toolbox.Call) (none toolbox.Outcome, err error) {
		view, err := Table(call.Access, asked.Table.Name, catalog.Update)
		if err != nil {
			return none, err
		}
		if uid := call.Arguments.Get("uid").Text; view.May(catalog.Get) {
			if _, err := call.Lock(ctx, view, catalog.Update, uid); err != nil {
				return none, err
			}
			row, err := readRow(ctx, call.Session, view, uid)
			if err != nil {
				return none, err
			}
			if err := check(row); err != nil {
				return none, err
			}
		}
		return call.Tools.Get(request.Tool).Run(ctx, call)
	}
	return s.gate.Call(ctx, request)
}

func (r *Row) readRelated(ctx context.Context, session tables.Session) error {
	access := r.View.Access
	for _, reference := range access.App.ReferencesTo(r.View.Table) {
		from := access.View(reference.Table)
		if !from.May(catalog.List) || !from.Sees(reference.Column.ID) {
			continue
		}
		q := tables.Query{Fields: tables.FieldsOf(from.Columns...), Equal: catalog.Row{reference.Column.ID: &r.UID}, Limit: relatedRows}
		grid, err := readGrid(ctx, session, from, q, Selection{})
		if err != nil {
			return err
		}
		r.Related = append(r.Related, Related{grid, reference.Column})
	}
	return nil
}

// goneRow answers for a row that was not found. Under a row limit that may be a hidden one, so only a delete that the
// person may see says otherwise.
func (s *Service) goneRow(ctx context.Context, view *policy.View, uid string) (*Row, error) {
	history, err := s.log.HistoryOf(ctx, view, uuid.MustParse(uid), "")
	if err != nil {
		return nil, err
	}
	if len(history.Events) == 0 || history.Events[0].Op != catalog.Delete && !view.Rows(catalog.Get).All() {
		return nil, tables.ErrNoRow(view.Table)
	}
	return &Row{View: view, UID: uid, History: history, Gone: &history.Events[0]}, nil
}
