package playbook

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/catalog"
	"remit/internal/database"
	"remit/internal/fault"
	"remit/internal/journal"
	"remit/internal/policy"
	"remit/internal/tables"
	"remit/models"
)

// event is one write to a watched table. Depth is that of the run that made it, or zero.
type event struct {
	App    uuid.UUID
	Action *uuid.UUID
	Depth  int
	journal.Change
}

// claimEvents turns some events into runs, in the transaction that takes them off the queue, and reports whether
// there were any.
func (s *Service) claimEvents(ctx context.Context) (claimed bool, err error) {
	if err := s.DB.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.events)").Scan(&claimed); err != nil || !claimed {
		return false, err
	}
	err = s.DB.Transact(ctx, func(tx *database.Tx) error {
		// The LIMITs keep the planner from hashing the whole log for a few events.
		rows, _ := tx.Query(ctx, `
			WITH claimed AS (DELETE FROM remit.events WHERE id IN (SELECT id FROM remit.events ORDER BY id LIMIT 200 FOR UPDATE SKIP LOCKED) RETURNING *)
			SELECT e.app_uid, e.action_uid, coalesce(r.depth, 0), e.table_id, e.before, e.after, a.undoes_uid IS NOT NULL
			FROM claimed e
			LEFT JOIN LATERAL (SELECT undoes_uid, run_uid FROM remit.actions WHERE uid = e.action_uid LIMIT 1) a ON true
			LEFT JOIN LATERAL (SELECT depth FROM remit.runs WHERE uid = a.run_uid LIMIT 1) r ON true
			ORDER BY e.id`) // CollectRows reports the error
		events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e *event, err error) {
			var undo bool
			e = &event{}
			err = row.Scan(&e.App, &e.Action, &e.Depth, &e.Table, &e.Before, &e.After, &undo)
			if undo {
				return nil, err // an undo fires no playbook
			}
			return e, err
		})
		claimed = len(events) > 0
		accesses := map[*catalog.Playbook]*policy.Access{}
		for _, e := range events {
			if err == nil && e != nil {
				err = s.dispatch(ctx, tx, e, accesses)
			}
		}
		return err
	})
	return claimed, err
}

func (s *Service) dispatch(ctx context.Context, tx *database.Tx, e *event, accesses map[*catalog.Playbook]*policy.Access) error {
	app, err := s.Apps.Current(ctx, tx, e.App)
	if fault.Is(err, fault.NotFound) || (err == nil && app.TableByID(e.Table) == nil) {
		return nil
	} else if err != nil {
		return err
	}
	for _, playbook := range app.Playbooks {
		if !playbook.Watches(app.TableByID(e.Table)) {
			continue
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
		if err != nil {
			return err
		}
	}
	return nil
}

// judge is causeOf in a savepoint. Every app's events share one queue, so what only a person can mend, such as a
// privilege that a team has revoked, is the playbook's problem. err is for what passes by itself.
func judge(ctx context.Context, tx *database.Tx, access *policy.Access, change journal.Change) (cause *models.Cause, problem, err error) {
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
func causeOf(ctx context.Context, session tables.Session, access *policy.Access, change journal.Change) (*models.Cause, error) {
	if access == nil || triggerView(access) == nil {
		return nil, fault.New(fault.Forbidden, "the playbook's agent no longer exists, or may not read its table")
	}
	trigger, view, op := access.Playbook.Trigger, triggerView(access), change.Op()
	if (len(trigger.On) > 0 && !slices.Contains(trigger.On, op)) || (op == catalog.Update && !slices.ContainsFunc(change.Changed(), view.Sees)) {
		return nil, nil
	}
	readable, err := session.Readable(ctx, access, journal.Effect{{Table: change.Table, After: change.Row()}, {Table: change.Table, After: change.Before}})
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
