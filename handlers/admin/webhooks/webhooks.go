// Package webhooks is the page on which admins add and remove an app's webhooks, and see their deliveries.
package webhooks

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/work/webhooks"
	"remit/models"
	views "remit/views/admin"
	"remit/views/ui"
)

// Handler serves the page.
type Handler struct {
	appedit.Editor
	Gate     *gate.Gate
	Secrets  *secrets.Store
	Webhooks *webhooks.Service
}

func here(c echo.Context) string { return page.Here(c, "webhooks") }

func (h Handler) List(c echo.Context) error {
	return h.show(c, views.WebhooksPage{Form: page.Form(c, here(c), nil)})
}

func (h Handler) show(c echo.Context, p views.WebhooksPage) (err error) {
	ctx, app := c.Request().Context(), appedit.App(c)
	for _, hook := range app.Webhooks {
		health, err := h.Webhooks.Health(ctx, app, hook)
		if err != nil {
			return err
		}
		p.Hooks = append(p.Hooks, views.Webhook{Hook: hook, Waiting: health.Waiting, Failed: health.Failed, Problem: health.Problem})
	}
	if p.Secrets, err = h.Secrets.List(ctx); err != nil {
		return err
	}
	if p.Deliveries, p.Next, err = h.Webhooks.List(ctx, app, c.QueryParam("cursor")); err != nil {
		return err
	}
	return h.Show(c, views.Webhooks(p))
}

// Add makes a webhook and, unless it is given one, its secret, which is then shown once.
func (h Handler) Add(c echo.Context) error {
	hook := catalog.Hook{Name: page.Text(c, "name"), URL: page.Text(c, "url"), Secret: page.Text(c, "secret")}
	for _, event := range page.Posted(c)["events"] {
		hook.Events = append(hook.Events, models.Event(event))
	}
	var options apps.Options
	var made string
	if hook.Secret == "" {
		hook.Secret, made = "webhook_"+strings.ToLower(rand.Text()[:10]), webhooks.NewSecret()
		options.Then = func(tx *database.Tx, _ *catalog.App) error {
			return h.Secrets.Put(c.Request().Context(), tx, hook.Secret, made)
		}
	}
	plan, err := h.ChangeApp(c, func(app *catalog.App) error {
		app.Webhooks = append(app.Webhooks, &hook)
		return nil
	}, options)
	if err != nil {
		return page.AgainAt(c, err, "webhooks."+hook.Name, h.List)
	}
	if made == "" {
		return h.Done(c, here(c), appedit.Outcome(plan))
	}
	page.Made(c, here(c))
	who := handlers.Who(c)
	who.Viewer = h.Gate.Viewer(plan.After, who.Person)
	return h.show(c, views.WebhooksPage{
		Form: ui.Form{Action: here(c)}, Made: ui.Secret{About: "The requests to " + hook.Name + " are signed with this secret.", Text: made},
	})
}

// Remove asks first, since what waits for the webhook is then never sent.
func (h Handler) Remove(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.List, Next: here(c), Back: here(c),
		Edit: appedit.On(c, "webhook", (*catalog.App).Hook, func(app *catalog.App, hook *catalog.Hook) {
			app.Webhooks = slices.DeleteFunc(app.Webhooks, func(other *catalog.Hook) bool { return other == hook })
		})})
}

func (h Handler) Retry(c echo.Context) error {
	hook, err := appedit.Named(c, "webhook", appedit.App(c).Hook)
	if err != nil {
		return err
	}
	count, err := h.Webhooks.Retry(c.Request().Context(), handlers.Who(c).Actor(), appedit.App(c), hook)
	if err != nil {
		return err
	}
	return h.Done(c, here(c), "Remit is trying "+catalog.Count(count, "event")+" again.")
}
