// Package retention removes row data from history once it is old: from the log, and from wherever else a copy is kept.
package retention

import (
	"context"
	"slices"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// Forever is how long payloads are kept unless an admin says otherwise.
	Forever = "forever"

	// shortest covers how long an agent may undo its own write, and an idempotency key may ask for a result again.
	shortest = 24 * time.Hour
	setting  = "retention"
)

// Service prunes one installation.
type Service struct {
	DB   *database.DB
	Apps *apps.Store
}

// Span returns how long payloads are kept: a span such as "90d", or Forever.
func (s Service) Span(ctx context.Context) (span string, err error) {
	err = s.DB.Pool.QueryRow(ctx, "SELECT coalesce(max(value), $2) FROM remit.settings WHERE name = $1", setting, Forever).Scan(&span)
	return span, err
}

// Size is how much history there is.
type Size struct {
	Entries int
	// Disk is in words, such as "12 MB".
	Disk string
}

// Size measures the log, and the other places where history is kept.
func (s Service) Size(ctx context.Context) (size Size, err error) {
	size.Entries, size.Disk, err = actionlog.Measure(ctx, s.DB.Pool, "journal", "runs", "run_steps", "conversations", "turns", "notifications")
	return size, err
}

// SetSpan changes it, and logs that.
func (s Service) SetSpan(ctx context.Context, actor audit.Actor, span string) error {
	if length, err := catalog.ParseSpan(span); span != Forever && (err != nil || length < shortest) {
		return fault.Field("retention", "must be a day or more, written like 90d, or else %s", Forever)
	}
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO remit.settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", setting, span)
		if err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "log.retention", Summary: "set the retention of payloads to " + span})
	})
}

// Sweep prunes what is older than the span.
func (s Service) Sweep(ctx context.Context) error {
	span, err := s.Span(ctx)
	if err != nil || span == Forever {
		return err
	}
	length, err := catalog.ParseSpan(span)
	if err == nil {
		_, err = s.Prune(ctx, audit.Actor{Itself: true}, database.Now().Add(-length))
	}
	return err
}

// Prune removes the row data of what ended before a time, and returns how many entries of the log that touched.
func (s Service) Prune(ctx context.Context, actor audit.Actor, before time.Time) (int, error) {
	spared, err := s.stillCounted(ctx)
	if err != nil {
		return 0, err
	}
	pruned, err := actionlog.Chain{DB: s.DB}.Prune(ctx, actionlog.Pruning{Actor: actor, Before: before, Spared: spared})
	if err != nil {
		return pruned, err
	}
	return pruned, s.DB.Transact(ctx, func(tx *database.Tx) error {
		_, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0")
		// A run's row stays, since it is what keeps a webhook's delivery from firing twice.
		for _, sql := range []string{
			`WITH ended AS (
				UPDATE remit.runs SET cause = jsonb_build_object('text', cause->'text'), message = '', definition = '{}'
				WHERE updated_at < $1 AND status IN ('completed', 'failed') AND definition <> '{}' RETURNING uid)
			UPDATE remit.run_steps SET result = '', message = '' WHERE run_uid IN (SELECT uid FROM ended)`,
			"WITH gone AS (DELETE FROM remit.conversations WHERE updated_at < $1 AND status IN ('completed', 'failed') RETURNING uid) " + actionlog.ForgetSQL("TABLE gone"),
			"DELETE FROM remit.notifications WHERE created_at < $1",
			"DELETE FROM remit.rewinds WHERE updated_at < $1 AND status <> 'running'",
		} {
			if err == nil {
				_, err = tx.Exec(ctx, sql, before)
			}
		}
		return err
	})
}

// stillCounted returns a test for the actions that a budget or a playbook's rate limit still counts. Pruning must refill neither.
func (s Service) stillCounted(ctx context.Context) (func(*models.Action) bool, error) {
	all, err := s.Apps.List(ctx)
	return func(action *models.Action) bool {
		i := slices.IndexFunc(all, func(app *catalog.App) bool { return action.AgentUID != nil && app.UID == *action.AppUID })
		if i < 0 {
			return false
		}
		var longest time.Duration
		if agent := all[i].AgentByUID(*action.AgentUID); agent != nil && action.RowCount > 0 {
			for _, budget := range agent.Budgets {
				longest = max(longest, budget.Per.Length())
			}
		}
		if playbook := all[i].Playbook(action.Playbook); playbook != nil && len(action.Recipients) > 0 {
			perUser, _ := playbook.Guardrails.PerUser() // both were checked when the playbook was saved
			perRecipient, _ := playbook.Guardrails.PerRecipient()
			longest = max(longest, perUser.Period, perRecipient.Period)
		}
		return time.Since(action.CreatedAt) < longest
	}, err
}
