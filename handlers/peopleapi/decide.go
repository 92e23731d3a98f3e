package peopleapi

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/models"
)

func decision(c echo.Context, properties ...*toolbox.Schema) (gate.Decision, error) {
	body, err := handlers.Checked(c, append(properties, toolbox.String("note", ""), toolbox.Integer("revision", "", 1, 1<<30))...)
	who := handlers.Who(c)
	d := gate.Decision{Person: who.Person, Via: models.ViaREST, App: who.Viewer.App.UID, Action: c.Param("uid"), Revision: body.Get("revision").Int(1), Note: body.Get("note").Text}
	if arguments := body.Get("arguments"); arguments.Given() {
		d.Arguments = arguments.Append(nil)
	}
	return d, err
}

// Approve runs a held action, with the person's arguments if they give any.
func (h Handler) Approve(c echo.Context) error {
	d, err := decision(c, &toolbox.Schema{Name: "arguments"})
	if err != nil {
		return err
	}
	envelope, err := h.Gate.Approve(c.Request().Context(), d)
	return handlers.Answer(c, envelope, err)
}

// Skip settles a held action without running it.
func (h Handler) Skip(c echo.Context) error {
	d, err := decision(c)
	if err != nil {
		return err
	}
	envelope, err := h.Gate.Skip(c.Request().Context(), d)
	return handlers.Answer(c, envelope, err)
}

// Withdraw cancels a held action that the person asked for.
func (h Handler) Withdraw(c echo.Context) error {
	d, err := decision(c)
	if err != nil {
		return err
	}
	envelope, err := h.Gate.Withdraw(c.Request().Context(), d)
	return handlers.Answer(c, envelope, err)
}

// Undo takes back an action that has run.
func (h Handler) Undo(c echo.Context) error {
	if _, err := handlers.Checked(c); err != nil {
		return err
	}
	envelope, err := h.Undoer.Undo(c.Request().Context(), handlers.Who(c).Viewer, models.ViaREST, c.Param("uid"))
	return handlers.Answer(c, envelope, err)
}
