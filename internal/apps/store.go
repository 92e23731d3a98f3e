// Package apps stores apps and changes them. An app file and an admin's form both end in the same steps: match the new
// definition to the old, validate it, migrate the tables and log the change, all in one transaction.
package apps

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Store reads and changes apps, and remembers the latest version that it has seen of each.
type Store struct {
	db        *database.DB
	inspector Inspector
	followers []Follower
	rebinder  Rebinder

	mu     sync.RWMutex
	latest map[uuid.UUID]*catalog.App

	sightings sightings
}

// NewStore returns a store on db.
func NewStore(db *database.DB) *Store {
	return &Store{db: db, latest: map[uuid.UUID]*catalog.App{}}
}

// ErrNoApp answers for an app that does not exist, or that the caller has no part in.
var ErrNoApp = fault.New(fault.NotFound, "There is no such app.")

// Get returns the current version of the app with that slug or uid.
func (s *Store) Get(ctx context.Context, slugOrUID string) (*catalog.App, error) {
	found, err := s.current(ctx, "WHERE slug = $1 OR uid::text = $1", fault.Shorten(slugOrUID, 64))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, &fault.Error{Code: fault.NotFound, Message: "There is no app " + fault.Quote(slugOrUID) + ".", Cause: ErrNoApp}
	}
	return found[0], nil
}

// List returns the current version of every app, by slug.
func (s *Store) List(ctx context.Context) ([]*catalog.App, error) {
	return s.current(ctx, "ORDER BY slug")
}

func (s *Store) current(ctx context.Context, clause string, args ...any) ([]*catalog.App, error) {
	rows, _ := s.db.Pool.Query(ctx, "SELECT uid, version FROM remit.apps "+clause, args...) // CollectRows reports the error
	heads, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[models.App])
	if err != nil {
		return nil, err
	}
	var found []*catalog.App
	for _, head := range heads {
		app, err := s.AtLeast(ctx, s.db.Pool, head.UID, head.Version)
		if errors.Is(err, ErrNoApp) {
			continue // deleted a moment ago
		} else if err != nil {
			return nil, err
		}
		found = append(found, app)
	}
	return found, nil
}

// AtLeast returns an app at the given version or a later one, reading it from db only if it must. Version 0 takes
// whatever is remembered, however old: the caller must then check the version before acting on it.
func (s *Store) AtLeast(ctx context.Context, db database.Querier, uid uuid.UUID, version int64) (*catalog.App, error) {
	s.mu.RLock()
	app := s.latest[uid]
	s.mu.RUnlock()
	if app != nil && app.Version >= version {
		return app, nil
	}

	stored := models.App{UID: uid}
	err := db.QueryRow(ctx, "SELECT slug, definition, version FROM remit.apps WHERE uid = $1", uid).Scan(&stored.Slug, &stored.Definition, &stored.Version)
	if errors.Is(err, pgx.ErrNoRows) {
		s.Forget(uid)
		return nil, ErrNoApp
	} else if err != nil {
		return nil, err
	}
	if app, err = catalog.Decode(stored); err != nil {
		return nil, err
	}
	if err := loadServers(ctx, db, app); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.latest[uid]; known != nil && known.Version >= app.Version {
		return known, nil
	}
	s.latest[uid] = app
	return app, nil
}

// Forget drops what is remembered of an app, because it has turned out to be old.
func (s *Store) Forget(uid uuid.UUID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.latest, uid)
}

// Use returns an app as it stands, and keeps it from changing until tx ends. It must come before any other lock.
//
// A transaction that works in a source only waits for any change under way, since a source that stalls must not keep the
// app from changing. It ends with PinLast.
func (s *Store) Use(ctx context.Context, tx *database.Tx, uid uuid.UUID) (*catalog.App, error) {
	if !tx.Linked() {
		return s.locked(ctx, tx, useSQL, uid)
	}
	var batch pgx.Batch
	queueUse(&batch, tx, uid)
	if err := tx.Send(ctx, &batch); err != nil {
		return nil, err
	}
	return s.Current(ctx, tx, uid)
}

func queueUse(batch *pgx.Batch, tx *database.Tx, uid uuid.UUID) *pgx.QueuedQuery {
	if tx.Linked() {
		batch.Queue("SAVEPOINT policy")
		defer batch.Queue("ROLLBACK TO policy")
	}
	return batch.Queue(useSQL, uid)
}

const useSQL = "SELECT remit.use_policy($1)"

// Pin is Use as part of a batch, for an app that is known already. If it has changed or gone, the batch fails with outdated.
func Pin(batch *pgx.Batch, tx *database.Tx, app *catalog.App, outdated error) {
	queueUse(batch, tx, app.UID).QueryRow(wantVersion(app, outdated))
}

// PinLast is Pin for a transaction that holds other locks by now. So it does not wait for a change, but counts that as made.
func PinLast(ctx context.Context, tx *database.Tx, app *catalog.App, outdated error) error {
	var batch pgx.Batch
	batch.Queue("SELECT CASE WHEN pg_try_advisory_xact_lock_shared(hashtextextended('remit.policy' || $1::uuid, 0)) THEN remit.use_policy($1) ELSE 0 END", app.UID).
		QueryRow(wantVersion(app, outdated))
	return tx.Send(ctx, &batch)
}

func wantVersion(app *catalog.App, outdated error) func(pgx.Row) error {
	return func(row pgx.Row) error {
		var version int64
		if err := row.Scan(&version); err != nil || version == app.Version {
			return err
		}
		return outdated
	}
}

// Current returns an app as it stands, from inside a transaction that must not wait for a change to it.
func (s *Store) Current(ctx context.Context, tx *database.Tx, uid uuid.UUID) (*catalog.App, error) {
	return s.locked(ctx, tx, "SELECT coalesce(max(version), 0) FROM remit.apps WHERE uid = $1", uid)
}

func (s *Store) locked(ctx context.Context, tx *database.Tx, sql string, uid uuid.UUID) (*catalog.App, error) {
	var version int64
	if err := tx.QueryRow(ctx, sql, uid).Scan(&version); err != nil {
		return nil, err
	}
	if version == 0 {
		s.Forget(uid)
		return nil, ErrNoApp
	}
	return s.AtLeast(ctx, tx, uid, version)
}
