package gate

import (
	"cmp"
	"context"
	"reflect"

	"github.com/google/uuid"

	"remit/internal/access/rename"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// FollowRename rewrites an app's held calls, so that each can still be approved, and a repeat of it under the new
// names is still the same action. Their previews go by ids.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	var uids []uuid.UUID
	err := tx.Gorm(ctx).Raw("SELECT uid FROM remit.actions WHERE app_uid = ? AND status = 'pending' ORDER BY uid FOR UPDATE", app).Scan(&uids).Error
	if err != nil {
		return err
	}
	fingerprints := map[uuid.UUID][]byte{}
	for _, uid := range uids {
		old := models.Action{UID: uid}
		if err := tx.Gorm(ctx).Omit("preview").Take(&old).Error; err != nil {
			return err
		}
		action := renamed(old, renames)
		if reflect.DeepEqual(action, old) {
			continue
		}
		// It stands for the call as the agent made it, before any edit.
		asked, _ := exactjson.Parse([]byte(cmp.Or(action.OriginalArguments, action.Arguments))) // they were checked when it was held
		fingerprints[uid], action.Fingerprint = digest(action.Tool, asked, action.Conversation, action.Person, stepOf(&action)), nil
		if err := tx.Gorm(ctx).Select("tool", "arguments", "original_arguments", "bindings", "fingerprint").Updates(&action).Error; err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "UPDATE remit.idempotency_keys SET fingerprint = $2 WHERE action_uid = $1",
			uid, digest(action.Tool, asked, app.String(), action.AgentUID.String()))
		if err != nil {
			return err
		}
	}
	// Only now, since one call may take the fingerprint that another had.
	for uid, fingerprint := range fingerprints {
		_, err := tx.Exec(ctx, `UPDATE remit.actions a SET fingerprint = $2 WHERE uid = $1
			AND NOT EXISTS (SELECT FROM remit.actions WHERE agent_uid = a.agent_uid AND fingerprint = $2 AND status = 'pending')`, uid, fingerprint)
		if err != nil {
			return err
		}
	}
	return nil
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
