// Package undo takes actions back: by an agent's revertChanges, or by a person from the log.
package undo

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Name is what the log calls a person's undo.
const Name = "undo"

// Acts is the family of the one tool by which a person undoes an action.
func Acts(*policy.Access, []*toolbox.Tool) []*toolbox.Tool {
	return []*toolbox.Tool{{
		Name: Name, Kind: models.KindUndo, Risk: models.Moderate, PeopleOnly: true,
		Input: toolbox.Object(toolbox.UID("action_uid", "").Needed()), Run: byPerson,
	}}
}

func byPerson(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	target, err := actionlog.Lock(ctx, call.State, uuid.MustParse(call.Arguments.Get("action_uid").Text))
	switch {
	case err != nil:
		return outcome, err
	case !actionlog.MaySee(target, call.Access):
		return outcome, actionlog.ErrNoAction
	case !actionlog.MayUndo(target, call.Access) && !actionlog.MayRecall(target, call.Access):
		return outcome, fault.New(fault.Forbidden, "Only an admin, or the person who owned or approved this action, can undo it.")
	}
	needsNoGrant := actionlog.Answerable(target, call.Access)
	outcome, err = takeBack(ctx, call, target, needsNoGrant)
	outcome.OwnAuthority = needsNoGrant
	return outcome, err
}

// takeBack undoes a locked action. Those of a changeset's messages that have not left go with its writes.
func takeBack(ctx context.Context, call *toolbox.Call, target *models.Action, needsNoGrant bool) (toolbox.Outcome, error) {
	outcome, err := invert(ctx, call, target, needsNoGrant)
	if err != nil || !actionlog.HasMessages(target) {
		return outcome, err
	}
	gone, err := actionlog.RecallMessages(ctx, call.State, target)
	if gone > 0 {
		outcome.Facts = append(outcome.Facts, actionlog.Fact{Label: "Not recalled", Text: "What has been sent stays sent: " + catalog.Count(gone, "message") + "."})
		told, _ := exactjson.Parse(outcome.Result) // result wrote it
		outcome.Result = told.With("not_recalled", exactjson.Integer(gone)).Append(nil)
	}
	return outcome, err
}

// invert writes the inverse of a locked action.
func invert(ctx context.Context, call *toolbox.Call, target *models.Action, needsNoGrant bool) (toolbox.Outcome, error) {
	if target.Status == models.Running && (target.SendAt != nil || actionlog.HeldBack(target, call.Access.App)) {
		outcome := toolbox.Outcome{Risk: models.Low, Result: result(0, target.UID), Undoes: &target.UID, Summary: "recall a message before it is sent"}
		if err := actionlog.Unsent(ctx, call.State, target); err != nil {
			return outcome, err
		}
		return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
	}
	if target.Status != models.Executed {
		return toolbox.Outcome{}, fault.New(fault.Conflict, "Only an action that has run can be undone, and this one is %s.", target.Status)
	}
	if imported, err := actionlog.OfImport(ctx, call.State, target); err != nil {
		return toolbox.Outcome{}, err
	} else if imported {
		// One into an attached table is no larger than any call, and is undone as they are.
		if attached, err := wroteAttached(ctx, call, target); err != nil {
			return toolbox.Outcome{}, err
		} else if !attached {
			return takeBackImport(ctx, call, target)
		}
	}
	writes, err := journal.ToUndo(ctx, call.State, target.UID)
	if errors.Is(err, journal.ErrTooLargeToLoad) {
		return takeBackLarge(ctx, call, target)
	} else if err != nil {
		return toolbox.Outcome{}, err
	}
	effect := delta.Net(writes)
	if obstacle := actionlog.UndoObstacle(call.Access, target, effect); obstacle != nil {
		return toolbox.Outcome{}, obstacle
	}
	outcome := toolbox.Outcome{Risk: models.Moderate, Undoes: &target.UID, Summary: "undo a call of " + target.Tool}
	inverse := make(delta.Effect, len(effect))
	for i, change := range effect {
		if inverse[i] = change.Inverse(); inverse[i].Op() == catalog.Delete {
			outcome.Risk = models.High
		}
	}
	// The gate checks what was written. Asking first keeps conflicts from telling of rows that are not the caller's.
	if !needsNoGrant {
		if err := call.CheckEffect(ctx, call.Access, inverse); err != nil {
			return toolbox.Outcome{}, err
		}
	}
	call.Redoing = target.UndoesUID != nil
	count, err := call.Revert(ctx, call.Access, target.UID, writes)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	outcome.Result = result(count, target.UID)
	return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
}

func result(count int, target uuid.UUID) []byte {
	return fmt.Appendf(nil, `{"count":%d,"reverted_action_uid":%q}`, count, target)
}
