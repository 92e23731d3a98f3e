package actionlog

import (
	"github.com/google/uuid"
)

// ExecutedSQL is the condition that an action has run, and has not been undone.
func ExecutedSQL(action string) string { return exists(action, "a.status = 'executed'") }

// UnsettledSQL is the condition that an action is held or under way.
func UnsettledSQL(action string) string { return exists(action, "a.status IN ('pending', 'running')") }

// MadeOrDecidedSQL is the condition that a person made an action, or decided on it.
func MadeOrDecidedSQL(action, person string) string {
	return exists(action, person+" IN (a.person_uid, a.decided_by_uid)")
}

func exists(action, condition string) string {
	return "EXISTS (SELECT FROM remit.actions a WHERE a.uid = " + action + " AND " + condition + ")"
}

// StandsSQL is the condition that an action is the app's, and is neither undone nor an undo.
func StandsSQL(app uuid.UUID, action string) string {
	return "(SELECT status <> 'undone' AND undoes_uid IS NULL AND app_uid = '" + app.String() + "' FROM remit.actions WHERE uid = " + action + ")"
}
