package gate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"remit/internal/data/journal"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
)

// draft checks and previews another of the caller's calls, and holds it, as part of c's own trial.
func (c *call) draft(ctx context.Context, tx *database.Tx, draft toolbox.Draft) (uuid.UUID, error) {
	request := c.request
	request.Tool, request.Arguments, request.Bindings = draft.Tool, draft.Arguments.Append(nil), draft.Bindings
	if request.Reasoning = cmp.Or(draft.Reasoning, request.Reasoning); request.Run != nil {
		request.Step += ".draft"
	}
	held := c.newCall(drafting, request, c.rights)
	if err := held.prepare(); err != nil {
		return uuid.Nil, err
	}
	action := held.action
	action.OwnerUID, action.Arguments, action.CreatedAt = draft.Owner, held.arguments.String(), c.action.CreatedAt
	action.Fingerprint = digest(draft.Tool, held.arguments, action.Conversation, action.Person, stepOf(action)+ownerOf(action), fmt.Sprint(draft.Owner))
	_, answer, err := held.pass(ctx, tx)
	if err != nil {
		return uuid.Nil, err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("RELEASE SAVEPOINT trial; SET LOCAL %s = '%s'", journal.ActionSetting, c.action.UID))
	return answer.UID, err
}
