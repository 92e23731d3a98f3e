package settings

import (
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/org/secrets"
	"remit/internal/work/playbook"
	"remit/models"
	"remit/views/ui"
)

// partOf links to something that an app has: "The playbook chase, in Books".
func partOf(app *catalog.App, kind, name string) ui.Link {
	return ui.Link{Label: "The " + kind + " " + name + ", in " + app.Name, Path: ui.AppPath(app, kind+"s", name)}
}

// secretUsers lists, by secret, all that names one.
func (h Handler) secretUsers(c echo.Context) (map[string][]ui.Link, error) {
	users := map[string][]ui.Link{}
	add := func(user ui.Link, names ...string) {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			users[name] = append(users[name], user)
		}
	}
	for _, viewer := range handlers.Who(c).Viewers {
		app := viewer.App
		for _, endpoint := range app.Endpoints {
			add(partOf(app, "endpoint", endpoint.Name), secrets.Used(endpoint)...)
		}
		for _, p := range app.Playbooks {
			add(partOf(app, "playbook", p.Name), playbook.Secrets(p)...)
		}
		for _, hook := range app.Webhooks {
			add(ui.Link{Label: partOf(app, "webhook", hook.Name).Label, Path: ui.AppPath(app, "webhooks")}, hook.Secret)
		}
	}
	servers, err := h.Apps.Servers(c.Request().Context())
	for _, server := range servers {
		add(ui.Link{Label: "The tool server " + server.Name, Path: ui.ToolServersPath + "/" + server.Name}, secrets.UsedByConnection(server.Connection)...)
	}
	return users, err
}

// callers lists the playbooks with a step that calls or drafts one of some tools.
func callers(app *catalog.App, tools ...string) (links []ui.Link) {
	calls := func(step *catalog.Step) bool {
		return slices.Contains(tools, step.Tool) || slices.Contains(tools, step.ParsedArguments().Get("underlying").Text)
	}
	for _, p := range app.Playbooks {
		if slices.ContainsFunc(p.AllSteps(), calls) {
			links = append(links, partOf(app, "playbook", p.Name))
		}
	}
	return links
}

// senders lists all that sends by the provider of a tool.
func (h Handler) senders(c echo.Context, tool string) (links []ui.Link, err error) {
	for _, viewer := range handlers.Who(c).Viewers {
		app := viewer.App
		for _, agent := range app.Agents {
			if slices.ContainsFunc(agent.Roles, func(role string) bool { return policy.Grants(app.Role(role), policy.UseTool(tool)) }) {
				links = append(links, partOf(app, "agent", agent.Name))
			}
		}
		links = append(links, callers(app, tool)...)
	}
	held, err := h.Log.Count(c.Request().Context(), actionlog.Query{Viewers: handlers.Who(c).Viewers, Status: models.Pending, Tool: tool})
	if held > 0 {
		links = append(links, ui.Link{Label: ui.Count(held, "message") + " in the inbox", Path: "/autopilot"})
	}
	notices := map[string]string{catalog.SendEmail: "The notices that people get by email", catalog.SendSlack: "Notices and decisions in Slack"}
	if notices[tool] != "" {
		links = append(links, ui.Link{Label: notices[tool]})
	}
	return links, err
}

// modelUsers lists all that asks the model.
func modelUsers(c echo.Context) (links []ui.Link) {
	for _, viewer := range handlers.Who(c).Viewers {
		if app := viewer.App; len(app.Agents) > 0 {
			links = append(links, ui.Link{Label: "Chats, and the tools that read text, in " + app.Name, Path: ui.AppPath(app, "chat")})
			links = append(links, callers(app, "digest", "extractFields", "semanticAnalyze")...)
		}
	}
	return links
}
