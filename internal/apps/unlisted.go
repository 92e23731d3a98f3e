package apps

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// A file can connect a tool server and use its tools at once, but the server is asked for them only afterwards. What
// is sound but for those tools is saved with a warning, and can be checked again once they are known.

// postponed is a check that waits for a tool server's first list.
type postponed struct {
	subject string
	check   func(*catalog.App) error
}

func (p postponed) warning() string {
	return p.subject + " is not fully checked: it uses a tool server that has not listed its tools yet"
}

// checkOrPostpone returns what is wrong with a part of the app whatever tools its new servers turn out to have.
func (p *Plan) checkOrPostpone(subject string, check func(*catalog.App) error) error {
	err := check(p.After)
	if err == nil || !slices.ContainsFunc(p.After.Bindings, unlisted) {
		return err
	}
	if err := check(presumingTools(p.After)); err != nil {
		return err
	}
	later := postponed{subject, check}
	p.postponed = append(p.postponed, later)
	p.Warnings = append(p.Warnings, later.warning())
	return nil
}

// Recheck makes the postponed checks, if every server in After has listed its tools, and warns of those that fail.
func (p *Plan) Recheck() {
	if slices.ContainsFunc(p.After.Bindings, unlisted) {
		return
	}
	for _, later := range p.postponed {
		p.Warnings = without(p.Warnings, later.warning())
		if err := later.check(p.After); err != nil {
			p.Warnings = append(p.Warnings, cannotRun(later.subject, err))
		}
	}
	p.postponed = nil
}

func cannotRun(subject string, err error) string {
	return subject + " cannot run as it stands: " + err.Error()
}

func unlisted(binding *catalog.Binding) bool { return len(binding.Server.Tools) == 0 }

// presumingTools returns a copy of app in which a role with any grant on an unlisted server holds every tool that a
// step or a graduation names, with any arguments. One server has them all, or their names would clash.
func presumingTools(app *catalog.App) *catalog.App {
	app = app.Clone()
	holder := app.Bindings[slices.IndexFunc(app.Bindings, unlisted)]
	for _, role := range app.Roles {
		if slices.ContainsFunc(role.Grants, func(grant string) bool {
			noun, _, _ := strings.Cut(grant, ":")
			return app.Binding(noun) != nil && unlisted(app.Binding(noun))
		}) {
			role.Grants = append(role.Grants, holder.Action("*"))
		}
	}
	var names []string
	for _, playbook := range app.Playbooks {
		for _, step := range playbook.AllSteps() {
			if step.Tool != "" {
				names = append(names, step.Tool)
			}
		}
	}
	for _, g := range app.Graduations {
		names = append(names, g.Tool)
	}
	slices.Sort(names)
	server := &catalog.ToolServer{Name: holder.Name}
	for _, name := range slices.Compact(names) {
		if !slices.ContainsFunc(app.Bindings, func(b *catalog.Binding) bool { return b.Server.Tool(name) != nil }) {
			server.Tools = append(server.Tools, &catalog.RemoteTool{Name: name, Accepted: catalog.ToolDefinition{InputSchema: `{"type":"object"}`}})
		}
	}
	holder.Server = server
	return app
}
