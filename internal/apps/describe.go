package apps

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
)

// describeChange puts into words all that differs between two versions of an app, around the steps that its schema
// took. It returns at least one step.
func describeChange(before, app *catalog.App, schema []tables.Step) []tables.Step {
	var d description
	if before == nil {
		d.say("create the app %s", app.Slug)
		before = &catalog.App{Name: app.Name}
	}
	d.value("the app's name", before.Name, app.Name)
	d.value("the time zone", before.Timezone, app.Timezone)
	d.value("the approval expiry", before.ApprovalExpiry, app.ApprovalExpiry)
	d.steps = append(d.steps, schema...)
	for _, table := range app.Tables {
		d.table(before.TableByID(table.ID), table)
	}
	compare(&d, "role", before.Roles, app.Roles, func(r *catalog.Role) (string, string) { return r.Name, r.Name }, func(old, role *catalog.Role) {
		d.role(old, role, func(table, column string) bool {
			return hasColumn(before, table, column) && !hasColumn(app, table, column)
		})
	})
	compare(&d, "agent", before.Agents, app.Agents, func(a *catalog.Agent) (string, string) { return a.UID.String(), a.Name }, d.agent)
	compare(&d, "member", before.Members, app.Members, func(m *catalog.Member) (string, string) { return m.Email, m.Email }, func(old, member *catalog.Member) {
		d.set("give %s the role %s", "take the role %[2]s from %[1]s", member.Email, old.Roles, member.Roles)
	})
	compare(&d, "endpoint", before.Endpoints, app.Endpoints, func(e *catalog.Endpoint) (string, string) { return e.Name, e.Name }, d.endpoint)
	compare(&d, "tool server", before.Bindings, app.Bindings, func(b *catalog.Binding) (string, string) { return b.Name, b.Name }, d.binding)
	d.rules(before, app)
	compare(&d, "webhook", before.Webhooks, app.Webhooks, func(h *catalog.Hook) (string, string) { return h.Name, h.Name }, d.webhook)
	d.autopilot(before, app)
	if len(d.steps) == 0 {
		d.say("change the order of things in the app")
	}
	return d.steps
}

type description struct{ steps []tables.Step }

func (d *description) say(format string, args ...any) {
	d.steps = append(d.steps, tables.Step{Text: fmt.Sprintf(format, args...)})
}

func (d *description) value(what, old, now string) {
	switch {
	case old == now:
	case now == "":
		d.say("remove %s", what)
	default:
		d.say("set %s to %q", what, now)
	}
}

func (d *description) changed(what string, differs bool) {
	if differs {
		d.say("change %s", what)
	}
}

func (d *description) toggle(on, off, subject string, old, now bool) {
	if now && !old {
		d.say(on, subject)
	} else if old && !now {
		d.say(off, subject)
	}
}

// set says what a list gained and lost. Each format takes the subject, then the items.
func (d *description) set(gain, loss, subject string, old, now []string) {
	only := func(format string, these, not []string) {
		if items := slices.DeleteFunc(slices.Clone(these), func(item string) bool { return slices.Contains(not, item) }); len(items) > 0 {
			d.say(format, subject, strings.Join(items, ", "))
		}
	}
	only(gain, now, old)
	only(loss, old, now)
}

// compare says what was added and removed, and has changes describe the rest. What is new is compared with nothing.
func compare[T any](d *description, kind string, before, after []*T, identify func(*T) (key, name string), changes func(old, now *T)) {
	gone := map[string]*T{}
	for _, old := range before {
		key, _ := identify(old)
		gone[key] = old
	}
	for _, now := range after {
		key, name := identify(now)
		old := gone[key]
		delete(gone, key)
		if old == nil {
			d.say("add %s %s", kind, name)
			old = new(T)
		}
		changes(old, now)
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		_, name := identify(gone[key])
		d.say("remove %s %s", kind, name)
	}
}

func (d *description) table(old, table *catalog.Table) {
	if table.Attached() {
		d.source(old, table)
	}
	if old == nil {
		old = &catalog.Table{Description: table.Description}
	}
	for _, op := range catalog.Ops() {
		d.toggle("lock %s", "unlock %s", string(op)+" on "+table.Name, slices.Contains(old.Locks, op), slices.Contains(table.Locks, op))
	}
	d.changed("the description of "+table.Name, old.Description != table.Description)
	d.value("the label of "+table.Name, strings.Join(old.Label, ", "), strings.Join(table.Label, ", "))
	d.set("label as untrusted in %s: %s", "no longer label as untrusted in %s: %s", table.Name, old.Sensitive.Untrusted, table.Sensitive.Untrusted)
	d.set("label as confidential in %s: %s", "no longer label as confidential in %s: %s", table.Name, old.Sensitive.Confidential, table.Sensitive.Confidential)
	for _, column := range table.Columns {
		if was, name := old.ColumnByID(column.ID), table.Name+"."+column.Name; was != nil {
			d.toggle("make %s unique", "let %s repeat", name, was.Unique, column.Unique)
			d.toggle("index %s", "drop the index of %s", name, was.Index, column.Index)
			d.toggle("mark %s as volatile", "no longer mark %s as volatile", name, was.Volatile, column.Volatile)
			d.set("add to %s the values %s", "remove from %s the values %s", name, was.Values, column.Values)
			d.changed("the description of "+name, was.Description != column.Description)
		}
	}
}

