package playbook

import (
	"context"
	"errors"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/models"
)

// blockage is a passing condition that keeps a run from its next step. The run waits until it may have passed.
type blockage struct {
	until models.Obstacle
	why   string
}

func (b *blockage) Error() string { return b.why }

// blockageOf returns the passing condition for which a step was refused, or nil if that is the step's own outcome.
func (w *walk) blockageOf(step *catalog.Step, refusal error) *blockage {
	switch {
	case refusal == nil:
	case errors.Is(refusal, gate.ErrPaused):
		return &blockage{models.AppChange, "It waits until " + w.rights.Agent.Name + " is resumed."}
	case errors.Is(refusal, actionlog.ErrInboxFull):
		return &blockage{models.InboxRoom, "It waits until " + w.rights.Agent.Name + " has fewer than 1,000 held actions."}
	case w.rights.Tools().Withheld(step.Tool) != nil:
		return &blockage{models.AppChange, "It waits until an admin accepts the change to " + step.Tool + "."}
	case errors.Is(refusal, policy.ErrWithdrawn):
		return &blockage{models.AppChange, awaitSchema}
	}
	return nil
}

// Unblock takes up again the runs whose obstacle may have passed: all of an app that has changed, and as many of an
// agent's as its inbox has room for.
func (s *Service) Unblock(ctx context.Context) error {
	_, err := s.DB.Pool.Exec(ctx, `
		WITH blocked AS (
			SELECT r.uid, r.obstacle, r.app_version < a.version AS changed, r.agent_uid, row_number() OVER (PARTITION BY r.agent_uid, r.obstacle ORDER BY r.uid) AS place
			FROM remit.runs r JOIN remit.apps a ON a.uid = r.app_uid WHERE r.status = 'waiting' AND r.obstacle <> ''),
		room AS (
			SELECT agent_uid, $2 - (`+actionlog.CountHeldSQL("b.agent_uid")+`) AS free
			FROM (SELECT DISTINCT agent_uid FROM blocked WHERE obstacle = $1) b),
		woken AS (
			UPDATE remit.runs SET status = 'running' WHERE status = 'waiting' AND uid IN (
				SELECT uid FROM blocked LEFT JOIN room USING (agent_uid) WHERE changed OR (obstacle = $1 AND place <= free))
			RETURNING uid)
		SELECT pg_notify('remit', $3) FROM woken LIMIT 1`, string(models.InboxRoom), actionlog.MaxHeld, topic)
	return err
}
