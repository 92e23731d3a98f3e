package policy

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/models"
)

// Panel works out whose approvals count for an action that rules hold, and whether they are enough.
type Panel struct {
	App    *catalog.App
	Action *models.Action
	Now    time.Time
	// People holds each of Concerned, as they are now. Without it, everyone is taken to be able to decide.
	People map[uuid.UUID]*models.Person
}

// Concerned lists the people on whom a tally depends.
func (p Panel) Concerned() (people []uuid.UUID) {
	for _, match := range p.Action.Ruling.Rules {
		people = append(people, match.Owners...)
	}
	for _, approval := range p.Action.Ruling.Approvals {
		people = append(people, approval.By)
	}
	for _, standIn := range p.App.StandIns {
		people = append(people, standIn.For.UID)
	}
	if p.Action.OwnerUID != nil {
		people = append(people, *p.Action.OwnerUID)
	}
	return people
}

// Voice is all by which one person can count: themselves, and those for whom they stand in.
type Voice struct {
	// Of lists those people, themselves first.
	Of []uuid.UUID
	// Paired also has their own stand-in. If any of these is a requester, the voice does not count.
	Paired []uuid.UUID

	admin, decides bool
	roles          []string
}

// VoiceOf returns a person's voice in an app. stands says for whom they may stand in.
func VoiceOf(app *catalog.App, person *models.Person, now time.Time, stands func(uuid.UUID) bool) Voice {
	if person == nil || person.Disabled || (!person.Admin && app.Member(person.Email) == nil) {
		return Voice{}
	}
	v := Voice{Of: []uuid.UUID{person.UID}, Paired: []uuid.UUID{person.UID}, admin: person.Admin}
	emails := []string{person.Email}
	for _, standIn := range app.StandIns {
		switch {
		case !standIn.Accepted || !standIn.Until.After(now):
		case standIn.For.UID == person.UID:
			v.Paired = append(v.Paired, standIn.By.UID)
		case standIn.By.UID == person.UID:
			if v.Paired = append(v.Paired, standIn.For.UID); stands == nil || stands(standIn.For.UID) {
				v.Of, emails = append(v.Of, standIn.For.UID), append(emails, standIn.For.Email)
			}
		}
	}
	for _, email := range emails {
		if member := app.Member(email); member != nil {
			v.roles = append(v.roles, member.Roles...)
		}
	}
	v.decides = v.admin || slices.ContainsFunc(rolesOf(app, v.roles), func(role *catalog.Role) bool { return Grants(role, DecideApprovals) })
	return v
}

// Approves reports whether the voice is among a rule's approvers from the start.
func (v Voice) Approves(rule *catalog.Rule) bool {
	return rule.Quorum() > 0 && (overlap(v.roles, rule.Approvers) || (len(rule.Approvers) == 0 && v.decides))
}

