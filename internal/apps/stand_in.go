package apps

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

// maxStandIn is the longest that one person may stand in for another before they are named again.
const maxStandIn = 366 * 24 * time.Hour

// PutStandIn names a person's stand-in, who has yet to accept, in place of any that they had. With nil, they have none.
func PutStandIn(app *catalog.App, person, standIn *models.Person, until time.Time) error {
	now := time.Now()
	app.StandIns = slices.DeleteFunc(app.StandIns, func(s *catalog.StandIn) bool { return s.For.UID == person.UID || !s.Until.After(now) })
	switch {
	case standIn == nil:
		return nil
	case standIn.UID == person.UID:
		return fault.Field("email", "must be someone else")
	case standIn.Disabled || (!standIn.Admin && app.Member(standIn.Email) == nil):
		return ErrNoStandIn
	case !until.After(now) || until.Sub(now) > maxStandIn:
		return fault.Field("until", "must be a day from today to a year from now")
	}
	app.StandIns = append(app.StandIns, &catalog.StandIn{
		For: catalog.Someone{UID: person.UID, Email: person.Email}, By: catalog.Someone{UID: standIn.UID, Email: standIn.Email}, Until: until.UTC(),
	})
	return nil
}

// AnswerStandIn is a person's word on standing in for another. To decline ends it.
func AnswerStandIn(app *catalog.App, person *models.Person, principal uuid.UUID, accept bool) error {
	standIn := app.StandInFor(principal, time.Now())
	if standIn == nil || standIn.By.UID != person.UID {
		return fault.New(fault.Conflict, "You are no longer named as their stand-in.")
	}
	if standIn.Accepted = accept; !accept {
		app.StandIns = without(app.StandIns, standIn)
	}
	return nil
}

// ErrNoStandIn answers alike for a person who does not exist and one who has no place in the app.
var ErrNoStandIn = fault.Field("email", "must be that of a member of this app")
