package design

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
	"remit/models"
	views "remit/views/admin"
	"remit/views/data"
	"remit/views/ui"
)

func (h Handler) AppList(c echo.Context) error {
	return h.Show(c, views.Apps(page.Form(c, "/apps", nil)))
}

// newApp reads a new app's name and address. Its days begin where the admin's do.
func newApp(c echo.Context) *catalog.App {
	name := page.Text(c, "name")
	slug := sheet.Name(name, "app")
	return &catalog.App{Name: name, Slug: cmp.Or(page.Identifier(c, "app"), slug[:min(len(slug), 40)]), Timezone: page.Zone(c).String()}
}

func (h Handler) CreateApp(c echo.Context) error {
	plan, err := h.Apps.Create(c.Request().Context(), handlers.Who(c).Actor(), newApp(c), apps.Options{})
	if err != nil {
		return page.Again(c, err, h.AppList)
	}
	return h.Done(c, ui.AppPath(plan.After), "")
}

func (h Handler) Home(c echo.Context) error {
	viewer := handlers.Who(c).Viewer
	waiting, err := h.Entries(c, actionlog.Query{Viewers: []*policy.Access{viewer}, ToDecide: true, Limit: 5})
	if err != nil {
		return err
	}
	recent, err := h.Entries(c, actionlog.Query{Viewers: []*policy.Access{viewer}, Notable: true, Limit: 10})
	if err != nil {
		return err
	}
	var checklist []ui.Step
	if viewer.Admin() {
		if checklist, err = h.checklist(c, viewer.App); err != nil {
			return err
		}
	}
	return h.Show(c, data.Home(waiting, recent, checklist, playbook.Buttons(viewer, "")))
}

// checklist is empty once every step is done.
func (h Handler) checklist(c echo.Context, app *catalog.App) ([]ui.Step, error) {
	keys, err := h.Auth.Keys(c.Request().Context(), app.UID)
	connect := page.Here(c, "agents")
	if len(app.Agents) > 0 {
		connect = page.Here(c, "agents", app.Agents[0].Name, "connect")
	}
	called := slices.ContainsFunc(keys, func(key models.AgentKey) bool { return key.LastUsedAt != nil })
	steps := append(ui.SetupSteps(app), ui.Step{Text: "Connect a client, and make the first call", Path: connect, Done: called})
	if ui.NextStep(steps) == nil {
		return nil, err
	}
	return steps, err
}

func (h Handler) AppSettings(c echo.Context) error {
	settings := page.Editor(c, page.Here(c, "settings"), appValues(appedit.App(c)))
	return h.Show(c, views.AppSettings(settings, page.Form(c, page.Here(c, "settings", "delete"), nil)))
}

func appValues(app *catalog.App) url.Values {
	return url.Values{"name": {app.Name}, "timezone": {app.Timezone}, "approval_expiry": {app.ApprovalExpiry}}
}

func (h Handler) SaveApp(c echo.Context) error {
	return h.Merged(c, appedit.OfApp(appValues), h.AppSettings, h.saveApp)
}

func (h Handler) saveApp(c echo.Context) error {
	return h.Apply(c, appedit.Change{Form: h.AppSettings, Next: page.Here(c, "settings"), Edit: func(app *catalog.App) error {
		app.Name = page.Text(c, "name")
		app.Timezone = page.Text(c, "timezone")
		app.ApprovalExpiry = page.Text(c, "approval_expiry")
		return nil
	}})
}

func (h Handler) AppFile(c echo.Context) error {
	file, err := appfile.Export(appedit.App(c))
	if err != nil {
		return err
	}
	page.Download(c, appedit.App(c).Slug+".yaml")
	return c.Blob(http.StatusOK, "application/yaml; charset=utf-8", file)
}

func (h Handler) DeleteApp(c echo.Context) error {
	app := appedit.App(c)
	if page.Text(c, "confirm") != app.Slug {
		return page.Again(c, fault.Field("confirm", "must be %s", app.Slug), h.AppSettings)
	}
	left, err := h.Apps.DeleteWith(c.Request().Context(), handlers.Who(c).Actor(), app.UID, apps.Options{Gone: page.Ticked(c, "gone")})
	if err != nil {
		return page.Again(c, err, h.AppSettings)
	}
	return h.Done(c, "/apps", strings.Join(append([]string{app.Name + " is deleted."}, left...), " But "))
}
