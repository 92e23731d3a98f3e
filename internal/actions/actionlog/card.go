package actionlog

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Card is an action as one person may see it.
type Card struct {
	// Action is a copy from which whatever the viewer may not see has been taken.
	Action models.Action
	// Headline says what the call does, in the imperative: "delete invoice INV-1042 and 2 payments".
	Headline string
	// Changes are the rows that the viewer may read, with the columns that they may see.
	Changes []RowChange
	Facts   []Fact
	// Partial means that Changes is one page of a larger effect. Next, unless it is 0, is where the following page starts.
	Partial bool
	Next    int64
	// Edited means that a decider has changed the call. Edits say who and, unless that is hidden, how.
	Edited bool
	Edits  []Edit
	// Outdated means that a row has changed since the preview, so approving would only bring a new one.
	Outdated bool
	// OverBudget means that the call would pass one of its agent's budgets.
	OverBudget bool
	// Causes are the reads for which it was held.
	Causes []Cause
	// Confidential means that it shows a value with that label, or one that may have been copied from such a column.
	Confidential bool
	// PartHidden means that the effect holds more than Changes shows. The viewer may then skip, but not approve.
	PartHidden bool
	// Withdrawn means that a change of schema has withdrawn a table that it writes, or a column that it names. It cannot
	// be approved until an admin has accepted that.
	Withdrawn bool
	// Silent names a source that does not answer, and that the card needs. What could not be judged without it is hidden,
	// and a held call cannot be approved.
	Silent string
	// CallHidden means that the arguments, the reasoning and the error's text are withheld, as they could give away
	// what the viewer may not see.
	CallHidden bool
	MayDecide  bool
	// MayWithdraw means that the viewer asked for a held call, and may take it back.
	MayWithdraw bool
	Quorum
	// NoUndo says why the action could not be undone once it has run. It is empty if it could.
	NoUndo string
	// Undoable means that it has run, and that the viewer may undo it.
	Undoable bool
	// Options are those of a question, and Outcome says why a message has not been delivered. Neither holds a row.
	Options []string
	Outcome string
	// Rebuff is the HTTP status with which a request was answered, if that was no success.
	Rebuff int
	// Messages are those of a changeset that has committed.
	Messages []Message
}

// Message says what has become of one of a changeset's messages. Its own card says the rest.
type Message struct {
	UID    uuid.UUID     `json:"uid"`
	Tool   string        `json:"tool"`
	Status models.Status `json:"status"`
	// Undelivered means that it stays in the Outbox for want of a provider.
	Undelivered bool `json:"undelivered,omitempty"`
	// Rebuff is the HTTP status with which a request was answered, if that was no success.
	Rebuff int `json:"http_status,omitempty"`
}

// MayApprove reports whether the viewer can approve the action now.
func (c *Card) MayApprove() bool {
	return c.MayDecide && c.Barred == "" && !c.PartHidden && !c.Withdrawn && c.Silent == "" && !c.Action.Kind.Is().Answered && c.Action.Status == models.Pending
}

// MayEdit reports whether the viewer can change the action's arguments now.
func (c *Card) MayEdit() bool { return c.MayApprove() && !c.CallHidden }

// Card presents an action, as Get returned it, to a person. It hides what they may not see of it; whether they may
// know of it at all is for MaySee. The rows of a held action have today's values.
func (l *Log) Card(ctx context.Context, action *models.Action, viewer *policy.Access) (*Card, error) {
	return l.CardFrom(ctx, action, viewer, 0)
}

// CardFrom is Card with a later page of the effect. from is the Next of the card before.
func (l *Log) CardFrom(ctx context.Context, action *models.Action, viewer *policy.Access, from int64) (*Card, error) {
	preview, err := previewFrom(ctx, l.db.Pool, action, from)
	if err != nil {
		return nil, err
	}
	card, err := cardOf(database.Glancing(ctx), l.db.Pool, action, preview, viewer, action.Status == models.Pending)
	if err != nil {
		return nil, err
	}
	partly, err := l.PartlyUndone(ctx, action)
	if err != nil {
		return nil, err
	} else if len(partly) > 0 {
		card.Facts = append(card.Facts, Fact{Label: UndoneInPart, Text: "A rewind took back only a part of this. It kept what others had changed since."})
	}
	return card, card.addDecisions(ctx, l.db.Pool, action, viewer)
}

// addDecisions says who has edited and approved the action, and who is awaited.
func (c *Card) addDecisions(ctx context.Context, db database.Querier, action *models.Action, viewer *policy.Access) (err error) {
	var decisions []*models.Decision
	if action.OriginalArguments != "" || action.Ruling != nil {
		if decisions, err = DecisionsOf(ctx, db, action.UID); err != nil {
			return err
		}
	}
	for _, d := range decisions {
		if c.CallHidden {
			d.Changes = nil
		}
		if c.PartHidden || (onlooker(action, viewer) && !viewer.SeesEverythingSince(action.CreatedAt)) {
			d.Note = ""
		}
	}
	c.Edits = editsOf(decisions)
	c.Quorum, err = quorumOf(ctx, db, action, viewer, decisions)
	return err
}

