package agents

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/org/auth"
	"remit/views/ui"
)

func (h Handler) newKey(c echo.Context) (ui.Secret, error) {
	agent, err := appedit.Named(c, "agent", appedit.App(c).Agent)
	if err != nil {
		return ui.Secret{}, err
	}
	expires, err := auth.ParseExpiry(page.Text(c, "expires"))
	if err != nil {
		return ui.Secret{}, err
	}
	key, err := h.Auth.CreateKey(c.Request().Context(), handlers.Who(c).Actor(), appedit.App(c), agent, expires)
	if err == nil {
		page.Made(c, agentPath(c))
	}
	return ui.Secret{About: "This is the new key of " + agent.Name + ".", Text: key}, err
}

func (h Handler) CreateKey(c echo.Context) error {
	key, err := h.newKey(c)
	if err != nil {
		return page.Again(c, err, h.Agent)
	}
	return h.agent(c, key)
}

func (h Handler) RevokeKey(c echo.Context) error {
	if err := h.Auth.RevokeKey(c.Request().Context(), handlers.Who(c).Actor(), c.Param("uid")); err != nil {
		return page.Again(c, err, h.Agent)
	}
	return h.Done(c, agentPath(c), "The key is revoked.")
}
