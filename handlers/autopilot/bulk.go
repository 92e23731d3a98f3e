package autopilot

import (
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
)

func inBulk(card views.Card) bool { return card.MayApprove() && card.Action.Risk != models.High }

// BulkPage ticks what needs no second thought. When it is shown again after a failure, the ticks are the person's.
func (h Handler) BulkPage(c echo.Context) error {
	q := waitingQuery(c)
	q.Risk = models.Moderate
	cards, _, err := h.cards(c, q)
	if err != nil {
		return err
	}
	ticked := func(card views.Card) bool { return !card.Doubtful() }
	if c.Request().Method == http.MethodPost {
		ticked = func(card views.Card) bool { return slices.Contains(page.Posted(c)["action"], card.Ticket()) }
	}
	return h.Show(c, views.Bulk(slices.DeleteFunc(cards, func(card views.Card) bool { return !inBulk(card) }), ticked))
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
	waiting := 0
	counting := func(ctx context.Context, d gate.Decision) (actionlog.Envelope, error) {
		envelope, err := decide(ctx, d)
		if envelope.Status == models.Pending && envelope.Error == nil {
			waiting++
		}
		return envelope, err
	}
	for _, ticket := range ticked {
		if name, err := h.decideOne(c, ticket, counting); err != nil {
			failures = append(failures, fmt.Sprintf("Not %s: %s. %s", done, name, database.Explain(err).Message))
		}
	}
	summary := catalog.Count(len(ticked)-len(failures), "action") + " " + done + "."
	if waiting > 0 {
		summary += fmt.Sprintf(" Of those, %d cannot run until others approve too.", waiting)
	}
	if len(failures) > 0 {
		return page.Again(c, fault.New(fault.Conflict, "%s %s", summary, strings.Join(failures, " ")), h.BulkPage)
	}
	return h.Done(c, strings.TrimSuffix("/autopilot?"+c.QueryString(), "?"), summary)
}

// decideOne also returns what to call the action if that fails.
func (h Handler) decideOne(c echo.Context, ticket string, decide func(context.Context, gate.Decision) (actionlog.Envelope, error)) (name string, err error) {
	uid, text, _ := strings.Cut(ticket, ":")
	revision, _ := strconv.Atoi(text) // none is no revision, and so is stale
	card, err := h.Card(c, uid)
	if err != nil {
		return "one of the calls", err
	}
	if err := actionlog.StillHeld(&card.Action); err != nil {
		return card.Headline, err
	}
	if !inBulk(*card) {
		return card.Headline, fault.New(fault.Conflict, "It is high risk or partly hidden from you, so it must be decided alone.")
	}
	envelope, err := decide(c.Request().Context(), gate.Decision{Person: handlers.Who(c).Person, Action: uid, Revision: revision})
	if err == nil && envelope.Error != nil {
		err = envelope.Error
	}
	return card.Headline, err
}
