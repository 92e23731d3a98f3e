package auth

import (
	"context"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Vouched is whom an OpenID provider says that someone is.
type Vouched struct {
	Issuer, Subject string
	Email           string
	// Verified is whether the provider has checked that Email is theirs.
	Verified bool
	// Invitation is the secret of the link from which the sign-in began, if it did.
	Invitation string
}

var errKeptOut = fault.New(fault.Forbidden, "Your account here is disabled. An admin can enable it.")

// Admit returns the person whom a provider vouches for. The first time, that is the one with their verified email or
// else their link, who is then bound to the subject; after that, neither plays a part. It adds nobody, and changes nobody's rights.
func (s *Service) Admit(ctx context.Context, vouched Vouched) (person *models.Person, err error) {
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := lockAdmins(ctx, tx); err != nil {
			return err
		}
		person = &models.Person{}
		bound := tx.Gorm(ctx).Find(person, "issuer = ? AND subject = ?", vouched.Issuer, vouched.Subject)
		switch {
		case bound.Error != nil:
			return bound.Error
		case bound.RowsAffected == 0:
			person, err = bind(ctx, tx, vouched)
			return err
		case person.Disabled:
			return errKeptOut
		}
		return nil
	})
	return person, err
}

// provenEmail returns the address that someone has shown to be theirs. A link shows that as well as a provider can,
// since its holder could choose a password with it.
func provenEmail(ctx context.Context, tx *database.Tx, vouched Vouched) (string, error) {
	unverified := fault.New(fault.Forbidden, "Your provider has not verified your email address, so Remit cannot tell who you are. "+
		"The first time, sign in from your invitation link. An admin can make you a new one.")
	if vouched.Verified && vouched.Email != "" {
		return vouched.Email, nil
	} else if vouched.Invitation == "" {
		return "", unverified
	}
	invited, err := linkPerson(func() *gorm.DB { return tx.Gorm(ctx) }, vouched.Invitation)
	switch {
	case err != nil:
		return "", err
	case invited == nil:
		return "", unverified
	case vouched.Email != "" && invited.Email != strings.Map(lowerASCII, vouched.Email):
		return "", fault.New(fault.Forbidden, "This link is for %s, and your provider knows you as %s.", invited.Email, fault.Quote(vouched.Email))
	}
	return invited.Email, nil
}

func bind(ctx context.Context, tx *database.Tx, vouched Vouched) (*models.Person, error) {
	proven, err := provenEmail(ctx, tx, vouched)
	if err != nil {
		return nil, err
	}
	uninvited := fault.New(fault.Forbidden, "%s has not been invited. Ask an admin to invite that address.", fault.Quote(proven))
	// Beyond ASCII, lower case can turn one address into another: that of the Kelvin sign is k.
	email, err := NormalizeEmail(proven)
	if err != nil || email != strings.Map(lowerASCII, proven) {
		return nil, uninvited
	}
	person, err := lockPerson(ctx, tx, email)
	switch {
	case fault.Is(err, fault.NotFound):
		return nil, uninvited
	case err != nil:
		return nil, err
	case person.Disabled:
		return nil, errKeptOut
	case person.Issuer == vouched.Issuer:
		return nil, fault.New(fault.Forbidden, "%s is bound to another account at your provider. An admin can unbind it on the People page.", email)
	}
	person.Issuer, person.Subject = vouched.Issuer, vouched.Subject
	if err := save(ctx, tx, person); err != nil {
		return nil, err
	}
	// Their invitation has done its work, and must not go on letting its holder choose a password.
	if err := endLinks(ctx, tx, person); err != nil {
		return nil, err
	}
	return person, actionlog.Audit(ctx, tx, audit.Actor{Person: person}, audit.Entry{Act: "person.bind", Summary: "bind " + email + " to an account at " + vouched.Issuer})
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

// Unbind forgets a person's account at the provider and ends their sign-ins. Their next one goes by email again.
func (s *Service) Unbind(ctx context.Context, actor audit.Actor, who string) error {
	return s.change(ctx, actor, who, "unbind", "forget the provider's account of", func(tx *database.Tx, person *models.Person) error {
		if !person.Bound() {
			return fault.New(fault.Conflict, "%s is not bound to an account at a provider.", person.Email)
		}
		person.Issuer, person.Subject = "", ""
		return endSignIns(ctx, tx, person)
	})
}