// role says nothing of the columns that are gone with this change: a redaction that goes with its column shows nobody anything.
func (d *description) role(old, role *catalog.Role, gone func(table, column string) bool) {
	d.set("grant %s %s", "revoke from %s %s", role.Name, old.Grants, role.Grants)
	limited := maps.Collect(maps.All(old.Rows))
	maps.Copy(limited, role.Rows)
	for _, table := range slices.Sorted(maps.Keys(limited)) {
		d.value(fmt.Sprintf("the row limit of %s on %s", role.Name, table), old.Rows[table], role.Rows[table])
	}
	d.set("hide from %s %s", "show to %s %s", role.Name, qualified(old.Redact, gone), qualified(role.Redact, gone))
	d.set("make readonly for %s %s", "let %s write %s", role.Name, qualified(old.Readonly, gone), qualified(role.Readonly, gone))
	d.changed("the description of "+role.Name, old.Name != "" && old.Description != role.Description)
}

func hasColumn(app *catalog.App, table, column string) bool {
	t := app.Table(table)
	return t != nil && (t.Column(column) != nil || catalog.Named(t.WithdrawnColumns, column) != nil)
}

func qualified(columns map[string][]string, except func(table, column string) bool) []string {
	var names []string
	for _, table := range slices.Sorted(maps.Keys(columns)) {
		for _, column := range columns[table] {
			if !except(table, column) {
				names = append(names, table+"."+column)
			}
		}
	}
	return names
}

func (d *description) agent(old, agent *catalog.Agent) {
	if old.Name != "" && old.Name != agent.Name {
		d.say("rename agent %s to %s", old.Name, agent.Name)
	}
	d.set("give %s the role %s", "take the role %[2]s from %[1]s", agent.Name, old.Roles, agent.Roles)
	d.toggle("let %s run without approval", "make %s wait for approval", agent.Name, old.AutoApprove, agent.AutoApprove)
	d.budgets(old, agent)
	d.value("the rate limit of "+agent.Name, old.RateLimit, agent.RateLimit)
	d.toggle("pause %s", "resume %s", agent.Name, old.Paused, agent.Paused)
	d.changed("the instructions of "+agent.Name, old.Name != "" && old.Instructions != agent.Instructions)
}

func (d *description) endpoint(old, endpoint *catalog.Endpoint) {
	if old.Name != "" {
		d.value("the action of "+endpoint.Name, old.Action, endpoint.Action)
		d.changed("the input of "+endpoint.Name, !reflect.DeepEqual(old.Input, endpoint.Input))
		d.changed("the script of "+endpoint.Name, old.Script != endpoint.Script)
		d.changed("the forward of "+endpoint.Name, !reflect.DeepEqual(old.Forward, endpoint.Forward))
	}
	d.answers(endpoint.Name, cmp.Or(old.Forward, &catalog.Forward{}).Answers, cmp.Or(endpoint.Forward, &catalog.Forward{}).Answers)
	switch expose := endpoint.Expose; {
	case reflect.DeepEqual(old.Expose, expose):
	case expose == nil:
		d.say("withdraw %s from agents", endpoint.Name)
	default:
		d.say("expose %s as the tool %s, at %s risk", endpoint.Name, expose.Tool, expose.Risk)
	}
}

func (d *description) answers(of string, old, now catalog.Answers) {
	d.toggle("trust the answers of %s", "no longer trust the answers of %s", of, old.Trusted, now.Trusted)
	d.toggle("label the answers of %s as confidential", "no longer label the answers of %s as confidential", of, old.Confidential, now.Confidential)
}

func (d *description) autopilot(before, app *catalog.App) {
	d.set("allow%s as recipients only %s", "no longer allow%s as recipients %s", "", before.Outbound.AllowedRecipients, app.Outbound.AllowedRecipients)
	d.set("bar%s the recipients in %s", "no longer bar%s the recipients in %s", "", before.Outbound.ExcludeRecipientsIn, app.Outbound.ExcludeRecipientsIn)
	d.set("let %s reach %s", "no longer let %s reach %s", catalog.CallExternal, before.Outbound.PrivateHosts, app.Outbound.PrivateHosts)
	d.set("trust the answers to %s from %s", "no longer trust the answers to %s from %s", catalog.CallExternal, before.Outbound.TrustedHosts, app.Outbound.TrustedHosts)
	compare(d, "template", before.Templates, app.Templates, func(t *catalog.Text) (string, string) { return t.Name, t.Name }, func(old, now *catalog.Text) {
		d.changed("the template "+now.Name, old.Name != "" && old.Text != now.Text)
	})
	compare(d, "playbook", before.Playbooks, app.Playbooks, func(p *catalog.Playbook) (string, string) { return p.Name, p.Name }, func(old, now *catalog.Playbook) {
		d.changed("the playbook "+now.Name, old.Name != "" && !samePlaybook(old, now))
		d.changed("the comments or layout of the playbook "+now.Name, old.Source != now.Source && samePlaybook(old, now))
		d.toggle("pause %s", "resume %s", now.Name, old.Paused, now.Paused)
	})
	compare(d, "the graduation of", before.Graduations, app.Graduations, func(g *catalog.Graduation) (string, string) {
		text := g.String() + " at " + string(g.Tier)
		if g.When != "" {
			text += " when " + g.When
		}
		if g.OptedIn != "" {
			text += ", for those in " + g.OptedIn
		}
		if g.UndoWindow != "" {
			text += ", with an undo window of " + g.UndoWindow
		}
		if g.AfterUntrusted {
			text += ", also after untrusted text"
		}
		return text, text
	}, func(_, _ *catalog.Graduation) {})
}