// PartHidden reports whether some of a preview is hidden from a person, who then cannot approve it.
func PartHidden(ctx context.Context, db database.Querier, action *models.Action, preview Preview, viewer *policy.Access) (bool, error) {
	card, err := CardOf(ctx, db, action, preview, viewer)
	return err != nil || card.PartHidden, err
}

// CardOf is Card for a preview that is at hand, with its rows as they were then, and without its decisions.
func CardOf(ctx context.Context, db database.Querier, action *models.Action, preview Preview, viewer *policy.Access) (*Card, error) {
	card, err := cardOf(ctx, db, action, preview, viewer, false)
	if err == nil && card.Silent != "" {
		return nil, &fault.Error{Code: fault.Unavailable, Cause: database.Silence{Source: card.Silent}, Message: "The source " + card.Silent + " does not answer. Try again shortly."}
	}
	return card, err
}

func cardOf(ctx context.Context, db database.Querier, action *models.Action, preview Preview, viewer *policy.Access, today bool) (*Card, error) {
	card, err := unlabelledCard(ctx, db, action, preview, viewer, today)
	if err != nil {
		return nil, err
	}
	return card, labelReferences(ctx, tables.Session{DB: db, Now: database.Now()}, viewer, card.Changes)
}

// unlabelledCard does not look up the names of the rows that are referred to.
func unlabelledCard(ctx context.Context, db database.Querier, action *models.Action, preview Preview, viewer *policy.Access, today bool) (*Card, error) {
	session := tables.Session{DB: db, Now: database.Now()}
	readable, err := session.Readable(ctx, viewer, preview.Effect)
	silent := database.Silent(err)
	if silent != "" {
		readable = make([]bool, len(preview.Effect))
	} else if err != nil {
		return nil, err
	}
	card := &Card{
		Silent: silent, Causes: causesOf(action, viewer),
		Action: *action, MayDecide: MayDecide(action, viewer), MayWithdraw: MayWithdraw(action, viewer), Facts: preview.Facts, Partial: preview.partial, Next: preview.next,
		Edited: action.OriginalArguments != "", OverBudget: len(preview.Overruns) > 0, Withdrawn: needsWithdrawn(viewer.App, action, preview.Effect),
	}
	var shown delta.Effect
	var layout layout
	for i, change := range preview.Effect {
		if !readable[i] {
			card.PartHidden = true
			continue
		}
		row, whole := layout.show(viewer, change)
		card.Changes, shown, card.PartHidden = append(card.Changes, row), append(shown, change), card.PartHidden || !whole
	}
	if today {
		if err := card.addToday(ctx, session, action, viewer, shown); err != nil {
			return nil, err
		}
	}

	// What a call says can be vouched for only by its effect. With no effect on rows, it could be about anything.
	everything, own := viewer.SeesEverythingSince(action.CreatedAt), MadeBy(action, viewer)
	vouched := !card.PartHidden && !card.Partial && (len(preview.Effect) > 0 || len(preview.Facts) > 0 || own || action.Status == models.Pending)
	card.CallHidden = !everything && (!vouched || !seesArguments(action, viewer))
	if quotesHidden(action, viewer) || slices.ContainsFunc(preview.Facts, func(fact Fact) bool { return !fact.VisibleTo(viewer) }) {
		card.PartHidden, card.CallHidden, card.Facts = true, true, nil
	}
	if obstacle := preview.undoObstacle(viewer, action); obstacle != nil {
		card.NoUndo = obstacle.Message
	}
	card.Undoable = card.NoUndo == "" && action.Status == models.Executed && MayUndo(action, viewer)
	if action.Kind.Is().Answered {
		asked, _ := exactjson.Parse([]byte(action.Arguments)) // they were checked
		card.Options = asked.Get("options").Strings()
	} else if action.Kind.Is().Outbound {
		result, _ := exactjson.Parse([]byte(action.Result)) // no result says nothing
		card.Outcome, card.Rebuff = result.Get("message").Text, rebuffOf(action)
	}
	for _, message := range action.Messages {
		card.Messages = append(card.Messages, Message{message.UID, message.Tool, message.Status, Undelivered(message), rebuffOf(message)})
	}
	if Recallable(action, viewer.App) {
		card.NoUndo, card.Undoable = "", MayRecall(action, viewer)
	}
	card.Action.Reason, card.Action.Error = preview.Explain(action.Reason, viewer), failureFor(action, viewer)
	if !viewer.Admin() || viewer.App.Drifted() { // a trigger's words may quote a column that nobody has accepted
		card.Action.Error = withoutDatabase(card.Action.Error)
	}
	card.Confidential = card.holdsConfidential(action, viewer.App)
	card.withhold(everything)
	card.oversee(action, viewer)
	if hidesThought(action, viewer) {
		card.Action.Reasoning = ""
	}
	if card.Partial {
		shown = nil // the summary counts all of it
	}
	card.Headline = headline(action, viewer, shown, card.PartHidden || (card.Partial && !everything))
	if len(shown) > 0 {
		card.Headline = WithMessages(card.Headline, preview.Facts)
	}
	return card, nil
}

