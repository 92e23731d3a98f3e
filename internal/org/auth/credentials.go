package auth

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	keyPrefix   = "rmk_"
	tokenPrefix = "rmt_"
	hintLength  = 10
)

// ErrBadKey answers for any key that does not work, without saying why.
var ErrBadKey = fault.New(fault.Unauthorized, "The agent key is missing, unknown, revoked or expired. Send it as Authorization: Bearer KEY.")

var errBadToken = fault.New(fault.Unauthorized, "The person's token is missing, unknown, revoked or expired. Send it as Authorization: Bearer TOKEN.")

// IsToken reports whether a secret is spelled as a person's token, and not as an agent's key.
func IsToken(secret string) bool { return strings.HasPrefix(secret, tokenPrefix) }

// ParseExpiry reads when a credential ends: after a span such as 90d, or at the start of a date in UTC. "" is never.
func ParseExpiry(text string) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	if span, err := catalog.ParseSpan(text); err == nil {
		return new(time.Now().Add(span)), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil && at.After(time.Now()) {
			return &at, nil
		}
	}
	return nil, fault.Field("expires", "%s is neither a length of time such as 12h or 90d, nor a future date written YYYY-MM-DD", fault.Quote(text))
}

func newCredential(prefix string, expires *time.Time) (string, models.Credential) {
	secret := newSecret(prefix)
	return secret, models.Credential{UID: models.NewUID(), Hash: digest(secret), Hint: secret[:hintLength], ExpiresAt: expires}
}

// use notes that a credential is being used, and fills it in. It reports whether the credential works.
func use[T any](query *gorm.DB, credential *T, secret string) (bool, error) {
	now := time.Now()
	used := query.Model(credential).Clauses(clause.Returning{}).
		Where("hash = ? AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)", digest(secret), now).Update("last_used_at", now)
	return used.RowsAffected == 1, used.Error
}

// named selects the credential with a uid, a hint or a whole secret.
func named(query *gorm.DB, name string) *gorm.DB {
	return query.Where("? IN (uid::text, hint) OR hash = ?", fault.Shorten(name, 64), digest(name))
}

// CreateKey returns a new key for an agent. This is the only time that it can be read.
func (s *Service) CreateKey(ctx context.Context, actor audit.Actor, app *catalog.App, agent *catalog.Agent, expires *time.Time) (string, error) {
	secret, credential := newCredential(keyPrefix, expires)
	return secret, s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Gorm(ctx).Create(&models.AgentKey{Credential: credential, AppUID: app.UID, AgentUID: agent.UID}).Error; err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &app.UID, Act: "key.create", Summary: "create the key " + credential.Hint + "… for " + agent.Name})
	})
}

// AgentKey returns what is stored of a key that works.
func (s *Service) AgentKey(ctx context.Context, secret string) (*models.AgentKey, error) {
	var key models.AgentKey
	if works, err := use(s.db.Gorm(ctx), &key, secret); err != nil {
		return nil, err
	} else if !works {
		return nil, ErrBadKey
	}
	return &key, nil
}

// Keys lists the keys of an app's agents, newest first.
func (s *Service) Keys(ctx context.Context, app uuid.UUID) (keys []models.AgentKey, err error) {
	err = s.db.Gorm(ctx).Order("uid DESC").Find(&keys, "app_uid = ?", app).Error
	return keys, err
}

// RevokeKey ends a key, named by its uid, its hint or itself. It raises the app's version, so no node honours the key again.
func (s *Service) RevokeKey(ctx context.Context, actor audit.Actor, name string) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		var key models.AgentKey
		if err := named(tx.Gorm(ctx), name).Take(&key).Error; err != nil {
			return orElse(err, fault.New(fault.NotFound, "There is no such key."))
		}
		if _, err := tx.Exec(ctx, "SELECT remit.lock_policy($1)", key.AppUID); err != nil || key.RevokedAt != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE remit.apps SET version = version + 1 WHERE uid = $1", key.AppUID); err != nil {
			return err
		}
		if err := tx.Gorm(ctx).Model(&key).Update("revoked_at", time.Now()).Error; err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &key.AppUID, Act: "key.revoke", Summary: "revoke the key " + key.Hint + "…"})
	})
}

// CreateToken returns a new API token for a person. This is the only time that it can be read.
func (s *Service) CreateToken(ctx context.Context, actor audit.Actor, who string, expires *time.Time) (string, error) {
	secret, credential := newCredential(tokenPrefix, expires)
	return secret, s.db.Transact(ctx, func(tx *database.Tx) error {
		person, err := lockPerson(ctx, tx, who)
		if err != nil {
			return err
		}
		if person.Disabled {
			return errDisabled(person)
		}
		if err := tx.Gorm(ctx).Create(&models.Token{Credential: credential, PersonUID: person.UID}).Error; err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "token.create", Summary: "create the token " + credential.Hint + "… for " + person.Email})
	})
}

// TokenPerson returns the person behind a token that works.
func (s *Service) TokenPerson(ctx context.Context, secret string) (*models.Person, error) {
	var token models.Token
	if works, err := use(s.db.Gorm(ctx), &token, secret); err != nil {
		return nil, err
	} else if !works {
		return nil, errBadToken
	}
	return s.Person(ctx, token.PersonUID.String())
}

// Tokens lists a person's tokens, newest first.
func (s *Service) Tokens(ctx context.Context, person uuid.UUID) (tokens []models.Credential, err error) {
	err = s.db.Gorm(ctx).Model(&models.Token{}).Order("uid DESC").Find(&tokens, "person_uid = ?", person).Error
	return tokens, err
}

// RevokeToken ends a token, named by its uid, its hint or itself. Someone who is no admin finds only their own.
func (s *Service) RevokeToken(ctx context.Context, actor audit.Actor, name string) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		query := named(tx.Gorm(ctx), name)
		if actor.Person != nil && !actor.Person.Admin {
			query = query.Where("person_uid = ?", actor.Person.UID)
		}
		var token models.Token
		if err := query.Take(&token).Error; err != nil || token.RevokedAt != nil {
			return orElse(err, fault.New(fault.NotFound, "There is no such token."))
		}
		if err := tx.Gorm(ctx).Model(&token).Update("revoked_at", time.Now()).Error; err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "token.revoke", Summary: "revoke the token " + token.Hint + "…"})
	})
}
