package autopilot

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

func decision(c echo.Context) gate.Decision {
	revision, _ := strconv.Atoi(page.Text(c, "revision")) // none is no revision, and so is stale
	return gate.Decision{Person: handlers.Who(c).Person, Action: c.Param("uid"), Revision: revision, Note: page.Text(c, "note")}
}

// decided says how a decision ended. What did not go as asked is shown on the action's own page.
func (h Handler) decided(c echo.Context, envelope actionlog.Envelope, err error) error {
	if err == nil && envelope.Error != nil {
		err = envelope.Error
	}
	if err != nil {
		return page.Again(c, err, h.undecided)
	}
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return err
	}
	word := map[models.Status]string{
		models.Skipped: "Skipped", models.Running: "Approved, and under way", models.Cancelled: "Withdrawn",
		models.Pending: "Approved, and waiting for " + catalog.Count(envelope.Needed, "more approval"),
	}[envelope.Status]
	return h.onward(c, card.Action.UID, cmp.Or(word, "Approved"+shortfall(card))+": "+card.Headline+".")
}

// shortfall says what an approved call's messages have not come to, or is empty.
func shortfall(card *views.Card) string {
	if card.Rebuff != 0 {
		return ", but " + views.Rebuff(card.Rebuff)
	}
	if card.Outcome != "" && card.Action.Status == models.Executed {
		return ", but nothing was sent, as no provider is set. It stays in the Outbox"
	}
	for _, message := range card.Messages {
		switch {
		case message.Undelivered:
			return " and written, but a message was not sent, as no provider is set. It stays in the Outbox"
		case message.Rebuff != 0:
			return " and written, but a request was " + views.Rebuff(message.Rebuff)
		case message.Status == models.Failed || message.Status == models.Unknown:
			return " and written, but a message is not known to have left. See the Outbox"
		}
	}
	return ""
}

func (h Handler) Approve(c echo.Context) error {
	envelope, err := h.Gate.Approve(c.Request().Context(), decision(c))
	return h.decided(c, envelope, err)
}

func (h Handler) Skip(c echo.Context) error {
	envelope, err := h.Gate.Skip(c.Request().Context(), decision(c))
	return h.decided(c, envelope, err)
}

func (h Handler) Withdraw(c echo.Context) error {
	envelope, err := h.Gate.Withdraw(c.Request().Context(), decision(c))
	return h.decided(c, envelope, err)
}

// editable returns a held action with its arguments, if the person may edit them.
func (h Handler) editable(c echo.Context) (*views.Card, editing, error) {
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return nil, editing{}, err
	}
	if !card.MayEdit() {
		return nil, editing{}, cmp.Or(actionlog.StillHeld(&card.Action), error(fault.New(fault.Forbidden, "%s", cmp.Or(card.Obstacle(), "You may not edit this call."))))
	}
	tool, steps, err := h.Gate.ToolOf(c.Request().Context(), &card.Action)
	if err != nil {
		return nil, editing{}, err
	}
	value, err := exactjson.ParseObject([]byte(card.Action.Arguments))
	card.Next, card.Place = page.Next(c, ""), placeOf(c)
	return card, editingOf(page.ViewerOf(c, &card.Action), tool, value, steps), err
}

func (h Handler) EditPage(c echo.Context) error {
	card, arguments, err := h.editable(c)
	if err != nil {
		return page.Again(c, err, h.Action)
	}
	form := page.Form(c, actionlog.Path(card.Action.UID)+"/edit", nil)
	form.Action = card.Place.At(form.Action)
	steps, err := h.stepInputs(c, page.ViewerOf(c, &card.Action), form, arguments)
	var fields []ui.Field
	if err == nil && len(steps) == 0 {
		fields, err = h.Inputs(c, page.ViewerOf(c, &card.Action), form, arguments.whole)
	}
	if err != nil {
		return err
	}
	return h.Show(c, views.EditAction(*card, form, fields, steps))
}

func (h Handler) Edit(c echo.Context) error {
	card, arguments, err := h.editable(c)
	if err != nil {
		return page.Again(c, err, h.Action)
	}
	edited, places, err := arguments.read(c)
	if err != nil {
		return page.Again(c, err, h.EditPage)
	}
	d, decide := decision(c), h.Gate.Revise
	d.Arguments = edited.Append(nil)
	if page.Ticked(c, "approve") {
		decide = h.Gate.Approve
	}
	envelope, err := decide(c.Request().Context(), d)
	switch {
	case err != nil:
		return page.Again(c, inForm(err, places), h.EditPage)
	case envelope.Error == nil && envelope.Status == models.Pending:
		if _, err := h.Card(c, c.Param("uid")); errors.Is(err, actionlog.ErrNoAction) {
			return h.onward(c, card.Action.UID, "With your edit, the call is for others to decide. Nothing has run yet.")
		}
		if d.Note == "" || page.Ticked(c, "approve") { // an approval that is not the last has stored its note
			return h.Done(c, cmp.Or(card.Next, card.Place.At(actionlog.Path(card.Action.UID))), views.Previewed)
		}
		// A redirect would lose the note, which is stored only with a decision.
		return h.action(c, previewed)
	}
	return h.decided(c, envelope, nil)
}

func (h Handler) Undo(c echo.Context) error {
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return err
	}
	viewer := page.ViewerOf(c, &card.Action)
	if viewer == nil {
		return page.Again(c, fault.New(fault.Conflict, "This entry has no app, so there is nothing to undo."), h.Action)
	}
	envelope, err := h.Undoer.Undo(c.Request().Context(), viewer, models.ViaBrowser, c.Param("uid"))
	if err != nil {
		return page.Again(c, err, h.Action)
	}
	return h.Called(c, envelope, page.Next(c, actionlog.Path(card.Action.UID)), "Undone: "+card.Headline+".")
}

func (h Handler) Answer(c echo.Context) error {
	if _, err := h.Gate.Answer(c.Request().Context(), decision(c), page.Lines(c, "answer")); err != nil {
		return page.Again(c, err, h.undecided)
	}
	return h.onward(c, uuid.MustParse(c.Param("uid")), "Your answer is given.")
}
