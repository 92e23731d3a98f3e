package models

import (
	"time"

	"github.com/google/uuid"
)

// Chart is a saved query, and how to draw it. It holds no figures.
type Chart struct {
	UID       uuid.UUID `gorm:"primaryKey"`
	AppUID    uuid.UUID
	AgentUID  *uuid.UUID
	PersonUID *uuid.UUID
	KeyUID    *uuid.UUID
	// Maker names who made it, as they were called at the time.
	Maker     string
	Title     string
	Kind      string
	TableID   int32
	Query     string // JSON
	CreatedAt time.Time
}

func (Chart) TableName() string { return "remit.charts" }

// ChartLink is a public link to a chart's figures as they were when it was approved.
type ChartLink struct {
	ActionUID uuid.UUID `gorm:"primaryKey"`
	ChartUID  uuid.UUID
	Token     string
	Figures   string // JSON
	Sources   string // JSON: the ids of the columns that Figures come from, by table
	CreatedAt time.Time
	RevokedAt *time.Time
}

func (ChartLink) TableName() string { return "remit.chart_links" }
