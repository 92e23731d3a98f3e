package tables

import (
	"context"
	"maps"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
)

// Today reads, by uid, the rows that an effect would update or delete, as the viewer sees them now. A row that is gone
// or hidden is there as nil. Those of a table that cannot be read are left out.
func (s Session) Today(ctx context.Context, viewer *policy.Access, effect delta.Effect) (map[string]catalog.Row, error) {
	wanted, today := map[*catalog.Table][]string{}, map[string]catalog.Row{}
	for _, change := range effect {
		if table := viewer.App.TableByID(change.Table); table != nil && change.Before != nil && viewer.View(table).Readable() {
			wanted[table], today[change.UID.String()] = append(wanted[table], change.UID.String()), nil
		}
	}
	for table, uids := range wanted {
		view := viewer.View(table)
		rows, err := s.rows(ctx, view, view.ReadRows(), view.Columns, uids)
		if err != nil {
			return nil, err
		}
		maps.Copy(today, rows)
	}
	return today, nil
}
