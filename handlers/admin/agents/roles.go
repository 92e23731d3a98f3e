package agents

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/internal/tools/remote"
	views "remit/views/admin"
	"remit/views/ui"
)

func (h Handler) Roles(c echo.Context) error { return h.Show(c, views.Roles()) }

// routeRole is the role that the address names, or an empty one for a new role.
func routeRole(c echo.Context, app *catalog.App) (*catalog.Role, error) {
	if c.Param("role") == appedit.NewName {
		return &catalog.Role{}, nil
	}
	return appedit.Named(c, "role", app.Role)
}

func (h Handler) Role(c echo.Context) error { return h.role(c, views.Impact{}) }

func (h Handler) role(c echo.Context, impact views.Impact) error {
	app := appedit.App(c).AsAccepted()
	role, err := routeRole(c, app)
	if err != nil {
		return err
	}
	from, _ := strconv.Atoi(page.Text(c, "at")) // the first page has none
	matrix := findTables(app, role, cmp.Or(page.Text(c, "find"), c.QueryParam("find")), from)
	switch posted := page.Posted(c); {
	case posted.Has("from") && page.Errors(c) == nil:
		matrix = turnTables(c, app, role)
	case posted.Has("name"):
		matrix.Tables, matrix.Part = shownTables(c, app), page.Ticked(c, views.PartField)
	}
	if impact.Digest == "" {
		impact.Warnings = hindrances(app, role.Name)
	}
	form := page.Editor(c, page.Here(c, "roles", c.Param("role")), roleValues(app, role, matrix.Tables))
	var servers []views.ServerGrants
	for _, binding := range app.Bindings {
		servers = append(servers, views.ServerGrants{Server: binding.Name, Options: grantsOf(app, binding, form.Values["grants"])})
	}
	return h.Show(c, views.RoleEditor(role.Name, form, matrix, servers, impact))
}

// grantsOf offers a server's tools to a role. It keeps a box for each grant of a tool that the server lacks just now,
// so that saving the role does not revoke it.
func grantsOf(app *catalog.App, binding *catalog.Binding, held []string) []ui.Option {
	options := []ui.Option{ui.Opt(binding.Action("*"), "every tool, also those that it adds later")}
	for _, tool := range remote.Reviewable(app, binding) {
		options = append(options, ui.Opt(tool.Action(), tool.Name+" ("+string(tool.Risk())+")"))
	}
	for _, grant := range held {
		if tool, ok := strings.CutPrefix(grant, binding.Action("")); ok && !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == grant }) {
			options = append(options, ui.Opt(grant, tool+" (not offered now)"))
		}
	}
	return options
}

// roleValues are the editor's, if it shows some of the app's tables.
func roleValues(app *catalog.App, role *catalog.Role, shown []*catalog.Table) url.Values {
	tables := tableNames(app.Tables)
	others := slices.DeleteFunc(slices.Clone(role.Grants), func(grant string) bool { return tables[grantedTable(grant)] })
	values := url.Values{"name": {role.Name}, "description": {role.Description}, "grants": others}
	for _, table := range shown {
		addValues(values, tableValues(role, table))
	}
	return values
}

// readRole reads the editor. The grants that old had stay as they were written, wildcards too, while they still fit.
func readRole(c echo.Context, app *catalog.App, old *catalog.Role) *catalog.Role {
	role := &catalog.Role{
		Name: page.Identifier(c, "name"), Description: page.Text(c, "description"),
		Rows: map[string]string{}, Redact: map[string][]string{}, Readonly: map[string][]string{},
	}
	ticked, tables, shown := page.Posted(c)["grants"], tableNames(app.Tables), tableNames(shownTables(c, app))
	role.Grants = slices.DeleteFunc(slices.Clone(old.Grants), func(grant string) bool {
		switch table := grantedTable(grant); {
		case tables[table] && !shown[table]:
			return false
		case tables[table] && strings.HasSuffix(grant, ":*"):
			return slices.ContainsFunc(catalog.Ops(), func(op catalog.Op) bool { return !slices.Contains(ticked, table+":"+string(op)) })
		}
		return !slices.Contains(ticked, grant)
	})
	for _, grant := range ticked {
		if !policy.Grants(role, grant) {
			role.Grants = append(role.Grants, grant)
		}
	}
	for name := range tables {
		rows, redact, readonly := old.Rows[name], old.Redact[name], old.Readonly[name]
		if shown[name] {
			rows, redact, readonly = page.Text(c, "rows."+name), page.Posted(c)["redact."+name], page.Posted(c)["readonly."+name]
		}
		if rows != "" {
			role.Rows[name] = rows
		}
		if len(redact) > 0 {
			role.Redact[name] = slices.Clone(redact)
		}
		if len(readonly) > 0 {
			role.Readonly[name] = slices.Clone(readonly)
		}
	}
	return role
}

