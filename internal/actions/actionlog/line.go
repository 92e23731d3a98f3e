package actionlog

import (
	"context"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/models"
)

// Line is an action as a list shows it to one person.
type Line struct {
	Headline string
	// MayUndo means that they may undo its rows, and no lock or change of schema rules that out, or may recall its message.
	MayUndo bool
}

// Line presents an action that List returned. It does not read a large effect.
func (l *Log) Line(ctx context.Context, action *models.Action, viewer *policy.Access) (line Line, err error) {
	wrote := action.Status == models.Executed && action.RowCount > 0 && action.PrunedAt == nil && MayUndo(action, viewer)
	line.MayUndo = Recallable(action, viewer.App) && MayRecall(action, viewer)
	if action.RowCount == 0 || action.RowCount > policy.BulkRows {
		line.Headline = headline(action, viewer, nil, quotesHidden(action, viewer) || (action.RowCount > 0 && !viewer.SeesEverythingSince(action.CreatedAt)))
		if wrote {
			outline, err := l.outline(ctx, action)
			line.MayUndo = tables.Irreversible(viewer, outline) == nil
			return line, err
		}
		return line, nil
	}
	whole, err := l.Get(ctx, action.UID.String())
	if err != nil {
		return line, err
	}
	preview, err := PreviewOf(ctx, l.db.Pool, whole)
	if err != nil {
		return line, err
	}
	card, err := unlabelledCard(database.Glancing(ctx), l.db.Pool, whole, preview, viewer, false)
	if err != nil {
		return line, err
	}
	return Line{Headline: card.Headline, MayUndo: card.Undoable}, nil
}

// outline has an empty change for each table and operation among the first of an action's writes: all, but for an import's.
func (l *Log) outline(ctx context.Context, action *models.Action) (delta.Effect, error) {
	rows, _ := l.db.Pool.Query(ctx, `
		SELECT DISTINCT * FROM (
			SELECT table_id, action_uid, CASE WHEN before IS NOT NULL THEN '{}'::jsonb END AS before, CASE WHEN after IS NOT NULL THEN '{}'::jsonb END AS after
			FROM remit.journal WHERE action_uid = $1 LIMIT $2) writes`, action.UID, delta.MaxRows) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[delta.Change])
}
