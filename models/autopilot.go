package models

import (
	"strings"
	"time"

	"github.com/google/uuid"
)

// Binding marks an argument that an admin's playbook wrote, and that is completed only at the last moment. It is the
// one way in which braces in an argument count: nothing is ever found by scanning text.
type Binding struct {
	Path  []string `json:"path"`
	Parts []Part   `json:"parts"`
}

// Part is a piece of a Binding: text, a secret's name, or a formula over the row that is being set.
type Part struct {
	Text    string `json:"text,omitempty"`
	Secret  string `json:"secret,omitempty"`
	Formula string `json:"formula,omitempty"`
	// Values holds the formula's other names as they were when the call was made: for each its kind, then its text.
	Values map[string][2]string `json:"values,omitempty"`
}

// String is the argument as it is logged and shown.
func (b Binding) String() string {
	var text strings.Builder
	for _, part := range b.Parts {
		switch {
		case part.Secret != "":
			text.WriteString("{{ secrets." + part.Secret + " }}")
		case part.Formula != "":
			text.WriteString("{{ " + part.Formula + " }}")
		default:
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// Suspension keeps a graduation from applying, since an action that ran under it was undone.
type Suspension struct {
	AppUID     uuid.UUID `gorm:"primaryKey"`
	Graduation string    `gorm:"primaryKey"`
	ActionUID  uuid.UUID
	CreatedAt  time.Time
}

func (Suspension) TableName() string { return "remit.suspensions" }

// Notification is what notify_user leaves for a person.
type Notification struct {
	UID       uuid.UUID `gorm:"primaryKey"`
	AppUID    uuid.UUID
	PersonUID uuid.UUID
	Agent     string
	Title     string
	Body      string
	Link      string
	CreatedAt time.Time
	ReadAt    *time.Time
}

func (Notification) TableName() string { return "remit.notifications" }

// NotificationFromRemit is one that no agent has written. link is a local path.
func NotificationFromRemit(app, person uuid.UUID, title, body, link string) *Notification {
	return &Notification{UID: NewUID(), AppUID: app, PersonUID: person, Agent: "Remit", Title: title, Body: body, Link: link}
}

// NoticeChoice is how a person wants to be told of what waits for them.
type NoticeChoice struct {
	PersonUID uuid.UUID `gorm:"primaryKey"`
	// Channel is "email" or "slack", and Address, for Slack, their member id.
	Channel, Address string
	ToldUntil        time.Time
}

func (NoticeChoice) TableName() string { return "remit.notice_choices" }