// StepsIn reports whether the voice is among those to whom a rule escalates.
func (v Voice) StepsIn(rule *catalog.Rule) bool {
	return rule.Escalate != nil && overlap(v.roles, rule.Escalate.To)
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// voice returns a person's, which is silent if they or one with whom they are paired is a requester.
func (p Panel) voice(person *models.Person, stands func(uuid.UUID) bool) Voice {
	v := VoiceOf(p.App, person, p.Now, func(uid uuid.UUID) bool { return p.able(uid) && (stands == nil || stands(uid)) })
	if overlap(v.Paired, p.Action.Ruling.Requesters) {
		return Voice{}
	}
	return v
}

func (p Panel) able(person uuid.UUID) bool {
	return p.People == nil || len(VoiceOf(p.App, p.People[person], p.Now, nil).Of) > 0
}

// need is what one rule asks for, or a message's own owner.
type need struct {
	rule   *catalog.Rule
	owners []uuid.UUID
	// admins means that an admin must take the place of an owner who cannot decide.
	admins, escalated bool
}

func (p Panel) needs() (needs []need) {
	add := func(rule *catalog.Rule, owners []uuid.UUID, unowned bool) {
		n := need{rule: rule, admins: unowned}
		for _, owner := range owners {
			if p.People == nil || len(p.voice(p.People[owner], nil).Of) > 0 {
				n.owners = append(n.owners, owner)
			} else {
				n.admins = true
			}
		}
		decided := p.Now
		if p.Action.DecidedAt != nil {
			decided = *p.Action.DecidedAt
		}
		n.escalated = rule.Escalate != nil && decided.Sub(p.Action.CreatedAt) >= rule.Escalate.Wait()
		needs = append(needs, n)
	}
	for _, match := range p.Action.Ruling.Rules {
		if rule := p.App.Rule(match.Name); rule != nil {
			add(rule, match.Owners, match.Unowned)
		}
	}
	if p.Action.OwnerUID != nil {
		add(&catalog.Rule{Owner: "its own"}, []uuid.UUID{*p.Action.OwnerUID}, false)
	}
	return needs
}

func (n need) stepsIn(v Voice) bool { return n.escalated && v.StepsIn(n.rule) }

func (n need) admits(v Voice) bool {
	return v.Approves(n.rule) || n.stepsIn(v) || overlap(v.Of, n.owners) || (n.admins && v.admin)
}

// Counts reports whether a person's approval would count toward something that the action needs.
func (p Panel) Counts(person *models.Person) bool {
	v := p.voice(person, nil)
	return slices.ContainsFunc(p.needs(), func(n need) bool { return n.admits(v) })
}

// With returns the approvals once a person has given theirs. It takes the place of their stand-in's, who may then no
// longer keep others for whom they stood in from approving.
func (p Panel) With(person *models.Person) []models.Approval {
	v := p.voice(person, nil)
	others := slices.DeleteFunc(slices.Clone(p.Action.Ruling.Approvals), func(given models.Approval) bool { return slices.Contains(v.Paired, given.By) })
	approval := models.Approval{By: person.UID, Email: person.Email, At: p.Now}
	if len(v.Of) > 1 {
		approval.For = v.Of[1:]
	}
	return append(others, approval)
}

// Gave returns the approval of a person, or of someone for whom they stand in, or nil.
func (p Panel) Gave(person *models.Person) *models.Approval {
	given, of := p.Tally().Approvals, p.voice(person, nil).Of
	if i := slices.IndexFunc(given, func(approval models.Approval) bool { return slices.Contains(of, approval.By) }); i >= 0 {
		return &given[i]
	}
	return nil
}

// Seat is some approvals that are still missing: of one owner, of an admin, or of Count holders of one of Roles.
type Seat struct {
	// Rule is empty for a message's own owner.
	Rule  string
	Owner *models.Person
	Admin bool
	Count int
	Roles []string
}

// Tally is how an action's approvals stand.
type Tally struct {
	// Approvals are those that still count.
	Approvals []models.Approval
	Awaited   []Seat
}

// Tally counts the approvals. It needs People.
func (p Panel) Tally() (tally Tally) {
	needs := p.needs()
	var voices []Voice
	var heard []uuid.UUID
	for _, approval := range p.Action.Ruling.Approvals {
		v := p.voice(p.People[approval.By], func(uid uuid.UUID) bool { return slices.Contains(approval.For, uid) })
		if !overlap(heard, v.Paired) && !overlap(approval.For, p.Action.Ruling.Requesters) && slices.ContainsFunc(needs, func(n need) bool { return n.admits(v) }) {
			tally.Approvals, voices = append(tally.Approvals, approval), append(voices, v)
			heard = append(heard, approval.By)
		}
	}
	for _, n := range needs {
		tally.Awaited = append(tally.Awaited, p.awaited(n, slices.Clone(voices))...)
	}
	return tally
}

// awaited seats some voices, and returns the seats that stay empty. Within one rule, a voice speaks for the owners'
// side or for the roles' side, but not for both.
func (p Panel) awaited(n need, voices []Voice) (seats []Seat) {
	for _, owner := range n.owners {
		if !slices.ContainsFunc(voices, func(v Voice) bool { return slices.Contains(v.Of, owner) }) {
			seats = append(seats, Seat{Rule: n.rule.Name, Owner: p.People[owner], Count: 1})
		}
	}
	voices = slices.DeleteFunc(voices, func(v Voice) bool { return overlap(v.Of, n.owners) })
	take := func(fits func(Voice) bool) bool {
		i := slices.IndexFunc(voices, func(v Voice) bool { return fits(v) && !v.Approves(n.rule) })
		if i < 0 {
			i = slices.IndexFunc(voices, fits)
		}
		if i >= 0 {
			voices = slices.Delete(voices, i, i+1)
		}
		return i >= 0
	}
	if n.admins && !take(func(v Voice) bool { return v.admin }) {
		seats = append(seats, Seat{Rule: n.rule.Name, Admin: true, Count: 1})
	}
	if len(seats) > 0 && take(n.stepsIn) {
		seats = nil
	}
	voices = slices.DeleteFunc(voices, func(v Voice) bool { return !v.Approves(n.rule) && !n.stepsIn(v) })
	if missing := n.rule.Quorum() - len(voices); missing > 0 {
		seats = append(seats, Seat{Rule: n.rule.Name, Count: missing, Roles: n.rule.Approvers})
	}
	return seats
}

// Missing is how many more people must approve, where one who is awaited by several rules serves them all.
func (t Tally) Missing() (missing int) {
	var counted []Seat
	for _, seat := range slices.SortedStableFunc(slices.Values(t.Awaited), func(a, b Seat) int { return len(a.Roles) - len(b.Roles) }) {
		for _, other := range counted {
			if other.Owner == seat.Owner && other.Admin == seat.Admin && (len(other.Roles) == 0) == (len(seat.Roles) == 0) &&
				!slices.ContainsFunc(other.Roles, func(role string) bool { return !slices.Contains(seat.Roles, role) }) {
				seat.Count -= other.Count
			}
		}
		if seat.Count > 0 {
			counted, missing = append(counted, seat), missing+seat.Count
		}
	}
	return missing
}
