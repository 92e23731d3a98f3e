package models

import (
	"time"

	"github.com/google/uuid"
)

// Event is a sort of thing that a webhook can be told of.
type Event string

const (
	ActionHeld    Event = "action.held"
	ActionSettled Event = "action.settled"
	RunFailed     Event = "run.failed"
	TableDrifted  Event = "table.drifted"
)

// Events lists every event.
func Events() []Event { return []Event{ActionHeld, ActionSettled, RunFailed, TableDrifted} }

// DeliveryState is how far a delivery has got.
type DeliveryState string

const (
	DeliveryWaiting DeliveryState = "waiting"
	Delivered       DeliveryState = "delivered"
	// DeliveryFailed is one whose retries have run out, and DeliveryCancelled one that its webhook no longer asks for.
	DeliveryFailed    DeliveryState = "failed"
	DeliveryCancelled DeliveryState = "cancelled"
)

// Delivery is one event on its way to one webhook. The database's triggers make it, in the transaction of the event.
type Delivery struct {
	// UID is the id that every attempt carries. Position orders an app's deliveries.
	UID      uuid.UUID `gorm:"primaryKey"`
	Position int64
	AppUID   uuid.UUID
	Webhook  string
	Event    Event
	Data     EventData `gorm:"serializer:json"`

	State    DeliveryState
	Attempts int
	// Outcome says how the last attempt ended. NextAt is when the next is due, and so also the lease of one under way.
	Outcome   string
	NextAt    time.Time
	CreatedAt time.Time
}

func (Delivery) TableName() string { return "remit.deliveries" }

// EventData names what an event is about, and holds no row data.
type EventData struct {
	App       string    `json:"app"`
	ActionUID uuid.UUID `json:"action_uid,omitzero"`
	RunUID    uuid.UUID `json:"run_uid,omitzero"`
	Status    string    `json:"status,omitempty"`
	Agent     string    `json:"agent,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	Playbook  string    `json:"playbook,omitempty"`
	Table     string    `json:"table,omitempty"`
	// URL is its page. The database stores only the path.
	URL string `json:"url"`
}
