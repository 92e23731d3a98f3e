package playbooks

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps/appfile"
	"remit/internal/platform/fault"
	views "remit/views/admin"
)

const runsShown = 25

func (h Handler) Playbook(c echo.Context) error { return h.playbook(c, nil) }

func (h Handler) playbook(c echo.Context, replay *views.Replay) error {
	ctx, p := c.Request().Context(), views.PlaybookPage{PlaybookRow: views.PlaybookRow{Playbook: &catalog.Playbook{}}, Replay: replay}
	values, err := h.playbookValues(c, appedit.App(c))
	if err != nil {
		return err
	}
	if stored := appedit.App(c).Playbook(c.Param("playbook")); stored != nil {
		rows, err := h.playbookRows(c, stored)
		if err != nil {
			return err
		}
		p.PlaybookRow, p.HookURL = rows[0], h.PublicURL.JoinPath(appedit.App(c).Slug, "hooks", stored.Name).String()
		if p.Runs, err = h.Playbooks.Runs(ctx, appedit.App(c), stored.Name, c.QueryParam("cursor"), runsShown); err != nil {
			return err
		}
		if p.Rows, err = page.RunRows(c, h.Playbooks, p.Runs...); err != nil {
			return err
		}
		if len(p.Runs) == runsShown {
			p.Next = p.Runs[runsShown-1].UID.String()
		}
	}
	p.Form = page.Editor(c, page.Here(c, "playbooks", c.Param("playbook")), values)
	d, err := h.editor(c, &p, len(p.Form.Errors) > 0 || p.Broken != "")
	if err != nil {
		return err
	}
	p.Fields = d.PlaybookForm
	return h.Show(c, views.Playbook(p))
}

// editor draws the page's form. With blame, each field that is at fault says so.
func (h Handler) editor(c echo.Context, p *views.PlaybookPage, blame bool) (*drawing, error) {
	// The form stays as it was drawn if its edits could not be folded in.
	p.Drawn = strings.ReplaceAll(cmp.Or(p.Form.Values.Get(views.DrawnField), p.Form.Values.Get("source")), "\r\n", "\n")
	shown, file, err := appfile.ParsePlaybook(p.Name, []byte(p.Drawn))
	if err != nil {
		return &drawing{}, nil //nolint:nilerr // the source's own field says why there is no form
	}
	offers, problems := h.Inspector.Guide(appedit.App(c), shown)
	if blame && problems != nil && !p.Form.Values.Has(views.DrawnField) {
		blamed := map[string]string{"source": file.Locate(problems).Error()}
		maps.Copy(blamed, fault.From(problems).Fields)
		maps.Copy(blamed, p.Form.Errors)
		p.Form.Errors = blamed
	}
	return h.drawing(c, shown, p.Form, offers)
}

// playbookValues are those with which the route's editor opens.
func (h Handler) playbookValues(c echo.Context, app *catalog.App) (url.Values, error) {
	if c.Param("playbook") == appedit.NewName {
		source, err := h.recipe(c, c.QueryParam("recipe"))
		return url.Values{"name": {c.QueryParam("recipe")}, "source": {source}, "paused": page.Flag(true)}, err
	}
	stored, err := appedit.Named(c, "playbook", app.Playbook)
	if err != nil {
		return nil, err
	}
	source, err := appfile.PlaybookText(stored)
	return url.Values{"source": {source}}, err
}

// SavePlaybook answers all of the editor's buttons, and what it sends while the admin types. Only Save keeps anything.
func (h Handler) SavePlaybook(c echo.Context) error {
	folded, err := h.fold(c)
	switch do := page.Text(c, "do"); {
	case page.Partial(c):
		return h.follow(c, folded, err)
	case err != nil:
		return page.Again(c, err, h.Playbook)
	case do == "simulate":
		return h.simulate(c)
	case do != "":
		return h.Playbook(c)
	case c.Param("playbook") == appedit.NewName:
		return h.savePlaybook(c)
	}
	return h.Merged(c, func(app *catalog.App) (url.Values, error) { return h.playbookValues(c, app) }, h.Playbook, h.savePlaybook)
}

// follow keeps the form and the YAML alike while one of them is typed in.
func (h Handler) follow(c echo.Context, folded folding, failure error) error {
	p := views.PlaybookPage{PlaybookRow: views.PlaybookRow{Playbook: &catalog.Playbook{}}, Form: page.Form(c, page.Here(c, "playbooks", c.Param("playbook")), nil)}
	if failure != nil {
		p.Form.Errors = fault.From(failure).Fields
	}
	d, err := h.editor(c, &p, true)
	if err != nil {
		return err
	}
	p.Fields = d.PlaybookForm
	// Another agent or table brings other options, though the inputs may be the same.
	redraw := failure == nil && (folded.outdates(d) || folded.choseAnew(d))
	return page.Fragment(c, views.PlaybookFollows(p, redraw, failure == nil && folded.rewritten))
}

// typed returns the playbook in the editor, if it could run.
func (h Handler) typed(c echo.Context) (*catalog.Playbook, error) {
	name := c.Param("playbook")
	if name == appedit.NewName {
		name = page.Identifier(c, "name")
	}
	typed, file, err := appfile.ParsePlaybook(name, []byte(page.Lines(c, "source")))
	if err == nil {
		err = file.Locate(h.Inspector.Playbook(appedit.App(c), typed))
	}
	if err != nil {
		return nil, fault.Field("source", "%v", err)
	}
	return typed, nil
}

func (h Handler) savePlaybook(c echo.Context) error {
	typed, err := h.typed(c)
	if err != nil {
		return page.Again(c, err, h.Playbook)
	}
	return h.Apply(c, appedit.Change{Path: "playbooks." + typed.Name, Form: h.Playbook, Next: page.Here(c, "playbooks", typed.Name), Edit: func(app *catalog.App) error {
		stored := app.Playbook(c.Param("playbook"))
		if stored == nil {
			stored = &catalog.Playbook{Paused: page.Ticked(c, "paused")}
			app.Playbooks = append(app.Playbooks, stored)
		}
		was, err := appfile.PlaybookText(stored)
		saved := *typed
		if saved.Paused, saved.Source = stored.Paused, page.Lines(c, "source"); saved.Source == was {
			saved.Source = stored.Source
		}
		*stored = saved
		return err
	}})
}

func (h Handler) simulate(c echo.Context) error {
	typed, err := h.typed(c)
	if err != nil {
		return page.Again(c, err, h.Playbook)
	}
	typed.Name = cmp.Or(typed.Name, appedit.NewName)
	simulation, err := h.Playbooks.Simulate(c.Request().Context(), handlers.Who(c).Viewer, typed)
	if err != nil {
		return page.Again(c, err, h.Playbook)
	}
	return h.playbook(c, new(replayOf(simulation)))
}
