package models

import (
	"time"

	"github.com/google/uuid"
)

// RewindReport is what a rewind would do, is doing, or has done. It names rows, so it is for admins.
type RewindReport struct {
	// UID and Status are not set in a preview.
	UID     uuid.UUID `json:"rewind_uid,omitzero"`
	Status  Progress  `json:"status,omitempty"`
	Message string    `json:"message,omitempty"`
	DryRun  bool      `json:"dry_run"`
	Agent   string    `json:"agent"`
	Since   time.Time `json:"since"`
	// Writes counts the actions to undo, Reached those dealt with so far, and Undone those taken back whole or in part.
	Writes  int `json:"writes"`
	Reached int `json:"reached"`
	Undone  int `json:"undone"`
	// Rows counts each row once for every action that is undone in it.
	Rows          int              `json:"rows"`
	Conflicts     []RewindConflict `json:"conflicts"`
	Cancelled     []RewindCall     `json:"cancelled"`
	NotRecallable []RewindCall     `json:"not_recallable"`
	// Tables is set only in a preview.
	Tables []RewindTable `json:"tables,omitempty"`
}

// RewindTable counts a table's rows by what a rewind would do to them: change them back, delete them, or bring them back.
type RewindTable struct {
	Table    string `json:"table"`
	Changed  int    `json:"changed"`
	Deleted  int    `json:"deleted"`
	Restored int    `json:"restored"`
}

// RewindConflict is something that is kept, with the latest action that it stands in the way of.
type RewindConflict struct {
	Action uuid.UUID `json:"action_uid"`
	Kept
}

// RewindCall is an action that wrote no row.
type RewindCall struct {
	Action     uuid.UUID `json:"action_uid"`
	By         string    `json:"by"`
	Tool       string    `json:"tool"`
	Summary    string    `json:"summary"`
	Recipients []string  `json:"recipients,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
}

// Empty reports whether there is nothing to do or to tell.
func (r *RewindReport) Empty() bool { return r.Writes+len(r.Cancelled)+len(r.NotRecallable) == 0 }
