// Package approvals is the tool by which an agent waits for a decision.
package approvals

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/models"
)

// Tools offers awaitApproval to an agent that has a tool which can pause.
func Tools(log *actionlog.Log) toolbox.Family {
	return func(access *policy.Access, held []*toolbox.Tool) []*toolbox.Tool {
		canPause := func(tool *toolbox.Tool) bool {
			is, worst := tool.Kind.Is(), policy.Case{Risk: tool.Risk, Touching: access.App.Graduations}
			if !is.ReadOnly && access.Watched() {
				return true // it may come to have read both labels
			} else if access.Key != uuid.Nil {
				worst.Marks = models.Marks{models.Untrusted.From(models.FromPrompt): uuid.Nil}
			}
			if is.WritesRows {
				worst.Rows, worst.OverBudget, worst.Unrecorded = policy.BulkRows+1, len(access.Agent.Budgets) > 0, len(access.App.AttachedTables()) > 0
			} else {
				worst.Touching = slices.DeleteFunc(slices.Clone(worst.Touching), func(g *catalog.Graduation) bool { return g.Tool != tool.Name || is.ReadOnly })
			}
			return is.Outside || is.Answered || !access.Judge(worst).Runs
		}
		if access.Agent == nil || !slices.ContainsFunc(held, canPause) {
			return nil
		}
		most := int(actionlog.MaxWait.Seconds())
		return []*toolbox.Tool{{
			Name:  "awaitApproval",
			Title: "Wait for a decision",
			Description: "Wait for a person to decide on a call that answered pending, and get its outcome: the result if it was " +
				"approved, with the final arguments if they were edited, and their note. If it is still pending, call this again later.",
			Risk: models.Low, Kind: models.KindWait,
			Input: toolbox.Object(
				toolbox.UID("action_uid", "From the answer that said pending.").Needed(),
				toolbox.Integer("wait", "How many seconds to wait at most. Default: 25", 0, most),
			),
			Result: func() *toolbox.Schema { return toolbox.Any("", "That of the action's own tool.") },
			Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
				patience := time.Duration(call.Arguments.Get("wait").Int(most)) * time.Second
				action, err := log.Await(ctx, call.Access, call.Arguments.Get("action_uid").Text, patience)
				return toolbox.Outcome{Instead: action, Summary: "wait for a decision"}, err
			},
		}}
	}
}
