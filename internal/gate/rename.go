package gate

import (
	"cmp"
	"context"
	"reflect"

	"github.com/google/uuid"

	"remit/internal/access/rename"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// FollowRename rewrites an app's held calls, so that each can still be approved, and a repeat of it under the new
// names is still the same action. Their previews go by ids.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	return actionlog.RewriteHeld(ctx, tx, app, func(old models.Action) *actionlog.Rewrite {
		action := renamed(old, renames)
		if reflect.DeepEqual(action, old) {
			return nil
		}
		// The digests stand for the call as the agent made it, before any edit.
		asked, _ := exactjson.Parse([]byte(cmp.Or(action.OriginalArguments, action.Arguments))) // they were checked when it was held
		action.Fingerprint = digest(action.Tool, asked, action.Conversation, action.Person, stepOf(&action))
		agent := cmp.Or(action.AgentUID, &uuid.Nil)
		return &actionlog.Rewrite{Action: action, KeyDigest: digest(action.Tool, asked, app.String(), agent.String())}
	})
}

func renamed(old models.Action, renames *rename.Map) models.Action {
	action := old
	action.Tool = renames.Tool(old.Tool)
	action.Arguments, action.OriginalArguments = renames.Call(old.Tool, old.Arguments), renames.Call(old.Tool, old.OriginalArguments)
	if old.Kind != models.KindWrite || len(old.Bindings) == 0 {
		return action
	}
	// An argument counts as a formula only while it reads as its binding does.
	was, _ := exactjson.Parse([]byte(old.Arguments)) // they were checked when it was held
	arguments, _ := exactjson.Parse([]byte(action.Arguments))
	action.Bindings = nil
	for _, binding := range toolbox.Bound(&old, was) {
		binding = renames.Binding(was.Get("collection").Text, binding)
		action.Bindings, arguments = append(action.Bindings, binding), arguments.WithAt(binding.Path, exactjson.Text(binding.String()))
	}
	action.Arguments = arguments.String()
	return action
}
