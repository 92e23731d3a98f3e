package apps

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/models"
)

// Options say how far a change may go.
type Options struct {
	// DryRun makes the change and rolls it back, so that its plan and its errors are the real ones.
	DryRun        bool
	AllowDataLoss bool
	// Gone lets all of an app's written tables in a source be detached though it cannot be reached.
	Gone bool
	// SpareScripts refuses a rename, with ErrMentioned, while a script holds the old name.
	SpareScripts bool
	// Then runs in the change's transaction, once the tables match app. If it fails, nothing changes.
	Then func(tx *database.Tx, app *catalog.App) error

	fromFile bool
	look     string
}

// ErrDataLoss is in the chain of the error that refuses a change for what it would destroy. Its plan comes with it.
var ErrDataLoss = errors.New("data would be lost")

var (
	errDryRun    = errors.New("dry run")
	errSlugTaken = errors.New("slug taken")
)

// Create makes a new app.
func (s *Store) Create(ctx context.Context, actor audit.Actor, app *catalog.App, options Options) (*Plan, error) {
	return s.transact(ctx, actor, options, func(*database.Tx) (before, after *catalog.App, err error) {
		return nil, copyOf(app), nil
	})
}

// Change applies edit to a copy of an app as it stands. Tables and columns that keep their ids keep their data.
func (s *Store) Change(ctx context.Context, actor audit.Actor, uid uuid.UUID, options Options, edit func(*catalog.App) error) (*Plan, error) {
	return s.transact(ctx, actor, options, func(tx *database.Tx) (before, after *catalog.App, err error) {
		if before, err = s.lock(ctx, tx, uid); err != nil {
			return nil, nil, err
		}
		after = before.AsAccepted().Clone()
		return before, after, edit(after)
	})
}

// Apply makes the app with the file's slug match the file, creating it if need be.
func (s *Store) Apply(ctx context.Context, actor audit.Actor, file *catalog.App, options Options) (*Plan, error) {
	existing, err := s.Get(ctx, file.Slug)
	if errors.Is(err, ErrNoApp) {
		if plan, err := s.Create(ctx, actor, file, options); !errors.Is(err, errSlugTaken) {
			return plan, err
		}
		existing, err = s.Get(ctx, file.Slug) // someone else was a moment quicker
	}
	if err != nil {
		return nil, err
	}
	options.fromFile = true
	return s.Change(ctx, actor, existing.UID, options, func(app *catalog.App) error { return adopt(app, copyOf(file)) })
}

// Delete removes an app with its tables and keys. Its log stays.
func (s *Store) Delete(ctx context.Context, actor audit.Actor, uid uuid.UUID) error {
	_, err := s.DeleteWith(ctx, actor, uid, Options{})
	return err
}

// DeleteWith is Delete under the option Gone. left says what stays in such sources.
func (s *Store) DeleteWith(ctx context.Context, actor audit.Actor, uid uuid.UUID, options Options) (left []string, err error) {
	defer s.Forget(uid)
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		app, err := s.lock(ctx, tx, uid)
		if err != nil {
			return err
		}
		plan := &Plan{Before: app, After: &catalog.App{}}
		if err := plan.govern(ctx, tx, Options{Gone: options.Gone}); err != nil {
			return err
		}
		left = plan.Left
		if err := tables.DropSchema(ctx, tx, app); err != nil {
			return err
		}
		if err := actionlog.CancelHeld(ctx, tx, uid, "The app was deleted."); err != nil {
			return err
		}
		if err := tx.Gorm(ctx).Delete(&models.App{UID: uid}).Error; err != nil {
			return err
		}
		if err := actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "app.delete", Summary: "delete the app " + app.Slug, Details: left}); err != nil {
			return err
		}
		return plan.commitSources(ctx)
	})
	return left, diagnosed(actor, err)
}

// lock waits for the app's writes to finish, and keeps new ones out until tx ends.
func (s *Store) lock(ctx context.Context, tx *database.Tx, uid uuid.UUID) (*catalog.App, error) {
	return s.locked(ctx, tx, "SELECT remit.lock_policy($1)", uid)
}

func (s *Store) transact(ctx context.Context, actor audit.Actor, options Options, prepare func(*database.Tx) (before, after *catalog.App, err error)) (*Plan, error) {
	var plan *Plan
	err := s.patiently(ctx, func(tx *database.Tx) (err error) {
		// Rewriting a large table may take minutes, and an admin asked for it.
		if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'"); err != nil {
			return err
		}
		plan = &Plan{Invitations: map[string]string{}, fromFile: options.fromFile, look: options.look}
		if plan.Before, plan.After, err = prepare(tx); err != nil {
			return err
		}
		if err := plan.carryOut(ctx, tx, actor, s.inspector); err != nil {
			return err
		}
		if err := plan.govern(ctx, tx, options); err != nil {
			return err
		}
		if err := plan.logLeft(ctx, tx, actor); err != nil {
			return err
		}
		if losses := plan.Losses(); len(losses) > 0 && !options.AllowDataLoss && !options.DryRun {
			return refuseLoss(losses)
		}
		if err := s.follow(ctx, tx, plan, options); err != nil {
			return err
		}
		if err := s.rebind(ctx, tx, plan, options); err != nil {
			return err
		}
		if options.Then != nil {
			if err := options.Then(tx, plan.After); err != nil {
				return err
			}
		}
		if options.DryRun {
			return errDryRun
		}
		return plan.commitSources(ctx)
	})
	switch {
	case errors.Is(err, errDryRun):
		plan.Invitations = nil
		return plan, nil
	case errors.Is(err, ErrDataLoss), errors.Is(err, ErrMentioned), errors.Is(err, ErrPrivilege):
		plan.Invitations = nil
		return plan, err
	case err != nil:
		return nil, diagnosed(actor, err)
	}
	return plan, nil
}
