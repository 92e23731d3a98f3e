package autopilot

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

func inBulk(card views.Card) bool { return card.MayApprove() && card.Action.Risk != models.High }

// BulkPage ticks what needs no second thought. When it is shown again after a failure, the ticks are the person's.
func (h Handler) BulkPage(c echo.Context) error {
	queue, err := h.queue(c)
	if err != nil {
		return err
	}
	total, err := h.Log.CountRoutine(c.Request().Context(), waitingQuery(c))
	if err != nil {
		return err
	}
	s := views.Several{Queue: queue, Ticked: func(card views.Card) bool { return !card.Doubtful() && c.QueryParam("ticks") != "none" }}
	if c.Request().Method == http.MethodPost {
		s.Ticked = func(card views.Card) bool { return slices.Contains(page.Posted(c)["action"], card.Ticket()) }
	}
	s.Paging = ui.PagingOf(ui.WithFrame(c.Request().Context(), &ui.Frame{URL: c.Request().URL}), total, pageSize)
	uids, err := h.Log.Routine(c.Request().Context(), waitingQuery(c), s.Paging.First-1)
	if err != nil {
		return err
	}
	revoked := map[string]string{} // by caller and tool
	for _, uid := range uids {
		card, err := h.Card(c, uid.String())
		if err != nil {
			return err
		}
		a, known := &card.Action, false
		caller := fmt.Sprint(a.AgentUID, a.PersonUID, a.KeyUID, a.Playbook, " ", a.Tool)
		if card.Revoked, known = revoked[caller]; !known && card.MayApprove() {
			h.checkGrant(c, card)
			revoked[caller] = card.Revoked
		}
		if card.Place = queue.Place; inBulk(*card) {
			s.Cards = append(s.Cards, *card)
		} else {
			s.Alone++
		}
	}
	return h.Show(c, views.Bulk(s))
}

// Bulk decides each ticked action on its own, at the revision that was shown.
func (h Handler) Bulk(c echo.Context) error {
	decide, done := h.Gate.Skip, "skipped"
	if page.Ticked(c, "approve") {
		decide, done = h.Gate.Approve, "approved"
	}
	ticked := page.Posted(c)["action"]
	if len(ticked) > pageSize {
		return page.Again(c, fault.New(fault.TooLarge, "At most %d actions can be decided at once. None was.", pageSize), h.BulkPage)
	}
	var failures []string
	if len(ticked) == 0 {
		return page.Again(c, fault.New(fault.Invalid, "Tick at least one call."), h.BulkPage)
	}
	waiting, unsent := 0, 0
	counting := func(ctx context.Context, d gate.Decision) (actionlog.Envelope, error) {
		envelope, err := decide(ctx, d)
		if envelope.Status == models.Pending && envelope.Error == nil {
			waiting++
		}
		return envelope, err
	}
	for _, ticket := range ticked {
		name, short, err := h.decideOne(c, ticket, counting)
		if short {
			unsent++
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("Not %s: %s. %s", done, name, database.Explain(err).Message))
		}
	}
	summary := catalog.Count(len(ticked)-len(failures), "action") + " " + done + "."
	if waiting > 0 {
		summary += fmt.Sprintf(" Of those, %d cannot run until others approve too.", waiting)
	}
	if unsent > 0 {
		summary += fmt.Sprintf(" For %d of them a message was not delivered: the Outbox says why.", unsent)
	}
	if len(failures) > 0 {
		return page.Again(c, fault.New(fault.Conflict, "%s %s", summary, strings.Join(failures, " ")), h.BulkPage)
	}
	// After a full page, more may wait. They come unticked, as some may be those that the person has just left out.
	if left, err := h.Log.CountRoutine(c.Request().Context(), waitingQuery(c)); err == nil && left > 0 && left+len(ticked) > pageSize {
		return h.Done(c, placeOf(c).With("ticks", "none").At(views.BulkPath), summary)
	}
	return h.Done(c, placeOf(c).At(views.InboxPath), summary)
}

// decideOne also returns what to call the action if that fails, and whether a message of it was not delivered.
func (h Handler) decideOne(c echo.Context, ticket string, decide func(context.Context, gate.Decision) (actionlog.Envelope, error)) (name string, short bool, err error) {
	uid, text, _ := strings.Cut(ticket, ":")
	revision, _ := strconv.Atoi(text) // none is no revision, and so is stale
	card, err := h.Card(c, uid)
	if err != nil {
		return "one of the calls", false, err
	}
	if err := actionlog.StillHeld(&card.Action); err != nil {
		return card.Headline, false, err
	}
	if !inBulk(*card) {
		return card.Headline, false, fault.New(fault.Conflict, "%s", cmp.Or(card.Obstacle(), "It is high risk or partly hidden from you, so it must be decided alone."))
	}
	envelope, err := decide(c.Request().Context(), gate.Decision{Person: handlers.Who(c).Person, Action: uid, Revision: revision})
	if err == nil && envelope.Error != nil {
		err = envelope.Error
	}
	if err == nil && card.Action.Recipients != nil {
		after, unread := h.Card(c, uid)
		short = unread == nil && shortfall(after) != ""
	}
	return card.Headline, short, err
}
