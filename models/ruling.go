package models

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// Ruling is what an app's rules make of a held action. What each rule asks for is the app's to say, as it stands.
// Its JSON is a stored format.
type Ruling struct {
	Rules []RuleMatch `json:"rules"`
	// Requesters are those who asked for the call or shaped it. They never count as its approvers.
	Requesters []uuid.UUID `json:"requesters,omitempty"`
	// Approvals are those that stand, oldest first, and Missing is how many more were needed when last counted.
	Approvals []Approval `json:"approvals,omitempty"`
	Missing   int        `json:"missing,omitempty"`
	// Widened is when more people last came to have a say.
	Widened time.Time `json:"widened,omitzero"`
}

// RuleMatch is one rule that holds an action.
type RuleMatch struct {
	Name string `json:"name"`
	// Owners are those whom its rows name. Unowned means that some row names nobody who can decide.
	Owners  []uuid.UUID `json:"owners,omitempty"`
	Unowned bool        `json:"unowned,omitempty"`
	// Escalated means that those to whom the rule escalates have been told.
	Escalated bool `json:"escalated,omitempty"`
}

// Approval is one person's, of an action's current revision.
type Approval struct {
	By    uuid.UUID `json:"by"`
	Email string    `json:"email"`
	// For are those for whom they stood in.
	For []uuid.UUID `json:"for,omitempty"`
	At  time.Time   `json:"at"`
}

// Names lists the rules. A nil Ruling has none.
func (r *Ruling) Names() []string {
	names := []string{}
	if r != nil {
		for _, match := range r.Rules {
			names = append(names, match.Name)
		}
	}
	return names
}

// Requested reports whether a person is a requester.
func (r *Ruling) Requested(person uuid.UUID) bool {
	return r != nil && slices.Contains(r.Requesters, person)
}

// Approved reports whether a person's own approval stands.
func (r *Ruling) Approved(person uuid.UUID) bool {
	return r != nil && slices.ContainsFunc(r.Approvals, func(a Approval) bool { return a.By == person })
}
