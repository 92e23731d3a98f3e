package actionlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	keyLifetime = 24 * time.Hour
	// MaxHeld is the most actions that one agent may have waiting.
	MaxHeld = 1000
)

// ErrInboxFull refuses one more.
var ErrInboxFull = &fault.Error{Code: fault.RateLimited, RetryAfter: 60,
	Message: "This caller has reached the limit of 1,000 held actions. Wait for decisions, or cancel some."}

// RepeatCheck finds out whether a call has been made before: as a playbook's step, under its idempotency key, or as a
// held action that is the same call.
type RepeatCheck struct {
	Call *models.Action
	// Key is the caller's own name for the call, if it gave one. Digest stands for the tool and arguments under it.
	Key    string
	Digest []byte

	step, first, twin *uuid.UUID
}

func (p *RepeatCheck) caller() uuid.UUID {
	return *cmp.Or(p.Call.KeyUID, p.Call.PersonUID, p.Call.AgentUID)
}

// SharesKey reports whether two calls have one idempotency key. In one transaction, neither would wait for the other.
func (p *RepeatCheck) SharesKey(other *RepeatCheck) bool {
	return p.Key != "" && p.Key == other.Key && p.caller() == other.caller()
}

// AskRepeats adds the questions of one call, or of several by agents, to a batch, which fails if one must be refused.
// Until the transaction ends, other calls with their keys wait. So do a playbook's other calls, so that two runs cannot both
// take the last of a rate limit.
func AskRepeats(batch *pgx.Batch, checks ...*RepeatCheck) {
	for _, p := range checks {
		p.askEarlier(batch)
	}
	if len(checks) > 1 {
		askTwins(batch, checks)
	} else if checks[0].Call.AgentUID != nil { // a person's call is seldom held, so ReserveInbox is soon enough to ask
		checks[0].askTwin(batch)
	}
}

func (p *RepeatCheck) askEarlier(batch *pgx.Batch) {
	if call := p.Call; call.RunUID != nil {
		database.QueueLock(batch, stepsLock(*call.AppUID, call.Playbook))
		batch.Queue(`SELECT EXISTS (SELECT FROM remit.runs WHERE uid = $1 AND status = 'failed'),
			(SELECT uid FROM remit.actions WHERE run_uid = $1 AND step = $2 AND status <> 'refused')`, call.RunUID, call.Step).QueryRow(func(row pgx.Row) error {
			var stopped bool
			if err := row.Scan(&stopped, &p.step); err != nil || !stopped {
				return err
			}
			return fault.New(fault.Conflict, "The run has been stopped.")
		})
	}
	if p.Key != "" {
		database.QueueLock(batch, p.caller().String()+p.Key)
		batch.Queue("SELECT action_uid, fingerprint FROM remit.idempotency_keys WHERE caller_uid = $1 AND key = $2 AND created_at > $3",
			p.caller(), p.Key, time.Now().Add(-keyLifetime)).QueryRow(func(row pgx.Row) error {
			var digest []byte
			if err := optional(row.Scan(&p.first, &digest)); err != nil || p.first == nil || bytes.Equal(digest, p.Digest) {
				return err
			}
			return fault.New(fault.Conflict, "This idempotency key was used in the last 24 hours for another tool or other arguments.")
		})
	}
}

// askTwins is askTwin for several calls by agents, in one statement.
func askTwins(batch *pgx.Batch, checks []*RepeatCheck) {
	agents, fingerprints := make([]uuid.UUID, len(checks)), make([][]byte, len(checks))
	for i, p := range checks {
		agents[i], fingerprints[i] = *p.Call.AgentUID, p.Call.Fingerprint
	}
	batch.Queue(`
		SELECT n, uid FROM unnest($1::uuid[], $2::bytea[]) WITH ORDINALITY c (agent, fingerprint, n), LATERAL (
			SELECT uid, expires_at FROM remit.actions a WHERE status = 'pending' AND agent_uid = c.agent AND a.fingerprint = c.fingerprint LIMIT 1) twin
		WHERE expires_at > $3`, agents, fingerprints, time.Now()).Query(func(rows pgx.Rows) error {
		var n int
		var twin uuid.UUID
		_, err := pgx.ForEachRow(rows, []any{&n, &twin}, func() error { checks[n-1].twin = new(twin); return nil })
		return err
	})
}

