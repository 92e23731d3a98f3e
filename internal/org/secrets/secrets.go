// Package secrets stores values encrypted, under a key that is not in the database.
package secrets

import (
	"context"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// MaxSize is the longest value, in bytes.
const MaxSize = 64 << 10

// namePattern admits no dot, so a name with one is Remit's own and no admin's text can reach it.
var namePattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`)

// IsName reports whether an admin's secret can have a name.
func IsName(name string) bool { return namePattern.MatchString(name) }

// Store holds the organization's secrets.
type Store struct {
	db   *database.DB
	keys KeySource
}

// NewStore returns the secrets in db.
func NewStore(db *database.DB, keys KeySource) *Store { return &Store{db: db, keys: keys} }

// Set stores an admin's secret, in place of any of that name.
func (s *Store) Set(ctx context.Context, actor audit.Actor, name, value string) error {
	if !IsName(name) {
		return fault.Field("name", "%s must start with a letter and hold up to 63 of a-z, A-Z, 0-9 and _", fault.Quote(name))
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := s.Put(ctx, tx, name, value); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "secret.set", Summary: "set the secret " + name})
	})
}

// Put stores a secret as part of a change that logs itself.
func (s *Store) Put(ctx context.Context, tx *database.Tx, name, value string) error {
	if value == "" || len(value) > MaxSize || !utf8.ValidString(value) {
		return fault.Field("value", "must be text, neither empty nor past the limit of 64 KiB")
	}
	key, err := s.lockKey(ctx, tx)
	if err != nil {
		return err
	}
	return tx.Gorm(ctx).Clauses(clause.OnConflict{UpdateAll: true}).Create(&models.Secret{Name: name, Sealed: key.seal(name, value)}).Error
}

// Remove deletes an admin's secret.
func (s *Store) Remove(ctx context.Context, actor audit.Actor, name string) error {
	missing := fault.New(fault.NotFound, "There is no secret %s.", fault.Quote(name))
	if !IsName(name) {
		return missing
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		removed := tx.Gorm(ctx).Delete(&models.Secret{Name: name})
		if removed.Error != nil {
			return removed.Error
		}
		if removed.RowsAffected == 0 {
			return missing
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "secret.remove", Summary: "remove the secret " + name})
	})
}

// List returns admins' secrets by name, without their values.
func (s *Store) List(ctx context.Context) (list []models.Secret, err error) {
	err = s.db.Gorm(ctx).Omit("sealed").Where("name NOT LIKE '%.%'").Order("name").Find(&list).Error
	return list, err
}

// ErrNotSet is in the chain of the error for a secret that has no value.
var ErrNotSet = errors.New("secret not set")

// Get returns a secret's value, for sending and nothing else.
func (s *Store) Get(ctx context.Context, db database.Querier, name string) (string, error) {
	var sealed []byte
	var fingerprint string
	err := db.QueryRow(ctx, "SELECT sealed, value FROM remit.secrets x, remit.settings s WHERE x.name = $1 AND s.name = $2",
		name, fingerprintSetting).Scan(&sealed, &fingerprint)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", &fault.Error{Code: fault.NotConfigured, Cause: ErrNotSet, Message: "The secret " + name + " is not set. An admin can set it under Settings."}
	} else if err != nil {
		return "", err
	}
	key, err := s.keys.find(fingerprint)
	if err != nil {
		return "", err
	}
	return key.open(name, sealed)
}

// Missing lists the secrets that endpoints use and that are not set.
func (s *Store) Missing(ctx context.Context, endpoints ...*catalog.Endpoint) ([]string, error) {
	return s.MissingOf(ctx, Used(endpoints...))
}

// MissingOf returns those of the names that are not set.
func (s *Store) MissingOf(ctx context.Context, names []string) (missing []string, err error) {
	err = s.db.Pool.QueryRow(ctx, `
		SELECT array(SELECT unnest($1::text[]) EXCEPT SELECT name FROM remit.secrets ORDER BY 1)`, names).Scan(&missing)
	return missing, err
}
