package browse

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/models"
)

const (
	relatedRows = 10
	historyRows = 50
)

// Row is one row with all that belongs on its page.
type Row struct {
	View    *policy.View
	UID     string
	Cells   catalog.Row
	Labels  map[string]string
	Related []Related
	// History is the latest actions that wrote the row, among those that the person may know of.
	History []*models.Action
}

// Related is the first of the rows that point at a row by one column.
type Related struct {
	*Grid
	Column *catalog.Column
}

// Label is what people call the row.
func (r *Row) Label() string { return catalog.Label(r.View.Columns, r.Cells) }

// Row reads a row that the person may get.
func (s *Service) Row(ctx context.Context, view *policy.View, uid string) (row *Row, err error) {
	if uid, err = catalog.UID().Parse(uid); err != nil {
		return nil, tables.ErrNoRow(view.Table)
	}
	arguments := exactjson.Value{}.With("uid", exactjson.Text(uid))
	err = s.look(ctx, view, catalog.Get, arguments, "view a row of "+view.Table.Name, func(call *toolbox.Call, view *policy.View) error {
		if row, err = readRow(ctx, call.Session, view, uid); err != nil {
			return err
		}
		if err := row.readRelated(ctx, call.Session); err != nil {
			return err
		}
		return s.readHistory(ctx, row)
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
		grid, err := readGrid(ctx, session, from, q)
		if err != nil {
			return err
		}
		r.Related = append(r.Related, Related{grid, reference.Column})
	}
	return nil
}

func (s *Service) readHistory(ctx context.Context, row *Row) error {
	uids, err := journal.ActionsOn(ctx, s.db.Pool, uuid.MustParse(row.UID), historyRows)
	if err != nil {
		return err
	}
	for _, uid := range uids {
		action, err := s.log.Header(ctx, uid.String())
		if err != nil {
			return err
		}
		if actionlog.MaySee(action, row.View.Access) {
			row.History = append(row.History, action)
		}
	}
	return nil
}
