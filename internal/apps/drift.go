package apps

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/data/attach"
)

// sightings holds the fingerprint that each attached table had when this node last compared it with its app.
type sightings struct {
	seen sync.Map // of sighting to string
	// comparing lets one call do the work for all that notice the same change.
	comparing sync.Map // of a database's name to *sync.Mutex
}

type sighting struct {
	app   uuid.UUID
	table catalog.ID
}

func (s *sightings) know(app *catalog.App, tables []*catalog.Table, fingerprints []string) bool {
	for i, table := range tables {
		if seen, _ := s.seen.Load(sighting{app.UID, table.ID}); seen != fingerprints[i] {
			return false
		}
	}
	return true
}

// Notice returns an app after looking whether some of its attached tables, all in one database, have changed there. One that has
// drifted loses its tools by a logged change of the app, which binds every node. It must not be called in a transaction.
func (s *Store) Notice(ctx context.Context, app *catalog.App, tables []*catalog.Table) (*catalog.App, error) {
	if len(tables) == 0 {
		return app, nil
	}
	fingerprints, err := attach.Fingerprints(ctx, s.db.Pool, tables)
	if err != nil || s.sightings.know(app, tables, fingerprints) {
		return app, err
	}
	source := tables[0].Database()
	turn, _ := s.sightings.comparing.LoadOrStore(source, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	all := app.AttachedIn(source)
	if fingerprints, err = attach.Fingerprints(ctx, s.db.Pool, all); err != nil {
		return nil, err
	}
	if !s.sightings.know(app, all, fingerprints) {
		// Every change compares the attached tables with the database, so one that edits nothing does just that.
		if _, err := s.Change(ctx, audit.Actor{Itself: true}, app.UID, Options{look: source}, func(*catalog.App) error { return nil }); err != nil {
			return nil, err
		}
	}
	latest, err := s.Get(ctx, app.UID.String())
	if err != nil {
		return nil, err
	}
	for i, table := range all {
		s.sightings.seen.Store(sighting{app.UID, table.ID}, fingerprints[i])
	}
	return latest, nil
}

// NoticeAll is Notice for every attached table of every app. No database waits for another.
func (s *Store) NoticeAll(ctx context.Context) error {
	all, err := s.List(ctx)
	if err != nil {
		return err
	}
	var attached []*catalog.Table
	for _, app := range all {
		attached = append(attached, app.AttachedTables()...)
	}
	var group errgroup.Group
	for _, source := range catalog.Databases(attached) {
		group.Go(func() (err error) {
			for _, app := range all {
				if _, failed := s.Notice(ctx, app, app.AttachedIn(source)); !errors.Is(failed, ErrNoApp) {
					err = errors.Join(err, failed)
				}
			}
			return err
		})
	}
	return group.Wait()
}
