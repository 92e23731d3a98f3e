// Package appedit is what the admins' forms that edit an app share: finding what the address names, merging with others'
// changes, and confirming. Each change goes through apps.Store, as an app file does.
package appedit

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
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	views "remit/views/admin"
	"remit/views/ui"
)

// NewName stands in an address for something that has no name yet. No name can start with an underscore.
const NewName = "_new"

// Editor makes the changes that forms ask for.
type Editor struct {
	*page.Pages
	apps *apps.Store
	gate *gate.Gate
}

// NewEditor returns an Editor.
func NewEditor(pages *page.Pages, store *apps.Store, gate *gate.Gate) Editor {
	return Editor{pages, store, gate}
}

// App is the app that the address names.
func App(c echo.Context) *catalog.App { return handlers.Who(c).Viewer.App }

// Named finds what a parameter of the route names.
func Named[T any](c echo.Context, kind string, find func(string) *T) (*T, error) {
	if found := find(c.Param(kind)); found != nil {
		return found, nil
	}
	return nil, fault.New(fault.NotFound, "There is no such %s.", kind)
}

// On returns an edit of the app that finds what the route's parameter kind names, and edits that. An example of find is
// (*catalog.App).Agent.
func On[T any](c echo.Context, kind string, find func(*catalog.App, string) *T, edit func(*catalog.App, *T)) func(*catalog.App) error {
	return func(app *catalog.App) error {
		found, err := Named(c, kind, func(name string) *T { return find(app, name) })
		if err == nil {
			edit(app, found)
		}
		return err
	}
}

// Change is what one form does to the request's app.
type Change struct {
	Edit func(*catalog.App) error
	// Path is where the edited thing stands in the app file, and Form the page that errors return to.
	Path string
	Form echo.HandlerFunc
	// Next is where it leads, and Back where cancelling a confirmation does.
	Next, Back string
	// Confirm asks first even if no data would be lost.
	Confirm bool
	// Warnings are shown beside the plan's own, when it asks.
	Warnings []string
	// Then, if set, runs in the change's transaction, once the tables match the app.
	Then func(*database.Tx, *catalog.App) error
}

// Apply makes a change. One that destroys data, or renames what a script mentions, is first shown,
// and made only if it then still does just that.
func (h Editor) Apply(c echo.Context, ch Change) error {
	plan, err := h.ChangeApp(c, ch.Edit, apps.Options{DryRun: ch.Confirm, SpareScripts: true, Then: ch.Then})
	if errors.Is(err, apps.ErrDataLoss) || errors.Is(err, apps.ErrMentioned) || (err == nil && ch.Confirm) {
		if shown := page.Digest(fmt.Sprint(plan.Steps)); page.Text(c, ui.DigestField) != shown {
			return h.Show(c, views.Confirm(ch.Confirmation(c, plan, shown)))
		}
		plan, err = h.ChangeApp(c, ch.Edit, apps.Options{AllowDataLoss: true, Then: ch.Then})
	}
	if err != nil {
		return page.AgainAt(c, err, ch.Path, ch.Form)
	}
	return h.Done(c, ch.Next, Outcome(plan))
}

// Confirmation shows the change's plan. Confirming it sends the form again, with digest.
func (ch Change) Confirmation(c echo.Context, plan *apps.Plan, digest string) views.Confirmation {
	shown := views.Confirmation{Action: c.Request().URL.EscapedPath(), Sent: page.Posted(c), Digest: digest, Warnings: slices.Concat(ch.Warnings, plan.Warnings), Back: ch.Back}
	for _, step := range plan.Steps {
		shown.Steps = append(shown.Steps, step.Text)
		if step.Loss != "" {
			shown.Losses = append(shown.Losses, step.Loss)
		}
	}
	return shown
}

// Outcome says what a change did.
func Outcome(plan *apps.Plan) string {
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
