// Package sources keeps the databases that the organization has connected. Each is a secret that holds its URL.
package sources

import (
	"context"
	"errors"
	"regexp"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// secretPrefix has a dot, so no admin's text can name such a secret.
const secretPrefix = "source."

var namePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// Store holds the sources.
type Store struct {
	db      *database.DB
	secrets *secrets.Store
}

// New returns the sources in db, and lets db connect to them.
func New(db *database.DB, store *secrets.Store) *Store {
	s := &Store{db: db, secrets: store}
	db.FindSourcesWith(s.url)
	return s
}

func (s *Store) url(ctx context.Context, home database.Querier, name string) (string, error) {
	url, err := s.secrets.Get(ctx, home, secretPrefix+name)
	if errors.Is(err, secrets.ErrNotSet) {
		return "", fault.New(fault.NotFound, "There is no source %s. An admin can add it under Settings, or with remit source add.", fault.Quote(name))
	}
	return url, err
}

// Add stores a source, or gives one a new URL.
func (s *Store) Add(ctx context.Context, actor audit.Actor, name, url string) error {
	if !namePattern.MatchString(name) {
		return fault.Field("name", "%s must start with a letter and hold up to 40 of a-z, 0-9, - and _", fault.Quote(name))
	}
	if _, err := database.SourceConfig(url); err != nil {
		return err
	}
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := s.secrets.Put(ctx, tx, secretPrefix+name, url); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "source.add", Summary: "connect the source " + name})
	})
	if err != nil {
		return err
	}
	return s.Refresh(ctx)
}

// Refresh makes this node follow what any node has changed.
func (s *Store) Refresh(ctx context.Context) error { return s.db.RefreshSources(ctx, s.db.Pool) }
