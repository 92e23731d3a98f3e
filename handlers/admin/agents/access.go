package agents

import (
	"cmp"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
)

// Access answers who can see or change a table, or one of its columns.
func (h Handler) Access(c echo.Context) error {
	app, p := appedit.App(c), views.AccessPage{}
	if len(app.Tables) == 0 {
		return h.Show(c, views.Access(p))
	}
	if p.Table = app.Table(cmp.Or(c.QueryParam("table"), app.Tables[0].Name)); p.Table == nil {
		return fault.New(fault.NotFound, "There is no such table.")
	}
	p.Column = p.Table.Column(c.QueryParam("column")) // one of the table that was shown before is no choice
	people, err := h.Auth.People(c.Request().Context())
	if err != nil {
		return err
	}
	groups := alike(app, people)
	for _, group := range groups {
		p.People = append(p.People, views.Holder{Name: views.Emails(group), Admin: group[0].Admin, Standing: policy.StandingOf(app, policy.Caller{Person: group[0]}, p.Table)})
	}
	for _, agent := range app.Agents {
		p.Agents = append(p.Agents, views.Holder{Name: agent.Name, Agent: agent, Standing: policy.StandingOf(app, policy.Caller{Agent: agent}, p.Table)})
	}
	for _, endpoint := range app.Endpoints {
		if endpoint.Script == "" {
			continue
		}
		way := views.Way{Name: endpoint.Name, Who: granted(app, groups, endpoint.Action, endpoint.Expose != nil)}
		if apps.ScriptNames(endpoint, p.Table) {
			p.Endpoints = append(p.Endpoints, way)
		} else {
			p.OtherScripts++
		}
	}
	for _, playbook := range app.Playbooks {
		if apps.PlaybookNames(app, playbook, p.Table) {
			p.Playbooks = append(p.Playbooks, views.Way{Name: playbook.Name, Agent: playbook.Agent, Who: granted(app, groups, policy.RunPlaybook(playbook.Name), false)})
		}
	}
	return h.Show(c, views.Access(p))
}

// granted names the members, and if they count the agents, whose roles grant an action.
func granted(app *catalog.App, groups [][]*models.Person, action string, agents bool) (names []string) {
	grants := func(role string) bool { return policy.Grants(app.Role(role), action) }
	for _, agent := range app.Agents {
		if agents && slices.ContainsFunc(agent.Roles, grants) {
			names = append(names, agent.Name)
		}
	}
	for _, group := range groups {
		if !group[0].Admin && slices.ContainsFunc(app.Member(group[0].Email).Roles, grants) {
			names = append(names, views.Emails(group))
		}
	}
	return names
}
