package rewind

import (
	"context"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/undo"
	"remit/models"
)

// Undoer takes back single actions for people.
type Undoer struct {
	DB   *database.DB
	Log  *actionlog.Log
	Gate *gate.Gate
}

// Undo is a person's undoing of an action, which is itself a call through the gate.
func (u Undoer) Undo(ctx context.Context, viewer *policy.Access, via models.Via, uid string) (actionlog.Envelope, error) {
	target, err := u.Log.Header(ctx, uid)
	if err != nil {
		return actionlog.Envelope{}, err
	}
	request := gate.Request{
		Caller: gate.Caller{App: viewer.App.UID, Person: viewer.Person}, Via: via, Tool: undo.Name, By: gate.ByAct,
		Arguments: exactjson.Value{}.With("action_uid", exactjson.Text(uid)).Append(nil),
	}
	if imported, err := actionlog.OfImport(ctx, u.DB.Pool, target); err != nil {
		return actionlog.Envelope{}, err
	} else if imported {
		return u.Gate.CallWithin(ctx, request, undo.ImportTime)
	}
	return u.Gate.Call(ctx, request)
}
