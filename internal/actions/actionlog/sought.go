package actionlog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// Sought narrows a Query to what someone is looking for in the log.
type Sought struct {
	// Person is the email of someone who asked for the action, approved it or skipped it.
	Person string
	// Table and Row keep the actions that wrote there. List leaves out those in which the viewer may read no such row.
	Table string
	Row   uuid.UUID
	// An action is kept if it is Dated at or after Since, and before Until.
	Since, Until time.Time
}

// Dated is when an action took effect: for one that was held, when it was decided.
func Dated(action *models.Action) time.Time { return *cmp.Or(action.DecidedAt, &action.CreatedAt) }

func (s Sought) onRows() bool { return s.Table != "" || s.Row != uuid.Nil }

// seek adds the conditions of q.Sought to a query.
func (q Query) seek(query *gorm.DB) *gorm.DB {
	if q.Person != "" {
		const person = "(SELECT uid FROM remit.people WHERE email = ?)"
		email := strings.ToLower(fault.Shorten(q.Person, 320))
		// The first condition follows from the second, and lets an index pass over what agents did alone.
		query = query.Where("person_uid IS NOT NULL OR decided_by_uid IS NOT NULL OR ruling IS NOT NULL").
			Where(person+" IN (person_uid, decided_by_uid) OR ruling @> jsonb_build_object('approvals', jsonb_build_array(jsonb_build_object('by', "+person+")))", email, email)
	}
	if !q.Since.IsZero() {
		query = query.Where("coalesce(decided_at, created_at) >= ?", q.Since)
	}
	if !q.Until.IsZero() {
		query = query.Where("coalesce(decided_at, created_at) < ?", q.Until)
	}
	if q.Row != uuid.Nil {
		query = query.Where("uid IN (SELECT action_uid FROM remit.journal WHERE row_uid = ?)", q.Row)
	}
	if q.Table == "" {
		return query
	}
	ids, inApps := []catalog.ID{0}, [][]any{{uuid.Nil, 0}}
	for _, viewer := range q.Viewers {
		if table := viewer.App.Table(q.Table); table != nil && viewer.View(table).Readable() {
			ids, inApps = append(ids, table.ID), append(inApps, []any{viewer.App.UID, table.ID})
		}
	}
	return query.Where("row_count > 0").
		Where("EXISTS (SELECT FROM remit.journal j WHERE j.action_uid = actions.uid AND j.table_id IN ? AND (actions.app_uid, j.table_id) IN ?)", ids, inApps)
}

// readsWithin narrows a range of uids to those of the plain reads between Since and Until. A read's uid has its time.
func (s Sought) readsWithin(after, before uuid.UUID) (uuid.UUID, uuid.UUID) {
	if first := models.UIDAt(s.Since); compareUIDs(first, after) > 0 {
		after = first
	}
	if last := models.UIDAt(s.Until); !s.Until.IsZero() && compareUIDs(last, before) < 0 {
		before = last
	}
	return after, before
}

// siftTime is how long one page may pass over what is hidden from its viewer.
const siftTime = 20 * time.Second

var errSlowSift = fault.New(fault.TooLarge, "This takes too long to look for. Narrow it by time, person or agent.")

// listOnRows is List for a query by table or row. Neither the length of a page nor its cursor tells of what is left out.
func (l *Log) listOnRows(ctx context.Context, q Query) (kept []*models.Action, next string, err error) {
	for began := time.Now(); time.Since(began) < siftTime; q.Cursor = next {
		var batch []*models.Action
		if batch, next, err = l.list(ctx, q); err != nil {
			return nil, "", err
		}
		for _, action := range batch {
			i := slices.IndexFunc(q.Viewers, func(v *policy.Access) bool { return same(action.AppUID, &v.App.UID) })
			if i < 0 {
				continue
			}
			if shows, err := l.showsRow(ctx, action, q.Viewers[i], q.Viewers[i].App.Table(q.Table), q.Row); err != nil {
				return nil, "", err
			} else if shows && len(kept) == q.Limit {
				return kept, kept[q.Limit-1].UID.String(), nil
			} else if shows {
				kept = append(kept, action)
			}
		}
		if next == "" {
			return kept, "", nil
		}
	}
	return nil, "", errSlowSift
}

// showsRow reports whether the card of an action that wrote a row, or to a table, shows the viewer that row, or any
// of that table. Either may be left out.
func (l *Log) showsRow(ctx context.Context, action *models.Action, viewer *policy.Access, table *catalog.Table, row uuid.UUID) (shows bool, err error) {
	if table != nil && viewer.View(table).ReadRows().All() || table == nil && viewer.SeesEverything() {
		return true, nil
	}
	var from int64
	if row != uuid.Nil && action.RowCount > delta.MaxRows {
		from, err = journal.PlaceOf(ctx, l.db.Pool, action.UID, row)
	}
	sought := func(c delta.Change) bool {
		return (table == nil || c.Table == table.ID) && (row == uuid.Nil || c.UID == row)
	}
	for more := true; more && err == nil && !shows; more = from > 0 && (row == uuid.Nil || action.RowCount <= delta.MaxRows) {
		shows, from, err = l.pageShows(ctx, action, viewer, from, sought)
	}
	return shows, err
}

func (l *Log) pageShows(ctx context.Context, action *models.Action, viewer *policy.Access, from int64, sought func(delta.Change) bool) (shows bool, next int64, err error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	page, err := journal.ReadPage(ctx, l.db.Pool, action.UID, from)
	if err != nil {
		return false, 0, err
	}
	readable, err := tables.Session{DB: l.db.Pool, Now: database.Now()}.Readable(ctx, viewer, page.Effect)
	for i := range readable {
		shows = shows || readable[i] && sought(page.Effect[i])
	}
	return shows, page.Next, err
}
