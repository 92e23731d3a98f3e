package models

import (
	"time"

	"github.com/google/uuid"
)

// Attempt is one try at committing an action's write in a source.
type Attempt struct {
	UID       uuid.UUID `gorm:"primaryKey"`
	ActionUID uuid.UUID
	Source    string
	UndoesUID *uuid.UUID
	// Held is set for an approval. It is the action as it was while it waited, as JSON, and Decisions counts those made since.
	Held      *string
	Decisions int
	// Settled means that the action says what became of it, so that its receipt may go.
	Settled   bool
	CreatedAt time.Time
}

func (Attempt) TableName() string { return "remit.attempts" }
