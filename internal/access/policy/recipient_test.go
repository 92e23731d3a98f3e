package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/expect"
)

// A pattern loosens only for just what it names, and tightens for whatever may reach the same place.
func TestWhatAPatternLoosensAndWhatItTightens(t *testing.T) {
	for _, c := range []struct {
		tool, pattern, recipient string
		loosens, tightens        bool
	}{
		{catalog.SendEmail, " ACME.example ", "a@acme.example", true, true},
		{catalog.SendEmail, "*@acme.example", "a@acme.example", true, true},
		{catalog.SendEmail, "acme.example", "a@eu.acme.example", false, false},
		{catalog.SendEmail, "acme.example", "acme.example@other.example", false, false},
		{catalog.SendEmail, "a@acme.example", "ba@acme.example", false, false},
		{catalog.SendEmail, "a@acme.example", "a+tag@acme.example", false, true},
		{catalog.SendEmail, "+49", "+49@other.example", false, false},
		{catalog.SendSMS, "+49 30*", "+4930123456", true, true},
		{catalog.SendSMS, "+49", "+14930123456", false, false},
		{catalog.SendSlack, "#wins", "wins", false, true},
		{catalog.SendSlack, "#wins", "#wins-eu", false, false},
		{catalog.SendSlack, "#wins", "c0123", false, true},
		{catalog.SendSlack, "C0123", "#wins", false, true},
		{catalog.SendSlack, "C0123", "c0124", false, false},
		{catalog.CallExternal, "api.example", "api.example:8443", false, false},
		{catalog.CallExternal, "api.example", "eu.api.example", false, false},
	} {
		patterns, recipients := []string{c.pattern}, []string{c.recipient}
		expect.Same(t, fmt.Sprint(patterns, recipients, policy.MatchAll(patterns, recipients), policy.MatchAny(c.tool, patterns, recipients)),
			fmt.Sprint(patterns, recipients, c.loosens, c.tightens))
		expect.Same(t, policy.Matches([]string{policy.Class(c.tool, c.recipient)}, c.recipient), true)
	}
	expect.Same(t, policy.MatchAll([]string{"acme.example"}, nil), false)
}

func TestExplainSaysAllThatStandsInAnAgentsWay(t *testing.T) {
	app := books()
	app.Endpoints = []*catalog.Endpoint{{Name: "pay", Action: "invoices:pay"}}
	app.Roles = append(app.Roles, &catalog.Role{
		Name: "payer", Grants: []string{"invoices:pay", "invoices:update", policy.DecideApprovals}, Readonly: map[string][]string{"invoices": {"amount"}},
	})
	for _, c := range []struct {
		role, action string
		paused, can  bool
		says         string
	}{
		{"small", "invoices:update", false, true, "only the rows where amount < 100"},
		{"blind", "vendors:list", false, true, "Hidden from it: iban."},
		{"payer", "invoices:update", false, true, "Readonly for it: amount."},
		{"blind", "invoices:delete", false, false, "The role all grants it."},
		{"all", "vendors:delete", false, false, "lock"},
		{"all", "vendors:list", true, false, "paused"},
		{"all", "vendor:list", false, false, `did you mean "vendors:list"`},
		{"payer", "invoices:pay", false, false, "not exposed"},
		{"payer", policy.DecideApprovals, false, false, "Only a person"},
	} {
		caller := agent(c.role)
		caller.Agent.Paused = c.paused
		can, lines := policy.For(app, caller).Explain(c.action)
		expect.Same(t, fmt.Sprint(c.action, can), fmt.Sprint(c.action, c.can))
		expect.Contains(t, strings.Join(lines, " "), c.says)
	}
}
