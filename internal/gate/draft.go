package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/actionlog"
	"remit/internal/catalog"
	"remit/internal/database"
	"remit/internal/exactjson"
	"remit/internal/fault"
	"remit/internal/journal"
	"remit/internal/toolbox"
	"remit/models"
)

// draft checks and previews another of the caller's calls, and holds it, as part of c's own trial.
func (c *call) draft(ctx context.Context, tx *database.Tx, draft toolbox.Draft) (uuid.UUID, error) {
	request := c.request
	request.Tool, request.Arguments, request.Bindings, request.Choose = draft.Tool, draft.Arguments.Append(nil), draft.Bindings, nil
	if request.Reasoning = cmp.Or(draft.Reasoning, request.Reasoning); request.Run != nil {
		request.Step += ".draft"
	}
	held := &call{Gate: c.Gate, request: request, holding: c.holding, action: NewAction(request, c.holding)}
	if err := held.prepare(); err != nil {
		return uuid.Nil, err
	}
	action := held.action
	action.OwnerUID, action.Arguments, action.CreatedAt = draft.Owner, held.arguments.String(), c.action.CreatedAt
	action.Fingerprint = digest(draft.Tool, held.arguments, action.Conversation, action.Person, stepOf(action), fmt.Sprint(draft.Owner))
	action.Reason = "It is a draft, and a draft always waits for its owner."
	t, err := held.try(ctx, tx)
	if err != nil {
		return uuid.Nil, err
	}
	twin, err := held.hold(ctx, tx, t)
	if err == nil && twin == nil {
		err = actionlog.Insert(ctx, tx, action)
	}
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("RELEASE SAVEPOINT trial; SET LOCAL %s = '%s'", journal.ActionSetting, c.action.UID))
	}
	return cmp.Or(twin, action).UID, err
}

// Answer settles a question. Where it has options, the answer must be one of them.
func (g *Gate) Answer(ctx context.Context, decision Decision, answer string) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, func(_ context.Context, r *review) error {
		if r.action.Tool != catalog.AskHuman {
			return fault.New(fault.Conflict, "This is not a question. Approve it, or skip it.")
		}
		asked, err := exactjson.ParseObject([]byte(r.action.Arguments))
		if err != nil {
			return err
		}
		options, answer := asked.Get("options").Strings(), strings.TrimSpace(answer)
		switch {
		case len(options) > 0 && !slices.Contains(options, answer):
			return fault.Field("answer", "must be one of %s", strings.Join(options, ", "))
		case answer == "" || answer != fault.Shorten(answer, maxNote):
			return fault.Field("answer", "must be text of 1 to %d characters", maxNote)
		}
		r.settle(models.Executed)
		r.action.Result = exactjson.Value{}.With("answer", exactjson.Text(answer)).String()
		return nil
	})
}
