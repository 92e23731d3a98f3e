package peopleapi

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/expr"
	"remit/internal/gate"
	"remit/models"
)

func decision(c echo.Context, body body) gate.Decision {
	who := handlers.Who(c)
	d := gate.Decision{Person: who.Person, Via: models.ViaREST, App: who.Viewer.App.UID, Action: c.Param("uid"), Revision: body.Get("revision").Int(1), Note: body.Get("note").Text}
	if arguments := body.Get("arguments"); arguments.Given() {
		d.Arguments = arguments.Append(nil)
	}
	return d
}

// approve runs a held action, with the person's arguments if they give any.
func (h Handler) approve(c echo.Context, body body) error {
	envelope, err := h.Gate.Approve(c.Request().Context(), decision(c, body))
	return handlers.Answer(c, envelope, err)
}

// skip settles a held action without running it.
func (h Handler) skip(c echo.Context, body body) error {
	envelope, err := h.Gate.Skip(c.Request().Context(), decision(c, body))
	return handlers.Answer(c, envelope, err)
}

// withdraw cancels a held action that the person asked for.
func (h Handler) withdraw(c echo.Context, body body) error {
	envelope, err := h.Gate.Withdraw(c.Request().Context(), decision(c, body))
	return handlers.Answer(c, envelope, err)
}

// answer settles a question.
func (h Handler) answer(c echo.Context, body body) error {
	envelope, err := h.Gate.Answer(c.Request().Context(), decision(c, body), expr.Words(body.Get("answer")))
	return handlers.Answer(c, envelope, err)
}

// undo takes back an action that has run.
func (h Handler) undo(c echo.Context, _ body) error {
	envelope, err := h.Undoer.Undo(c.Request().Context(), handlers.Who(c).Viewer, models.ViaREST, c.Param("uid"))
	return handlers.Answer(c, envelope, err)
}
