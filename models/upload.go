package models

import (
	"net/url"
	"time"

	"github.com/google/uuid"
)

// Upload is a file on its way into tables.
type Upload struct {
	UID       uuid.UUID `gorm:"primaryKey"`
	PersonUID uuid.UUID
	Name      string
	// Progress says how far an import has come. It is empty unless one is under way.
	Progress string
	// Percent is how much of that step is done, or 0 where it cannot be counted.
	Percent   int
	Outcome   *ImportOutcome `gorm:"serializer:json"`
	CreatedAt time.Time
	UpdatedAt time.Time
}

func (Upload) TableName() string { return "remit.uploads" }

// ImportOutcome is how an upload's last import ended: in an app, or with a failure and the choices that led to it.
type ImportOutcome struct {
	App     string     `json:"app,omitempty"`
	Tables  []string   `json:"tables,omitempty"`
	Lines   []string   `json:"lines,omitempty"`
	Notes   []string   `json:"notes,omitempty"`
	Action  uuid.UUID  `json:"action,omitzero"`
	Failure *Failure   `json:"failure,omitempty"`
	Choices url.Values `json:"choices,omitempty"`
}
