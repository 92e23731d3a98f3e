package rewind

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/models"
)

// Report is what a rewind would do, is doing, or has done. It names rows, so it is for admins.
type Report struct {
	// UID and Status are not set in a preview.
	UID     uuid.UUID       `json:"rewind_uid,omitzero"`
	Status  models.Progress `json:"status,omitempty"`
	Message string          `json:"message,omitempty"`
	DryRun  bool            `json:"dry_run"`
	Agent   string          `json:"agent"`
	Since   time.Time       `json:"since"`
	// Writes counts the actions to undo, Reached those dealt with so far, and Undone those taken back whole or in part.
	Writes  int `json:"writes"`
	Reached int `json:"reached"`
	Undone  int `json:"undone"`
	// Rows counts each row once for every action that is undone in it.
	Rows          int        `json:"rows"`
	Conflicts     []Conflict `json:"conflicts"`
	Cancelled     []Call     `json:"cancelled"`
	NotRecallable []Call     `json:"not_recallable"`
}

// Conflict is something that is kept, with the latest action that it stands in the way of.
type Conflict struct {
	Action uuid.UUID `json:"action_uid"`
	models.Kept
}

// Call is an action that wrote no row.
type Call struct {
	Action     uuid.UUID `json:"action_uid"`
	By         string    `json:"by"`
	Tool       string    `json:"tool"`
	Summary    string    `json:"summary"`
	Recipients []string  `json:"recipients,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
}

// Empty reports whether there is nothing to do or to tell.
func (r *Report) Empty() bool { return r.Writes+len(r.Cancelled)+len(r.NotRecallable) == 0 }

func (s *Service) report(ctx context.Context, r *models.Rewind, steps []*models.RewindStep) (*Report, error) {
	report := &Report{
		UID: r.UID, Status: r.Status, Message: r.Message, DryRun: r.UID == uuid.Nil, Agent: r.Agent, Since: r.Since.UTC(),
		Conflicts: []Conflict{}, Cancelled: []Call{}, NotRecallable: []Call{},
	}
	actions, err := actionlog.RewindHeaders(ctx, s.db, actionsOf(slices.Concat(withFate(steps, models.Withdrawn), withFate(steps, models.Gone))))
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, step := range steps {
		if a := actions[step.ActionUID]; a != nil {
			call := Call{a.UID, actionlog.Who(a), a.Tool, a.Summary, a.Recipients, a.CreatedAt.UTC()}
			if step.Fate == models.Gone {
				report.NotRecallable = append(report.NotRecallable, call)
			} else {
				report.Cancelled = append(report.Cancelled, call)
			}
			continue
		}
		report.count(step)
		for _, kept := range step.Kept {
			// A runaway writes one cell many times, and the person's edit is in the way of each.
			if key := kept.Row.String() + kept.Reason; kept.Row == uuid.Nil || !listed[key] {
				report.Conflicts = append(report.Conflicts, Conflict{step.ActionUID, kept})
				listed[key] = true
			}
		}
	}
	return report, nil
}

func (r *Report) count(step *models.RewindStep) {
	r.Writes++
	if step.Fate != models.ToUndo {
		r.Reached++
	}
	r.Rows += step.Restored
	if step.Fate == models.Reversed {
		r.Undone++
	}
}
