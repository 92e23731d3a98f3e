package models

import (
	"time"

	"github.com/google/uuid"
)

// ViaSlack is the press of a button in a direct message.
const ViaSlack Via = "slack"

// SlackAccount is that of a person who decides in Slack.
type SlackAccount struct {
	PersonUID uuid.UUID `gorm:"primaryKey"`
	// Channel holds the bot's direct messages to UserID.
	UserID, Name, Channel string
	// LookedAt is when Remit last looked for calls that wait for the person.
	LookedAt time.Time
}

func (SlackAccount) TableName() string { return "remit.slack_accounts" }

// SlackMessage is the direct message that tells one person of one held call.
type SlackMessage struct {
	UID                  uuid.UUID `gorm:"primaryKey"`
	PersonUID, ActionUID uuid.UUID
	UserID, Channel      string
	// PostedAt is set before it is sent, and TS is Slack's id for it. With the first alone, it may or may not have arrived.
	PostedAt *time.Time
	TS       string

	// Presses counts those that were taken. A button carries the count, so it works once.
	Presses int
	// Deciding means that the last press has yet to reach the gate, and Outcome says what came of it.
	Deciding bool
	Outcome  string

	// Version rises with each press and outcome. It and the action's Stamp tell when to write the message anew, and
	// Digest whether that has changed it.
	Version, ShownVersion int
	Stamp                 string
	Digest                []byte
	CheckedAt             time.Time
	// Problem says why it could not be sent when that was last tried.
	Problem string
}

func (SlackMessage) TableName() string { return "remit.slack_messages" }
