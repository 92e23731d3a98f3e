package playbook

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// event is one write to a watched table. Depth is that of the run that made it, or zero.
type event struct {
	App    uuid.UUID
	Action *uuid.UUID
	Depth  int
	delta.Change
}

const (
	// A batch of events stops near batchBytes, or at batchSize. Another app's may have to wait for as long as one takes.
	batchSize  = 50
	batchBytes = 2 << 20
)

var errEventTooLarge = fault.New(fault.TooLarge, "Its row, before and after, passes the limit of 32 MiB.")

// claimEvents turns some events into runs, and reports whether there were any. An event that cannot be handled is set
// aside, so that it holds up no other.
func (s *Service) claimEvents(ctx context.Context) (claimed bool, err error) {
	if err := s.DB.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.events)").Scan(&claimed); err != nil || !claimed {
		return false, err
	}
	for most, after := batchSize, s.eventsTurn.last(); ; {
		ids, err := s.claimBatch(ctx, after, most)
		switch waiting, stalls := errors.AsType[stall](err); {
		case stalls:
			s.stalled.Store(waiting.table, time.Now().Add(stallFor))
			return true, nil
		case err == nil || len(ids) == 0 || lasting(err) != nil:
			return len(ids) > 0, err
		case len(ids) == 1:
			return true, s.setAside(ctx, ids[0], err)
		}
		most = len(ids) / 2
	}
}

// nextEvents locks the next batch of the app whose turn comes after another's, and returns its ids and its size. It passes
// over the stalled tables.
func (s *Service) nextEvents(ctx context.Context, tx *database.Tx, after uuid.UUID, most int) (ids []int64, bytes int64, err error) {
	const queue = "remit.events WHERE app_uid || ' ' || table_id <> ALL($3)"
	// Compressed sizes cost nothing to ask for, so they choose the few whose true size is worked out.
	rows, _ := tx.Query(ctx, `
		SELECT id, app_uid, `+journal.Bytes+` FROM (
			SELECT *, sum(coalesce(pg_column_size(before), 0) + coalesce(pg_column_size(after), 0)) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ahead
			FROM (SELECT id, app_uid, before, after FROM `+queue+` AND app_uid = `+nextInTurn("app_uid", queue, "$4", "id")+`
				ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED) next) weighed
		WHERE coalesce(ahead, 0) < $2 ORDER BY id`, most, batchBytes/8, s.stalledTables(), after) // ForEachRow reports the error
	var app uuid.UUID
	var id, size int64
	full := false
	_, err = pgx.ForEachRow(rows, []any{&id, &app, &size}, func() error {
		s.eventsTurn.give(app)
		if full = full || (len(ids) > 0 && bytes+size > batchBytes); !full {
			ids, bytes = append(ids, id), bytes+size
		}
		return nil
	})
	return ids, bytes, err
}

// claimBatch starts the runs of the next events, in the transaction that takes them off the queue.
func (s *Service) claimBatch(ctx context.Context, after uuid.UUID, most int) (ids []int64, err error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("judging a change panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	err = s.DB.Transact(ctx, func(tx *database.Tx) (err error) {
		var bytes int64
		if ids, bytes, err = s.nextEvents(ctx, tx, after, most); err != nil || len(ids) == 0 {
			return err
		} else if bytes > journal.MaxBytes {
			return errEventTooLarge
		}
		if err := memory.Take(ctx, journal.Footprint*bytes); err != nil {
			return err
		}
		// The LIMITs keep the planner from hashing whole tables for a few events.
		rows, _ := tx.Query(ctx, `
			WITH claimed AS (DELETE FROM remit.events WHERE id = ANY($1) RETURNING *)
			SELECT e.app_uid, e.action_uid, coalesce(r.depth, 0), e.table_id, e.before, e.after, a.undoes_uid IS NOT NULL
			FROM claimed e
			LEFT JOIN LATERAL (`+actionlog.OriginSQL("e.action_uid")+`) a ON true
			LEFT JOIN LATERAL (SELECT depth FROM remit.runs WHERE uid = a.run_uid LIMIT 1) r ON true
			ORDER BY e.id`, ids) // CollectRows reports the error
		events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e *event, err error) {
			var undo bool
			e = &event{}
			err = row.Scan(&e.App, &e.Action, &e.Depth, &e.Table, &e.Before, &e.After, &undo)
			if undo {
				return nil, err // an undo fires no playbook
			} else if err == nil && e.Before == nil && e.After == nil {
				return nil, errEventTooLarge // so its row was left in its source
			}
			return e, err
		})
		accesses, missing := map[*catalog.Playbook]*policy.Access{}, gaps{}
		for _, e := range events {
			if err == nil && e != nil {
				err = s.dispatch(ctx, tx, e, accesses, missing)
				if database.Silent(err) != "" {
					return stall{err, fmt.Sprint(e.App, " ", e.Table)}
				}
			}
		}
		return err
	})
	return ids, err
}

