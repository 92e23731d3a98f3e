package models

import (
	"time"

	"github.com/google/uuid"
)

// Credential is what is kept of a key or a token: never the secret itself.
type Credential struct {
	UID  uuid.UUID `gorm:"primaryKey"`
	Hash []byte
	// Hint is the start of the secret, by which its owner can tell it from others.
	Hint       string
	CreatedAt  time.Time
	ExpiresAt  *time.Time
	LastUsedAt *time.Time
	RevokedAt  *time.Time
}

// State is "active", "expired" or "revoked".
func (c Credential) State() string {
	switch {
	case c.RevokedAt != nil:
		return "revoked"
	case c.ExpiresAt != nil && !c.ExpiresAt.After(time.Now()):
		return "expired"
	}
	return "active"
}

// AgentKey lets a program call as an agent.
type AgentKey struct {
	Credential
	AppUID   uuid.UUID
	AgentUID uuid.UUID
}

func (AgentKey) TableName() string { return "remit.agent_keys" }

// Scope has the values that a row limit names as scope.x.
type Scope map[string]string

// ScopedKey is a key that an agent's own has made for one job.
type ScopedKey struct {
	UID, ParentUID uuid.UUID
	// AppUID and AgentUID are its parent's.
	AppUID, AgentUID uuid.UUID
	// Person is the one for whom it acts, if any.
	PersonUID *uuid.UUID
	Person    *Person
	Scope     Scope
	ExpiresAt time.Time
}

// Token lets a program call the people's routes as a person.
type Token struct {
	Credential
	PersonUID uuid.UUID
}

func (Token) TableName() string { return "remit.tokens" }

// SignIn is one browser's sign-in.
type SignIn struct {
	Hash      []byte `gorm:"primaryKey"`
	PersonUID uuid.UUID
	ExpiresAt time.Time
}

func (SignIn) TableName() string { return "remit.sign_ins" }

// Link lets a person choose a password, once. One with no person makes the first admin.
type Link struct {
	Hash      []byte `gorm:"primaryKey"`
	PersonUID *uuid.UUID
	ExpiresAt time.Time
}

func (Link) TableName() string { return "remit.links" }
