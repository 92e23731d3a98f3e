package models

import (
	"time"

	"github.com/google/uuid"
)

// Verb is what a person did with a held action.
type Verb string

const (
	Approve Verb = "approve"
	Edit    Verb = "edit"
	Skip    Verb = "skip"
	Answer  Verb = "answer"
)

// Decision is one person's word on a held action. The one that settles it is also the action's own DecidedBy.
type Decision struct {
	ActionUID uuid.UUID `gorm:"primaryKey"`
	Position  int64     `gorm:"->"`
	PersonUID uuid.UUID
	// Person is their email at the time.
	Person string
	Verb   Verb
	// Revision is the one that they read.
	Revision int
	// Changes say what an edit changed, as in "values.amount: 20 → 20000". They are pruned with the action's payload.
	Changes   []string `gorm:"serializer:json"`
	CreatedAt time.Time
}

func (Decision) TableName() string { return "remit.decisions" }