// undoObstacle is UndoObstacle for a card. It does not parse a held action's preview again, which has all its rows.
func (p Preview) undoObstacle(viewer *policy.Access, action *models.Action) *fault.Error {
	if action.Status == models.Pending {
		return undoObstacle(viewer, action, p.Effect, keptPreview{Facts: p.Facts})
	}
	return UndoObstacle(viewer, action, p.Effect)
}

func rebuffOf(action *models.Action) int {
	result, _ := exactjson.Parse([]byte(action.Result)) // no result has no status
	if status, _ := strconv.Atoi(result.Get("status").Text); action.Kind == models.KindRequest && status >= http.StatusMultipleChoices {
		return status
	}
	return 0
}

// addToday marks what has changed in a held action's rows, unless their source does not answer.
func (c *Card) addToday(ctx context.Context, session tables.Session, action *models.Action, viewer *policy.Access, shown delta.Effect) (err error) {
	if len(shown) > 0 {
		err = database.Glance(ctx, session.DB, viewer.App.TableByID(shown[0].Table).Database())
	}
	var rows map[string]catalog.Row
	if err == nil {
		rows, err = session.Today(ctx, viewer, shown)
	}
	if source := database.Silent(err); source != "" {
		c.Silent = source
		return nil
	} else if err == nil {
		c.markToday(rows, shown, restsOn(action, viewer))
	}
	return err
}

// quotesHidden reports whether a playbook has put a column that is hidden from the viewer into a call that shows its
// arguments in place of rows, or beside them.
func quotesHidden(action *models.Action, viewer *policy.Access) bool {
	return (action.RowCount == 0 || HasMessages(action)) && action.Playbook != "" && action.Named != nil && !viewer.SeesColumns(action)
}

// seesArguments reports whether an action's arguments name only what the viewer may see. That goes by ids, which were
// recorded when the call was checked.
func seesArguments(action *models.Action, viewer *policy.Access) bool {
	if MadeBy(action, viewer) {
		return action.Sight == viewer.Sight() || viewer.SeesColumns(action)
	}
	// Where a call reaches no row, nothing shows that the values in its arguments are not those of a hidden one.
	return viewer.SeesNamed(action) && (action.RowCount > 0 || len(action.Named) == 0 || viewer.Unlimited())
}

func (c *Card) withhold(seesEverything bool) {
	a := &c.Action
	a.Preview, a.Fingerprint, a.Messages, a.Used, a.Marks = nil, nil, nil, nil, nil
	if !c.Partial || !seesEverything {
		a.RowCount = len(c.Changes)
	}
	if !seesEverything || Begun(a) {
		a.Result = ""
	}
	if c.PartHidden {
		a.Summary, a.Note = "", ""
	}
	if c.CallHidden || a.PrunedAt != nil {
		a.Arguments, a.OriginalArguments, a.Reasoning, a.Scope = "", "", "", nil
	}
	if a.Error != nil && c.CallHidden {
		a.Error = &models.Failure{Code: a.Error.Code}
	}
}

func headline(action *models.Action, viewer *policy.Access, shown delta.Effect, partHidden bool) string {
	partHidden = partHidden || (action.PrunedAt != nil && !viewer.SeesEverythingSince(action.CreatedAt))
	summary := summaryFor(action, viewer)
	if len(shown) == 0 && (partHidden || summary == "") {
		return "call " + action.Tool
	} else if len(shown) == 0 || action.Kind == models.KindImport && !partHidden && summary != "" {
		return summary
	}
	text := tell(shown, func(group delta.Effect) string {
		table := tableOf(viewer.App, group[0].Table)
		columns := visibleColumns(viewer, group[0])
		if len(group) > 1 || catalog.LabelColumn(columns) == nil {
			return catalog.Count(len(group), table.Noun())
		}
		return table.Noun() + " " + catalog.Label(columns, group[0].Row())
	})
	if action.UndoesUID != nil {
		return "undo a change: " + text
	}
	if action.Kind == models.KindScript {
		return summary + ": " + text
	}
	return text
}

// Who names an action's caller.
func Who(action *models.Action) string {
	if action.Playbook != "" {
		return action.Agent + " in " + action.Playbook
	}
	if action.Agent != "" && action.Person != "" {
		return action.Agent + " for " + action.Person
	}
	return cmp.Or(action.Agent, action.Person, "the command line")
}
