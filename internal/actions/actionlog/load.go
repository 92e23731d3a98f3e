package actionlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/memory"
	"remit/models"
)

// An action's arguments, result and preview can be large, so each reader says how much of it is wanted.
type extent struct {
	// columns selects that much, and bytes is SQL for its size.
	columns, bytes string
}

const (
	textBytes = "octet_length(arguments) + octet_length(original_arguments) + octet_length(result)"
	// previewBytes is about the size of the preview's JSON, without the work of writing that.
	previewBytes = "coalesce(pg_column_size(preview || '{}'), 0)::bigint"
	// somePreview says only whether there is one.
	somePreview = "CASE WHEN preview IS NOT NULL THEN '{}' END"
	// smallAction is the most that is loaded before its size is known.
	smallAction = 32 << 10
)

var (
	// header has none of the three, and answered all but the preview.
	header = extent{database.Columns[models.Action](map[string]string{
		"arguments": "''", "original_arguments": "''", "result": "''", "preview": somePreview}), "0"}
	answered = extent{database.Columns[models.Action](map[string]string{"preview": somePreview}), textBytes}
	// whole leaves out an effect that no call could have now, and says so.
	whole = extent{
		database.Columns[models.Action](map[string]string{"preview": fmt.Sprintf(`CASE WHEN %s <= %d THEN preview ELSE jsonb_set(preview - 'effect', '{facts}',
			coalesce(preview->'facts', '[]') || '{"label": "Not shown", "text": "Its rows pass the limit of an effect, so it cannot run as it stands."}') END`, previewBytes, journal.MaxStored)}),
		fmt.Sprintf("%s + least(%s, %d)", textBytes, previewBytes, journal.MaxStored),
	}
)

// take reads a whole action.
func take(query *gorm.DB, uid uuid.UUID) (*models.Action, error) { return whole.take(query, uid) }

// take waits for the memory that a large action needs before it loads it.
func (e extent) take(db *gorm.DB, uid uuid.UUID, clauses ...clause.Expression) (*models.Action, error) {
	var action models.Action
	ctx, db := db.Statement.Context, db.Session(&gorm.Session{})
	query := db.Model(&models.Action{}).Clauses(clauses...).Where("uid = ?", uid).Session(&gorm.Session{})
	if err := query.Select(e.columns).Where(e.bytes+" <= ?", smallAction).Take(&action).Error; !errors.Is(err, gorm.ErrRecordNotFound) {
		return &action, err
	}
	var sizes []int64
	if err := query.Select(e.bytes).Scan(&sizes).Error; err != nil {
		return nil, err
	} else if len(sizes) == 0 {
		return takeRead(db, uid)
	}
	if err := memory.Take(ctx, journal.Footprint*sizes[0]); err != nil {
		return nil, err
	}
	if err := query.Select(e.columns).Take(&action).Error; err != nil || e != whole {
		return &action, err
	}
	return &action, memory.Take(ctx, exactjson.Footprint([]byte(action.Arguments))) // whoever wants it whole may parse them
}

// Get returns an action with no regard to who asks.
func (l *Log) Get(ctx context.Context, uid string) (*models.Action, error) {
	return l.get(ctx, uid, whole)
}

// tinyAction is the most that an action may hold to be loaded along with hundreds of others.
const tinyAction = 2 << 10

// Getter does what Get does.
type Getter func(ctx context.Context, uid string) (*models.Action, error)

// GetterOf returns one for some actions that List has given. It reads the small ones that are not held all at once.
func (l *Log) GetterOf(ctx context.Context, listed []*models.Action) (Getter, error) {
	var uids database.UIDs
	for _, action := range listed {
		uids = append(uids, action.UID)
	}
	rows, _ := l.db.Pool.Query(ctx, "SELECT "+database.Columns[models.Action](map[string]string{"preview": "preview::text"})+" FROM "+EntriesSQL+` e
		WHERE uid = ANY($1) AND CASE WHEN status <> 'pending' THEN `+whole.bytes+" <= $2 END", uids, tinyAction) // CollectRows reports the error
	tiny, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByNameLax[models.Action])
	loaded := make(map[string]*models.Action, len(tiny))
	for _, action := range tiny {
		loaded[action.UID.String()] = action
	}
	return func(ctx context.Context, uid string) (*models.Action, error) {
		if action := loaded[uid]; action != nil && !HasMessages(action) {
			return action, nil
		}
		return l.Get(ctx, uid)
	}, err
}

// Header is Get without the arguments, the result and the preview.
func (l *Log) Header(ctx context.Context, uid string) (*models.Action, error) {
	return l.get(ctx, uid, header)
}

// Answered is Get without the preview, which is all that an envelope needs.
func (l *Log) Answered(ctx context.Context, uid string) (*models.Action, error) {
	return l.get(ctx, uid, answered)
}

func (l *Log) get(ctx context.Context, uid string, e extent) (*models.Action, error) {
	parsed, err := uuid.Parse(uid)
	if err != nil {
		return nil, ErrNoAction
	}
	action, err := e.take(l.db.Gorm(ctx), parsed)
	if err == nil && Overdue(action) {
		if err := l.Expire(ctx); err != nil {
			return nil, err
		}
		return e.take(l.db.Gorm(ctx), parsed)
	}
	if err == nil && e != header {
		err = addMessages(l.db.Gorm(ctx), action)
	}
	return action, err
}
