package auth

import (
	"context"
	"errors"
	"net/mail"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// NormalizeEmail returns an address as it is stored: bare, and in lower case.
func NormalizeEmail(text string) (string, error) {
	email := strings.ToLower(strings.TrimSpace(text))
	if address, err := mail.ParseAddress(email); err != nil || address.Address != email || len(email) > 254 {
		return "", fault.Field("email", "%s is not an email address", fault.Quote(text))
	}
	return email, nil
}

// Person finds someone by email or uid.
func (s *Service) Person(ctx context.Context, emailOrUID string) (*models.Person, error) {
	return findPerson(s.db.Gorm(ctx), emailOrUID)
}

func findPerson(query *gorm.DB, emailOrUID string) (*models.Person, error) {
	if uid, err := uuid.Parse(emailOrUID); err == nil {
		query = query.Where("uid = ?", uid)
	} else {
		query = query.Where("email = ?", fault.Shorten(strings.ToLower(strings.TrimSpace(emailOrUID)), 300))
	}
	var person models.Person
	if err := query.Take(&person).Error; err != nil {
		return nil, orElse(err, fault.New(fault.NotFound, "There is no person %s.", fault.Quote(emailOrUID)))
	}
	return &person, nil
}

// People lists everyone, by email.
func (s *Service) People(ctx context.Context) (people []*models.Person, err error) {
	err = s.db.Gorm(ctx).Order("email").Find(&people).Error
	return people, err
}

// CreatePerson makes an account, or completes that of someone who has only been invited.
func (s *Service) CreatePerson(ctx context.Context, actor audit.Actor, email, password string, admin bool) (person *models.Person, err error) {
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return nil, err
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := lockAdmins(ctx, tx); err != nil {
			return err
		}
		person, err = createPerson(ctx, tx, actor, email, hash, admin)
		return err
	})
	return person, err
}

func createPerson(ctx context.Context, tx *database.Tx, actor audit.Actor, email, hash string, admin bool) (*models.Person, error) {
	person, _, err := ensurePerson(ctx, tx, email)
	if err != nil {
		return nil, err
	}
	if person.HasAccount() {
		return nil, fault.New(fault.Conflict, "%s has an account already", person.Email).At("email")
	}
	if person.Disabled {
		return nil, errDisabled(person).At("email")
	}
	person.Admin = person.Admin || admin
	if err := setPassword(ctx, tx, person, hash); err != nil {
		return nil, err
	}
	kind := "account"
	if person.Admin {
		kind = "admin account"
	}
	return person, actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "person.create", Summary: "create the " + kind + " of " + person.Email})
}

// ensurePerson returns the person with an address, locked, adding one with no password if there is none.
func ensurePerson(ctx context.Context, tx *database.Tx, email string) (person *models.Person, added bool, err error) {
	if email, err = NormalizeEmail(email); err != nil {
		return nil, false, err
	}
	created := tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&models.Person{UID: models.NewUID(), Email: email})
	if created.Error != nil {
		return nil, false, created.Error
	}
	person, err = lockPerson(ctx, tx, email)
	return person, created.RowsAffected == 1, err
}

func lockPerson(ctx context.Context, tx *database.Tx, emailOrUID string) (*models.Person, error) {
	return findPerson(tx.Gorm(ctx).Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}), emailOrUID)
}

func errDisabled(person *models.Person) *fault.Error {
	return fault.New(fault.Conflict, "%s is disabled.", person.Email)
}

// save stores a locked person. Once an admin can sign in, set-up links are deleted, so that none comes back to life
// if that admin is later disabled.
func save(ctx context.Context, tx *database.Tx, person *models.Person) error {
	if err := tx.Gorm(ctx).Save(person).Error; err != nil {
		return err
	}
	if exists, err := hasAdmin(tx.Gorm(ctx)); !exists {
		return err
	}
	return tx.Gorm(ctx).Delete(&models.Link{}, "person_uid IS NULL").Error
}

