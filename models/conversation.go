package models

import (
	"time"

	"github.com/google/uuid"
)

// Progress is where a conversation's loop stands.
type Progress string

const (
	Working   Progress = "running"
	Waiting   Progress = "waiting"
	Completed Progress = "completed"
	Broken    Progress = "failed"
)

// Conversation is a person's, or a program's, talk with an agent.
type Conversation struct {
	UID      uuid.UUID `gorm:"primaryKey"`
	AppUID   uuid.UUID
	AgentUID uuid.UUID
	// PersonUID is nil if a program talks, with the agent's key.
	PersonUID *uuid.UUID
	// KeyUID is the scoped key that talks, if one does.
	KeyUID  *uuid.UUID
	Scope   Scope `gorm:"serializer:json"`
	Title   string
	Status  Progress
	Failure *Failure `gorm:"serializer:json"`
	// AwaitingUID is the action whose outcome the loop needs next.
	AwaitingUID *uuid.UUID
	// Step rises with every change, so that a job which is run twice takes effect once.
	Step      int
	CreatedAt time.Time
	UpdatedAt time.Time
}

func (Conversation) TableName() string { return "remit.conversations" }

// Busy reports whether the loop has yet to finish with the last message.
func (c *Conversation) Busy() bool { return c.Status == Working || c.Status == Waiting }

// Turn is one message of a conversation.
type Turn struct {
	ConversationUID uuid.UUID `gorm:"primaryKey"`
	Position        int       `gorm:"primaryKey;autoIncrement:false"`
	Content         string    // JSON
}

func (Turn) TableName() string { return "remit.turns" }
