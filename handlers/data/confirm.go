package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	views "remit/views/data"
	"remit/views/ui"
)

// write is a call that is shown before it is made.
type write struct {
	request gate.Request
	// ask is what the person is shown. next is where it leads once it is made, and done what is said there.
	ask        views.Write
	next, done string
	// refused answers a call that cannot be made as it is. Without it, the page that asks says why.
	refused echo.HandlerFunc
}

// confirm first shows what a call would do, and makes it only when that page confirms just that.
func (h Handler) confirm(c echo.Context, w write) error {
	ctx := c.Request().Context()
	ask := func(c echo.Context) error { return h.Show(c, views.ConfirmWrite(w.ask)) }
	w.ask.Action, w.ask.Sent = c.Request().URL.EscapedPath(), page.Posted(c)
	rehearsal, err := h.Gate.Rehearse(ctx, handlers.Who(c).Person, w.request)
	switch refusal := fault.From(err); {
	case err != nil && w.refused != nil:
		return page.Again(c, err, w.refused)
	case err != nil && refusal.Transient():
		return err
	case err != nil:
		w.ask.Refusal = refusal
		return ask(c)
	}
	w.ask.Preview, w.ask.Digest = rehearsal.Card, digestOf(rehearsal.Card)
	if shown := page.Text(c, ui.DigestField); shown == "" {
		return ask(c)
	} else if shown != w.ask.Digest {
		return page.Again(c, fault.New(fault.Conflict, "Nothing was changed: the rows are no longer as you saw them. Check them below."), ask)
	}
	envelope, err := h.Gate.Call(ctx, w.request)
	if err != nil {
		return page.Again(c, err, ask)
	}
	if action, err := h.Log.Header(ctx, envelope.ActionUID); err == nil && action.Preview == nil { // it would have one only to say what is lost for good
		w.done += " The log can undo that."
	}
	return h.Called(c, envelope, w.next, w.done)
}

// digestOf stands for the rows that a preview reaches and the values that it would overwrite, so that a confirmation
// touches no others.
func digestOf(preview *actionlog.Card) string {
	var rows []string
	for _, change := range preview.Changes {
		row := string(change.Op) + change.UID.String()
		for _, field := range change.Fields {
			if field.Changed && !field.Column.Volatile && field.Before != nil {
				row += fmt.Sprintf("%d%q", field.Column.ID, *field.Before)
			}
		}
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return page.Digest(strings.Join(rows, " "))
}