// SaveRole saves only a role whose impact has been shown. Anything else, as what htmx sends while the admin types, is
// answered with that impact.
func (h Handler) SaveRole(c echo.Context) error {
	stored := func(app *catalog.App) (url.Values, error) {
		role, err := routeRole(c, app)
		if err != nil {
			return nil, err
		}
		return roleValues(app, role, shownTables(c, app)), nil
	}
	form := h.Role
	if page.Partial(c) {
		form = h.saveRole // a preview saves nothing, so a clash can wait
	}
	return h.Merged(c, stored, form, h.saveRole)
}

// impact says what a change of a role means for those who hold it.
func (h Handler) impact(c echo.Context, change roleChange) (impact views.Impact, err error) {
	impact = views.Impact{Warnings: hindrances(change.after, change.role.Name), Digest: page.Digest(fmt.Sprintf("%d %q", change.before.Version, *change.role))}
	impact.Agents, err = change.agentChanges(h.Toolbox, func(agent *catalog.Agent) (*gate.Rights, error) { return h.RightsOf(c, agent) })
	if err != nil {
		return impact, err
	}
	people, err := h.Auth.People(c.Request().Context())
	impact.Members = change.memberChanges(people)
	return impact, err
}

func (h Handler) saveRole(c echo.Context) error {
	if page.Posted(c).Has("from") {
		return h.Role(c)
	}
	before := appedit.App(c).AsAccepted()
	old, err := routeRole(c, before)
	if err != nil {
		return err
	}
	put := func(app *catalog.App) { apps.PutRole(app, old.Name, readRole(c, app, old)) }
	after, path := before.Clone(), "roles."+page.Identifier(c, "name")
	put(after)
	invalid := apps.Check(after)
	var impact views.Impact
	form := page.Form(c, page.Here(c, "roles", c.Param("role")), nil)
	if invalid == nil {
		if impact, err = h.impact(c, roleChange{before, after, old, after.Role(page.Identifier(c, "name"))}); err != nil {
			return err
		}
	} else if page.Partial(c) {
		form.Errors = page.FieldsAt(fault.From(invalid), path)
		for _, name := range slices.Sorted(maps.Keys(form.Errors)) {
			impact.Problems = append(impact.Problems, name+": "+form.Errors[name])
		}
	}
	switch {
	case page.Partial(c):
		return page.Fragment(c, views.RoleReview(form, shownTables(c, before), impact))
	case invalid != nil:
		return page.AgainAt(c, invalid, path, h.Role)
	case page.Text(c, ui.DigestField) != impact.Digest && (len(impact.Agents)+len(impact.Members) > 0 || len(impact.Warnings) > len(hindrances(before, old.Name))):
		impact.Unsaved = true
		return h.role(c, impact)
	}
	next := page.Here(c, "roles")
	if len(before.Roles)+len(before.Agents) == 0 {
		next = page.Here(c, "agents") // the first role has yet to be given to anyone
	}
	return h.Apply(c, appedit.Change{Path: path, Form: h.Role, Next: next, Edit: func(app *catalog.App) error {
		put(app)
		return nil
	}})
}

func (h Handler) DropRole(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Role, Next: page.Here(c, "roles"), Back: page.Here(c, "roles", c.Param("role")),
		Edit: appedit.On(c, "role", (*catalog.App).Role, func(app *catalog.App, role *catalog.Role) { apps.DropRole(app, role.Name) })})
}
