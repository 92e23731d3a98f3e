package apps

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// The organization's pause is one setting. Calls check only their app's version, so it is copied into every app.
const (
	allPausedSQL = "EXISTS (SELECT FROM remit.settings WHERE name = 'all_paused')"
	// allPausedLock keeps an app that is being made from missing a change of that setting.
	allPausedLock = "remit.all_paused"
)

// AllPaused reports whether every agent of the organization is paused.
func AllPaused(ctx context.Context, db database.Querier) (paused bool, err error) {
	err = db.QueryRow(ctx, "SELECT "+allPausedSQL).Scan(&paused)
	return paused, err
}

// PauseAll pauses every agent of every app, those made later too, or lifts that. Other pauses stay as they are.
func (s *Store) PauseAll(ctx context.Context, actor audit.Actor, paused bool) error {
	ctx, sql := context.WithoutCancel(ctx), "DELETE FROM remit.settings WHERE name = 'all_paused'"
	if paused {
		sql = "INSERT INTO remit.settings VALUES ('all_paused', 'true') ON CONFLICT DO NOTHING"
	}
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(ctx, allPausedLock); err != nil {
			return err
		}
		if changed, err := tx.Exec(ctx, sql); err != nil || changed.RowsAffected() == 0 {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, pauseEntry(nil, "org", "every agent", paused))
	})
	if err != nil {
		return err
	}
	return s.spreadPause(ctx, actor)
}

// SpreadPause finishes a PauseAll that was cut off, or that found an app busy.
func (s *Store) SpreadPause(ctx context.Context) error {
	return s.spreadPause(ctx, audit.Actor{Itself: true, Why: "It follows the organization's pause."})
}

// spreadPause gives each app a transaction of its own, so that one with a long import holds up no other.
func (s *Store) spreadPause(ctx context.Context, actor audit.Actor) error {
	type head struct {
		UID  uuid.UUID
		Slug string
	}
	rows, _ := s.db.Pool.Query(ctx, `SELECT uid, slug FROM remit.apps WHERE definition @> '{"pause": {"all": true}}' <> `+allPausedSQL) // CollectRows reports the error
	behind, err := pgx.CollectRows(rows, pgx.RowToStructByPos[head])
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for _, app := range behind {
		group.Go(func() error {
			err := s.changePause(ctx, actor, app.UID, func(tx *database.Tx, app *catalog.App) (_ audit.Entry, err error) {
				app.Pause.All, err = AllPaused(ctx, tx)
				return pauseEntry(&app.UID, "org", "every agent, in "+app.Slug+" too", app.Pause.All), err
			})
			if err == nil || fault.Is(err, fault.NotFound) {
				return nil
			}
			return &fault.Error{Code: fault.Unavailable, Cause: err, Message: "The app " + app.Slug + " has not followed yet. A running server sees to that as soon as it can."}
		})
	}
	return group.Wait()
}

// Pause pauses or resumes one of an app's agents or, with no name, the app. It waits for the writes under way. Nothing
// else in the app is validated, so no other fault can stand in its way.
func (s *Store) Pause(ctx context.Context, actor audit.Actor, uid uuid.UUID, name string, paused bool) error {
	return s.changePause(context.WithoutCancel(ctx), actor, uid, func(_ *database.Tx, app *catalog.App) (audit.Entry, error) {
		if name == "" {
			app.Pause.App = paused
			return pauseEntry(&uid, "app", "the agents of "+app.Slug, paused), nil
		}
		agent := app.Agent(name)
		if agent == nil {
			return audit.Entry{}, fault.New(fault.NotFound, "There is no agent %s.", fault.Quote(name))
		}
		agent.Paused = paused
		return pauseEntry(&uid, "agent", name, paused), nil
	})
}

func pauseEntry(app *uuid.UUID, scope, what string, paused bool) audit.Entry {
	verb := "resume"
	if paused {
		verb = "pause"
	}
	return audit.Entry{App: app, Act: scope + "." + verb, Summary: verb + " " + what}
}

// changePause stores and logs what edit does to an app, unless that is nothing.
func (s *Store) changePause(ctx context.Context, actor audit.Actor, uid uuid.UUID, edit func(*database.Tx, *catalog.App) (audit.Entry, error)) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0"); err != nil { // the lock has a limit of its own
			return err
		}
		before, err := s.lock(ctx, tx, uid)
		if err != nil {
			return err
		}
		app := before.Clone()
		entry, err := edit(tx, app)
		if err != nil || app.Encode() == before.Encode() {
			return err
		}
		if err := followPauses(ctx, tx, before, app); err != nil {
			return err
		}
		app.Version++
		if err := store(ctx, tx, app, false); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, entry)
	})
}

// followPauses does what it takes for a change to make an app, or to pause, resume or remove agents. app must be stored afterwards.
func followPauses(ctx context.Context, tx *database.Tx, before, app *catalog.App) error {
	if before.Version == 0 {
		return inheritPause(ctx, tx, app)
	}
	turned := func(from, to *catalog.App) bool {
		return slices.ContainsFunc(before.Agents, func(a *catalog.Agent) bool {
			return from.Paused(from.AgentByUID(a.UID)) && !to.Paused(to.AgentByUID(a.UID))
		})
	}
	if turned(before, app) {
		app.Pause.Lifted = database.Now()
	} else if !turned(app, before) {
		return nil
	}
	return actionlog.SetClocks(ctx, tx, app)
}

// inheritPause gives a new app the organization's pause, and keeps that from changing until tx ends.
func inheritPause(ctx context.Context, tx *database.Tx, app *catalog.App) (err error) {
	if err = tx.Lock(ctx, allPausedLock); err == nil {
		app.Pause.All, err = AllPaused(ctx, tx)
	}
	return err
}
