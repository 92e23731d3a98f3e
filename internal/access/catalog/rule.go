package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Rule says who must agree to some writes, or that they are refused. It is about a table's rows, however they are
// reached, or else about the calls of some tools.
type Rule struct {
	Name  string   `json:"name"`
	Table string   `json:"table,omitempty"`
	Ops   []Op     `json:"ops,omitempty"`
	Tools []string `json:"tools,omitempty"`
	// When is a condition on each row's old and new values or, with Tools, on the arguments.
	When  string `json:"when,omitempty"`
	Total *Total `json:"total,omitempty"`

	// Approvers are roles, of whose holders Approvals must agree. Zero is one.
	Approvers []string `json:"approvers,omitempty"`
	Approvals int      `json:"approvals,omitempty"`
	// Owner is the path to the column that names each row's owner, such as old.buyer_email.
	Owner    string      `json:"owner,omitempty"`
	Escalate *Escalation `json:"escalate,omitempty"`
	// Refuse, if set, is what the caller is told in place of any approval.
	Refuse string `json:"refuse,omitempty"`
	// AgentsOnly leaves people's own calls alone.
	AgentsOnly bool `json:"agents_only,omitempty"`
}

// Total makes a rule match only once a column's absolute changes add up to more than Over: in one action or, with Per,
// in a period. With By, each value of that column has a sum of its own.
type Total struct {
	Sum  string `json:"sum"`
	Over string `json:"over"`
	Per  Period `json:"per,omitempty"`
	By   string `json:"by,omitempty"`
}

// Escalation lets the holders of more roles approve, once a call has waited for a span.
type Escalation struct {
	After string   `json:"after"`
	To    []string `json:"to"`
}

// Wait is After, which has been validated.
func (e *Escalation) Wait() time.Duration {
	wait, _ := ParseSpan(e.After)
	return wait
}

// WriteOps lists the operations that change rows.
func WriteOps() []Op { return []Op{Create, Update, Delete} }

// About reports whether the rule is about an operation on its table.
func (r *Rule) About(op Op) bool { return len(r.Ops) == 0 || slices.Contains(r.Ops, op) }

// Quorum is how many must approve by their roles, besides any owner.
func (r *Rule) Quorum() int {
	if r.Owner != "" && len(r.Approvers) == 0 {
		return 0
	}
	return cmp.Or(r.Approvals, 1)
}

// Periodic reports whether the rule adds up writes over time.
func (r *Rule) Periodic() bool { return r.Total != nil && r.Total.Per != "" }

// Subject says which calls the rule is about: "a create or update in payments where new.amount > 10000".
func (r *Rule) Subject() string {
	text := "a call of " + strings.Join(r.Tools, " or ")
	if r.Table != "" {
		text = "a write to " + r.Table
	}
	if len(r.Ops) > 0 {
		var ops []string
		for _, op := range r.Ops {
			ops = append(ops, string(op))
		}
		text = "any " + strings.Join(ops, " or ") + " in " + r.Table
	}
	if r.When != "" {
		text += " where " + r.When
	}
	if t := r.Total; t != nil {
		text += " that moves " + t.Sum + " by more than " + t.Over
		if t.Per != "" {
			text += " per " + string(t.Per) + " in all"
		}
		if t.By != "" {
			text += " for one " + t.By
		}
	}
	return text
}

// Demand says what the rule asks for: "needs 2 people with the role controller".
func (r *Rule) Demand() string {
	if r.Refuse != "" {
		return "is refused"
	}
	var who []string
	if r.Owner != "" {
		who = append(who, "the row's owner")
	}
	if r.Quorum() > 0 {
		who = append(who, Holders(r.Quorum(), r.Approvers))
	}
	text := "needs " + strings.Join(who, " and ")
	if e := r.Escalate; e != nil {
		text += ", for whom anyone with the role " + strings.Join(e.To, " or ") + " may step in after " + e.After
	}
	return text
}

// Holders is some number of people who hold one of the roles or, with none, who may decide approvals.
func Holders(count int, roles []string) string {
	people := "1 person"
	if count != 1 {
		people = strconv.Itoa(count) + " people"
	}
	if len(roles) == 0 {
		return people + " who may decide approvals"
	}
	return people + " with the role " + strings.Join(roles, " or ")
}

// String is the rule in words.
func (r *Rule) String() string {
	text := r.Subject()
	if r.AgentsOnly {
		text += ", if an agent makes it,"
	}
	return text + " " + r.Demand()
}

// Rule returns nil if there is no such rule.
func (a *App) Rule(name string) *Rule {
	return find(a.Rules, func(r *Rule) bool { return r.Name == name })
}

// StandIn lets one person decide under the app's rules in another's place, until a time.
type StandIn struct {
	For   Someone   `json:"for"`
	By    Someone   `json:"by"`
	Until time.Time `json:"until"`
	// Accepted means that By has agreed. Until then it has no effect: a stand-in of a requester does not count, so
	// anyone could otherwise put an approver aside by naming them.
	Accepted bool `json:"accepted,omitempty"`
}

// Someone is a person, as far as an app knows them.
type Someone struct {
	UID   uuid.UUID `json:"uid"`
	Email string    `json:"email"`
}

// StandInFor returns the stand-in that a person has named, accepted or not, or nil.
func (a *App) StandInFor(person uuid.UUID, now time.Time) *StandIn {
	return find(a.StandIns, func(s *StandIn) bool { return s.For.UID == person && s.Until.After(now) })
}
