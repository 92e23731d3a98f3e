package actionlog

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// historyPage is how many events a page of history has.
const historyPage = 20

// Event is what one action did to one row, as a viewer may see it. The action is a header, as List gives it.
type Event struct {
	Action *models.Action
	RowChange
}

// History is a page of events, the last written first. Next is the cursor of the following page, if there is one.
type History struct {
	Events []Event
	Next   string
}

// Adding 0 to a column below leaves PostgreSQL only the index on row_uid. A table's own may have millions of entries.

// HistoryOf lists what was done to a row, which need no longer exist.
func (l *Log) HistoryOf(ctx context.Context, view *policy.View, row uuid.UUID, cursor string) (History, error) {
	return l.history(ctx, view, cursor, gorm.Expr(
		"SELECT action_uid, row_uid, max(position) AS position FROM remit.journal WHERE table_id + 0 = ? AND row_uid = ? GROUP BY 1, 2", view.Table.ID, row))
}

// Deletions lists the deletes in a table that no undo has taken back, of the rows whose names hold each word of search.
func (l *Log) Deletions(ctx context.Context, view *policy.View, search, cursor string) (History, error) {
	deletes := gorm.Expr(`SELECT action_uid, row_uid, position FROM remit.journal j WHERE table_id = ? AND after IS NULL AND NOT EXISTS (
		SELECT FROM remit.journal later WHERE later.row_uid = j.row_uid AND later.table_id + 0 = j.table_id AND later.position + 0 > j.position
			AND (SELECT undoes_uid FROM remit.actions WHERE uid = later.action_uid) IS NOT NULL OFFSET 0)`, view.Table.ID)
	name := "''"
	for _, column := range catalog.LabellingBy(view.Columns).Columns()[1:] {
		name += fmt.Sprintf(", before->>'%d'", column.ID)
	}
	for word := range strings.FieldsSeq(fault.Shorten(search, 200)) {
		deletes.SQL += " AND strpos(lower(concat_ws(' ', " + name + ")), lower(?)) > 0"
		deletes.Vars = append(deletes.Vars, word)
	}
	return l.history(ctx, view, cursor, deletes)
}

// history presents, among some writes, those of which the viewer may know the action and read the row.
func (l *Log) history(ctx context.Context, view *policy.View, cursor string, writes clause.Expr) (History, error) {
	before, err := l.placeOf(ctx, cursor)
	if err != nil {
		return History{}, err
	}
	var h History
	for began := time.Now(); time.Since(began) < siftTime; {
		var batch []struct {
			ActionUID, RowUID uuid.UUID
			Position          int64
		}
		err := l.narrow(ctx, Query{Viewers: []*policy.Access{view.Access}}, l.db.Gorm(ctx).Table("remit.actions")).
			Joins("JOIN (?) w ON w.action_uid = actions.uid", writes).Select("w.action_uid, w.row_uid, w.position").
			Where("w.position < ?", before).Order("w.position DESC").Limit(historyPage + 1).Scan(&batch).Error
		if err != nil {
			return History{}, err
		}
		for _, write := range batch {
			before = write.Position
			if event, err := l.event(ctx, view, write.ActionUID, write.RowUID); err != nil {
				return History{}, err
			} else if event != nil && len(h.Events) == historyPage {
				last := h.Events[historyPage-1]
				h.Next = last.Action.UID.String() + "." + last.UID.String()
			} else if event != nil {
				h.Events = append(h.Events, *event)
			}
		}
		if h.Next != "" || len(batch) <= historyPage {
			return h, h.label(ctx, tables.Session{DB: l.db.Pool, Now: database.Now()}, view.Access)
		}
	}
	return History{}, errSlowSift
}

// placeOf reads a cursor. That names a write and not its position, which would tell how many others there are.
func (l *Log) placeOf(ctx context.Context, cursor string) (int64, error) {
	if cursor == "" {
		return math.MaxInt64, nil
	}
	action, row, _ := strings.Cut(cursor, ".")
	if uuid.Validate(action) != nil || uuid.Validate(row) != nil {
		return 0, fault.Field("cursor", "is not a cursor of this list")
	}
	return journal.PlaceOf(ctx, l.db.Pool, uuid.MustParse(action), uuid.MustParse(row))
}

// event is nil if the viewer may not read the row as the action found it and left it.
func (l *Log) event(ctx context.Context, view *policy.View, uid, row uuid.UUID) (*Event, error) {
	action, err := l.Header(ctx, uid.String())
	if err != nil {
		return nil, err
	}
	if shows, err := l.showsRow(ctx, action, view.Access, view.Table, row); err != nil || !shows {
		return nil, err
	}
	effect, err := journal.OnRow(ctx, l.db.Pool, uid, view.Table.ID, row)
	if err != nil || len(effect) == 0 {
		return nil, err
	}
	change, _ := showChange(view.Access, effect[0])
	return &Event{action, change}, nil
}

func (h History) label(ctx context.Context, session tables.Session, viewer *policy.Access) error {
	changes := make([]RowChange, len(h.Events))
	for i, event := range h.Events {
		changes[i] = event.RowChange
	}
	return labelReferences(ctx, session, viewer, changes)
}

// UndoneInPart labels the fact of an undo that has kept some of what its action wrote.
const UndoneInPart = "Undone in part"

// PartlyUndone picks those of some actions of which a rewind could take back only a part.
func (l *Log) PartlyUndone(ctx context.Context, actions ...*models.Action) (uids []uuid.UUID, err error) {
	var undos database.UIDs
	for _, action := range actions {
		if action.UndoneByUID != nil {
			undos = append(undos, *action.UndoneByUID)
		}
	}
	if len(undos) == 0 {
		return nil, nil
	}
	rows, _ := l.db.Pool.Query(ctx, `SELECT undoes_uid FROM remit.actions WHERE uid = ANY($1) AND preview->'facts' @> '[{"label": "`+UndoneInPart+`"}]'`, undos) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
}
