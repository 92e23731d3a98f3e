package policy_test

import (
	"slices"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		name   string
		caller policy.Caller
		action string
		want   bool
	}{
		{"nobody", policy.Caller{}, "invoices:list", false},
		{"a grant", agent("small"), "invoices:update", true},
		{"no grant", agent("small"), "invoices:delete", false},
		{"a role that has gone", agent("gone"), "invoices:list", false},
		{"a wildcard", agent("all"), "invoices:delete", true},
		{"a wildcard reaches no endpoint", agent("all"), "invoices:pay", false},
		{"every tool", agent("tools"), "tools:send_email", true},
		{"an agent called like an operation", agent("tools"), "agents:list", false},
		{"a lock beats a grant", agent("all"), "vendors:delete", false},
		{"a lock binds an admin", person("admin"), "vendors:delete", false},
		{"an admin needs no role", person("admin"), "invoices:pay", true},
		{"a stranger", person("stranger"), "invoices:list", false},
		{"a disabled member", policy.Caller{Person: &models.Person{Email: "all", Disabled: true}}, "invoices:list", false},
		{"a disabled admin", policy.Caller{Person: &models.Person{Admin: true, Disabled: true}}, "invoices:list", false},
		{"both may", actingFor("small", "all"), "invoices:update", true},
		{"only the agent may", actingFor("small", "all"), "invoices:delete", false},
		{"only the person may", actingFor("admin", "small"), "invoices:delete", false},
	} {
		if got := policy.For(books(), c.caller).Decide(c.action); got.Allowed != c.want || got.Reason == "" {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestRowLimits(t *testing.T) {
	rows := [][2]string{{"50", "ann"}, {"500", "own"}, {"50", "own"}, {"unreadable", "ann"}}
	for _, c := range []struct {
		name   string
		caller policy.Caller
		op     catalog.Op
		want   []int
	}{
		{"no limit", agent("all"), catalog.List, []int{0, 1, 2, 3}},
		{"a limit", agent("small"), catalog.List, []int{0, 2}},
		{"no grant", agent("small"), catalog.Delete, nil},
		{"an open role lifts it", agent("small", "blind"), catalog.List, []int{0, 1, 2, 3}},
		{"only for what that role grants", agent("small", "blind"), catalog.Update, []int{0, 2}},
		{"the caller's own", person("own"), catalog.List, []int{1, 2}},
		{"a person who is not there", agent("own"), catalog.List, nil},
		{"both parties' limits", actingFor("own", "small"), catalog.List, []int{2}},
		{"out of a playbook's scope", policy.Caller{Agent: agent("all").Agent, Playbook: &catalog.Playbook{
			Guardrails: catalog.Guardrails{Scope: []string{"vendors"}}}}, catalog.List, nil},
	} {
		app := books()
		limit := policy.For(app, c.caller).View(app.Table("invoices")).Rows(c.op)
		var got []int
		for i, row := range rows {
			if limit.Holds(time.Time{}, func(f policy.Field) catalog.Cell { return &row[f.Column.ID-amount] }) {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got rows %v, want %v", c.name, got, c.want)
		}
	}
}

func TestARedactionByAnyRoleHides(t *testing.T) {
	for _, c := range []struct {
		caller policy.Caller
		want   bool
	}{{agent("all"), true}, {agent("all", "blind"), false}, {actingFor("blind", "all"), false}, {actingFor("admin", "blind"), false}} {
		app := books()
		view := policy.For(app, c.caller).View(app.Table("vendors"))
		_, err := view.Filter("iban = 'x'")
		if view.Sees(iban) != c.want || view.Sets(iban) != c.want || (err == nil) != c.want {
			t.Errorf("%v: sees %t, sets %t, filters with %v", c.caller.Agent.Roles, view.Sees(iban), view.Sets(iban), err)
		}
	}
}
