package browse

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
)

// Deleted lists the deleted rows of a table that the person could list, and whose deletes they may know of.
func (s *Service) Deleted(ctx context.Context, view *policy.View, search, cursor string) (history actionlog.History, err error) {
	err = s.look(ctx, view, catalog.List, exactjson.Value{}, "view deleted "+view.Table.Plural(), func(_ *toolbox.Call, view *policy.View) (err error) {
		history, err = s.log.Deletions(ctx, view, search, cursor)
		return err
	})
	return history, err
}

// Matches says how an admin's link would come out, with at most so many misses.
func (s *Service) Matches(ctx context.Context, viewer *policy.Access, link tables.Link, most int) (matches catalog.LinkMatches, err error) {
	if !viewer.Admin() || !viewer.View(link.Target).May(catalog.List) {
		return matches, ErrNoTable
	}
	summary := "match " + link.Table.Plural() + " to " + link.Target.Plural()
	err = s.look(ctx, viewer.View(link.Table), catalog.List, exactjson.Value{}, summary, func(*toolbox.Call, *policy.View) error {
		return s.db.Transact(ctx, func(tx *database.Tx) (err error) {
			matches, err = link.Preview(ctx, tx, most, CellLength)
			return err
		})
	})
	return matches, err
}
