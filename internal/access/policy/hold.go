package policy

import (
	"cmp"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/models"
)

// BulkRows is the most rows that a write may touch before it is high risk, whatever its tool.
const BulkRows = 25

// Case is a granted, valid call, as far as running or holding it depends on it.
type Case struct {
	Risk models.Risk
	Rows int
	Kind models.Kind
	// Idle means that it is a write which addresses no row.
	Idle bool
	// Rules names those that hold it.
	Rules []string
	// OverBudget means that it would pass one of the agent's budgets.
	OverBudget bool
	// Unrecorded means that it reaches rows of which Remit keeps no record.
	Unrecorded bool
	// Messages means that it is a changeset that ends with outbound steps.
	Messages bool
	// OtherSender means that it is an email from a sender whom no admin named.
	OtherSender bool
	// Marks are those of its context, with its own. Inert means that it leaves nothing behind but a held call or its end.
	Marks models.Marks
	Inert bool
	// Touching are the graduations that can tighten it, and Covering those in force that let it run.
	Touching, Covering []*catalog.Graduation
}

// Verdict says whether a granted, valid call runs now or waits for a person. The zero value holds it.
type Verdict struct {
	Runs   bool
	Risk   models.Risk
	Reason string
	// Marks are the case's, if they hold it or none is untrusted.
	Marks models.Marks
	// Graduation is the one under which it runs, and Delay how long its work outside then waits, so that it can be recalled.
	Graduation *catalog.Graduation
	Delay      time.Duration
}

// RunOrHold is Judge for a call that stays in the building and that no graduation is about.
func (a *Access) RunOrHold(risk models.Risk, rows int) Verdict {
	return a.Judge(Case{Risk: risk, Rows: rows})
}

// Usually is the verdict on a small call of a tool, where no graduation is about it.
func (a *Access) Usually(kind models.Kind, risk models.Risk) Verdict {
	return a.Judge(Case{Risk: risk, Kind: kind})
}

// Judge decides whether a call pauses. The first case that fits wins.
func (a *Access) Judge(call Case) Verdict {
	risk, why := call.Risk, "It is "+string(call.Risk)+" risk"
	if call.Rows > BulkRows {
		risk, why, call.Covering = models.High, "It touches more than 25 rows, which makes it high risk", nil
	}
	var harmless models.Marks
	if !call.Marks.Has(models.Untrusted) {
		harmless = call.Marks
	}
	verdict := func(runs bool, reason string) Verdict {
		return Verdict{Runs: runs, Risk: risk, Reason: reason, Marks: harmless}
	}
	var guardrails catalog.Guardrails
	if a.Playbook != nil {
		guardrails = a.Playbook.Guardrails
	}
	if call.heed(risk) {
		v := verdict(false, Caution(call.Marks))
		if v.Marks = call.Marks; len(call.Rules) > 0 {
			v.Reason = HeldBy(call.Rules) + " " + v.Reason
		}
		return v
	}
	switch hold := atTier(call.Touching, catalog.DraftAndApprove); {
	case call.Idle:
		return verdict(true, "It addresses no row.")
	case len(call.Rules) > 0:
		return verdict(false, HeldBy(call.Rules))
	case a.Agent == nil:
		return verdict(a.Person != nil, "A person's own call is not held.")
	case call.OverBudget:
		return verdict(false, "It would pass a budget of "+a.Agent.Name+".")
	case call.Unrecorded:
		return verdict(false, "It reaches rows beyond the app's tables, which no undo can put back.")
	case len(hold) > 0:
		return verdict(false, "The graduation of "+hold[0].String()+" holds it, at the tier draft_and_approve.")
	case call.Messages:
		return verdict(false, "Its messages leave the building, and no graduation covers a changeset.")
	case risk == models.Low:
		return verdict(true, why+".")
	case guardrails.RiskTier == catalog.DraftAndApprove:
		return verdict(false, "The playbook "+a.Playbook.Name+" is at the tier draft_and_approve.")
	case call.OtherSender:
		return verdict(false, "It is not from the organization's sender, and no graduation covers another.")
	case len(call.Covering) > 0:
		return call.graduated(risk, guardrails)
	case call.Kind.Is().Outbound:
		return verdict(false, "It leaves the building, and no graduation in force covers it.")
	case a.Agent.AutoApprove:
		v := verdict(true, why+", and "+a.Agent.Name+" has auto_approve.")
		v.Delay = call.delay(atTier(call.Touching, catalog.AutoWithUndo), guardrails)
		return v
	}
	return verdict(false, why+", and "+a.Agent.Name+" needs approval for that.")
}

// HeldBy says that some rules hold a call.
func HeldBy(rules []string) string {
	if len(rules) == 1 {
		return "The rule " + rules[0] + " holds it."
	}
	return "The rules " + strings.Join(rules, ", ") + " hold it."
}

// graduated is the verdict on a call that graduations cover. Any that asks for an undo window gets it.
func (c Case) graduated(risk models.Risk, guardrails catalog.Guardrails) Verdict {
	graduation := append(atTier(c.Covering, catalog.AutoWithUndo), c.Covering...)[0]
	delaying := atTier(c.Touching, catalog.AutoWithUndo)
	if graduation.Tier.Stricter(guardrails.RiskTier) == catalog.AutoWithUndo {
		delaying = append(delaying, graduation)
	}
	tier := catalog.Auto
	if len(delaying) > 0 {
		tier = catalog.AutoWithUndo
	}
	return Verdict{
		Runs: true, Risk: risk, Graduation: graduation, Delay: c.delay(delaying, guardrails),
		Reason: "The graduation of " + graduation.String() + " covers it, at the tier " + string(tier) + ".",
	}
}

// delay is the longest undo window of some graduations and of the playbook. A write needs none: it can be undone.
func (c Case) delay(graduations []*catalog.Graduation, guardrails catalog.Guardrails) (longest time.Duration) {
	if !c.Kind.Is().Outside {
		return 0
	}
	playbooks, _ := catalog.ParseSpan(guardrails.UndoWindow) // one that is not set is zero
	for _, graduation := range graduations {
		own, _ := catalog.ParseSpan(graduation.UndoWindow)
		longest = max(longest, cmp.Or(max(own, playbooks), catalog.DefaultUndoWindow))
	}
	return longest
}

func atTier(graduations []*catalog.Graduation, tier catalog.Tier) (found []*catalog.Graduation) {
	for _, graduation := range graduations {
		if graduation.Tier == tier {
			found = append(found, graduation)
		}
	}
	return found
}

// UndoWindow is how long work outside the database waits under a graduation, as far as that and its playbook say.
func UndoWindow(app *catalog.App, g *catalog.Graduation) time.Duration {
	guardrails := cmp.Or(app.Playbook(g.Playbook), &catalog.Playbook{}).Guardrails
	if g.Tier.Stricter(guardrails.RiskTier) != catalog.AutoWithUndo {
		return 0
	}
	return Case{Kind: models.KindMessage}.delay([]*catalog.Graduation{g}, guardrails)
}
