// Package actionlog stores and seals actions, and presents each to its caller as an envelope and to a person as a card.
//
// No other package names the log's tables. One that must join its own to them in a single statement takes a piece of
// SQL from here, whose name ends in SQL. The string arguments of such a piece are SQL too, and never a user's text.
package actionlog

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/access/policy"
	"remit/internal/platform/convoy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// MaxWait is the longest that one request waits for an action to settle.
const MaxWait = 25 * time.Second

// ErrNoAction answers for an action that does not exist, or that is not the caller's to see.
var ErrNoAction = fault.New(fault.NotFound, "There is no such action.")

// Log is the action log of every app.
type Log struct {
	db        *database.DB
	signals   *database.Signals
	publicURL *url.URL
	appends   convoy.Line[*Entry]
	readers   readers
}

// New returns the log in db. publicURL is where people reach the inbox.
func New(db *database.DB, signals *database.Signals, publicURL *url.URL) *Log {
	return &Log{db: db, signals: signals, publicURL: publicURL}
}

// Path is the page of an action.
func Path(uid uuid.UUID) string { return "/autopilot/actions/" + uid.String() }

// Lock returns an action, which no one else can then change until tx ends.
func Lock(ctx context.Context, tx *database.Tx, uid uuid.UUID) (*models.Action, error) {
	return whole.take(tx.Gorm(ctx), uid, clause.Locking{Strength: clause.LockingStrengthUpdate})
}

// MadeBy reports whether an action is the caller's own. What an agent did for a person is not the agent's alone, what a
// scoped key did is only that key's, and a conversation with a scope has none that was made under another.
func MadeBy(action *models.Action, caller *policy.Access) bool {
	var agent, person *uuid.UUID
	if caller.Agent != nil {
		agent = &caller.Agent.UID
	}
	if caller.Person != nil {
		person = &caller.Person.UID
	}
	return same(action.AppUID, &caller.App.UID) && same(action.AgentUID, agent) && same(action.PersonUID, person) &&
		same(action.KeyUID, KeyOf(caller)) && (action.KeyUID != nil || caller.Scope == nil || maps.Equal(action.Scope, caller.Scope))
}

// KeyOf returns a caller's scoped key as an action has it.
func KeyOf(caller *policy.Access) *uuid.UUID {
	if caller.Key == uuid.Nil {
		return nil
	}
	return &caller.Key
}

func same(a, b *uuid.UUID) bool { return a == b || (a != nil && b != nil && *a == *b) }

// Await returns one of the caller's own actions once it is settled, or as it stands when patience runs out.
func (l *Log) Await(ctx context.Context, caller *policy.Access, uid string, patience time.Duration) (*models.Action, error) {
	return l.Settled(ctx, uid, patience, func(action *models.Action) bool { return MadeBy(action, caller) })
}

// Settled is Await for any action that known accepts. It comes as Answered gives it, and only its header is read meanwhile.
// A changeset's messages are waited for too.
func (l *Log) Settled(ctx context.Context, uid string, patience time.Duration, known func(*models.Action) bool) (*models.Action, error) {
	deadline := time.Now().Add(min(patience, MaxWait))
	err := l.signals.Wait(ctx, uid, min(patience, MaxWait), func() (bool, error) {
		action, err := l.Header(ctx, uid)
		if err != nil {
			return false, err
		}
		if !known(action) {
			return false, ErrNoAction
		}
		return action.Status.Settled(), nil
	})
	if err != nil {
		return nil, err
	}
	action, err := l.Answered(ctx, uid)
	if err == nil && patience > 0 && slices.ContainsFunc(action.Messages, Leaving) {
		return l.awaitMessages(ctx, action, deadline)
	}
	return action, err
}

// Overdue reports whether a held action has waited too long, whether or not Expire has got to it.
func Overdue(action *models.Action) bool {
	return action.Status == models.Pending && action.ExpiresAt != nil && !action.ExpiresAt.After(time.Now())
}

// Sweep forgets the idempotency keys, the marks and the overview's totals that no longer count.
func (l *Log) Sweep(ctx context.Context) error {
	_, err := l.db.Pool.Exec(ctx, "DELETE FROM remit.idempotency_keys WHERE created_at < $1", time.Now().Add(-keyLifetime))
	return errors.Join(err, forgetLapsed(ctx, l.db.Pool), l.forgetOldCounts(ctx))
}

// Renew puts off the time at which a slow read counts as abandoned.
func (l *Log) Renew(ctx context.Context, uid uuid.UUID, lease time.Duration) error {
	_, err := l.db.Pool.Exec(ctx, "UPDATE remit.actions SET expires_at = $2 WHERE uid = $1 AND status = 'running'", uid, time.Now().Add(lease))
	return err
}

// FailAbandoned ends the slow reads that a stopped node left running.
func (l *Log) FailAbandoned(ctx context.Context) error {
	abandoned := bulkTransition{from: models.Running, to: models.Failed, set: "error = $1", where: "kind = 'slow_read' AND expires_at < $2"}
	return abandoned.run(ctx, l.db.Pool, Failure(fault.New(fault.Unavailable, "Remit stopped before the answer came. Call again.")), time.Now())
}

// Expire ends the held actions that are overdue.
func (l *Log) Expire(ctx context.Context) error { return expire(ctx, l.db.Pool) }

// expire passes over an action that is being decided: its decider will find out for themselves. A question that times
// out has run, with no answer.
func expire(ctx context.Context, db database.Querier) error {
	return bulkTransition{
		from: models.Pending, to: models.Expired, questionsTo: models.Executed,
		set:   `result = CASE WHEN kind = 'question' THEN '{"answer":null}' ELSE result END`,
		where: "expires_at <= $1", skipLocked: true,
	}.run(ctx, db, time.Now())
}

// StillHeld refuses an action that no longer waits.
func StillHeld(action *models.Action) error {
	status := action.Status
	if Overdue(action) {
		status = models.Expired
	}
	if status != models.Pending {
		return fault.New(fault.Conflict, "The action no longer waits: it is %s.", status)
	}
	return nil
}

// Cancel withdraws a held action, or work outside the database that has not begun to leave.
func Cancel(ctx context.Context, tx *database.Tx, uid uuid.UUID) (*models.Action, error) {
	action, err := Lock(ctx, tx, uid)
	if err != nil {
		return nil, err
	}
	from := action.Status
	if Leaving(action) {
		err = Unsent(ctx, tx, action)
	} else {
		err = StillHeld(action)
	}
	if err != nil {
		return nil, err
	}
	action.Status = models.Cancelled
	return action, Transition(ctx, tx, action, from)
}
