package design

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/org/sources"
	"remit/internal/platform/fault"
	views "remit/views/admin"
	"remit/views/ui"
)

func sourcePath(name string) string { return ui.SourcesPath + "/" + url.PathEscape(name) }

func shownSource(health *sources.Health) views.Source {
	return views.Source{
		Name: health.Name, Address: health.Address(), State: health.State(), Reached: health.Problem == "",
		Faults: health.Faults(), Facts: health.Facts(), Apps: health.Apps,
	}
}

func (h Handler) SourceList(c echo.Context) error {
	all, err := h.Sources.List(c.Request().Context())
	if err != nil {
		return err
	}
	shown := make([]views.Source, len(all))
	for i, health := range all {
		shown[i] = shownSource(health)
	}
	return h.Show(c, views.Sources(shown, page.Form(c, ui.SourcesPath, nil)))
}

func (h Handler) AddSource(c echo.Context) error {
	ctx, name := c.Request().Context(), page.Identifier(c, "source")
	if strings.ContainsAny(name, ":@") {
		page.Posted(c).Del("source") // a URL in the wrong input must not come back in it
	}
	names, err := h.Sources.Names(ctx)
	if err == nil && slices.Contains(names, name) {
		err = fault.Field("name", "there is already a source called %s; its page takes a new URL", name)
	} else if err == nil {
		err = h.Sources.Add(ctx, handlers.Who(c).Actor(), name, page.Text(c, "url"))
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Fields["name"] != "" {
		err = fault.Field("source", "%s", refusal.Fields["name"])
	}
	if err != nil {
		return page.Again(c, err, h.SourceList)
	}
	return h.Done(c, sourcePath(name), "The source "+name+" is connected.")
}

func (h Handler) SourcePage(c echo.Context) error {
	ctx, name := c.Request().Context(), c.Param("source")
	health, err := h.Sources.Test(ctx, name)
	if err != nil {
		return err
	}
	shown := shownSource(health)
	shown.Link, shown.Grants, shown.Triggers = health.LinkSQL(), health.Needed, health.TriggerSQL()
	var picker views.Picker
	if shown.Reached {
		if picker, err = h.picker(c, name, nil, health.Apps); err != nil {
			return err
		}
	}
	all, err := h.Apps.List(ctx)
	if err != nil {
		return err
	}
	own, defaults := appFor(c, name), url.Values{"read_only": page.Flag(health.ReadsOnly != "")}
	var targets []ui.Option
	if !slices.ContainsFunc(all, func(app *catalog.App) bool { return app.Slug == own.Slug }) {
		targets = append(targets, ui.Opt(own.Slug, "A new app, "+own.Name))
	}
	for _, app := range all {
		targets = append(targets, ui.Opt(app.Slug, app.Name))
	}
	defaults["app"] = append(health.Slugs(), own.Slug)
	return h.Show(c, views.SourcePage(shown, picker, views.SourceForms{
		Attach: page.Form(c, sourcePath(name)+"/attach", defaults), Targets: targets,
		URL: page.Form(c, sourcePath(name), nil), Remove: page.Form(c, sourcePath(name)+"/remove", nil),
	}))
}

// appFor is the new app that a source's page offers for its tables.
func appFor(c echo.Context, source string) *catalog.App {
	return &catalog.App{Slug: source, Name: catalog.Words(source), Timezone: page.Zone(c).String()}
}

// AttachFromSource passes the form on to the chosen app, which it first makes if it is the new one.
func (h Handler) AttachFromSource(c echo.Context) error {
	ctx, own := c.Request().Context(), appFor(c, c.Param("source"))
	if len(page.Posted(c)["tables"]) == 0 {
		return page.Again(c, apps.ErrNoTables, h.SourcePage)
	}
	_, err := h.Apps.Get(ctx, page.Text(c, "app"))
	if errors.Is(err, apps.ErrNoApp) && page.Text(c, "app") == own.Slug {
		_, err = h.Apps.Create(ctx, handlers.Who(c).Actor(), own, apps.Options{})
	}
	if err != nil {
		return page.Again(c, err, h.SourcePage)
	}
	return c.Redirect(http.StatusTemporaryRedirect, "/apps/"+url.PathEscape(page.Text(c, "app"))+"/attach")
}

func (h Handler) ChangeSource(c echo.Context) error {
	ctx, name := c.Request().Context(), c.Param("source")
	if names, err := h.Sources.Names(ctx); err != nil || !slices.Contains(names, name) {
		return h.SourcePage(c) // which says what is wrong
	}
	if err := h.Sources.Add(ctx, handlers.Who(c).Actor(), name, page.Text(c, "url")); err != nil {
		return page.Again(c, err, h.SourcePage)
	}
	return h.Done(c, sourcePath(name), "The new URL works, and is saved.")
}

func (h Handler) RemoveSource(c echo.Context) error {
	left, err := h.Sources.Remove(c.Request().Context(), handlers.Who(c).Actor(), c.Param("source"), page.Ticked(c, "gone"))
	if err != nil {
		return page.Again(c, err, h.SourcePage)
	}
	return h.Done(c, ui.SourcesPath, strings.Join(append([]string{"The source is removed."}, left...), " "))
}
