package rewind

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

func withFate(steps []*models.RewindStep, fate models.Fate) []*models.RewindStep {
	return slices.DeleteFunc(slices.Clone(steps), func(step *models.RewindStep) bool { return step.Fate != fate })
}

func actionsOf(steps []*models.RewindStep) []uuid.UUID {
	uids := make([]uuid.UUID, len(steps))
	for i, step := range steps {
		uids[i] = step.ActionUID
	}
	return uids
}

const (
	// A preview reads the rows of at most previewBatch actions at once, and stops a batch near previewBytes.
	previewBatch = 200
	previewBytes = 8 << 20
	// maxPreviewed is about the most memory that a preview may take for the rows that it follows from action to action.
	maxPreviewed = 96 << 20
)

var errTooMuch = fault.New(fault.TooLarge, "The rows written since then pass the limit of 96 MiB that can be previewed. Rewind to a later time first, and go back from there.")

// batches parts the steps to undo by the size of their writes. One that is too large to load is settled as left.
func (s *Service) batches(ctx context.Context, steps []*models.RewindStep) (batches [][]*models.RewindStep, largest int64, err error) {
	for chunk := range slices.Chunk(withFate(steps, models.ToUndo), previewBatch) {
		sizes, err := journal.Sizes(ctx, s.db.Pool, actionsOf(chunk)...)
		if err != nil {
			return nil, 0, err
		}
		var batch []*models.RewindStep
		var total int64
		for i, step := range chunk {
			if sizes[i] > journal.MaxStored {
				settle(step, 0, []models.Kept{{Reason: journal.ErrTooLargeToLoad.Message}})
				continue
			} else if len(batch) > 0 && total+sizes[i] > previewBytes {
				batches, batch, total = append(batches, batch), nil, 0
			}
			batch, total = append(batch, step), total+sizes[i]
			largest = max(largest, total)
		}
		batches = append(batches, batch)
	}
	return batches, largest, nil
}

// Preview reports what a rewind would do as things stand. It changes nothing, and locks nothing.
func (s *Service) Preview(ctx context.Context, viewer *policy.Access, agent string, since time.Time) (*models.RewindReport, error) {
	r, err := draft(viewer, agent, since)
	if err != nil {
		return nil, err
	}
	steps, err := actionlog.PlanRewind(ctx, s.db.Pool, r)
	if err != nil {
		return nil, err
	}
	batches, largest, err := s.batches(ctx, steps)
	if err != nil {
		return nil, err
	}
	if err := memory.Take(ctx, journal.Footprint*largest); err != nil {
		return nil, err
	}
	silent := slices.DeleteFunc(catalog.Databases(viewer.App.Tables), func(source string) bool { return database.Glance(ctx, s.db.Pool, source) == nil })
	partial := tables.NewPartialUndo(nil)
	followed, held, rows := map[uuid.UUID]bool{}, 0, tally{}
	partial.Planned = actionsOf(withFate(steps, models.ToUndo))
	session := tables.Session{DB: s.db.Pool, Now: database.Now(), StandsSQL: actionlog.StandsSQL}
	for _, batch := range batches {
		actions, err := actionlog.RewindHeaders(ctx, s.db, actionsOf(batch))
		if err != nil {
			return nil, err
		}
		writes, err := journal.WritesOf(ctx, s.db.Pool, actionsOf(batch))
		if err != nil {
			return nil, err
		}
		batch = slices.DeleteFunc(batch, func(step *models.RewindStep) bool {
			return leftInSilence(step, viewer.App, writes[step.ActionUID], silent)
		})
		var all []delta.Change
		for _, step := range batch {
			all = append(all, writes[step.ActionUID]...)
		}
		for _, write := range all {
			if !followed[write.UID] {
				followed[write.UID], held = true, held+tables.Footprint(write.Row())
			}
		}
		if held > maxPreviewed {
			return nil, errTooMuch
		}
		if err := partial.Survey(ctx, session, viewer, actionsOf(batch), all); err != nil {
			return nil, err
		}
		for _, step := range batch {
			if obstacle := actionlog.UndoObstacle(viewer, actions[step.ActionUID], delta.Net(writes[step.ActionUID])); obstacle != nil {
				settle(step, 0, []models.Kept{{Reason: obstacle.Message}})
				continue
			}
			rest, kept := partial.Sift(viewer, step.ActionUID, writes[step.ActionUID])
			effect := delta.Net(rest)
			settle(step, len(effect), kept)
			rows.add(effect)
			partial.Keep(kept)
		}
	}
	report, err := s.report(ctx, r, steps)
	if err == nil {
		report.Tables = rows.byTable(viewer.App)
	}
	return report, err
}

// leftInSilence settles a step if its writes are in one of the silent sources, or would refer to a row there once undone.
func leftInSilence(step *models.RewindStep, app *catalog.App, writes []delta.Change, silent []string) bool {
	for _, write := range writes {
		table := app.TableByID(write.Table)
		if table == nil || len(silent) == 0 {
			continue
		}
		needed := []*catalog.Table{table}
		for _, column := range table.Columns {
			if column.Table != "" && write.Before[column.ID] != nil {
				needed = append(needed, app.Table(column.Table))
			}
		}
		for _, source := range catalog.Databases(needed) {
			if slices.Contains(silent, source) {
				settle(step, 0, []models.Kept{{Reason: "The source " + source + " does not answer, so this cannot be previewed. The rewind would wait for it."}})
				return true
			}
		}
	}
	return false
}

// settle gives a write's step its fate.
func settle(step *models.RewindStep, restored int, kept []models.Kept) {
	step.Fate, step.Restored, step.Kept = models.Reversed, restored, kept
	if restored == 0 && len(kept) > 0 {
		step.Fate = models.Left
	}
}
