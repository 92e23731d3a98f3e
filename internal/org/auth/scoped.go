package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/actions/actionlog"
	"remit/models"
)

const (
	scopedPrefix = keyPrefix + "s_"
	// keptAfterEnd outlasts any call that a key has begun.
	keptAfterEnd = 15 * time.Minute
	sweepBatch   = 10_000
)

// IsScoped reports whether a secret is spelled as a scoped key.
func IsScoped(secret string) bool { return strings.HasPrefix(secret, scopedPrefix) }

// QueueScopedKey adds to a batch the statement that stores a key. This is the only time that its secret can be read.
func QueueScopedKey(batch *pgx.Batch, key *models.ScopedKey) (secret string) {
	secret = newSecret(scopedPrefix)
	batch.Queue("INSERT INTO remit.scoped_keys VALUES ($1, $2, $3, $4, $5, $6)", key.UID, digest(secret), key.ParentUID, key.PersonUID, key.Scope, key.ExpiresAt)
	return secret
}

// ScopedKey returns a scoped key that works. Nothing is remembered, so that ending one costs no other caller anything.
func (s *Service) ScopedKey(ctx context.Context, secret string) (*models.ScopedKey, error) {
	return s.scopedKey(ctx, "k.hash = $1", digest(secret))
}

// CheckScopedKey refuses a key, named by its uid, that no longer works.
func (s *Service) CheckScopedKey(ctx context.Context, uid uuid.UUID) error {
	_, err := s.scopedKey(ctx, "k.uid = encode($1, 'hex')::uuid", uid[:])
	return err
}

func (s *Service) scopedKey(ctx context.Context, condition string, name []byte) (*models.ScopedKey, error) {
	var key models.ScopedKey
	var person models.Person
	err := s.db.Pool.QueryRow(ctx, `
		SELECT k.uid, k.parent_uid, parent.app_uid, parent.agent_uid, k.scope, k.expires_at, k.person_uid, coalesce(p.email, ''), p.admin IS TRUE
		FROM remit.scoped_keys k JOIN remit.agent_keys parent ON parent.uid = k.parent_uid LEFT JOIN remit.people p ON p.uid = k.person_uid
		WHERE `+condition+` AND least(k.expires_at, parent.expires_at) > $2 AND parent.revoked_at IS NULL AND p.disabled IS NOT TRUE`, name, time.Now()).
		Scan(&key.UID, &key.ParentUID, &key.AppUID, &key.AgentUID, &key.Scope, &key.ExpiresAt, &key.PersonUID, &person.Email, &person.Admin)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrBadKey
	} else if err == nil && key.PersonUID != nil {
		person.UID, key.Person = *key.PersonUID, &person
	}
	return &key, err
}

// QueueScopedKeyEnd adds to a batch the statement that ends a key, also for a node whose clock is behind.
func QueueScopedKeyEnd(batch *pgx.Batch, uid uuid.UUID) {
	batch.Queue("UPDATE remit.scoped_keys SET expires_at = $2 WHERE uid = $1", uid, time.Now().Add(-time.Minute))
}

// SweepScopedKeys deletes the keys that have ended, with their marks, in statements that are each short.
func (s *Service) SweepScopedKeys(ctx context.Context) error {
	for deleted := sweepBatch; deleted == sweepBatch; {
		err := s.db.Pool.QueryRow(ctx, `
			WITH ended AS (
				DELETE FROM remit.scoped_keys WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM remit.scoped_keys WHERE expires_at < $1 ORDER BY expires_at LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING uid),
			forgotten AS (`+actionlog.ForgetSQL("TABLE ended")+`)
			SELECT count(*) FROM ended`, time.Now().Add(-keptAfterEnd), sweepBatch).Scan(&deleted)
		if err != nil {
			return err
		}
	}
	return nil
}
