package playbooks

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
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
	ctx, app := c.Request().Context(), appedit.App(c)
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
	rows, err := h.playbookRows(c, appedit.App(c).Playbooks...)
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
	return h.Show(c, views.Playbooks(rows, options, page.Editor(c, page.Here(c, "templates"), templateValues(appedit.App(c), c.QueryParam("template")))))
}

func templateValues(app *catalog.App, name string) url.Values {
	template := cmp.Or(app.Template(name), &catalog.Text{})
	return url.Values{"name": {template.Name}, "text": {template.Text}}
}

func (h Handler) SaveTemplate(c echo.Context) error {
	// A name that was typed in place of the one shown stands for a template of which the form showed nothing.
	name := page.Identifier(c, "name")
	if shown := page.WasShown(c); shown != nil && shown.Get("name") != name && page.Text(c, "text") != "" {
		page.Posted(c).Set(ui.ShownField, page.Shown(url.Values{"name": {name}, "text": {""}}))
	}
	stored := appedit.OfApp(func(app *catalog.App) url.Values {
		values := templateValues(app, page.WasShown(c).Get("name"))
		values["name"] = page.WasShown(c)["name"]
		return values
	})
	return h.Merged(c, stored, h.PlaybookList, h.saveTemplate)
}

func (h Handler) saveTemplate(c echo.Context) error {
	typed := catalog.Text{Name: page.Identifier(c, "name"), Text: page.Lines(c, "text")}
	return h.Apply(c, appedit.Change{Path: "templates." + typed.Name, Form: h.PlaybookList, Next: page.Here(c, "playbooks"), Edit: func(app *catalog.App) error {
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
	if c.Param("playbook") != appedit.NewName {
		stored, err := appedit.Named(c, "playbook", appedit.App(c).Playbook)
		if err != nil {
			return err
		}
		rows, err := h.playbookRows(c, stored)
		if err != nil {
			return err
		}
		if values, err = playbookValues(c, appedit.App(c)); err != nil {
			return err
		}
		p.PlaybookRow = rows[0]
		p.HookURL = h.PublicURL.JoinPath(appedit.App(c).Slug, "hooks", stored.Name).String()
		if p.Runs, err = h.Playbooks.Runs(c.Request().Context(), appedit.App(c), stored.Name, c.QueryParam("cursor"), runsShown); err != nil {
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
	stored, err := appedit.Named(c, "playbook", app.Playbook)
	if err != nil {
		return nil, err
	}
	source, err := appfile.ExportPlaybook(stored)
	return url.Values{"source": {string(source)}}, err
}

func (h Handler) SavePlaybook(c echo.Context) error {
	if c.Param("playbook") == appedit.NewName {
		return h.savePlaybook(c)
	}
	return h.Merged(c, func(app *catalog.App) (url.Values, error) { return playbookValues(c, app) }, h.Playbook, h.savePlaybook)
}

func (h Handler) savePlaybook(c echo.Context) error {
	name, isNew := c.Param("playbook"), c.Param("playbook") == appedit.NewName
	if isNew {
		name = page.Identifier(c, "name")
	}
	typed, file, err := appfile.ParsePlaybook(name, []byte(page.Lines(c, "source")))
	if err == nil {
		err = file.Locate(playbook.Inspector{Toolbox: h.Toolbox}.Playbook(appedit.App(c), typed))
	}
	if err != nil {
		return page.Again(c, fault.Field("source", "%v", err), h.Playbook)
	}
	return h.Apply(c, appedit.Change{Path: "playbooks." + name, Form: h.Playbook, Next: page.Here(c, "playbooks", name), Edit: func(app *catalog.App) error {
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
	return h.Apply(c, appedit.Change{Form: h.Playbook, Next: page.Next(c, page.Here(c, "playbooks")),
		Edit: appedit.On(c, "playbook", (*catalog.App).Playbook, func(_ *catalog.App, p *catalog.Playbook) { p.Paused = page.Ticked(c, "paused") })})
}

func (h Handler) DropPlaybook(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Playbook, Next: page.Here(c, "playbooks"), Back: page.Here(c, "playbooks", c.Param("playbook")),
		Edit: appedit.On(c, "playbook", (*catalog.App).Playbook, apps.DropPlaybook)})
}

func (h Handler) Simulate(c echo.Context) error {
	stored, err := appedit.Named(c, "playbook", appedit.App(c).Playbook)
	if err != nil {
		return err
	}
	simulation, err := h.Playbooks.Simulate(c.Request().Context(), handlers.Who(c).Viewer, stored)
	if err != nil {
		return page.Again(c, err, h.Playbook)
	}
	return h.Show(c, views.Simulation(stored, replayOf(simulation)))
}

// replayOf keeps the runs that would have done something, or have something to say.
func replayOf(simulation *playbook.Simulation) views.Replay {
	replay := views.Replay{Firings: simulation.Firings, Replayed: len(simulation.Runs)}
	for _, run := range simulation.Runs {
		shown := views.ReplayedRun{Run: run.Run}
		for _, step := range run.Notable() {
			shown.Steps = append(shown.Steps, views.ReplayedStep{Path: step.Path, Card: step.Card, Waits: step.Waits})
		}
		if len(shown.Steps) > 0 || run.Message != "" {
			replay.Runs = append(replay.Runs, shown)
		}
	}
	return replay
}
