package models

import (
	"time"

	"github.com/google/uuid"
)

// Run is one firing of a playbook.
type Run struct {
	UID      uuid.UUID `gorm:"primaryKey"`
	AppUID   uuid.UUID
	Playbook string
	// Definition is the playbook's JSON as it was when it fired, so that an edit cannot shift a run's steps.
	Definition string
	Cause      Cause `gorm:"serializer:json"`
	// Once, if set, is something that fires the playbook no second time: a scheduled time, or a webhook's delivery.
	Once *string
	// Depth counts the runs that led to this one, itself among them. ActionUID is the write that set it off, if any.
	Depth     int
	ActionUID *uuid.UUID
	PersonUID *uuid.UUID
	Status    Progress
	Message   string
	// Wakes rises whenever one of the run's actions changes status.
	Wakes       int
	LeasedUntil *time.Time
	// Obstacle, if set, is what a waiting run needs before its next step. AppVersion and AgentUID are as when it was met.
	Obstacle   Obstacle
	AppVersion int64
	AgentUID   *uuid.UUID
	CreatedAt  time.Time
	UpdatedAt  time.Time
}

// Obstacle is what must happen before a run can go on, besides a decision.
type Obstacle string

const (
	AppChange Obstacle = "app_change"
	InboxRoom Obstacle = "inbox_room"
)

func (Run) TableName() string { return "remit.runs" }

// Cause is what fired a run. Record, Old and Body are JSON, and hold only what the playbook's agent may see.
type Cause struct {
	// Text says it in words, with no row data.
	Text   string `json:"text"`
	Record string `json:"record,omitempty"`
	Old    string `json:"old,omitempty"`
	Body   string `json:"body,omitempty"`
	Email  string `json:"email,omitempty"`
}

// RunStep is what one step of a run, in one round, has come to.
type RunStep struct {
	RunUID uuid.UUID `gorm:"primaryKey"`
	// Path counts steps and rounds from 1: "2.3.1" is the first step of the third round of the second step.
	Path string `gorm:"primaryKey"`
	// Tool is "for_each" for a loop, whose Result is its list.
	Tool      string
	Status    Status
	ActionUID *uuid.UUID
	Result    string // JSON
	Message   string
	CreatedAt time.Time
}

// NotNeeded is the status of a step whose condition did not hold.
const NotNeeded Status = "not_needed"

func (RunStep) TableName() string { return "remit.run_steps" }

// PlaybookState is what is known of a playbook between runs.
type PlaybookState struct {
	AppUID   uuid.UUID `gorm:"primaryKey"`
	Playbook string    `gorm:"primaryKey"`
	// Schedule is the cron line and zone from which NextAt follows.
	Schedule string
	NextAt   *time.Time
	// Problem is why it last failed to fire.
	Problem   string
	ProblemAt *time.Time
}

func (PlaybookState) TableName() string { return "remit.playbook_states" }
