package agents

import (
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate"
	views "remit/views/admin"
	"remit/views/ui"
)

func (h Handler) Agents(c echo.Context) error {
	defaults := url.Values{}
	if app := appedit.App(c); len(app.Agents) == 0 && len(app.Roles) == 1 {
		defaults.Set("roles", app.Roles[0].Name)
	}
	return h.Show(c, views.Agents(page.Form(c, page.Here(c, "agents"), defaults)))
}

func (h Handler) CreateAgent(c echo.Context) error {
	name := page.Identifier(c, "name")
	return h.Apply(c, appedit.Change{Path: "agents." + name, Form: h.Agents, Next: page.Here(c, "agents", name), Edit: func(app *catalog.App) error {
		app.Agents = append(app.Agents, &catalog.Agent{Name: name, Roles: page.Posted(c)["roles"]})
		return nil
	}})
}

// rights are what the route's agent may do.
func (h Handler) rights(c echo.Context) (*gate.Rights, error) {
	agent, err := appedit.Named(c, "agent", appedit.App(c).Agent)
	if err != nil {
		return nil, err
	}
	return h.RightsOf(c, agent)
}

func agentPath(c echo.Context, parts ...string) string {
	return page.Here(c, append([]string{"agents", c.Param("agent")}, parts...)...)
}

func (h Handler) Agent(c echo.Context) error { return h.agent(c, ui.Secret{}) }

func (h Handler) agent(c echo.Context, created ui.Secret) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	keys, err := h.Auth.Keys(c.Request().Context(), rights.App.UID)
	if err != nil {
		return err
	}
	agent := rights.Agent
	p := views.AgentPage{
		Access: rights.Access, Tools: toolRows(rights), Exposure: exposureOf(rights), Summable: apps.Summable(rights.App),
		Created: created, Key: page.Form(c, agentPath(c, "keys"), nil), Why: ui.Form{Values: c.QueryParams()},
		Settings: page.Editor(c, agentPath(c), agentValues(agent)),
	}
	if p.Meters, err = h.Meters(c, rights.App, agent); err != nil {
		return err
	}
	for _, hindrance := range policy.Hindrances(rights.App) {
		if hindrance.Holder == agent.Name || hindrance.Holder == "" && slices.Contains(agent.Roles, hindrance.Role) {
			p.Warnings = append(p.Warnings, hindrance.Text)
		}
	}
	p.Budget = budgetForm(c, agent)
	for _, key := range keys {
		if key.AgentUID == agent.UID {
			p.Keys = append(p.Keys, key.Credential)
		}
	}
	if asked := strings.TrimSpace(c.QueryParam("why")); asked != "" {
		p.Can, p.Answer = h.explain(rights, asked)
	}
	return h.Show(c, views.Agent(p))
}

// toolRows lists the tools that a role gave, and then those that follow from them.
func toolRows(rights *gate.Rights) []views.ToolRow {
	var granted, implied []views.ToolRow
	for _, tool := range rights.Tools().All {
		row := views.ToolRow{
			Name: tool.Name, Title: tool.Title, Risk: tool.Risk, Roles: tool.Roles,
			Listed: rights.Tools().Lists(tool), Runs: rights.Usually(tool.Kind, tool.Risk).Runs,
		}
		if len(tool.Roles) > 0 {
			granted = append(granted, row)
		} else {
			implied = append(implied, row)
		}
	}
	return append(granted, implied...)
}

func agentValues(agent *catalog.Agent) url.Values {
	return url.Values{
		"name": {agent.Name}, "roles": agent.Roles, "auto_approve": page.Flag(agent.AutoApprove), "instructions": {agent.Instructions},
		"rate_limit": {agent.RateLimit},
	}
}

func onAgent(c echo.Context, edit func(*catalog.App, *catalog.Agent)) func(*catalog.App) error {
	return appedit.On(c, "agent", (*catalog.App).Agent, edit)
}

func (h Handler) SaveAgent(c echo.Context) error {
	return h.Merged(c, appedit.StoredIn(c, "agent", (*catalog.App).Agent, agentValues), h.Agent, h.saveAgent)
}

func (h Handler) saveAgent(c echo.Context) error {
	name := page.Identifier(c, "name")
	return h.Apply(c, appedit.Change{Path: "agents." + name, Form: h.Agent, Next: page.Here(c, "agents", name), Edit: onAgent(c, func(app *catalog.App, agent *catalog.Agent) {
		apps.RenameAgent(app, agent, name)
		agent.Roles = page.Posted(c)["roles"]
		agent.AutoApprove = page.Ticked(c, "auto_approve")
		agent.Instructions = page.Lines(c, "instructions")
		agent.RateLimit = page.Text(c, "rate_limit")
	})})
}

func (h Handler) DropAgent(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Agent, Next: page.Here(c, "agents"), Back: agentPath(c), Edit: onAgent(c, apps.DropAgent)})
}
