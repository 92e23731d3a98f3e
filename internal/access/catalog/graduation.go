package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Tier is how freely a call may run.
type Tier string

const (
	DraftAndApprove Tier = "draft_and_approve"
	AutoWithUndo    Tier = "auto_with_undo"
	Auto            Tier = "auto"
)

// Tiers lists the tiers, strictest first.
func Tiers() []Tier { return []Tier{DraftAndApprove, AutoWithUndo, Auto} }

// Stricter returns the stricter of two tiers. The empty tier tightens nothing.
func (t Tier) Stricter(other Tier) Tier {
	return Tiers()[min(slices.Index(Tiers(), cmp.Or(t, Auto)), slices.Index(Tiers(), cmp.Or(other, Auto)))]
}

// DefaultUndoWindow is how long a message at auto_with_undo waits before it is sent.
const DefaultUndoWindow = 5 * time.Minute

// Graduation is an admin's decision that a tool may run unattended, wherever all of its conditions hold.
type Graduation struct {
	Tool       string   `json:"tool"`
	Playbook   string   `json:"playbook,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
	// When is a condition on the call's arguments.
	When string `json:"when,omitempty"`
	// OptedIn names the column, as table.column, that must list each recipient.
	OptedIn    string `json:"opted_in,omitempty"`
	Tier       Tier   `json:"tier"`
	UndoWindow string `json:"undo_window,omitempty"`
	// AfterUntrusted lets it cover a high-risk call of an agent that has read untrusted text.
	AfterUntrusted bool `json:"after_untrusted,omitempty"`
}

// NeedsOptIn reports whether the graduation must say who has opted in, as one for SMS must.
func (g *Graduation) NeedsOptIn() bool { return g.Tool == SendSMS }

// String says what the graduation is for. It is also what a suspension goes by, so that changing a graduation's tier
// or condition does not revive it.
func (g *Graduation) String() string {
	text := g.Tool
	if len(g.Recipients) > 0 {
		text += " to " + strings.ToLower(strings.Join(slices.Sorted(slices.Values(g.Recipients)), ", "))
	}
	if g.Playbook != "" {
		text += " in " + g.Playbook
	}
	return text
}
