package peopleapi

import (
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/expr"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/models"
)

// Answer settles a question.
func (h Handler) Answer(c echo.Context) error {
	body, err := handlers.Checked(c, (&toolbox.Schema{Name: "answer"}).Needed(), toolbox.String("note", ""))
	if err != nil {
		return err
	}
	who := handlers.Who(c)
	decision := gate.Decision{Person: who.Person, App: who.Viewer.App.UID, Action: c.Param("uid"), Note: body.Get("note").Text}
	envelope, err := h.Gate.Answer(c.Request().Context(), decision, expr.Words(body.Get("answer")))
	return handlers.Answer(c, envelope, err)
}

// Start fires a playbook.
func (h Handler) Start(c echo.Context) error {
	body, err := handlers.Checked(c, toolbox.UID("record_uid", ""))
	if err != nil {
		return err
	}
	run, err := h.Playbooks.Start(c.Request().Context(), handlers.Who(c).Viewer, c.Param("name"), body.Get("record_uid").Text)
	if err != nil {
		return err
	}
	return handlers.JSON(c, map[string]uuid.UUID{"run_uid": run})
}

type run struct {
	UID       uuid.UUID       `json:"uid"`
	Playbook  string          `json:"playbook"`
	Status    models.Progress `json:"status"`
	Message   string          `json:"message,omitempty"`
	CreatedAt time.Time       `json:"created_at"`
	Steps     []step          `json:"steps"`
}

type step struct {
	Path      string        `json:"path"`
	Tool      string        `json:"tool"`
	Status    models.Status `json:"status"`
	ActionUID *uuid.UUID    `json:"action_uid,omitempty"`
	Message   string        `json:"message,omitempty"`
}

// RunStatus gives a run, step by step.
func (h Handler) RunStatus(c echo.Context) error {
	stored, steps, err := h.Playbooks.Run(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"))
	if err != nil {
		return err
	}
	out := run{stored.UID, stored.Playbook, stored.Status, stored.Message, stored.CreatedAt.UTC(), []step{}}
	for _, s := range steps {
		out.Steps = append(out.Steps, step{s.Path, s.Tool, s.Status, s.ActionUID, s.Message})
	}
	return handlers.JSON(c, map[string]run{"run": out})
}

// Webhook takes a signed delivery, from anyone. A replay is answered as a success, so that its sender stops.
func (h Handler) Webhook(c echo.Context) error {
	body, err := handlers.Body(c)
	if err != nil {
		return err
	}
	started, err := h.Playbooks.Receive(c.Request().Context(), c.Param("app"), c.Param("playbook"), c.Request().Header, body)
	switch {
	case err != nil:
		return err
	case started == nil:
		return c.JSONBlob(http.StatusOK, []byte(`{"ok":true,"duplicate":true}`))
	}
	return c.JSONBlob(http.StatusOK, []byte(`{"ok":true,"run_uid":"`+started.UID.String()+`"}`))
}
