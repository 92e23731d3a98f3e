package actionlog

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// A background has at most this many rows that are referred to, and this many earlier writes.
	maxReferred = 5
	maxEarlier  = 6
	// Lately is how far back it looks.
	Lately = 30 * 24 * time.Hour
	// latelyCalls is how many of the agent's latest calls are searched for rows that refer to the card's.
	latelyCalls = 200
)

// Background is what a decider would look up beside a held call. No approval rests on it.
type Background struct {
	// Referred are the rows at which its rows point, as they are now, with their values in After.
	Referred []RowChange
	// Earlier are its agent's latest writes to its rows, to those, and to rows that point at either, newest first.
	Earlier []EarlierWrite
}

// EarlierWrite is what one action did to one row.
type EarlierWrite struct {
	RowChange
	Action uuid.UUID
	At     time.Time
	Undone bool
}

// Background starts from what a card shows, and adds only rows, columns and actions that its viewer may see.
// It is empty if a source does not answer, or the rows are too large to load.
func (l *Log) Background(ctx context.Context, card *Card, viewer *policy.Access) (Background, error) {
	b, err := l.background(database.Glancing(ctx), card, viewer)
	if database.Silent(err) != "" || fault.Is(err, fault.TooLarge) {
		return Background{}, nil
	}
	return b, err
}

func (l *Log) background(ctx context.Context, card *Card, viewer *policy.Access) (b Background, err error) {
	if len(card.Changes) == 0 || len(card.Changes) > policy.BulkRows {
		return b, nil
	}
	session := tables.Session{DB: l.db.Pool, Now: database.Now()}
	if b.Referred, err = referredBy(ctx, session, viewer, card.Changes); err != nil {
		return b, err
	}
	var rows []string
	for _, row := range slices.Concat(card.Changes, b.Referred) {
		if !row.Gone {
			rows = append(rows, row.UID.String())
		}
	}
	if card.Action.AgentUID != nil && len(rows) > 0 {
		if b.Earlier, err = l.earlier(ctx, session, viewer, *card.Action.AgentUID, rows); err != nil {
			return b, err
		}
	}
	all := slices.Clone(b.Referred)
	for _, write := range b.Earlier {
		write.Label = "" // its name of then must not stand for the row of today
		write.UID = uuid.Nil
		all = append(all, write.RowChange)
	}
	return b, labelReferences(ctx, session, viewer, all)
}

// referredBy reads the first few rows outside some changes at which those point, if the viewer may.
func referredBy(ctx context.Context, session tables.Session, viewer *policy.Access, changes []RowChange) (referred []RowChange, err error) {
	seen := map[string]bool{}
	for _, change := range changes {
		seen[change.UID.String()] = true
	}
	for _, change := range changes {
		for _, field := range change.Fields {
			// A reference has a label only if the viewer may read its row.
			for _, side := range []struct {
				uid   catalog.Cell
				label string
			}{{field.After, field.AfterLabel}, {field.Before, field.BeforeLabel}} {
				if side.label == "" || seen[*side.uid] || len(referred) == maxReferred {
					continue
				}
				seen[*side.uid] = true
				view := viewer.View(viewer.App.Table(field.Column.Table))
				rows, err := session.Rows(ctx, view, *side.uid)
				if err != nil {
					return nil, err
				}
				if uid, err := uuid.Parse(*side.uid); err == nil && rows[*side.uid] != nil {
					row, _ := showChange(viewer, delta.Change{Table: view.Table.ID, UID: uid, After: rows[*side.uid]})
					row.Label = side.label
					referred = append(referred, row)
				}
			}
		}
	}
	return referred, nil
}

// journalled is a row of the journal with its action.
type journalled struct {
	UID, RowUID   uuid.UUID
	Status        models.Status
	At            time.Time
	TableID       catalog.ID
	Before, After catalog.Row `gorm:"serializer:json"`
}

// earlier lists what an agent lately wrote to some rows, or to rows that point at them, as far as the viewer sees that.
func (l *Log) earlier(ctx context.Context, session tables.Session, viewer *policy.Access, agent uuid.UUID, rows []string) (writes []EarlierWrite, err error) {
	since := time.Now().Add(-Lately)
	near := gorm.Expr(`
		SELECT action_uid, position FROM remit.journal WHERE row_uid IN ? AND action_uid > ?
		UNION SELECT action_uid, position FROM remit.journal WHERE action_uid IN (
			SELECT uid FROM remit.actions WHERE agent_uid = ? AND row_count > 0 AND row_count <= ? AND created_at > ? AND status IN ('executed', 'undone')
			ORDER BY created_at DESC LIMIT ?)
		AND EXISTS (SELECT FROM jsonb_each_text(coalesce(after, before)) cell WHERE cell.value IN ?)`,
		rows, models.UIDAt(since), agent, policy.BulkRows, since, latelyCalls, rows)
	var found []journalled
	err = l.narrow(ctx, Query{Viewers: []*policy.Access{viewer}}, l.db.Gorm(ctx).Table(
		"(SELECT action_uid, position, table_id, row_uid, before, after FROM remit.journal JOIN (?) near USING (action_uid, position)) j JOIN remit.actions ON uid = action_uid", near)).
		Select("uid, row_uid, status, coalesce(decided_at, created_at) AS at, table_id, before, after").
		Where("agent_uid = ? AND status IN ('executed', 'undone') AND pruned_at IS NULL", agent).
		Where("coalesce(octet_length(before::text), 0) + coalesce(octet_length(after::text), 0) < ?", smallAction).
		Order("at DESC, position DESC").Limit(10 * maxEarlier).Scan(&found).Error
	if err != nil {
		return nil, err
	}
	effect := make(delta.Effect, len(found))
	for i, j := range found {
		effect[i] = delta.Change{Table: j.TableID, UID: j.RowUID, Before: j.Before, After: j.After}
	}
	readable, err := session.Readable(ctx, viewer, effect)
	if err != nil {
		return nil, err
	}
	for i, j := range found {
		if row, _ := showChange(viewer, effect[i]); readable[i] && row.bearsOn(rows) && len(writes) < maxEarlier {
			writes = append(writes, EarlierWrite{RowChange: row, Action: j.UID, At: j.At, Undone: j.Status == models.Undone})
		}
	}
	return writes, nil
}

// bearsOn reports whether a change shows a new value, and is to one of some rows or shows a reference to one.
func (r RowChange) bearsOn(rows []string) bool {
	among := func(cell catalog.Cell) bool { return cell != nil && slices.Contains(rows, *cell) }
	points := func(f FieldChange) bool { return f.Column.Table != "" && (among(f.After) || among(f.Before)) }
	return slices.ContainsFunc(r.Fields, func(f FieldChange) bool { return f.Changed }) &&
		(slices.Contains(rows, r.UID.String()) || r.Op != catalog.Update && slices.ContainsFunc(r.Fields, points))
}
