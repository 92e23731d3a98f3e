package actionlog

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/policy"
	"remit/models"
)

// Who may see and decide an action is said twice here: in Go for one action, and in SQL for lists. A test holds them together.

// MayDecide reports whether an action is the person's to decide, whatever its status. Under rules, that lets an admin
// skip it, but whether their approval counts is for its panel to say.
func MayDecide(action *models.Action, viewer *policy.Access) bool {
	switch {
	case viewer.Agent != nil || !viewer.Member() || !same(action.AppUID, &viewer.App.UID):
		return false
	case viewer.Admin():
		return true
	case action.Ruling != nil:
		return policy.Panel{App: viewer.App, Action: action, Now: time.Now()}.Counts(viewer.Person)
	case action.OwnerUID != nil:
		return *action.OwnerUID == viewer.Person.UID
	}
	return action.AgentUID != nil && viewer.Allows(policy.DecideApprovals)
}

// MaySee reports whether a person may know of an action: one that they have a part in, or any if they read the log.
func MaySee(action *models.Action, viewer *policy.Access) bool {
	return hasPart(action, viewer) || (same(action.AppUID, &viewer.App.UID) && viewer.ReadsLog())
}

// hasPart reports whether an action is a person's to decide, or they asked for it or decided it.
func hasPart(action *models.Action, viewer *policy.Access) bool {
	if !viewer.Member() || !same(action.AppUID, &viewer.App.UID) {
		return false
	}
	person := viewer.Person.UID
	return MayDecide(action, viewer) || same(action.PersonUID, &person) || same(action.DecidedByUID, &person) ||
		action.Ruling.Requested(person) || action.Ruling.Approved(person)
}

// MayWithdraw reports whether a person may take back a held call that they asked for, and cannot simply skip.
func MayWithdraw(action *models.Action, viewer *policy.Access) bool {
	return action.Status == models.Pending && viewer.Agent == nil && MaySee(action, viewer) &&
		(action.Ruling.Requested(viewer.Person.UID) || MadeBy(action, viewer))
}

// visibleTo adds to some alternatives those by which a member who is no admin decides an action or, unless toDecide is set, sees it.
func visibleTo(either, blank *gorm.DB, viewer *policy.Access, toDecide bool) *gorm.DB {
	app, person := viewer.App.UID, viewer.Person.UID
	either = either.Or("app_uid = ? AND owner_uid = ? AND ruling IS NULL", app, person)
	if viewer.Allows(policy.DecideApprovals) {
		either = either.Or("app_uid = ? AND owner_uid IS NULL AND agent_uid IS NOT NULL AND ruling IS NULL", app)
	}
	either = either.Or(seated(blank, viewer))
	if toDecide {
		return either
	}
	return either.Or("app_uid = ? AND ? IN (person_uid, decided_by_uid)", app, person).
		Or("app_uid = ? AND ruling IS NOT NULL AND (ruling @> ? OR ruling @> ?)", app, requestedBy(person), approvedBy(person))
}

// seated is the condition that rules hold an action, and give the viewer a say.
func seated(blank *gorm.DB, viewer *policy.Access) *gorm.DB {
	voice := policy.VoiceOf(viewer.App, viewer.Person, time.Now(), nil)
	say := blank.Where("owner_uid IN ?", voice.Of)
	for _, rule := range viewer.App.Rules {
		if voice.Approves(rule) {
			say = say.Or("ruling @> ?", holding(models.RuleMatch{Name: rule.Name}))
		} else if voice.StepsIn(rule) {
			say = say.Or("ruling @> ? AND coalesce(decided_at, ?) >= created_at + make_interval(secs => ?)",
				holding(models.RuleMatch{Name: rule.Name}), time.Now(), rule.Escalate.Wait().Seconds())
		}
		for i := 0; rule.Owner != "" && i < len(voice.Of); i++ {
			say = say.Or("ruling @> ?", holding(models.RuleMatch{Name: rule.Name, Owners: voice.Of[i : i+1]}))
		}
	}
	condition := blank.Where("app_uid = ? AND ruling IS NOT NULL", viewer.App.UID).Where(say)
	for _, paired := range voice.Paired {
		condition = condition.Where("NOT ruling @> ?", requestedBy(paired))
	}
	return condition
}

func requestedBy(person uuid.UUID) string { return fmt.Sprintf(`{"requesters": [%q]}`, person) }
func approvedBy(person uuid.UUID) string  { return fmt.Sprintf(`{"approvals": [{"by": %q}]}`, person) }