// setAside takes an event off the queue unjudged. Each playbook that watches its table gets a failed run that says why.
func (s *Service) setAside(ctx context.Context, id int64, cause error) error {
	s.Logger.Error("a change was set aside", "error", cause)
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		e := &event{}
		err := tx.QueryRow(ctx, "DELETE FROM remit.events WHERE id = $1 RETURNING app_uid, action_uid, table_id", id).Scan(&e.App, &e.Action, &e.Table)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil // another worker was first
		} else if err != nil {
			return err
		}
		return s.eachWatcher(ctx, tx, e, func(app *catalog.App, playbook *catalog.Playbook) error {
			why := "The change could not be judged. " + database.Explain(cause).Message
			run := &models.Run{Cause: models.Cause{Text: "A row of " + app.TableByID(e.Table).Name + " was written."}, ActionUID: e.Action}
			return startBroken(ctx, tx, app, playbook, run, why)
		})
	})
}

// startBroken adds a run that has failed before its first step, and tells the admins.
func startBroken(ctx context.Context, tx *database.Tx, app *catalog.App, playbook *catalog.Playbook, run *models.Run, why string) error {
	if _, err := start(ctx, tx, app, playbook, run); err != nil {
		return err
	}
	run.Status, run.Message = models.Broken, why
	if err := tx.Gorm(ctx).Select("status", "message").Updates(run).Error; err != nil {
		return err
	}
	return tellOfFailure(ctx, tx, run)
}

// eachWatcher visits the playbooks that watch an event's table.
func (s *Service) eachWatcher(ctx context.Context, tx *database.Tx, e *event, visit func(*catalog.App, *catalog.Playbook) error) error {
	app, err := s.Apps.Current(ctx, tx, e.App)
	if fault.Is(err, fault.NotFound) || (err == nil && app.TableByID(e.Table) == nil) {
		return nil
	} else if err != nil {
		return err
	}
	for _, playbook := range app.Playbooks {
		if err == nil && playbook.Watches(app.TableByID(e.Table)) {
			err = visit(app, playbook)
		}
	}
	return err
}

func (s *Service) dispatch(ctx context.Context, tx *database.Tx, e *event, accesses map[*catalog.Playbook]*policy.Access, missing gaps) error {
	return s.eachWatcher(ctx, tx, e, func(app *catalog.App, playbook *catalog.Playbook) error {
		if app.TableByID(e.Table).Withdrawn != "" || missing.inEvent(s.Inspector, app, playbook, e.Change) {
			return report(ctx, tx, app, playbook, "A change could not be judged: "+policy.Withdrawn("its table, or a column that the playbook names,").Message)
		}
		if accesses[playbook] == nil {
			accesses[playbook] = accessOf(app, playbook)
		}
		cause, problem, err := judge(ctx, tx, accesses[playbook], e.Change)
		switch {
		case problem != nil:
			err = report(ctx, tx, app, playbook, "A change could not be judged: "+message(problem))
		case cause != nil:
			_, err = start(ctx, tx, app, playbook, &models.Run{Cause: *cause, Depth: e.Depth, ActionUID: e.Action})
		}
		return err
	})
}

// judge is causeOf in a savepoint. Every app's events share one queue, so what only a person can mend, such as a
// privilege that a team has revoked, is the playbook's problem. err is for what passes by itself.
func judge(ctx context.Context, tx *database.Tx, access *policy.Access, change delta.Change) (cause *models.Cause, problem, err error) {
	if _, err := tx.Exec(ctx, "SAVEPOINT judge"); err != nil {
		return nil, nil, err
	}
	cause, problem = causeOf(ctx, tables.Session{DB: tx, Now: database.Now()}, access, change)
	mendable := []string{database.InsufficientPrivilege, database.UndefinedColumn, database.UndefinedTable}
	if lasting(problem) != nil && !slices.Contains(mendable, database.State(problem)) {
		return nil, nil, problem
	}
	_, err = tx.Exec(ctx, "ROLLBACK TO judge; RELEASE judge")
	return cause, problem, err
}

// causeOf returns why a change fires a playbook, or nil if it does not. The agent sees only what it may: a change to
// a row or a column that is hidden from it is no change.
func causeOf(ctx context.Context, session tables.Session, access *policy.Access, change delta.Change) (*models.Cause, error) {
	if access == nil || triggerView(access) == nil {
		return nil, fault.New(fault.Forbidden, "the playbook's agent no longer exists, or may not read its table")
	}
	trigger, view, op := access.Playbook.Trigger, triggerView(access), change.Op()
	if (len(trigger.On) > 0 && !slices.Contains(trigger.On, op)) || (op == catalog.Update && !slices.ContainsFunc(change.Changed(), view.Sees)) {
		return nil, nil
	}
	readable, err := session.Readable(ctx, access, delta.Effect{{Table: change.Table, After: change.Row()}, {Table: change.Table, After: change.Before}})
	if err != nil || !readable[0] {
		return nil, err
	}
	if !readable[1] {
		change.Before = nil
	}
	before, after := rowJSON(view, change.Before), rowJSON(view, change.After)
	if fires, err := changeScope(view, before, after).reading(ctx, session).holds(trigger.Where); err != nil || !fires {
		return nil, err
	}
	return &models.Cause{Text: "A row of " + view.Table.Name + " was " + string(op) + "d.", Record: rowJSON(view, change.Row()).String(), Old: before.String()}, nil
}
