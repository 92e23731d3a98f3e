package playbooks

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/work/playbook"
	views "remit/views/admin"
	"remit/views/ui"
)

func (h Handler) playbookRows(c echo.Context, playbooks ...*catalog.Playbook) (rows []views.PlaybookRow, err error) {
	ctx, app := c.Request().Context(), appedit.App(c)
	states, err := h.Playbooks.States(ctx, app)
	for _, p := range playbooks {
		row := views.PlaybookRow{Playbook: p, State: states[p.Name]}
		if broken := h.Inspector.Playbook(app, p); broken != nil {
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
	return h.Show(c, views.Playbooks(rows, recipeOptions(), page.Editor(c, page.Here(c, "templates"), templateValues(appedit.App(c), c.QueryParam("template")))))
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

func (h Handler) PausePlaybook(c echo.Context) error {
	return h.Apply(c, appedit.Change{Form: h.Playbook, Next: page.Next(c, page.Here(c, "playbooks")),
		Edit: appedit.On(c, "playbook", (*catalog.App).Playbook, func(_ *catalog.App, p *catalog.Playbook) { p.Paused = page.Ticked(c, "paused") })})
}

func (h Handler) DropPlaybook(c echo.Context) error {
	held, runs, err := h.Playbooks.Unfinished(c.Request().Context(), handlers.Who(c).Viewer, c.Param("playbook"))
	if err != nil {
		return err
	}
	var warnings []string
	if held > 0 {
		warnings = append(warnings, "It has "+catalog.Count(held, "held call")+" in the inbox, which can then only be skipped")
	}
	if runs > 0 {
		warnings = append(warnings, "It has "+catalog.Count(runs, "run")+" under way, which will take no further step")
	}
	return h.Apply(c, appedit.Change{Confirm: true, Warnings: warnings, Form: h.Playbook, Next: page.Here(c, "playbooks"), Back: page.Here(c, "playbooks", c.Param("playbook")),
		Edit: appedit.On(c, "playbook", (*catalog.App).Playbook, apps.DropPlaybook)})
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
