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
	// Withdraw is for someone who asked for the call.
	Withdraw Verb = "withdraw"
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
	Changes []string `gorm:"serializer:json"`
	// Touched is what an edit changed, for the rules that read it.
	Touched *Touched `gorm:"serializer:json"`
	// Note is that of an approval which left the action waiting. It is pruned too.
	Note      string
	CreatedAt time.Time
}

// Touched is the ids of some columns, and the names of some arguments. Its JSON is a stored format.
type Touched struct {
	Columns   []int32  `json:"columns,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
}

func (Decision) TableName() string { return "remit.decisions" }
