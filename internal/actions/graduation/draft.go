package graduation

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Drafts returns the steps in which a graduation's playbook drafts its tool, unless some step calls the tool itself.
func Drafts(app *catalog.App, g *catalog.Graduation) []*catalog.Step {
	playbook := app.Playbook(g.Playbook)
	if playbook == nil || g.Tier == catalog.DraftAndApprove {
		return nil
	}
	steps := playbook.AllSteps()
	if slices.ContainsFunc(steps, func(step *catalog.Step) bool { return step.Tool == g.Tool }) {
		return nil
	}
	return slices.DeleteFunc(steps, func(step *catalog.Step) bool {
		return step.Tool != catalog.DraftForApproval || argumentsOf(step).Get("underlying").Text != g.Tool
	})
}

func argumentsOf(step *catalog.Step) exactjson.Value {
	arguments := step.ParsedArguments()
	return arguments
}

// CheckDrafts refuses a graduation of a playbook that only drafts its tool.
func CheckDrafts(app *catalog.App, g *catalog.Graduation) error {
	if len(Drafts(app, g)) == 0 {
		return nil
	}
	return fault.Field("playbook", "%s only drafts %s, and a draft always waits; have its step call %[2]s itself, with the same owner, or remove the graduation", g.Playbook, g.Tool)
}

// Tiered reports whether the risk_tier of a graduation's playbook holds every call that the graduation would let run.
func Tiered(app *catalog.App, g *catalog.Graduation) bool {
	playbook := app.Playbook(g.Playbook)
	return playbook != nil && g.Tier != catalog.DraftAndApprove && playbook.Guardrails.RiskTier == catalog.DraftAndApprove
}

// SendDirectly turns each of Drafts into a call of the tool itself, with the same owner.
func SendDirectly(app *catalog.App, g *catalog.Graduation) error {
	for _, step := range Drafts(app, g) {
		draft := argumentsOf(step)
		direct := draft.Get("payload")
		if direct.Kind != exactjson.Object {
			return fault.New(fault.Invalid, "A draft in %s takes its whole payload from a template, so its step must be rewritten by hand.", g.Playbook)
		}
		for _, name := range []string{"owner", "template_id"} {
			if draft.Get(name).Given() && !direct.Get(name).Given() {
				direct = direct.With(name, draft.Get(name))
			}
		}
		step.Tool, step.Arguments = g.Tool, direct.String()
	}
	return nil
}
