package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// window is how far back an agent may reach by naming an action.
const window = 24 * time.Hour

// Tools offers revertChanges to an agent that can write. It must follow the families of tools that write rows.
func Tools(access *policy.Access, held []*toolbox.Tool) []*toolbox.Tool {
	if access.Agent == nil || !slices.ContainsFunc(held, func(tool *toolbox.Tool) bool { return tool.Kind.Is().WritesRows }) {
		return nil
	}
	risk := models.Moderate
	for _, tool := range held {
		if tool.Kind.Is().WritesRows && !tool.OwnAuthority {
			risk = risk.AtLeast(tool.Risk)
		}
	}
	return []*toolbox.Tool{{
		Name:  "revertChanges",
		Title: "Undo one of your own writes",
		Description: "Undo, roll back or take back a write that you made: the latest of this conversation, or one of the last 24 hours " +
			"by its action_uid. The inverse writes need their own grants and may wait for approval. A call that still waits is cancelled.",
		Risk: risk, Destructive: true, Kind: models.KindUndo,
		Input: toolbox.Object(toolbox.UID("action_uid", "The write to undo. Default: the latest of this conversation.")),
		Result: toolbox.Returns(toolbox.Count("count", "How many rows were written back.").Needed(), toolbox.String("reverted_action_uid", "").Needed(),
			toolbox.Count("not_recalled", "How many of a changeset's messages had already left.")),
		Run: revert,
	}}
}

func revert(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
	uid, named, err := choose(ctx, call)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	target, err := actionlog.Lock(ctx, call.State, uid)
	switch {
	case err != nil:
		return toolbox.Outcome{}, err
	case !actionlog.MadeBy(target, call.Access) || (target.Scope != nil && call.Access.Scope == nil) || target.UID == call.Action.UID:
		return toolbox.Outcome{}, actionlog.ErrNoAction
	case target.Status == models.Pending:
		_, err := actionlog.Cancel(ctx, call.State, uid)
		return toolbox.Outcome{Risk: models.Low, Result: result(0, uid), Summary: "cancel a held call of " + target.Tool, Inert: true}, err
	case named && cmp.Or(target.DecidedAt, &target.CreatedAt).Before(call.Now.Add(-window)):
		return toolbox.Outcome{}, fault.New(fault.Forbidden, "The action is more than 24 hours old. A person can undo it from the log.")
	}
	return takeBack(ctx, call, target, false)
}

// choose finds the action to undo, and reports whether the caller named it.
func choose(ctx context.Context, call *toolbox.Call) (uid uuid.UUID, named bool, err error) {
	if given := call.Arguments.Get("action_uid"); given.Given() {
		uid, err = uuid.Parse(given.Text)
		return uid, true, err
	}
	// A held call stays with the write that was the latest when it was made.
	if call.Action.UndoesUID != nil {
		return *call.Action.UndoesUID, false, nil
	}
	if call.Action.Conversation != "" {
		latest, err := actionlog.RecentWrites(ctx, call.State, call.Action, time.Time{}, 1)
		if err != nil {
			return uid, false, err
		}
		if len(latest) > 0 {
			return latest[0].UID, false, nil
		}
	}
	anywhere := *call.Action
	anywhere.Conversation = ""
	recent, err := actionlog.RecentWrites(ctx, call.State, &anywhere, call.Now.Add(-window), 10)
	if err != nil {
		return uid, false, err
	}
	if len(recent) == 0 {
		return uid, false, fault.Field("action_uid", "is needed, but you have no write of the last 24 hours left to undo")
	}
	lines := make([]string, len(recent))
	for i, write := range recent {
		lines[i] = fmt.Sprintf("%s (%s, %s at %s)", write.UID, write.Tool, write.Status, write.CreatedAt.UTC().Format(time.RFC3339))
	}
	return uid, false, fault.Field("action_uid", "is needed, since no write of this conversation is left to undo. Your recent writes: %s", strings.Join(lines, "; "))
}
