package models

import (
	"time"

	"github.com/google/uuid"
)

// Status is where an action stands.
type Status string

const (
	Executed  Status = "executed"
	Pending   Status = "pending"
	Running   Status = "running"
	Refused   Status = "refused"
	Skipped   Status = "skipped"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Failed    Status = "failed"
	Unknown   Status = "unknown"
	Undone    Status = "undone"
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{Pending, Running, Executed, Refused, Skipped, Expired, Cancelled, Failed, Unknown, Undone}
}

// Settled reports whether there is nothing left to wait for.
func (s Status) Settled() bool { return s != Pending && s != Running }

// Risk decides whether a granted call pauses, never whether it is allowed.
type Risk string

const (
	Low      Risk = "low"
	Moderate Risk = "moderate"
	High     Risk = "high"
)

// AtLeast returns the higher of two risks.
func (r Risk) AtLeast(floor Risk) Risk {
	if r == "" || floor == High || (floor == Moderate && r == Low) {
		return floor
	}
	return r
}

// Via is the surface by which a call arrived.
type Via string

const (
	ViaREST    Via = "rest"
	ViaMCP     Via = "mcp"
	ViaBrowser Via = "browser"
	ViaCommand Via = "command"
	ViaChat    Via = "chat"
	// ViaPlaybook is a step of a run.
	ViaPlaybook Via = "playbook"
	// ViaSimulation is a step of a simulated run. It is never committed.
	ViaSimulation Via = "simulation"
)

// Action is one entry of the log: one call of one tool, or one change made by an admin.
type Action struct {
	UID    uuid.UUID  `gorm:"primaryKey"`
	AppUID *uuid.UUID // nil for a change to the organization

	// Who called: an agent, a person, or an agent on behalf of a person. The names are as they were at the time.
	AgentUID     *uuid.UUID
	Agent        string
	PersonUID    *uuid.UUID
	Person       string
	Via          Via
	Conversation string
	// KeyUID is the scoped key that made the call, to which it then belongs. Scope is that key's, or a conversation's.
	KeyUID *uuid.UUID
	Scope  Scope `gorm:"serializer:json"`

	Tool      string
	Kind      Kind
	Arguments string // JSON
	Reasoning string // the agent's own words
	// Named holds the ids of the columns that a write's arguments name or once named, and of the tables into which they
	// follow a reference. It is nil where that is not known.
	Named []int32 `gorm:"serializer:json"`
	// Summary says what the call does, in the imperative and with no row data: "delete 3 invoices".
	Summary string
	Risk    Risk
	Status  Status
	// Reason says why the call ran, paused or was refused.
	Reason string
	// Used is what the call has read, where that was noted. Marks are those of a held call's context. They have the label
	// untrusted only if they are why it was held.
	Used  *Used `gorm:"serializer:json"`
	Marks Marks `gorm:"serializer:json"`
	// RowCount is the number of rows in the effect.
	RowCount int
	// KnownRows is how many of them the caller of a call that was held may know of.
	KnownRows *int
	// Result is JSON. It is kept unless the call only read, and had no idempotency key.
	Result string
	// Sight stands for what the caller could see when Result was made.
	Sight string
	Error *Failure `gorm:"serializer:json"`

	// Preview is the effect that a decider is shown, as JSON. Revision rises whenever it changes.
	Preview     *string
	Revision    int
	Fingerprint []byte
	OwnerUID    *uuid.UUID
	// Ruling is set if rules hold the action, or did.
	Ruling    *Ruling `gorm:"serializer:json"`
	ExpiresAt *time.Time

	// OriginalArguments is set once a decider has edited Arguments.
	OriginalArguments string
	DecidedByUID      *uuid.UUID
	DecidedBy         string
	DecidedAt         *time.Time
	Note              string

	// Playbook, RunUID and Step say which step of which run made the call, if one did.
	Playbook string
	RunUID   *uuid.UUID
	Step     string
	Bindings []Binding `gorm:"serializer:json"`
	// Recipients are those of an outbound call, and SendAt is when its message may leave, if it is delayed. A changeset
	// has those of each of its messages, one after another.
	Recipients []string `gorm:"serializer:json"`
	SendAt     *time.Time
	// ChangesetUID is set on a message that was a step of that changeset.
	ChangesetUID *uuid.UUID
	// Messages are those of a changeset that has committed, as they stood when it was read.
	Messages []*Action `gorm:"-" db:"-"`
	// Graduation names the one under which the call ran.
	Graduation string

	// InputTokens and OutputTokens count what the call used of a model.
	InputTokens, OutputTokens int

	UndoesUID   *uuid.UUID
	UndoneByUID *uuid.UUID

	CreatedAt time.Time
	// PrunedAt is when its payload and its rows' images were removed, if they have been.
	PrunedAt *time.Time
	// PrunedHashes are the SHA-256 of that payload and of its outcome, for the seals that it may yet get.
	PrunedHashes []byte
}

func (Action) TableName() string { return "remit.actions" }

// Failure is the error with which an action was refused or failed.
type Failure struct {
	Code    string            `json:"code"`
	Message string            `json:"message"`
	Fields  map[string]string `json:"fields,omitempty"`
	// Database is PostgreSQL's reason for rejecting a write. Only an admin is shown it.
	Database string `json:"database,omitempty"`
}