// setPassword stores a locked person with a new password, ends their sign-ins and links, and lifts any throttle on them.
func setPassword(ctx context.Context, tx *database.Tx, person *models.Person, hash string) error {
	person.PasswordHash = hash
	if err := save(ctx, tx, person); err != nil {
		return err
	}
	if err := forgetAttempts(ctx, tx, person.Email); err != nil {
		return err
	}
	return endSignIns(ctx, tx, person)
}

func endSignIns(ctx context.Context, tx *database.Tx, person *models.Person) error {
	if err := tx.Gorm(ctx).Delete(&models.SignIn{}, "person_uid = ?", person.UID).Error; err != nil {
		return err
	}
	return endLinks(ctx, tx, person)
}

func endLinks(ctx context.Context, tx *database.Tx, person *models.Person) error {
	return tx.Gorm(ctx).Delete(&models.Link{}, "person_uid = ?", person.UID).Error
}

// change edits a locked person, and logs that as "<verb> <email>".
func (s *Service) change(ctx context.Context, actor audit.Actor, who, act, verb string, edit func(*database.Tx, *models.Person) error) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := lockAdmins(ctx, tx); err != nil {
			return err
		}
		person, err := lockPerson(ctx, tx, who)
		if err != nil {
			return err
		}
		if err := edit(tx, person); err != nil {
			return err
		}
		if err := save(ctx, tx, person); err != nil {
			return err
		}
		// The operator can always make another admin. Someone in the browser could not.
		if exists, err := hasAdmin(tx.Gorm(ctx)); err != nil {
			return err
		} else if !exists && actor.Person != nil && actor.Person.Admin {
			return fault.New(fault.Conflict, "%s is the last admin. Make someone else an admin first.", person.Email)
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "person." + act, Summary: verb + " " + person.Email})
	})
}

// lockAdmins makes changes to who is an admin take turns.
func lockAdmins(ctx context.Context, tx *database.Tx) error {
	return tx.Lock(ctx, "remit.admins")
}

func hasAdmin(query *gorm.DB) (bool, error) {
	var admins int64
	err := query.Model(&models.Person{}).Where("admin AND NOT disabled AND (password_hash <> '' OR subject <> '')").Count(&admins).Error
	return admins > 0, err
}

// SetPassword gives a person a new password, and ends their sign-ins.
func (s *Service) SetPassword(ctx context.Context, actor audit.Actor, who, password string) error {
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return err
	}
	return s.change(ctx, actor, who, "password", "change the password of", func(tx *database.Tx, person *models.Person) error {
		return setPassword(ctx, tx, person, hash)
	})
}

// SetAdmin gives or takes every grant.
func (s *Service) SetAdmin(ctx context.Context, actor audit.Actor, who string, admin bool) error {
	verb := "take admin rights from"
	if admin {
		verb = "give admin rights to"
	}
	return s.change(ctx, actor, who, "admin", verb, func(_ *database.Tx, person *models.Person) error {
		person.Admin = admin
		return nil
	})
}

// Disable ends a person's sign-ins, links, tokens and connections for good. What they own is left to the admins, who may decide anything.
func (s *Service) Disable(ctx context.Context, actor audit.Actor, who string) error {
	return s.change(ctx, actor, who, "disable", "disable", func(tx *database.Tx, person *models.Person) error {
		person.Disabled = true
		if err := endSignIns(ctx, tx, person); err != nil {
			return err
		}
		if err := actionlog.VoidApprovals(ctx, tx, person.UID); err != nil {
			return err
		}
		revoke := func(table schema.Tabler) error {
			return tx.Gorm(ctx).Model(table).Where("person_uid = ? AND revoked_at IS NULL", person.UID).Update("revoked_at", time.Now()).Error
		}
		return errors.Join(revoke(&models.Token{}), revoke(&models.Connection{}))
	})
}

// Enable lets a disabled person sign in again.
func (s *Service) Enable(ctx context.Context, actor audit.Actor, who string) error {
	return s.change(ctx, actor, who, "enable", "enable", func(_ *database.Tx, person *models.Person) error {
		person.Disabled = false
		return nil
	})
}
