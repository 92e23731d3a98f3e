package actionlog

import (
	"context"
	"slices"

	"remit/internal/access/policy"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/models"
)

// A holder of log:read knows of every action of their app. Its rows are theirs to see as anyone's are. What a caller
// said or was told could hold whatever the caller could read, so it is shown only to one who may read all of that.

// onlooker reports whether a person knows of an action only because they read the log.
func onlooker(action *models.Action, viewer *policy.Access) bool {
	return viewer.ReadsLog() && !hasPart(action, viewer)
}

// summaryFor is an action's summary, unless that could tell an onlooker what is hidden from them: a recipient, or what
// an admin wrote in a row limit.
func summaryFor(action *models.Action, viewer *policy.Access) string {
	traits := action.Kind.Is()
	switch {
	case traits.ReadOnly, traits.WritesRows, action.Kind == models.KindModelTurn, action.Kind == models.KindKey, !onlooker(action, viewer), viewer.SeesEverythingSince(action.CreatedAt):
	case traits.ByAdmin:
		return audit.PlainSummary(action)
	case !viewer.SeesAsCaller(action):
		return ""
	}
	return action.Summary
}

// oversee finishes the card of someone who reads the log, and from whom something in the app is hidden.
func (c *Card) oversee(action *models.Action, viewer *policy.Access) {
	if !viewer.ReadsLog() || viewer.SeesEverythingSince(action.CreatedAt) {
		return
	}
	if !action.Kind.Is().ByAdmin && viewer.SeesAsCaller(action) {
		c.reveal(action)
	} else if onlooker(action, viewer) {
		c.conceal()
	}
}

// reveal adds what no effect vouches for. A refused call could be about anything, and a script reads on its own authority.
func (c *Card) reveal(action *models.Action) {
	if c.PartHidden || action.Status == models.Refused || action.PrunedAt != nil {
		return
	}
	a := &c.Action
	if !action.Kind.Is().WritesRows {
		c.CallHidden, a.Arguments, a.OriginalArguments, a.Error = false, action.Arguments, action.OriginalArguments, withoutDatabase(action.Error)
	}
	a.Reasoning = action.Reasoning
	// A wait, or a script, answers with more than its caller could read from the tables.
	if !c.CallHidden && !slices.Contains([]models.Kind{models.KindScript, models.KindChangeset, models.KindWait}, action.Kind) {
		a.Result = action.Result
	}
}

// conceal leaves the rows, and the arguments that they vouch for.
func (c *Card) conceal() {
	a := &c.Action
	sends := HasMessages(a) // rows do not vouch for a message
	a.Reasoning, a.Note, a.Conversation, a.Summary, a.Recipients, a.Bindings, c.Options = "", "", "", "", nil, nil, nil
	a.Scope = nil
	if !a.Kind.Is().WritesRows || len(c.Changes) == 0 || sends {
		c.PartHidden, c.CallHidden, c.Facts = c.PartHidden || len(c.Facts) > 0, true, nil
		a.Arguments, a.OriginalArguments = "", ""
	}
	if a.Error != nil {
		a.Error = &models.Failure{Code: a.Error.Code}
	}
	if a.Status != models.Executed {
		c.Outcome = "" // it quotes a provider
	}
}

// NoteExport logs that a person is taking a copy of their app's log.
func (l *Log) NoteExport(ctx context.Context, actor audit.Actor, viewer *policy.Access) error {
	return l.db.Transact(ctx, func(tx *database.Tx) error {
		return Audit(ctx, tx, actor, audit.Entry{App: &viewer.App.UID, Act: "log.export", Summary: "export the log"})
	})
}
