// Package sources keeps the databases that the organization has connected. Each is a secret that holds its URL.
package sources

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// secretPrefix has a dot, so no admin's text can name such a secret. A setting of the same name holds the database's identity.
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
		return "", errNoSource(name)
	}
	return url, err
}

// errNoSource quotes only a name, since anything else may be a URL in the wrong place.
func errNoSource(name string) error {
	which := "such source"
	if namePattern.MatchString(name) {
		which = "source " + fault.Quote(name)
	}
	return fault.New(fault.NotFound, "There is no %s. An admin can add it under Settings, or with remit source add.", which)
}

// Add stores a source, or gives one a new URL, if that URL works.
func (s *Store) Add(ctx context.Context, actor audit.Actor, name, url string) error {
	if !namePattern.MatchString(name) {
		// It is not quoted, since it may be a URL in the wrong place.
		return fault.Field("name", "must start with a letter and hold up to 40 of a-z, 0-9, - and _")
	}
	url = strings.TrimSpace(url)
	next, err := readURL(url)
	if err != nil {
		return err
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		old, err := s.hold(ctx, tx, name)
		if err != nil {
			return err
		}
		source := *old
		source.endpoint, source.unreadable = next, nil
		health := source.examine(ctx)
		if health.Problem != "" {
			return fault.Field("url", "%s", health.Problem)
		}
		if err := old.admit(ctx, health); err != nil {
			return err
		}
		if err := s.secrets.Put(ctx, tx, secretPrefix+name, url); err != nil {
			return err
		}
		if err := tx.Gorm(ctx).Save(&models.Setting{Name: secretPrefix + name, Value: health.found}).Error; err != nil {
			return err
		}
		entry := audit.Entry{Act: "source.add", Summary: "connect the source " + name, Details: []string{"it is " + next.String()}}
		if old.stored {
			entry.Act, entry.Summary = "source.change", "give the source "+name+" a new URL"
		}
		return actionlog.Audit(ctx, tx, actor, entry)
	})
	if err != nil {
		return err
	}
	return s.Refresh(ctx)
}

// admit refuses a new URL under which the source's tables, or its open writes, would not be what they were.
func (old *Source) admit(ctx context.Context, next *Health) error {
	use := old.use()
	switch {
	case use == "":
		return nil
	case !old.sameDatabase(ctx, next):
		return fault.Field("url", "It leads to another database than the source's, and %s. Add it under another name, or detach the tables first.", use)
	case next.ReadsOnly != "" && (old.Written() || old.Open > 0):
		return fault.Field("url", "Remit writes to this source, and could not by this URL: %s. Give the primary's, or make the tables read-only first.", next.ReadsOnly)
	case len(next.Missing) > 0:
		return fault.Field("url", "Its role lacks privileges that the attached tables need. The owner can give them with:\n%s", strings.Join(next.Missing, "\n"))
	}
	return nil
}

// sameDatabase cannot rely on the old URL, whose password may have ended, nor on the stored identity, which pg_upgrade changes.
func (old *Source) sameDatabase(ctx context.Context, next *Health) bool {
	return old.place == next.place || next.found != "" && (next.found == old.identity || next.found == old.examine(ctx).found)
}

// hold returns a source, stored or not, and keeps it from being changed, or attached to a further app, until tx ends.
func (s *Store) hold(ctx context.Context, tx *database.Tx, name string) (*Source, error) {
	if err := tx.HoldSource(ctx, name); err != nil {
		return nil, err
	}
	return s.read(ctx, tx, name)
}

// Refresh makes this node follow what any node has changed.
func (s *Store) Refresh(ctx context.Context) error { return s.db.RefreshSources(ctx, s.db.Pool) }
