package gate

import (
	"context"
	"slices"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Answer settles a question. Where it has options, the answer must be one of them.
func (g *Gate) Answer(ctx context.Context, decision Decision, answer string) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, nil, func(_ context.Context, r *review) error {
		if !r.action.Kind.Is().Answered {
			return fault.New(fault.Conflict, "This is not a question. Approve it, or skip it.")
		}
		asked, err := exactjson.ParseObject([]byte(r.action.Arguments))
		if err != nil {
			return err
		}
		options, answer := asked.Get("options").Strings(), strings.TrimSpace(answer)
		if len(options) > 0 && !slices.Contains(options, answer) {
			return fault.Field("answer", "must be one of %s", strings.Join(options, ", "))
		}
		if err := fault.CheckText("answer", answer, maxNote); err != nil {
			return err
		}
		r.settle(models.Answer)
		r.action.Status = models.Executed
		r.action.Result = exactjson.Value{}.With("answer", exactjson.Text(answer)).String()
		return nil
	})
}
