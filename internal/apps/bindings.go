package apps

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// loadServers gives a stored app's bindings their servers.
func loadServers(ctx context.Context, db database.Querier, app *catalog.App) (err error) {
	for _, binding := range app.Bindings {
		if binding.Server, err = readServer(ctx, db, binding.Name); err != nil {
			return err
		}
	}
	return nil
}

// bindServers gives a changed app's bindings their servers, first connecting those that its file describes. One app's
// file cannot change a server that another app uses.
func bindServers(ctx context.Context, tx *database.Tx, app *catalog.App) (steps []tables.Step, err error) {
	for _, binding := range app.Bindings {
		server, err := lockServer(ctx, tx, binding.Name)
		if err != nil {
			return nil, err
		}
		wanted, path := binding.Server, serverPath(binding.Name)
		if server == nil && wanted == nil {
			return nil, fault.Field(path, "the organization has no such tool server; give its url or command")
		} else if server == nil {
			server = &catalog.ToolServer{Name: binding.Name}
		}
		binding.Server = server
		if wanted == nil || wanted.Digest() == server.Digest() {
			continue
		}
		if others, err := boundTo(ctx, tx, binding.Name, app.UID); err != nil {
			return nil, err
		} else if len(others) > 0 {
			return nil, fault.Field(path, "is connected otherwise, and %s uses it too; leave out the connection, or change it under Settings", strings.Join(others, ", "))
		}
		server.Connection = wanted.Connection
		if err := saveServer(ctx, tx, server); err != nil {
			return nil, err
		}
		steps = append(steps, tables.Step{Text: connectStep(server.Name, server.Connection)})
	}
	return steps, nil
}

// connectStep names only the host or the program: the rest could hold a password that was typed in.
func connectStep(name string, connection catalog.Connection) string {
	if connection.Stdio() {
		return "connect the tool server " + name + " by running " + connection.Command[0]
	}
	address, _ := url.Parse(secrets.Template(connection.URL).Fill(func(string) string { return "1" })) // as validation did
	return "connect the tool server " + name + " at " + address.Host
}

func (d *description) binding(old, binding *catalog.Binding) {
	d.answers(binding.Name, old.Answers, binding.Answers)
	reviewed := maps.Collect(maps.All(old.Risk))
	maps.Copy(reviewed, binding.Risk)
	for _, tool := range slices.Sorted(maps.Keys(reviewed)) {
		d.value("the risk of "+binding.Action(tool), string(old.Risk[tool]), string(binding.Risk[tool]))
	}
}

// Unbind takes a tool server from an app, with every grant of its tools.
func Unbind(app *catalog.App, binding *catalog.Binding) {
	app.Bindings = without(app.Bindings, binding)
	for _, role := range app.Roles {
		role.Grants = slices.DeleteFunc(role.Grants, func(grant string) bool { return strings.HasPrefix(grant, binding.Action("")) })
	}
}
