package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actionlog"
	"remit/internal/apps"
	"remit/internal/auth"
	"remit/internal/budget"
	"remit/internal/catalog"
	"remit/internal/gate"
	"remit/internal/policy"
	"remit/internal/toolbox"
	"remit/internal/tools/records"
	"remit/internal/tools/remote"
	"remit/views"
)

func (h Handler) Agents(c echo.Context) error {
	return h.Show(c, views.Agents(page.Form(c, page.Here(c, "agents"), nil)))
}

func (h Handler) CreateAgent(c echo.Context) error {
	name := identifier(c, "name")
	return h.apply(c, change{path: "agents." + name, form: h.Agents, next: page.Here(c, "agents", name), edit: func(app *catalog.App) error {
		app.Agents = append(app.Agents, &catalog.Agent{Name: name, Roles: page.Posted(c)["roles"]})
		return nil
	}})
}

// holding is what the route's agent may do.
func (h Handler) holding(c echo.Context) (*gate.Holding, error) {
	agent, err := named(c, "agent", currentApp(c).Agent)
	if err != nil {
		return nil, err
	}
	return h.Gate.Holding(c.Request().Context(), gate.Caller{App: currentApp(c).UID, Agent: agent.UID})
}

func agentPath(c echo.Context, parts ...string) string {
	return page.Here(c, append([]string{"agents", c.Param("agent")}, parts...)...)
}

func (h Handler) Agent(c echo.Context) error { return h.agent(c, views.Secret{}) }

func (h Handler) agent(c echo.Context, created views.Secret) error {
	holding, err := h.holding(c)
	if err != nil {
		return err
	}
	keys, err := h.Auth.Keys(c.Request().Context(), holding.App.UID)
	if err != nil {
		return err
	}
	agent := holding.Agent
	p := views.AgentPage{
		Holding: holding, Created: created, Key: page.Form(c, agentPath(c, "keys"), nil), Why: views.Form{Values: c.QueryParams()},
		Settings: page.Form(c, agentPath(c), url.Values{
			"name": {agent.Name}, "roles": agent.Roles, "auto_approve": page.Flag(agent.AutoApprove), "instructions": {agent.Instructions},
			"rate_limit": {agent.RateLimit},
		}),
	}
	if p.Meters, err = budget.Meters(c.Request().Context(), h.DB.Pool, holding.App, agent); err != nil {
		return err
	}
	p.Budget = budgetForm(c)
	for _, key := range keys {
		if key.AgentUID == agent.UID {
			p.Keys = append(p.Keys, key.Credential)
		}
	}
	if asked := strings.TrimSpace(c.QueryParam("why")); asked != "" {
		p.Can, p.Answer = h.explain(holding, asked)
	}
	return h.Show(c, views.Agent(p))
}

// explain answers for an action, or for a tool by the action behind it.
func (h Handler) explain(holding *gate.Holding, asked string) (can bool, lines []string) {
	actions := map[string]string{actionlog.ShareChart: policy.ShareCharts}
	for _, table := range holding.App.Tables {
		for _, op := range catalog.Ops() {
			actions[records.Name(table, op)] = policy.TableAction(table, op)
		}
	}
	for _, name := range catalog.RegistryTools() {
		actions[name] = policy.UseTool(name)
	}
	for _, endpoint := range holding.App.Endpoints {
		actions[h.Endpoints.Tool(endpoint).Name] = endpoint.Action
	}
	for _, bound := range remote.BoundTo(holding.App) {
		actions[bound.As] = bound.Action()
	}
	action, tool := cmp.Or(actions[asked], asked), holding.Tools().Get(asked)
	switch {
	case actions[asked] == "" && tool != nil && !holding.Agent.Paused:
		can, lines = true, []string{"It holds " + asked + ", which follows from its other tools."}
	case actions[asked] == "" && apps.OwnTool(asked):
		return false, []string{asked + " follows from other tools: analysis from a table that it may list, revertChanges and applyChanges from one that it may write, " +
			"and awaitApproval from a call that can wait. A paused agent can call none."}
	default:
		can, lines = holding.Explain(action)
	}
	if i := slices.IndexFunc(holding.Tools().All, func(t *toolbox.Tool) bool { return actions[t.Name] == action }); i >= 0 {
		tool = holding.Tools().All[i]
	}
	if !can || tool == nil {
		return can, lines
	}
	if verdict := holding.Usually(tool.Name, tool.Risk); !verdict.Runs {
		return true, append([]string{"It can, by " + tool.Name + ", but each call waits for a person. " + verdict.Reason}, lines...)
	}
	return true, append([]string{"It can, by " + tool.Name + "."}, lines...)
}

func onAgent(c echo.Context, edit func(*catalog.App, *catalog.Agent)) func(*catalog.App) error {
	return func(app *catalog.App) error {
		agent, err := named(c, "agent", app.Agent)
		if err == nil {
			edit(app, agent)
		}
		return err
	}
}

func (h Handler) SaveAgent(c echo.Context) error {
	name := identifier(c, "name")
	return h.apply(c, change{path: "agents." + name, form: h.Agent, next: page.Here(c, "agents", name), edit: onAgent(c, func(app *catalog.App, agent *catalog.Agent) {
		apps.RenameAgent(app, agent, name)
		agent.Roles, agent.AutoApprove, agent.Instructions = page.Posted(c)["roles"], page.Ticked(c, "auto_approve"), page.Lines(c, "instructions")
		agent.RateLimit = page.Text(c, "rate_limit")
	})})
}

func (h Handler) PauseAgent(c echo.Context) error {
	return h.apply(c, change{form: h.Agent, next: page.Next(c, agentPath(c)), edit: onAgent(c, func(_ *catalog.App, agent *catalog.Agent) { agent.Paused = page.Ticked(c, "paused") })})
}

func (h Handler) DropAgent(c echo.Context) error {
	return h.apply(c, change{confirm: true, form: h.Agent, next: page.Here(c, "agents"), back: agentPath(c), edit: onAgent(c, apps.DropAgent)})
}

func (h Handler) newKey(c echo.Context) (views.Secret, error) {
	agent, err := named(c, "agent", currentApp(c).Agent)
	if err != nil {
		return views.Secret{}, err
	}
	expires, err := auth.ParseExpiry(page.Text(c, "expires"))
	if err != nil {
		return views.Secret{}, err
	}
	key, err := h.Auth.CreateKey(c.Request().Context(), handlers.Who(c).Actor(), currentApp(c), agent, expires)
	return views.Secret{About: "This is the new key of " + agent.Name + ".", Text: key}, err
}

func (h Handler) CreateKey(c echo.Context) error {
	key, err := h.newKey(c)
	if err != nil {
		return page.Again(c, err, h.Agent)
	}
	return h.agent(c, key)
}

func (h Handler) RevokeKey(c echo.Context) error {
	if err := h.Auth.RevokeKey(c.Request().Context(), handlers.Who(c).Actor(), c.Param("uid")); err != nil {
		return page.Again(c, err, h.Agent)
	}
	return h.Done(c, agentPath(c), "The key is revoked.")
}
