// Package audit describes admins' changes as entries of the action log. actionlog.Audit writes them.
package audit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/platform/fault"
	"remit/models"
)

// Prefix starts the tool name of every entry made here. No real tool's name can hold a dot.
const Prefix = "admin."

// Actor is who makes a change: a signed-in person or, as the zero value, the operator at the command line.
type Actor struct {
	Person *models.Person
	// Via is how the person reached Remit, if not by the browser.
	Via models.Via
	// Itself means that nobody did: Remit notes a change that it has found.
	Itself bool
	// Why, if set, says what else led Remit to make it.
	Why string
}

// viaRemit is the surface of a change that nobody asked for.
const viaRemit models.Via = "remit"

// Entry describes one change. It must hold no secret and no row data.
type Entry struct {
	App     *uuid.UUID // nil for a change to the organization
	Act     string     // such as "key.create"
	Summary string     // in the imperative: "create a key for bookkeeper"
	Details []string
	// Kind is KindAdmin unless it is set.
	Kind models.Kind
	// UID and Rows are for an import, which has journaled rows under that uid.
	UID  uuid.UUID
	Rows int
}

// Action is a change as the log stores it.
func Action(actor Actor, entry Entry) *models.Action {
	arguments, _ := json.Marshal(details{entry.Details}) // plain data cannot fail
	action := models.Action{
		UID: cmp.Or(entry.UID, models.NewUID()), RowCount: entry.Rows, AppUID: entry.App, Via: models.ViaCommand, Tool: Prefix + entry.Act,
		Kind:      cmp.Or(entry.Kind, models.KindAdmin),
		Arguments: string(arguments), Summary: fault.Shorten(entry.Summary, 200), Status: models.Executed, Revision: 1,
		Reason: "Made at the command line.",
	}
	if person := actor.Person; person != nil {
		action.PersonUID = &person.UID
		action.Person = person.Email
		action.Via = models.ViaBrowser
		action.Reason = "Made in the browser."
		if actor.Via == models.ViaREST {
			action.Via, action.Reason = actor.Via, "Made through the API."
		}
	}
	if actor.Itself {
		action.Person, action.Via, action.Reason = "Remit", viaRemit, cmp.Or(actor.Why, "Found by Remit itself.")
	}
	return &action
}

type details struct {
	Changes []string `json:"changes,omitempty"`
}

// Details returns the lines of an entry that Action made, and whether action is one.
func Details(action *models.Action) ([]string, bool) {
	var d details
	if !action.Kind.Is().ByAdmin || json.Unmarshal([]byte(action.Arguments), &d) != nil {
		return nil, false
	}
	return d.Changes, true
}

// plainActs start the names of those whose summaries name no column, value, file or count of rows.
var plainActs = []string{"key.", "connection.", "agent.", "app.pause", "app.resume", "org.", "playbook.run", "outbox.", "chart.", "action.", "dry_run", "log."}

// PlainSummary is as much of an entry's summary as can be told to someone from whom part of the app is hidden.
func PlainSummary(action *models.Action) string {
	act := strings.TrimPrefix(action.Tool, Prefix)
	if slices.ContainsFunc(plainActs, func(plain string) bool { return strings.HasPrefix(act, plain) }) {
		return action.Summary
	}
	return map[string]string{"app.create": "create the app", "app.change": "change the app"}[act]
}
