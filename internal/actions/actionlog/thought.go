package actionlog

import (
	"strings"

	"remit/internal/access/policy"
	"remit/models"
)

// A model writes its thinking for nobody, so that may quote whatever it could read. It stands in for the reasoning of
// a held call that came with none, under a label that the gate puts first. A caller who writes the label only hides more.

const thoughtLabel = "(From the model's thinking) "

// AsReasoning returns a model's thinking as an action keeps it.
func AsReasoning(thought string) string {
	if thought == "" {
		return ""
	}
	return thoughtLabel + thought
}

// hidesThought reports whether an action's reasoning is thinking that could tell the viewer what is hidden from them.
// Running the action replaces the sight under which it was held, so from then on that could have been any.
func hidesThought(action *models.Action, viewer *policy.Access) bool {
	return strings.HasPrefix(action.Reasoning, thoughtLabel) && !viewer.SeesEverythingSince(action.CreatedAt) &&
		(action.Status != models.Pending || !viewer.SeesAsCaller(action))
}
