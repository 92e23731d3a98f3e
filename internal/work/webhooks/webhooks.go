// Package webhooks tells programs what has happened. The database's triggers record each event in its own transaction,
// and this package delivers it at least once.
package webhooks

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/apps"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/models"
)

const (
	// retryFor is how long after its event a delivery is tried again. The pauses double, from the first to the longest.
	retryFor     = 24 * time.Hour
	firstPause   = 5 * time.Second
	longestPause = 30 * time.Minute
	// lease is how long other nodes leave a delivery to the one that is sending it.
	lease = time.Minute
)

// Service delivers the events of every app.
type Service struct {
	DB        *database.DB
	Apps      *apps.Store
	Secrets   *secrets.Store
	PublicURL *url.URL

	sending sync.WaitGroup
	mu      sync.Mutex
	busy    map[lane]bool
	// failure is that of a lane since the last Dispatch.
	failure error
}

// lane is one webhook. A node sends it one request at a time, so a dead receiver delays nothing but its own events.
type lane struct {
	App     uuid.UUID
	Webhook string
}

// Dispatch starts sending to each webhook that has something due, and does not wait for that.
func (s *Service) Dispatch(ctx context.Context) error {
	rows, _ := s.DB.Pool.Query(ctx, `
		SELECT a.uid, hook->>'name' FROM remit.apps a, jsonb_array_elements(a.webhooks) hook, LATERAL (
			SELECT FROM remit.deliveries WHERE app_uid = a.uid AND webhook = hook->>'name' AND state = 'waiting' AND next_at <= now() LIMIT 1) due`) // CollectRows reports the error
	lanes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[lane])
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy == nil {
		s.busy = map[lane]bool{}
	}
	for _, l := range lanes {
		if !s.busy[l] {
			s.busy[l] = true
			s.sending.Go(func() { s.drain(ctx, l) })
		}
	}
	err, s.failure = errors.Join(err, s.failure), nil
	return err
}

// Wait returns once nothing is being sent.
func (s *Service) Wait() { s.sending.Wait() }

func (s *Service) drain(ctx context.Context, l lane) {
	var err error
	for more := true; more && err == nil; {
		more, err = s.deliverNext(ctx, l)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, l)
	s.failure = errors.Join(s.failure, err)
}

// deliverNext makes one attempt, if one is due. It holds no connection to the database while the receiver takes its time.
func (s *Service) deliverNext(ctx context.Context, l lane) (bool, error) {
	var d models.Delivery
	claimed := s.DB.Gorm(ctx).Raw(`
		UPDATE remit.deliveries SET next_at = now() + ?, attempts = attempts + 1 WHERE uid = (
			SELECT uid FROM remit.deliveries WHERE app_uid = ? AND webhook = ? AND state = 'waiting' AND next_at <= now()
			ORDER BY next_at, position LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING *`, lease, l.App, l.Webhook).Scan(&d)
	if claimed.Error != nil || claimed.RowsAffected == 0 {
		return false, claimed.Error
	}
	app, err := s.Apps.Get(ctx, l.App.String())
	if errors.Is(err, apps.ErrNoApp) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	state, outcome, err := s.attempt(ctx, app, &d)
	if err != nil {
		return false, err
	}
	if state == models.DeliveryWaiting && time.Since(d.CreatedAt) > retryFor {
		state = models.DeliveryFailed
	}
	// An arrival counts whatever has happened meanwhile. Anything else gives way to a change of the webhook, or a later attempt.
	_, err = s.DB.Pool.Exec(context.WithoutCancel(ctx), `
		UPDATE remit.deliveries SET state = $2, outcome = $3, next_at = now() + $4
		WHERE uid = $1 AND ($2 = 'delivered' OR state = 'waiting' AND next_at = $5)`, d.UID, string(state), outcome, pauseAfter(d.Attempts), d.NextAt)
	return true, err
}

func pauseAfter(attempts int) time.Duration {
	return min(firstPause<<min(attempts-1, 16), longestPause)
}
