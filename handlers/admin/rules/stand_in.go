package rules

import (
	"net/url"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/work/notices"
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

// NameStandIn asks someone to stand in for the person, through the end of a day in the app's zone.
func (h Handler) NameStandIn(c echo.Context) error {
	standIn, err := h.Auth.Person(c.Request().Context(), page.Text(c, "email"))
	if err != nil && !fault.From(err).Transient() {
		err = apps.ErrNoStandIn
	}
	if err != nil {
		return page.Again(c, err, h.StandIn)
	}
	day, _ := time.ParseInLocation(time.DateOnly, page.Text(c, "until"), appedit.App(c).Location()) // no day is long past
	person := handlers.Who(c).Person
	ask := func(tx *database.Tx, app *catalog.App) error {
		return notices.Leave(c.Request().Context(), tx, app, standIn, person.Email+" asks you to stand in for them", page.Here(c, "stand-in"))
	}
	return h.changeStandIn(c, standIn.Email+" is asked to accept.", ask, func(app *catalog.App) error {
		return apps.PutStandIn(app, person, standIn, day.AddDate(0, 0, 1))
	})
}

func (h Handler) EndStandIn(c echo.Context) error {
	return h.changeStandIn(c, "Nobody stands in for you.", nil, func(app *catalog.App) error {
		return apps.PutStandIn(app, handlers.Who(c).Person, nil, time.Time{})
	})
}

// AnswerStandIn accepts standing in for someone, or declines or ends that.
func (h Handler) AnswerStandIn(c echo.Context) error {
	principal, _ := uuid.Parse(page.Text(c, "for")) // no uid is nobody's
	return h.changeStandIn(c, "Saved.", nil, func(app *catalog.App) error {
		return apps.AnswerStandIn(app, handlers.Who(c).Person, principal, page.Ticked(c, "accept"))
	})
}

func (h Handler) changeStandIn(c echo.Context, message string, then func(*database.Tx, *catalog.App) error, edit func(*catalog.App) error) error {
	if _, err := h.ChangeApp(c, edit, apps.Options{Then: then}); err != nil {
		return page.Again(c, err, h.StandIn)
	}
	return h.Done(c, page.Here(c, "stand-in"), message)
}
