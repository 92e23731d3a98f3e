package appedit

import (
	"errors"
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
)

const mergedKey = "merged"

// errOvertaken means that the app changed between the merging of a form and its saving.
var errOvertaken = errors.New("the app has changed")

// Stored gives what a form would show if it were opened on a version of the app.
type Stored func(*catalog.App) (url.Values, error)

// StoredIn is for a form that edits what a parameter of the route names.
func StoredIn[T any](c echo.Context, kind string, find func(*catalog.App, string) *T, values func(*T) url.Values) Stored {
	return func(app *catalog.App) (url.Values, error) {
		found, err := Named(c, kind, func(name string) *T { return find(app, name) })
		if err != nil {
			return nil, err
		}
		return values(found), nil
	}
}

// OfApp is for a form that edits the app itself.
func OfApp(values func(*catalog.App) url.Values) Stored {
	return func(app *catalog.App) (url.Values, error) { return values(app), nil }
}

// Merged merges a posted page.Editor with what is stored now, and calls save. If the app changes in between it does
// both again. If the person and someone else changed the same field, it shows form.
func (h Editor) Merged(c echo.Context, now Stored, form, save echo.HandlerFunc) error {
	c.Set(mergedKey, true)
	for who := handlers.Who(c); ; {
		values, err := now(App(c))
		if err != nil {
			return err
		}
		if err := page.Merge(c, values); err != nil {
			return page.Again(c, err, form)
		}
		if err := save(c); !errors.Is(err, errOvertaken) {
			return err
		}
		app, err := h.apps.Get(c.Request().Context(), App(c).UID.String())
		if err != nil {
			return err
		}
		who.Viewer = h.gate.Viewer(app, who.Person)
	}
}

// ChangeApp edits the request's app. A merged form may edit only the version that it was merged with.
func (h Editor) ChangeApp(c echo.Context, edit func(*catalog.App) error, options apps.Options) (*apps.Plan, error) {
	return h.apps.Change(c.Request().Context(), handlers.Who(c).Actor(), App(c).UID, options, func(app *catalog.App) error {
		if c.Get(mergedKey) != nil && app.Version != App(c).Version {
			return errOvertaken
		}
		return edit(app)
	})
}
