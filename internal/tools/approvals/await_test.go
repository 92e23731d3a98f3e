package approvals_test

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/expect"
	"remit/internal/tools/approvals"
	"remit/models"
)

func TestAwaitApprovalIsOfferedIfAnyToolCanPause(t *testing.T) {
	careful, trusted := catalog.Agent{}, catalog.Agent{AutoApprove: true}
	budgeted := catalog.Agent{AutoApprove: true, Budgets: []*catalog.Budget{{Per: "day"}}}
	for _, c := range []struct {
		name  string
		agent catalog.Agent
		kind  models.Kind
		risk  models.Risk
		// hold names a tool that a graduation holds. The agent's own is called "own".
		hold string
		want bool
	}{
		{"a read", careful, models.KindRead, models.Low, "", false},
		{"a read, with a budget and a hold", budgeted, models.KindRead, models.Low, "own", false},
		{"a notification", careful, models.KindNotification, models.Low, "", false},
		{"a notification that is held", trusted, models.KindNotification, models.Low, "own", true},
		{"a notification, where another tool is held", trusted, models.KindNotification, models.Low, "other", false},
		{"a write", careful, models.KindWrite, models.Moderate, "", true},
		{"a low script, which may write 26 rows", careful, models.KindScript, models.Low, "", true},
		{"a write with auto_approve", trusted, models.KindWrite, models.High, "", false},
		{"a write with a budget", budgeted, models.KindWrite, models.Moderate, "", true},
		{"a script, where a table's tool is held", trusted, models.KindScript, models.Low, "other", true},
		{"a message with auto_approve", trusted, models.KindMessage, models.High, "", true},
		{"a low remote call, which may answer running", trusted, models.KindRemote, models.Low, "", true},
		{"a question", trusted, models.KindQuestion, models.Low, "", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			app := &catalog.App{}
			if c.hold != "" {
				app.Graduations = []*catalog.Graduation{{Tool: c.hold, Tier: catalog.DraftAndApprove}}
			}
			held := []*toolbox.Tool{{Name: "own", Kind: c.kind, Risk: c.risk}}
			expect.Same(t, len(approvals.Tools(nil)(policy.For(app, policy.Caller{Agent: &c.agent}), held)) == 1, c.want)
			expect.Same(t, len(approvals.Tools(nil)(policy.For(app, policy.Caller{Person: &models.Person{Admin: true}}), held)), 0)
		})
	}
}
