package auth

import (
	"context"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const linkLifetime = 7 * 24 * time.Hour

var errBadLink = fault.New(fault.NotFound, "This link has been used or has expired. Ask an admin for a new one.")

func newLink(query *gorm.DB, person *uuid.UUID, route string) (path string, err error) {
	secret := newSecret("")
	return route + secret, query.Create(&models.Link{Hash: digest(secret), PersonUID: person, ExpiresAt: time.Now().Add(linkLifetime)}).Error
}

// Invite adds a person who has no account, and returns the path of their link. For anyone else it returns "".
func Invite(ctx context.Context, tx *database.Tx, actor audit.Actor, email string) (path string, err error) {
	person, added, err := ensurePerson(ctx, tx, email)
	if err != nil || !added {
		return "", err
	}
	if err := actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "person.invite", Summary: "invite " + person.Email}); err != nil {
		return "", err
	}
	return newLink(tx.Gorm(ctx), &person.UID, "/invite/")
}

// InvitePerson is Invite on its own. It refuses someone who is known already.
func (s *Service) InvitePerson(ctx context.Context, actor audit.Actor, email string) (path string, err error) {
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if path, err = Invite(ctx, tx, actor, email); err == nil && path == "" {
			return fault.New(fault.Conflict, "this person is here already").At("email")
		}
		return err
	})
	return path, err
}

// NewLink replaces a person's link, for an invitation that was lost or a password that was forgotten.
func (s *Service) NewLink(ctx context.Context, actor audit.Actor, who string) (path string, err error) {
	err = s.change(ctx, actor, who, "link", "make a new sign-in link for", func(tx *database.Tx, person *models.Person) error {
		if person.Disabled {
			return errDisabled(person)
		}
		if err := endLinks(ctx, tx, person); err != nil {
			return err
		}
		path, err = newLink(tx.Gorm(ctx), &person.UID, "/invite/")
		return err
	})
	return path, err
}

// SetupPath returns the path of a link that makes the first admin, or "" if there is one.
func (s *Service) SetupPath(ctx context.Context) (string, error) {
	if exists, err := s.HasAdmin(ctx); exists || err != nil {
		return "", err
	}
	return newLink(s.db.Gorm(ctx), nil, "/setup/")
}

// HasAdmin reports whether an admin can sign in.
func (s *Service) HasAdmin(ctx context.Context) (bool, error) { return hasAdmin(s.db.Gorm(ctx)) }

// LinkPerson returns whom a link that still works is for: nil, if it makes the first admin.
func (s *Service) LinkPerson(ctx context.Context, secret string) (*models.Person, error) {
	return linkPerson(func() *gorm.DB { return s.db.Gorm(ctx) }, secret)
}

func linkPerson(query func() *gorm.DB, secret string) (*models.Person, error) {
	var link models.Link
	if err := query().Take(&link, "hash = ? AND expires_at > ?", digest(secret), time.Now()).Error; err != nil {
		return nil, orElse(err, errBadLink)
	}
	if link.PersonUID != nil {
		return findPerson(query(), link.PersonUID.String())
	}
	exists, err := hasAdmin(query())
	if exists {
		err = errBadLink
	}
	return nil, err
}

// UseLink sets the password of a link's person, or makes email the first admin.
func (s *Service) UseLink(ctx context.Context, secret, email, password string) (person *models.Person, err error) {
	if _, err := s.LinkPerson(ctx, secret); err != nil {
		return nil, err
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return nil, err
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := lockAdmins(ctx, tx); err != nil {
			return err
		}
		if person, err = linkPerson(func() *gorm.DB { return tx.Gorm(ctx) }, secret); err != nil {
			return err
		}
		if person != nil {
			if err := setPassword(ctx, tx, person, hash); err != nil {
				return err
			}
			return actionlog.Audit(ctx, tx, audit.Actor{Person: person}, audit.Entry{Act: "person.password", Summary: "choose a password by link"})
		}
		if person, _, err = ensurePerson(ctx, tx, email); err != nil {
			return err
		}
		person, err = createPerson(ctx, tx, audit.Actor{Person: person}, email, hash, true)
		return err
	})
	return person, err
}
