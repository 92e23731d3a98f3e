// Package policy turns roles into decisions. It is pure: it reads an app's definition and nothing else. Each decision
// carries its reason, and the zero value of each refuses.
package policy

import (
	"slices"
	"sync"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/models"
)

// Grants that belong to no table.
const (
	DecideApprovals = "approvals:decide"
	ReadLog         = "log:read"
	ShareCharts     = "charts:share"
	RunSQL          = "analysis:sql"
)

// ChatWith is the grant that lets a person chat with an agent.
func ChatWith(agent string) string { return "agents:" + agent }

// UseTool is the grant for a tool of the registry.
func UseTool(name string) string { return "tools:" + name }

// RunPlaybook is the grant that lets a person start a playbook.
func RunPlaybook(name string) string { return "playbooks:" + name }

// TableAction is the grant for one operation on a table.
func TableAction(table *catalog.Table, op catalog.Op) string { return table.Name + ":" + string(op) }

// Caller is an agent, a person, or an agent acting for a person, which may do only what both of them may.
type Caller struct {
	Agent  *catalog.Agent
	Person *models.Person
	// Playbook is set where the agent runs one, whose guardrails then narrow what it may do.
	Playbook *catalog.Playbook
	// Key is the scoped key that calls, if one does. Scope is that key's, or a conversation's.
	Key   uuid.UUID
	Scope models.Scope
}

// Access is what one caller may do in one version of an app. It is immutable.
type Access struct {
	Caller
	App *catalog.App

	holders   []holder
	views     map[catalog.ID]*View
	labels    map[catalog.ID][]models.Label
	sight     string
	authority func() *Access
	rules     func() []*Rule
	accepted  func() *Access
}

// holder is one party whose grants must cover a call.
type holder struct {
	name         string
	admin, agent bool
	roles        []*catalog.Role
}

// For derives a caller's access.
func For(app *catalog.App, caller Caller) *Access {
	return newAccess(app, caller, holdersOf(app, caller))
}

func holdersOf(app *catalog.App, caller Caller) (holders []holder) {
	if agent := caller.Agent; agent != nil {
		holders = append(holders, holder{name: agent.Name, agent: true, roles: rolesOf(app, agent.Roles)})
	}
	if person := caller.Person; person != nil {
		h := holder{name: person.Email, admin: person.Admin && !person.Disabled}
		if member := app.Member(person.Email); member != nil && !h.admin && !person.Disabled {
			h.roles = rolesOf(app, member.Roles)
		}
		holders = append(holders, h)
	}
	return holders
}

// Authority is the access of code that an admin wrote, and of the operator: everything but what is locked.
func Authority(app *catalog.App) *Access {
	return newAccess(app, Caller{}, []holder{{name: "the app", admin: true}})
}

func newAccess(app *catalog.App, caller Caller, holders []holder) *Access {
	a := &Access{Caller: caller, App: app, holders: holders, labels: labelsOf(app, caller), views: make(map[catalog.ID]*View, len(app.Tables))}
	for _, table := range app.Tables {
		a.views[table.ID] = a.newView(table)
	}
	a.sight = a.digestSight()
	a.authority = sync.OnceValue(func() *Access { return Authority(app) })
	a.rules = sync.OnceValue(func() []*Rule { return RulesOf(app) })
	a.accepted = sync.OnceValue(a.deriveAccepted)
	return a
}

func rolesOf(app *catalog.App, names []string) []*catalog.Role {
	var roles []*catalog.Role
	for _, name := range names {
		if role := app.Role(name); role != nil {
			roles = append(roles, role)
		}
	}
	return roles
}

// Authority returns the Authority of the caller's app.
func (a *Access) Authority() *Access { return a.authority() }

// Admin reports whether the caller holds every grant.
func (a *Access) Admin() bool {
	return len(a.holders) > 0 && !slices.ContainsFunc(a.holders, func(h holder) bool { return !h.admin })
}

// Member reports whether the caller is a person who belongs in the app.
func (a *Access) Member() bool {
	return a.Person != nil && !a.Person.Disabled && (a.Person.Admin || a.App.Member(a.Person.Email) != nil)
}

// View returns what the caller may do with a table of the app.
func (a *Access) View(table *catalog.Table) *View { return a.views[table.ID] }

// Tables lists the views of the tables on which the caller may do at least one of ops.
func (a *Access) Tables(ops ...catalog.Op) []*View {
	var views []*View
	for _, table := range a.App.Tables {
		if view := a.View(table); slices.ContainsFunc(ops, view.May) {
			views = append(views, view)
		}
	}
	return views
}

// TableNames lists the names of the tables on which the caller may do op.
func (a *Access) TableNames(op catalog.Op) (names []string) {
	for _, view := range a.Tables(op) {
		names = append(names, view.Table.Name)
	}
	return names
}
