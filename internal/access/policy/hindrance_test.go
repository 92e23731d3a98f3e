package policy_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

func TestRolesThatCannotWork(t *testing.T) {
	type columns = map[string][]string
	limited := func(limit string) *catalog.Role {
		return &catalog.Role{Grants: []string{"bills:list"}, Rows: map[string]string{"bills": limit}}
	}
	creating := []string{"bills:create"}
	for _, test := range []struct {
		name string
		// The agent holds the roles first and second, and the member holds members.
		first, second, members *catalog.Role
		want                   string
	}{
		{name: "the user, by key", first: limited("owner = {{ user.email }}"), want: "the agent bot finds no rows in bills"},
		{name: "the user, for whom it may act", first: limited("owner = user.email"), members: &catalog.Role{Grants: []string{"agents:bot"}}},
		{name: "the user, lifted by another role", first: limited("owner = user.email"), second: &catalog.Role{Grants: []string{"bills:list"}}},
		{name: "a scope", first: limited("owner = scope.customer")},
		{name: "a text that looks like the user", first: limited("owner = 'user.email'")},
		{name: "the user, for a person", members: limited("owner = user.email")},
		{name: "the agent, for a person", members: limited("owner = agent.name"), want: "ann@example.com finds no rows in bills"},
		{name: "a scope, for a person", members: limited("owner = scope.customer"), want: "ann@example.com finds no rows in bills"},
		{name: "required and readonly", first: &catalog.Role{Grants: creating, Readonly: columns{"bills": {"owner"}}}, want: "the role first can create no row in bills"},
		{name: "hidden by another role", first: &catalog.Role{Grants: creating}, second: &catalog.Role{Redact: columns{"bills": {"owner"}}}, want: "the agent bot can create no row in bills, since second hides"},
		{name: "with a default", first: &catalog.Role{Grants: creating, Readonly: columns{"bills": {"state"}}}},
		{name: "with no create", first: &catalog.Role{Grants: []string{"bills:update"}, Readonly: columns{"bills": {"owner"}}}},
	} {
		app := &catalog.App{
			Tables: []*catalog.Table{{ID: 10, Name: "bills", Columns: []*catalog.Column{
				{ID: 11, Name: "owner", Type: catalog.TypeText, Required: true}, {ID: 12, Name: "state", Type: catalog.TypeText, Required: true, Default: new("open")},
			}}},
			Agents:  []*catalog.Agent{{Name: "bot", Roles: []string{"first", "second"}}},
			Members: []*catalog.Member{{Email: "ann@example.com", Roles: []string{"members"}}},
		}
		for name, role := range map[string]*catalog.Role{"first": test.first, "second": test.second, "members": test.members} {
			if role != nil {
				role.Name, app.Roles = name, append(app.Roles, role)
			}
		}
		if got := policy.Hindrances(app); len(got) != min(1, len(test.want)) || len(got) > 0 && !strings.HasPrefix(got[0].Text, test.want) {
			t.Errorf("%s: %v, want %q", test.name, got, test.want)
		}
	}
}

func TestPatternsThatMatchNobodyAreRefused(t *testing.T) {
	for tool, test := range map[string]struct {
		// good has a recipient that each pattern matches.
		good map[string]string
		bad  []string
	}{
		catalog.SendEmail: {
			map[string]string{"Acme.example": "a@acme.example", "@acme.example": "a@acme.example", "*@acme.example": "a@acme.example", "a+b@bücher.example": "a+b@bücher.example"},
			[]string{"*", "@", "", "https://x.example", "a.example b.example", "a.example,b.example", "a.example;b.example", "*.acme.example", "a*@acme.example", "#wins", "mailto:a@b.example"},
		},
		catalog.SendSlack:    {map[string]string{"#wins": "#wins", "C0123": "c0123"}, []string{"*", "#", "#a #b", "#team-*"}},
		catalog.SendSMS:      {map[string]string{"+49": "+4930123", "+49 30*": "+4930123"}, []string{"*", "030", "+49,+43", "acme.example"}},
		catalog.CallExternal: {map[string]string{"x.example": "x.example", "127.0.0.1:8080": "127.0.0.1:8080", "[::1]:81": "[::1]:81"}, []string{"*", "https://x.example", "x.example/path", "x.example:443"}},
		"":                   {map[string]string{"#wins": "#wins", "+49": "+491", "acme.example": "a@acme.example"}, []string{"*", "https://x.example", "a.example b.example"}},
	} {
		for pattern, recipient := range test.good {
			if err := policy.CheckPatterns(tool, []string{pattern}); err != nil || !policy.Matches([]string{pattern}, recipient) {
				t.Errorf("%s: %q should match %s: %v", tool, pattern, recipient, err)
			}
		}
		for _, pattern := range test.bad {
			if policy.CheckPatterns(tool, []string{pattern}) == nil {
				t.Errorf("%s: %q is taken", tool, pattern)
			}
		}
	}
}
