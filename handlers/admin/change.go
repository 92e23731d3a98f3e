// Package admin is the pages on which admins shape apps and the organization. Each change to an app goes through
// apps.Store, as an app file does.
package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/platform/fault"
	views "remit/views/admin"
)

// newName stands in an address for something that has no name yet. No name can start with an underscore.
const newName = "_new"

// Handler serves the pages.
type Handler struct{ *page.Pages }

func currentApp(c echo.Context) *catalog.App { return handlers.Who(c).Viewer.App }

// named finds what a parameter of the route names.
func named[T any](c echo.Context, kind string, find func(string) *T) (*T, error) {
	if found := find(c.Param(kind)); found != nil {
		return found, nil
	}
	return nil, fault.New(fault.NotFound, "There is no such %s.", kind)
}

// on makes an edit of what a parameter of the route names an edit of its app. find is such as (*catalog.App).Agent.
func on[T any](c echo.Context, kind string, find func(*catalog.App, string) *T, edit func(*catalog.App, *T)) func(*catalog.App) error {
	return func(app *catalog.App) error {
		found, err := named(c, kind, func(name string) *T { return find(app, name) })
		if err == nil {
			edit(app, found)
		}
		return err
	}
}

// change is what one form does to the request's app.
type change struct {
	edit func(*catalog.App) error
	// path is where the edited thing stands in the app file, and form the page that errors return to.
	path string
	form echo.HandlerFunc
	// next is where it leads, and back where cancelling a confirmation does.
	next, back string
	// confirm asks first even if no data would be lost.
	confirm bool
}

// apply makes a change. One that destroys data, or renames what a script mentions, is first shown,
// and made only if it then still does just that.
func (h Handler) apply(c echo.Context, ch change) error {
	plan, err := h.changeApp(c, ch.edit, apps.Options{DryRun: ch.confirm, SpareScripts: true})
	if errors.Is(err, apps.ErrDataLoss) || errors.Is(err, apps.ErrMentioned) || (err == nil && ch.confirm) {
		if shown := page.Digest(fmt.Sprint(plan.Steps)); page.Text(c, "seal") != shown {
			return h.Show(c, views.Confirm(c.Request().URL.EscapedPath(), page.Posted(c), plan.Steps, plan.Warnings, shown, ch.back))
		}
		plan, err = h.changeApp(c, ch.edit, apps.Options{AllowDataLoss: true})
	}
	if err != nil {
		return page.AgainAt(c, err, ch.path, ch.form)
	}
	return h.Done(c, ch.next, outcome(plan))
}

func outcome(plan *apps.Plan) string {
	if len(plan.Steps) == 0 {
		return "Nothing was changed."
	}
	steps := make([]string, len(plan.Steps))
	for i, step := range plan.Steps {
		steps[i] = step.Text
	}
	for _, warning := range plan.Warnings {
		steps = slices.Insert(steps, 1, "but "+warning)
	}
	return "Saved: " + strings.Join(steps, "; ") + "."
}
