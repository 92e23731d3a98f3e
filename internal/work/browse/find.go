package browse

import (
	"cmp"
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/records"
)

// Found is a row that the search box offers.
type Found struct{ UID, Name string }

// Find lists the first rows whose names hold a text, or the row whose uid it is. Names have no index, so if it is to be
// quick, it does not search a table of more than MaxCounted rows, nor one in another database.
func (s *Service) Find(ctx context.Context, view *policy.View, text string, limit int, quick bool) (found []Found, searched bool, err error) {
	filter, naming := "", catalog.LabellingBy(view.Columns).Naming
	uid, noUID := catalog.UID().Parse(text)
	switch {
	case quick && view.Table.Database() != "":
		return nil, false, nil
	case noUID == nil:
		filter, quick = "uid = "+expr.Quote(uid), false
	case len(naming) == 0 || strings.TrimSpace(text) == "":
		return nil, true, nil
	default:
		filter = search{text, view.Access.App.Location()}.naming(nil, naming)
	}
	arguments := exactjson.Value{}.With("filter", exactjson.Text(filter))
	err = s.look(ctx, view, catalog.List, arguments, "search "+view.Table.Plural(), func(call *toolbox.Call, view *policy.View) (err error) {
		if found, searched = nil, false; quick {
			if rows, err := call.Count(ctx, view, tables.Query{}, MaxCounted+1); err != nil || rows > MaxCounted {
				return err
			}
		}
		labelling := catalog.LabellingBy(view.Columns)
		columns := labelling.Columns()
		q := tables.Query{Fields: tables.FieldsOf(columns...), Limit: limit, Clip: 100}
		if q.Filter, err = records.Filter(view, call); err != nil {
			return err
		}
		searched = true
		return call.List(ctx, view, q, func(record tables.Record) bool {
			found = append(found, Found{record.UID(), cmp.Or(labelling.Of(catalog.RowOf(columns, record.Cells)), record.UID())})
			return true
		})
	})
	return found, searched, err
}
