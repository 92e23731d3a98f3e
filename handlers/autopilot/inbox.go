package autopilot

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

// placeOf is the part of the address that says which list the person is working through, and on which page.
func placeOf(c echo.Context) views.Place {
	place := url.Values{}
	for _, name := range append(views.Filters(), "cursor") {
		if value := c.QueryParam(name); value != "" {
			place.Set(name, value)
		}
	}
	return views.Place(place)
}

func waitingQuery(c echo.Context) actionlog.Query {
	q := filteredQuery(c)
	q.ToDecide, q.Risk, q.Tool = true, models.Risk(c.QueryParam("risk")), c.QueryParam("tool")
	return q
}

// queue counts all that waits for the person. It does not list it.
func (h Handler) queue(c echo.Context) (q views.Queue, err error) {
	q = views.Queue{Place: placeOf(c), Viewers: handlers.Who(c).Viewers}
	q.Heaps, err = h.Log.Heaps(c.Request().Context(), query(c))
	return q, err
}

// Inbox is the page. An open inbox keeps asking for it with what its list "was", and is answered once that has changed.
// If it shows the card of an action, "at", it gets only the list.
func (h Handler) Inbox(c echo.Context) error {
	queue, err := h.queue(c)
	if err != nil {
		return err
	}
	if page.Partial(c) && c.QueryParam("was") == queue.Digest() {
		return c.NoContent(http.StatusNoContent)
	}
	at, err := uuid.Parse(c.QueryParam("at"))
	if !page.Partial(c) || err != nil {
		return h.inbox(c, queue, nil)
	}
	if queue.Entries, err = h.Entries(c, waitingQuery(c)); err != nil {
		return err
	}
	return page.Fragment(c, views.QueueAgain(queue, at))
}

// inbox shows the list with the chosen card, or with its first.
func (h Handler) inbox(c echo.Context, queue views.Queue, chosen *views.Card) (err error) {
	queue.Entries, err = h.Entries(c, waitingQuery(c))
	shown := chosen
	if err == nil && shown == nil && len(queue.List) > 0 {
		if shown, err = h.Card(c, queue.List[0].UID.String()); err == nil {
			err = h.furnish(c, shown)
		}
	}
	if err != nil {
		return err
	}
	q := query(c)
	q.Status, q.Cursor, q.Involved = models.Unknown, "", true
	unknown, err := h.Entries(c, q)
	if err != nil {
		return err
	}
	extras := views.InboxExtras{Unknown: unknown.List}
	tasks, err := h.Notices.Tasks(c.Request().Context(), q.Viewers)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		extras.Tasks = append(extras.Tasks, views.Task(task))
	}
	return h.Show(c, views.Inbox(queue, shown, chosen != nil, extras))
}

// furnish readies a card for a decision: with the person's place, what they have typed, and what they would look up.
func (h Handler) furnish(c echo.Context, card *views.Card) error {
	card.Place = placeOf(c)
	if c.Request().Method == http.MethodPost {
		card.Next, card.Typed = page.Next(c, ""), ui.Form{Values: page.Posted(c), Errors: page.Errors(c)}
	}
	h.checkGrant(c, card)
	return h.AddBackground(c, card)
}

// checkGrant notes on a held call's card that its caller may no longer make it. Whatever else is wrong with the call,
// an approval will say.
func (h Handler) checkGrant(c echo.Context, card *views.Card) {
	if !card.MayApprove() {
		return
	}
	if tool, _, err := h.Gate.ToolOf(c.Request().Context(), &card.Action); tool == nil && fault.Is(err, fault.Forbidden) {
		card.Revoked = fault.From(err).Message
	}
}

// Action shows a card: beside the list if it is the person's to decide.
func (h Handler) Action(c echo.Context) error {
	return h.action(c, asked)
}

// cause is why a card is shown.
type cause int

const (
	asked cause = iota
	previewed
	// refused is a decision that failed. A person who came from the list keeps it, even if the call has left it.
	refused
)

func (h Handler) undecided(c echo.Context) error { return h.action(c, refused) }

func (h Handler) action(c echo.Context, why cause) error {
	card, err := h.Card(c, c.Param("uid"))
	if err == nil {
		err = h.furnish(c, card)
	}
	if err != nil {
		return err
	}
	card.Previewed = why == previewed
	if listed := card.Action.Status == models.Pending || (why == refused && card.Next == ""); !listed || !card.MayDecide {
		return h.Show(c, views.Action(*card))
	}
	queue, err := h.queue(c)
	if err != nil {
		return err
	}
	return h.inbox(c, queue, card)
}

// onward ends a decision. Unless its form says where it leads, that is the next call of the same list or, at its end, the one before.
func (h Handler) onward(c echo.Context, decided uuid.UUID, message string) error {
	if next := page.Next(c, ""); next != "" {
		return h.Done(c, next, message)
	}
	place, q := placeOf(c), waitingQuery(c)
	listed, more, err := h.Log.List(c.Request().Context(), q)
	if err != nil {
		return h.Done(c, views.InboxPath, message) // the decision stands, and must be told
	}
	older := slices.IndexFunc(listed, func(a *models.Action) bool { return a.UID.String() < decided.String() })
	switch {
	case older >= 0:
		return h.Done(c, place.At(actionlog.Path(listed[older].UID)), message)
	case more != "": // newer calls have pushed the next one off this page
		return h.Done(c, place.With("cursor", decided.String()).At(views.InboxPath), message)
	case len(listed) > 0:
		return h.Done(c, place.At(actionlog.Path(listed[len(listed)-1].UID)), message)
	}
	return h.Done(c, place.With("cursor", "").At(views.InboxPath), message)
}
