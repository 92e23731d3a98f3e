package apps

import (
	"cmp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// newHindrances says why roles cannot work, where that was not so before.
func newHindrances(before, app *catalog.App) (warnings []string) {
	known := map[policy.Hindrance]bool{}
	for _, hindrance := range policy.Hindrances(before) {
		known[hindrance] = true
	}
	for _, hindrance := range policy.Hindrances(app) {
		if !known[hindrance] {
			warnings = append(warnings, hindrance.Text)
		}
	}
	return warnings
}

// checkAllowed refuses a new pattern among the allowed recipients that would allow nobody. One that is stored already
// stands in the way of no change.
func checkAllowed(before, app *catalog.App, problems *fault.Problems) {
	check := func(path string, old, now catalog.Bars) {
		added := slices.DeleteFunc(slices.Clone(now.AllowedRecipients), func(pattern string) bool { return slices.Contains(old.AllowedRecipients, pattern) })
		problems.Take(path+".allowed_recipients", policy.CheckPatterns("", added))
	}
	check("outbound", before.Outbound.Bars, app.Outbound.Bars)
	for _, playbook := range app.Playbooks {
		was := cmp.Or(before.Playbook(playbook.Name), &catalog.Playbook{})
		check("playbooks."+playbook.Name+".guardrails", was.Guardrails.Bars, playbook.Guardrails.Bars)
	}
}

// CheckRecipients refuses a graduation with a pattern that matches no recipient of its tool.
func CheckRecipients(g *catalog.Graduation) error {
	var problems fault.Problems
	problems.Take("recipients", policy.CheckPatterns(g.Tool, g.Recipients))
	return problems.Err()
}