func (p *RepeatCheck) askTwin(batch *pgx.Batch) {
	if call := p.Call; call.Fingerprint != nil {
		held, args := heldOf(call)
		batch.Queue("SELECT uid FROM "+held+" AND fingerprint = $3 AND expires_at > $4", append(args, call.Fingerprint, time.Now())...).
			QueryRow(func(row pgx.Row) error { return optional(row.Scan(&p.twin)) })
	}
}

// heldOf is SQL, with its two parameters, for the held actions of a call's agent or, if it has none, of its person.
func heldOf(call *models.Action) (string, []any) {
	const held = "remit.actions WHERE status = 'pending' AND app_uid = $1 AND "
	if call.AgentUID == nil {
		return held + "agent_uid IS NULL AND person_uid = $2", []any{call.AppUID, call.PersonUID}
	}
	return held + "agent_uid = $2", []any{call.AppUID, call.AgentUID}
}

func optional(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// Exists reports, once the batch has run, whether there is an earlier action.
func (p *RepeatCheck) Exists() bool { return cmp.Or(p.step, p.first, p.twin) != nil }

// Found returns the earlier action once the batch has run, or nil if the call is a new one.
func (p *RepeatCheck) Found(ctx context.Context, tx *database.Tx) (*models.Action, error) {
	earlier := cmp.Or(p.step, p.first, p.twin)
	if earlier == nil {
		return nil, nil
	}
	if earlier == p.first {
		if err := expire(ctx, tx); err != nil {
			return nil, err
		}
	}
	return take(tx.Gorm(ctx), *earlier)
}

// Bind makes the key stand for the call's answer, if it is a new key.
func (p *RepeatCheck) Bind(ctx context.Context, tx *database.Tx, answer *models.Action) error {
	if p.Key == "" || p.first != nil {
		return nil
	}
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO remit.idempotency_keys (caller_uid, key, fingerprint, action_uid, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (caller_uid, key) DO UPDATE SET fingerprint = $3, action_uid = $4, created_at = $5`,
		p.caller(), p.Key, p.Digest, answer.UID, time.Now())
	return tx.Queue(ctx, &batch)
}

// Keyed returns the action that a caller has made under an idempotency key, or nil. It waits for one that is being made.
func (l *Log) Keyed(ctx context.Context, caller uuid.UUID, key string) (action *uuid.UUID, err error) {
	err = l.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(ctx, caller.String()+key); err != nil {
			return err
		}
		return optional(tx.QueryRow(ctx, "SELECT action_uid FROM remit.idempotency_keys WHERE caller_uid = $1 AND key = $2", caller, key).Scan(&action))
	})
	return action, err
}

// SlowTwin returns the same read if it outlasted its caller's patience and is still running or has just ended, or nil.
func (l *Log) SlowTwin(ctx context.Context, action *models.Action) (*models.Action, error) {
	var twins []*models.Action
	err := l.db.Gorm(ctx).Where("kind = 'slow_read' AND expires_at > ? AND status IN ('running', 'executed')", time.Now()).
		Limit(1).Find(&twins, "app_uid = ? AND fingerprint = ?", action.AppUID, action.Fingerprint).Error
	if len(twins) == 0 {
		return nil, err
	}
	return twins[0], err
}

// ReserveInbox checks that the inbox has room for one more of a caller's actions, and keeps its others out until tx
// ends. If the same call has been held meanwhile, it returns that twin.
func ReserveInbox(ctx context.Context, tx *database.Tx, action *models.Action) (*models.Action, error) {
	var batch pgx.Batch
	database.QueueLock(&batch, "held"+cmp.Or(action.AgentUID, action.PersonUID).String())
	repeat := RepeatCheck{Call: action}
	repeat.askTwin(&batch)
	if err := tx.Send(ctx, &batch); err != nil {
		return nil, err
	}
	if twin, err := repeat.Found(ctx, tx); twin != nil || err != nil {
		return twin, err
	}
	if err := expire(ctx, tx); err != nil {
		return nil, err
	}
	var held int
	own, args := heldOf(action)
	if err := tx.QueryRow(ctx, "SELECT count(*) FROM "+own, args...).Scan(&held); err != nil {
		return nil, err
	}
	if held >= MaxHeld {
		return nil, ErrInboxFull
	}
	return nil, nil
}
