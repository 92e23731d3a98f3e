package database

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/memory"
)

// recheckEvery bounds how late a waiter learns of a change whose notification was lost with a connection.
const recheckEvery = 2 * time.Second

// Signals wakes goroutines, on any node, when a transaction that ran pg_notify('remit', topic) commits.
// A signal is only a reason to look again; the state itself is always read from the database.
type Signals struct {
	config  *pgx.ConnConfig
	stopped chan struct{}

	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool
}

// NewSignals returns signals that are delivered while Run runs.
func NewSignals(db *DB) *Signals {
	return &Signals{
		config:  db.Pool.Config().ConnConfig,
		stopped: make(chan struct{}),
		waiters: map[string]map[chan struct{}]bool{},
	}
}

// Run listens until ctx ends, reconnecting as needed, and then releases every waiter.
func (s *Signals) Run(ctx context.Context) {
	defer close(s.stopped)
	for {
		s.listen(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// listen returns on any error: waiters look again on their own, and report a database that is away.
func (s *Signals) listen(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, "LISTEN remit"); err != nil {
		return
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		s.mu.Lock()
		for wake := range s.waiters[notification.Payload] {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
		s.mu.Unlock()
	}
}

// Wait calls check now and after each signal on topic, until it reports done or fails. Running out of patience, or
// the server stopping, is not an error: the caller goes on with what check last saw.
func (s *Signals) Wait(ctx context.Context, topic string, patience time.Duration, check func() (done bool, err error)) error {
	wake := make(chan struct{}, 1)
	s.mu.Lock()
	if s.waiters[topic] == nil {
		s.waiters[topic] = map[chan struct{}]bool{}
	}
	s.waiters[topic][wake] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.waiters[topic], wake); len(s.waiters[topic]) == 0 {
			delete(s.waiters, topic)
		}
	}()

	deadline := time.Now().Add(patience)
	for {
		done, err := check()
		left := time.Until(deadline)
		if done || err != nil || left <= 0 {
			return err
		}
		memory.Rest(ctx)
		select {
		case <-wake:
		case <-time.After(min(left, recheckEvery)):
		case <-s.stopped:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
