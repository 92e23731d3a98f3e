package rewind

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/models"
)

func (s *Service) report(ctx context.Context, r *models.Rewind, steps []*models.RewindStep) (*models.RewindReport, error) {
	report := &models.RewindReport{
		UID: r.UID, Status: r.Status, Message: r.Message, DryRun: r.UID == uuid.Nil, Agent: r.Agent, Since: r.Since.UTC(),
		Conflicts: []models.RewindConflict{}, Cancelled: []models.RewindCall{}, NotRecallable: []models.RewindCall{},
	}
	actions, err := actionlog.RewindHeaders(ctx, s.db, actionsOf(slices.Concat(withFate(steps, models.Withdrawn), withFate(steps, models.Gone))))
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, step := range steps {
		if a := actions[step.ActionUID]; a != nil {
			call := models.RewindCall{Action: a.UID, By: actionlog.Who(a), Tool: a.Tool, Summary: a.Summary, Recipients: a.Recipients, CreatedAt: a.CreatedAt.UTC()}
			if step.Fate == models.Gone {
				report.NotRecallable = append(report.NotRecallable, call)
			} else {
				report.Cancelled = append(report.Cancelled, call)
			}
			continue
		}
		count(report, step)
		for _, kept := range step.Kept {
			// A runaway writes one cell many times, and the person's edit is in the way of each.
			if key := kept.Row.String() + kept.Reason; kept.Row == uuid.Nil || !listed[key] {
				report.Conflicts = append(report.Conflicts, models.RewindConflict{Action: step.ActionUID, Kept: kept})
				listed[key] = true
			}
		}
	}
	return report, nil
}

// count adds a write to the totals of a report.
func count(r *models.RewindReport, step *models.RewindStep) {
	r.Writes++
	if step.Fate != models.ToUndo {
		r.Reached++
	}
	r.Rows += step.Restored
	if step.Fate == models.Reversed {
		r.Undone++
	}
}
