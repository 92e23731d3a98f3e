package admin

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
	views "remit/views/admin"
	"remit/views/ui"
)

const runsShown = 25

func (h Handler) playbookRows(c echo.Context, playbooks ...*catalog.Playbook) (rows []views.PlaybookRow, err error) {
	ctx, app := c.Request().Context(), currentApp(c)
	states, err := h.Playbooks.States(ctx, app)
	for _, p := range playbooks {
		row := views.PlaybookRow{Playbook: p, State: states[p.Name]}
		if broken := (playbook.Inspector{Toolbox: h.Toolbox}).Playbook(app, p); broken != nil {
			row.Broken = broken.Error()
		}
		missing, missingErr := h.Secrets.MissingOf(ctx, playbook.Secrets(p))
		if len(missing) > 0 {
			row.Broken = "the secret " + missing[0] + " is not set"
		}
		runs, runsErr := h.Playbooks.Runs(ctx, app, p.Name, "", 1)
		if len(runs) > 0 {
			row.Last = runs[0]
		}
		rows, err = append(rows, row), cmp.Or(err, missingErr, runsErr)
	}
	return rows, err
}

func (h Handler) PlaybookList(c echo.Context) error {
	rows, err := h.playbookRows(c, currentApp(c).Playbooks...)
	if err != nil {
		return err
	}
	var options []ui.Option
	files, _ := recipes.ReadDir("recipes") // embedded files cannot fail
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".yaml")
		title, _ := recipe(c, name)
		options = append(options, ui.Option{Value: name, Label: title})
	}
	return h.Show(c, views.Playbooks(rows, options, page.Editor(c, page.Here(c, "templates"), templateValues(currentApp(c), c.QueryParam("template")))))
}

func templateValues(app *catalog.App, name string) url.Values {
	template := cmp.Or(app.Template(name), &catalog.Text{})
	return url.Values{"name": {template.Name}, "text": {template.Text}}
}

func (h Handler) SaveTemplate(c echo.Context) error {
	// A name that was typed in place of the one shown stands for a template of which the form showed nothing.
	name := identifier(c, "name")
	if shown := page.WasShown(c); shown != nil && shown.Get("name") != name && page.Text(c, "text") != "" {
		page.Posted(c).Set(ui.ShownField, page.Shown(url.Values{"name": {name}, "text": {""}}))
	}
	stored := ofApp(func(app *catalog.App) url.Values {
		values := templateValues(app, page.WasShown(c).Get("name"))
		values["name"] = page.WasShown(c)["name"]
		return values
	})
	return h.merged(c, stored, h.PlaybookList, h.saveTemplate)
}

func (h Handler) saveTemplate(c echo.Context) error {
	typed := catalog.Text{Name: identifier(c, "name"), Text: page.Lines(c, "text")}
	return h.apply(c, change{path: "templates." + typed.Name, form: h.PlaybookList, next: page.Here(c, "playbooks"), edit: func(app *catalog.App) error {
		switch stored := app.Template(typed.Name); {
		case strings.TrimSpace(typed.Text) == "":
			app.Templates = slices.DeleteFunc(app.Templates, func(t *catalog.Text) bool { return t == stored })
		case stored == nil:
			app.Templates = append(app.Templates, new(typed))
		default:
			*stored = typed
		}
		return nil
	}})
}

func (h Handler) Playbook(c echo.Context) error {
	p := views.PlaybookPage{PlaybookRow: views.PlaybookRow{Playbook: &catalog.Playbook{}}}
	_, source := recipe(c, c.QueryParam("recipe"))
	values := url.Values{"name": {c.QueryParam("recipe")}, "source": {source}, "paused": page.Flag(true)}
	if c.Param("playbook") != newName {
		stored, err := named(c, "playbook", currentApp(c).Playbook)
		if err != nil {
			return err
		}
		rows, err := h.playbookRows(c, stored)
		if err != nil {
			return err
		}
		if values, err = playbookValues(c, currentApp(c)); err != nil {
			return err
		}
		p.PlaybookRow = rows[0]
		p.HookURL = h.PublicURL.JoinPath(currentApp(c).Slug, "hooks", stored.Name).String()
		if p.Runs, err = h.Playbooks.Runs(c.Request().Context(), currentApp(c), stored.Name, c.QueryParam("cursor"), runsShown); err != nil {
			return err
		}
		if len(p.Runs) == runsShown {
			p.Next = p.Runs[runsShown-1].UID.String()
		}
	}
	p.Form = page.Editor(c, page.Here(c, "playbooks", c.Param("playbook")), values)
	_, _ = fmt.Sscanf(p.Form.Errors["source"], "line %d:", &p.Line) // an error with no line marks none
	return h.Show(c, views.Playbook(p))
}

func playbookValues(c echo.Context, app *catalog.App) (url.Values, error) {
	stored, err := named(c, "playbook", app.Playbook)
	if err != nil {
		return nil, err
	}
	source, err := appfile.ExportPlaybook(stored)
	return url.Values{"source": {string(source)}}, err
}

func (h Handler) SavePlaybook(c echo.Context) error {
	if c.Param("playbook") == newName {
		return h.savePlaybook(c)
	}
	return h.merged(c, func(app *catalog.App) (url.Values, error) { return playbookValues(c, app) }, h.Playbook, h.savePlaybook)
}

func (h Handler) savePlaybook(c echo.Context) error {
	name, isNew := c.Param("playbook"), c.Param("playbook") == newName
	if isNew {
		name = identifier(c, "name")
	}
	typed, file, err := appfile.ParsePlaybook(name, []byte(page.Lines(c, "source")))
	if err == nil {
		err = file.Locate(playbook.Inspector{Toolbox: h.Toolbox}.Playbook(currentApp(c), typed))
	}
	if err != nil {
		return page.Again(c, fault.Field("source", "%v", err), h.Playbook)
	}
	return h.apply(c, change{path: "playbooks." + name, form: h.Playbook, next: page.Here(c, "playbooks", name), edit: func(app *catalog.App) error {
		if stored := app.Playbook(name); stored != nil && !isNew {
			typed.Paused = stored.Paused
			*stored = *typed
		} else {
			typed.Paused, app.Playbooks = page.Ticked(c, "paused"), append(app.Playbooks, typed)
		}
		return nil
	}})
}

func (h Handler) PausePlaybook(c echo.Context) error {
	return h.apply(c, change{form: h.Playbook, next: page.Next(c, page.Here(c, "playbooks")),
		edit: on(c, "playbook", (*catalog.App).Playbook, func(_ *catalog.App, p *catalog.Playbook) { p.Paused = page.Ticked(c, "paused") })})
}

func (h Handler) DropPlaybook(c echo.Context) error {
	return h.apply(c, change{confirm: true, form: h.Playbook, next: page.Here(c, "playbooks"), back: page.Here(c, "playbooks", c.Param("playbook")),
		edit: on(c, "playbook", (*catalog.App).Playbook, apps.DropPlaybook)})
}

func (h Handler) Simulate(c echo.Context) error {
	stored, err := named(c, "playbook", currentApp(c).Playbook)
	if err != nil {
		return err
	}
	simulation, err := h.Playbooks.Simulate(c.Request().Context(), handlers.Who(c).Viewer, stored)
	if err != nil {
		return page.Again(c, err, h.Playbook)
	}
	return h.Show(c, views.Simulation(stored, simulation))
}
