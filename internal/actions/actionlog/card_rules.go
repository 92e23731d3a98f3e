package actionlog

import (
	"context"
	"slices"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/models"
)

// Quorum is how an action's approvals stand, as one person may see that.
type Quorum struct {
	Rules     []RuleNote
	Approvals []Approval
	// Awaited says in words whose approvals are missing, and Missing how many those are.
	Awaited []string
	Missing int
	// Barred says why the viewer's approval would not count under the rules. It is empty if it would.
	Barred string
}

// RuleNote is a rule that holds an action, or did. Words is empty once the rule is gone.
type RuleNote struct{ Name, Words string }

// Approval is one that stands, or with which an action ran.
type Approval struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// StandIn means that it was given in another's place too.
	StandIn bool   `json:"stand_in,omitempty"`
	Note    string `json:"note,omitempty"`
}

// The reasons for which a person who may see a held call does not count.
const (
	BarredRequester = "You asked for this call, or changed what its rule reads, so your approval does not count."
	barredPair      = "Your stand-in, or someone for whom you stand in, asked for this call, so your approval does not count."
	BarredOutsider  = "Its rules do not name you as an approver, so your approval does not count."
)

// Barred says why a person's approval would not count, or is empty.
func Barred(panel policy.Panel, person *models.Person) string {
	switch {
	case panel.Counts(person):
		return ""
	case panel.Action.Ruling.Requested(person.UID):
		return BarredRequester
	case slices.ContainsFunc(policy.VoiceOf(panel.App, person, panel.Now, nil).Paired, panel.Action.Ruling.Requested):
		return barredPair
	}
	return BarredOutsider
}

// AlreadyApproved says that an approval stands for a person.
func AlreadyApproved(given *models.Approval, person *models.Person) string {
	if given.By == person.UID {
		return "You have approved it already."
	}
	return given.Email + " has approved it already, and as stand-ins you count once between you."
}

func quorumOf(ctx context.Context, db database.Querier, action *models.Action, viewer *policy.Access, decisions []*models.Decision) (q Quorum, err error) {
	if action.Ruling == nil {
		if action.Status == models.Pending && !action.Kind.Is().Answered {
			q.Missing = 1
		} else if action.DecidedAt != nil && action.Status != models.Skipped && !action.Kind.Is().Answered {
			q.Approvals = []Approval{{By: action.DecidedBy, At: action.DecidedAt.UTC()}}
		}
		return q, nil
	}
	// A condition and an owner can tell of what is hidden from the viewer.
	plain := map[string]bool{"": true}
	for _, name := range action.Ruling.Names() {
		note := RuleNote{Name: name}
		if i := slices.IndexFunc(viewer.Rules(), func(r *policy.Rule) bool { return r.Name == name }); i >= 0 {
			rule := viewer.Rules()[i]
			if note.Words, plain[name] = "it "+rule.Demand(), viewer.Admin() || (rule.Broken == nil && rule.SeenBy(viewer)); plain[name] {
				note.Words = rule.String()
			}
		}
		q.Rules = append(q.Rules, note)
	}
	approvals := action.Ruling.Approvals
	if action.Status == models.Pending {
		panel, err := PanelOf(ctx, db, viewer.App, action)
		if err != nil {
			return q, err
		}
		tally := panel.Tally()
		approvals, q.Missing = tally.Approvals, max(1, tally.Missing())
		for _, seat := range tally.Awaited {
			if words := seatInWords(seat, plain[seat.Rule]); !slices.Contains(q.Awaited, words) {
				q.Awaited = append(q.Awaited, words)
			}
		}
		if q.Barred = Barred(panel, viewer.Person); q.Barred == "" && len(tally.Awaited) > 0 {
			if given := panel.Gave(viewer.Person); given != nil {
				q.Barred = AlreadyApproved(given, viewer.Person)
			}
		}
	}
	for _, approval := range approvals {
		shown := Approval{By: approval.Email, At: approval.At.UTC(), StandIn: len(approval.For) > 0}
		for _, d := range decisions {
			if d.Verb == models.Approve && d.PersonUID == approval.By {
				shown.Note = d.Note
			}
		}
		q.Approvals = append(q.Approvals, shown)
	}
	return q, nil
}

func seatInWords(seat policy.Seat, named bool) string {
	switch {
	case seat.Admin:
		return "an admin, in the owner's place"
	case seat.Owner == nil:
		return catalog.Holders(seat.Count, seat.Roles)
	case named:
		return seat.Owner.Email
	}
	return "the row's owner"
}
