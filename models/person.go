package models

import (
	"time"

	"github.com/google/uuid"
)

// Person is someone who can sign in, or who has been invited to.
type Person struct {
	UID   uuid.UUID `gorm:"primaryKey"`
	Email string    // in lower case
	Name  string
	// PasswordHash is empty until an invited person has chosen a password.
	PasswordHash string
	// Issuer and Subject name their account at an OpenID provider, once they have signed in through it.
	Issuer, Subject string
	Admin           bool
	Disabled        bool
	CreatedAt       time.Time
}

func (Person) TableName() string { return "remit.people" }

// Kind is "admin" or "member".
func (p *Person) Kind() string {
	if p.Admin {
		return "admin"
	}
	return "member"
}

// Bound reports whether they are bound to an account at an OpenID provider.
func (p *Person) Bound() bool { return p.Subject != "" }

// HasAccount reports whether they have taken up their invitation.
func (p *Person) HasAccount() bool { return p.PasswordHash != "" || p.Bound() }

// State is "active", "invited" or "disabled".
func (p *Person) State() string {
	switch {
	case p.Disabled:
		return "disabled"
	case !p.HasAccount():
		return "invited"
	}
	return "active"
}
