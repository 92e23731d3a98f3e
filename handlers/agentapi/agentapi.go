// Package agentapi is the agent's REST routes.
package agentapi

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/work/chat"
	"remit/models"
)

// Handler serves the routes.
type Handler struct {
	Chat      *chat.Service
	Gate      *gate.Gate
	Log       *actionlog.Log
	Patience  time.Duration
	PublicURL *url.URL
}

func (h Handler) rights(c echo.Context) (*gate.Rights, error) {
	return h.Gate.Rights(c.Request().Context(), handlers.Who(c).Caller)
}

// Tools lists the agent's toolbox.
func (h Handler) Tools(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	tools, err := rights.Tools().JSON()
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, slices.Concat([]byte(`{"ok":true,"tools":`), tools, []byte("}")))
}

// Tool describes one tool.
func (h Handler) Tool(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	tool := rights.Tools().Get(c.Param("name"))
	if tool == nil {
		return gate.NoTool(c.Param("name"))
	}
	return handlers.JSON(c, struct {
		OK   bool               `json:"ok"`
		Tool toolbox.Definition `json:"tool"`
	}{true, tool.Definition()})
}

func request(c echo.Context) (gate.Request, error) {
	body, err := handlers.Body(c)
	request := gate.Request{Caller: handlers.Who(c).Caller, Via: models.ViaREST, Tool: c.Param("name"), Arguments: body}
	handlers.ReadLabels(&request, c.Request().Header)
	return request, err
}

// Call runs a tool.
func (h Handler) Call(c echo.Context) error {
	request, err := request(c)
	if err != nil {
		return err
	}
	envelope, err := h.Gate.Call(c.Request().Context(), request)
	return handlers.Answer(c, envelope, err)
}

// Endpoint runs an endpoint by its own name, for an agent or a person.
func (h Handler) Endpoint(c echo.Context) error {
	request, err := request(c)
	if err != nil {
		return err
	}
	request.By = gate.ByEndpoint
	envelope, err := h.Gate.Call(c.Request().Context(), request)
	return handlers.Answer(c, envelope, err)
}

// Action gives one of the agent's actions as of now, after waiting for it to settle if asked to.
func (h Handler) Action(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	patience, err := handlers.Wait(c)
	if err != nil {
		return err
	}
	action, err := h.Log.Await(c.Request().Context(), rights.Access, c.Param("uid"), patience)
	if err == nil && patience > 0 {
		rights, err = h.rights(c) // the agent's rights may have changed while it waited
	}
	if err != nil {
		return err
	}
	envelope, err := h.Gate.Tell(c.Request().Context(), handlers.Who(c).Caller, rights, action)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, envelope.JSON())
}

// Cancel withdraws a held action.
func (h Handler) Cancel(c echo.Context) error {
	envelope, err := h.Gate.Cancel(c.Request().Context(), handlers.Who(c).Caller, c.Param("uid"))
	return handlers.Answer(c, envelope, err)
}
