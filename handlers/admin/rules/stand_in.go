package rules

import (
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
)

// StandIn shows a person's own, and those for whom they stand in.
func (h Handler) StandIn(c echo.Context) error {
	app, person := appedit.App(c), handlers.Who(c).Person
	shown := views.StandInPage{App: app, Own: app.StandInFor(person.UID, time.Now()), Form: page.Form(c, page.Here(c, "stand-in"), url.Values{})}
	for _, standIn := range app.StandIns {
		if standIn.By.UID == person.UID && standIn.Until.After(time.Now()) {
			shown.For = append(shown.For, standIn)
		}
	}
	return h.Show(c, views.StandIn(shown))
}

// NameStandIn lets someone stand in for the person, through the end of a day in the app's zone.
func (h Handler) NameStandIn(c echo.Context) error {
	standIn, err := h.Auth.Person(c.Request().Context(), page.Text(c, "email"))
	if err != nil && !fault.From(err).Transient() {
		err = apps.ErrNoStandIn
	}
	if err != nil {
		return page.Again(c, err, h.StandIn)
	}
	day, _ := time.ParseInLocation(time.DateOnly, page.Text(c, "until"), appedit.App(c).Location()) // no day is long past
	return h.putStandIn(c, standIn, day.AddDate(0, 0, 1), standIn.Email+" stands in for you.")
}

func (h Handler) EndStandIn(c echo.Context) error {
	return h.putStandIn(c, nil, time.Time{}, "Nobody stands in for you.")
}

func (h Handler) putStandIn(c echo.Context, standIn *models.Person, until time.Time, message string) error {
	_, err := h.ChangeApp(c, func(app *catalog.App) error { return apps.PutStandIn(app, handlers.Who(c).Person, standIn, until) }, apps.Options{})
	if err != nil {
		return page.Again(c, err, h.StandIn)
	}
	return h.Done(c, page.Here(c, "stand-in"), message)
}
