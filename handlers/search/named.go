package search

import (
	"strings"

	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	views "remit/views/search"
	"remit/views/ui"
)

// directory is all that has a name and a page for a person, by kind.
type directory struct{ pages, tables, agents, parts, tools []views.Hit }

// named lists the person's directory.
func (h Handler) named(c echo.Context, frame *ui.Frame, apps []*policy.Access) ([]views.Group, error) {
	var d directory
	for _, place := range frame.Places() {
		d.pages = append(d.pages, views.Hit{Label: place.Label, About: place.About, Path: place.Path, Icon: "file-text"})
	}
	for _, v := range apps {
		d.addPlaces(v)
		if !v.Admin() {
			for _, name := range ui.ChatAgents(v) {
				d.agents = append(d.agents, hitIn(v.App, "bot", name, "Chat", ui.AppPath(v.App, "chat")))
			}
			continue
		}
		d.addParts(v.App)
		if err := h.addAgents(c, &d, v.App); err != nil {
			return nil, err
		}
	}
	return []views.Group{
		{Title: "Pages", Hits: d.pages}, {Title: "Tables", Hits: d.tables}, {Title: "Agents", Hits: d.agents},
		{Title: "Roles, playbooks, rules and endpoints", Hits: d.parts}, {Title: "Tools", Hits: d.tools},
	}, nil
}

func hitIn(app *catalog.App, icon, label, about, path string) views.Hit {
	return views.Hit{Label: label, About: strings.TrimSuffix(app.Name+" · "+fault.Shorten(about, 100), " · "), Path: path, Icon: icon}
}

// addPlaces adds an app, and those of its pages and tables that the person may open.
func (d *directory) addPlaces(v *policy.Access) {
	d.pages = append(d.pages, views.Hit{Label: v.App.Name, About: "App", Path: ui.AppPath(v.App), Icon: "layout-grid"})
	for _, place := range ui.AppPlaces(v) {
		d.pages = append(d.pages, hitIn(v.App, "file-text", place.Label, place.About, place.Path))
	}
	for _, view := range ui.OpenTables(v) {
		d.tables = append(d.tables, hitIn(v.App, "table-2", catalog.Words(view.Table.Name), view.Table.Description, ui.TablePath(view)))
	}
}

// addParts adds an app's roles, playbooks, rules and endpoints, for an admin.
func (d *directory) addParts(app *catalog.App) {
	add := func(icon, kind, section, name string) {
		d.parts = append(d.parts, hitIn(app, icon, name, kind, ui.AppPath(app, section, name)))
	}
	for _, role := range app.Roles {
		add("shield", "Role", "roles", role.Name)
	}
	for _, playbook := range app.Playbooks {
		add("workflow", "Playbook", "playbooks", playbook.Name)
	}
	for _, rule := range app.Rules {
		add("scale", "Rule", "rules", rule.Name)
	}
	for _, endpoint := range app.Endpoints {
		add("square-function", "Endpoint", "endpoints", endpoint.Name)
	}
}

// addAgents adds an app's agents and their tools, for an admin.
func (h Handler) addAgents(c echo.Context, d *directory, app *catalog.App) error {
	for _, agent := range app.Agents {
		d.agents = append(d.agents, hitIn(app, "bot", agent.Name, "", ui.AppPath(app, "agents", agent.Name)))
		rights, err := h.Gate.Rights(c.Request().Context(), gate.Caller{App: app.UID, Agent: agent.UID})
		if fault.Is(err, fault.NotFound) {
			continue // removed a moment ago
		} else if err != nil {
			return err
		}
		for _, tool := range rights.Tools().All {
			// Agents may hold thousands between them, so only those that match are made into hits.
			if ui.Matches(c.QueryParam(ui.SearchField), tool.Name) {
				d.tools = append(d.tools, hitIn(app, "wrench", tool.Name, agent.Name, ui.AppPath(app, "agents", agent.Name, "tools", tool.Name)))
			}
		}
	}
	return nil
}
