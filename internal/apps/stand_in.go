package apps

import (
	"slices"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

// maxStandIn is the longest that one person may stand in for another before they are named again.
const maxStandIn = 366 * 24 * time.Hour

// PutStandIn names a person's stand-in, in place of any that they had. With nil, they have none.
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

// ErrNoStandIn answers alike for a person who does not exist and one who has no place in the app.
var ErrNoStandIn = fault.Field("email", "must be that of a member of this app")
