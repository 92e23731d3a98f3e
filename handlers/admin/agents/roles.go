package agents

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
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
	app := appedit.App(c)
	role, err := routeRole(c, app)
	if err != nil {
		return err
	}
	form := page.Editor(c, page.Here(c, "roles", c.Param("role")), roleValues(app, role))
	var servers []views.ServerGrants
	for _, binding := range app.Bindings {
		servers = append(servers, views.ServerGrants{Server: binding.Name, Options: grantsOf(app, binding, form.Values["grants"])})
	}
	return h.Show(c, views.RoleEditor(role.Name, form, servers, impact))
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

func roleValues(app *catalog.App, role *catalog.Role) url.Values {
	values := url.Values{"name": {role.Name}, "description": {role.Description}, "grants": slices.Clone(role.Grants)}
	for _, table := range app.Tables {
		// The form has a box for each operation, and none for the wildcard.
		values["grants"] = slices.DeleteFunc(values["grants"], func(grant string) bool { return grant == table.Name+":*" })
		for _, op := range catalog.Ops() {
			if action := policy.TableAction(table, op); policy.Grants(role, action) {
				values.Add("grants", action)
			}
		}
		values["rows."+table.Name] = []string{strings.ReplaceAll(role.Rows[table.Name], "\n", " ")}
		values["redact."+table.Name], values["readonly."+table.Name] = role.Redact[table.Name], role.Readonly[table.Name]
	}
	return values
}

// readRole reads the editor. The grants that old had stay as they were written, wildcards too, while they still fit.
func readRole(c echo.Context, app *catalog.App, old *catalog.Role) *catalog.Role {
	role := &catalog.Role{
		Name: page.Identifier(c, "name"), Description: page.Text(c, "description"),
		Rows: map[string]string{}, Redact: map[string][]string{}, Readonly: map[string][]string{},
	}
	ticked := page.Posted(c)["grants"]
	role.Grants = slices.DeleteFunc(slices.Clone(old.Grants), func(grant string) bool {
		table, wildcard := strings.CutSuffix(grant, ":*")
		if !wildcard || app.Table(table) == nil {
			return !slices.Contains(ticked, grant)
		}
		return slices.ContainsFunc(catalog.Ops(), func(op catalog.Op) bool { return !slices.Contains(ticked, table+":"+string(op)) })
	})
	for _, grant := range ticked {
		if !policy.Grants(role, grant) {
			role.Grants = append(role.Grants, grant)
		}
	}
	for _, table := range app.Tables {
		if source := page.Text(c, "rows."+table.Name); source != "" {
			role.Rows[table.Name] = source
		}
		for prefix, lists := range map[string]map[string][]string{"redact.": role.Redact, "readonly.": role.Readonly} {
			if columns := page.Posted(c)[prefix+table.Name]; len(columns) > 0 {
				lists[table.Name] = columns
			}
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
		return roleValues(app, role), nil
	}
	form := h.Role
	if page.Partial(c) {
		form = h.saveRole // a preview saves nothing, so a clash can wait
	}
	return h.Merged(c, stored, form, h.saveRole)
}

func (h Handler) saveRole(c echo.Context) error {
	before := appedit.App(c).AsAccepted()
	old, err := routeRole(c, before)
	if err != nil {
		return err
	}
	edit := func(app *catalog.App) error {
		apps.PutRole(app, old.Name, readRole(c, app, old))
		return nil
	}
	after, path := before.Clone(), "roles."+page.Identifier(c, "name")
	invalid := cmp.Or(edit(after), apps.Check(after))
	var impact views.Impact
	form := page.Form(c, page.Here(c, "roles", c.Param("role")), nil)
	if invalid == nil {
		impact = views.Impact{Agents: h.toolChanges(before, after), Digest: page.Digest(before.Encode() + after.Encode())}
	} else if page.Partial(c) {
		form.Errors = page.FieldsAt(fault.From(invalid), path)
		for _, name := range slices.Sorted(maps.Keys(form.Errors)) {
			impact.Problems = append(impact.Problems, name+": "+form.Errors[name])
		}
	}
	switch {
	case page.Partial(c):
		return page.Fragment(c, views.RoleReview(form, impact))
	case invalid != nil:
		return page.AgainAt(c, invalid, path, h.Role)
	case page.Text(c, "seal") != impact.Digest && len(impact.Agents) > 0:
		impact.Unsaved = true
		return h.role(c, impact)
	}
	next := page.Here(c, "roles")
	if len(before.Roles)+len(before.Agents) == 0 {
		next = page.Here(c, "agents") // the first role has yet to be given to anyone
	}
	return h.Apply(c, appedit.Change{Edit: edit, Path: path, Form: h.Role, Next: next})
}

func (h Handler) DropRole(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Role, Next: page.Here(c, "roles"), Back: page.Here(c, "roles", c.Param("role")),
		Edit: appedit.On(c, "role", (*catalog.App).Role, func(app *catalog.App, role *catalog.Role) { apps.DropRole(app, role.Name) })})
}
