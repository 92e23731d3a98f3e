package peopleapi

import (
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/models"
)

type started struct {
	Run uuid.UUID `json:"run_uid"`
}

// start fires a playbook.
func (h Handler) start(c echo.Context, body body) error {
	run, err := h.Playbooks.Start(c.Request().Context(), handlers.Who(c).Viewer, c.Param("name"), body.Get("record_uid").Text)
	if err != nil {
		return err
	}
	return handlers.JSON(c, started{run})
}

type oneRun struct {
	Run run `json:"run"`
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
	Path string `json:"path"`
	Tool string `json:"tool"`
	// Status is that of its action, unless its guard has left it out.
	Status    string     `json:"status"`
	ActionUID *uuid.UUID `json:"action_uid,omitempty"`
	Message   string     `json:"message,omitempty"`
}

// RunStatus gives a run, step by step.
func (h Handler) RunStatus(c echo.Context) error {
	stored, steps, err := h.Playbooks.Run(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"))
	if err != nil {
		return err
	}
	out := run{stored.UID, stored.Playbook, stored.Status, stored.Message, stored.CreatedAt.UTC(), []step{}}
	for _, s := range steps {
		out.Steps = append(out.Steps, step{s.Path, s.Tool, string(s.Status), s.ActionUID, s.Message})
	}
	return handlers.JSON(c, oneRun{out})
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
