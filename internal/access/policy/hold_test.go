package policy_test

import (
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

func TestJudge(t *testing.T) {
	at := func(tier catalog.Tier, window string) []*catalog.Graduation {
		return []*catalog.Graduation{{Tool: "any", Tier: tier, UndoWindow: window}}
	}
	auto, hold := at(catalog.Auto, ""), at(catalog.DraftAndApprove, "")
	plain, trusted := agent("all"), policy.Caller{Agent: &catalog.Agent{AutoApprove: true}}
	in := func(guardrails catalog.Guardrails) policy.Caller {
		return policy.Caller{Agent: trusted.Agent, Playbook: &catalog.Playbook{Guardrails: guardrails}}
	}
	const waits, message = -1, models.KindMessage
	for _, c := range []struct {
		name   string
		caller policy.Caller
		call   policy.Case
		delay  time.Duration
	}{
		{"nobody", policy.Caller{}, policy.Case{Risk: models.Low}, waits},
		{"a person's own call", person("all"), policy.Case{Risk: models.High, Touching: hold}, 0},
		{"low risk", plain, policy.Case{Risk: models.Low, Rows: 25}, 0},
		{"low risk in bulk", plain, policy.Case{Risk: models.Low, Rows: 26}, waits},
		{"low risk under a hold", trusted, policy.Case{Risk: models.Low, Touching: hold}, waits},
		{"moderate risk", plain, policy.Case{Risk: models.Moderate}, waits},
		{"auto_approve", trusted, policy.Case{Risk: models.High}, 0},
		{"over budget", trusted, policy.Case{Risk: models.Low, OverBudget: true, Covering: auto}, waits},
		{"unrecorded rows", trusted, policy.Case{Risk: models.Low, Unrecorded: true, Covering: auto}, waits},
		{"graduated", plain, policy.Case{Risk: models.High, Covering: auto}, 0},
		{"graduated in bulk", plain, policy.Case{Risk: models.Moderate, Rows: 26, Covering: auto}, waits},
		{"a hold beats a graduation", plain, policy.Case{Risk: models.High, Touching: hold, Covering: auto}, waits},
		{"a playbook that drafts", in(catalog.Guardrails{RiskTier: catalog.DraftAndApprove}), policy.Case{Risk: models.High, Covering: auto}, waits},
		{"auto_approve sends nothing", trusted, policy.Case{Risk: models.High, Kind: message}, waits},
		{"another sender", plain, policy.Case{Risk: models.High, Kind: message, OtherSender: true, Covering: auto}, waits},
		{"a graduated message", plain, policy.Case{Risk: models.High, Kind: message, Covering: auto}, 0},
		{"the default window", plain, policy.Case{Risk: models.High, Kind: message, Covering: at(catalog.AutoWithUndo, "")}, 5 * time.Minute},
		{"a window that only touches it", plain, policy.Case{Risk: models.High, Kind: message, Covering: auto, Touching: at(catalog.AutoWithUndo, "1h")}, time.Hour},
		{"the playbook's longer window", in(catalog.Guardrails{UndoWindow: "2h"}), policy.Case{Risk: models.High, Kind: message, Covering: at(catalog.AutoWithUndo, "1h")}, 2 * time.Hour},
		{"a forward under auto_approve", trusted, policy.Case{Risk: models.High, Kind: models.KindForward, Touching: at(catalog.AutoWithUndo, "1m")}, time.Minute},
		{"a write needs no window", plain, policy.Case{Risk: models.High, Kind: models.KindWrite, Covering: at(catalog.AutoWithUndo, "1h")}, 0},
	} {
		got := policy.For(books(), c.caller).Judge(c.call)
		if got.Runs != (c.delay != waits) || got.Delay != max(c.delay, 0) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
