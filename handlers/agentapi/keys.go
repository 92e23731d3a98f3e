package agentapi

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/catalog"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
)

func scopeSchema() *toolbox.Schema  { return toolbox.Free("scope", "") }
func personSchema() *toolbox.Schema { return toolbox.String("on_behalf_of", "") }
func untrustedSchema() *toolbox.Schema {
	return toolbox.ForColumn(&catalog.Column{Name: "untrusted", Type: catalog.TypeBoolean})
}

func termsOf(body exactjson.Value) gate.Terms {
	text := func(name string) *string {
		if !body.Get(name).Given() {
			return nil
		}
		return new(body.Get(name).Text)
	}
	return gate.Terms{Scope: body.Get("scope"), OnBehalfOf: text("on_behalf_of"), ExpiresIn: text("expires_in"), Untrusted: body.Get("untrusted").Text == "true"}
}

type madeKey struct {
	OK        bool      `json:"ok"`
	Key       string    `json:"key"`
	ExpiresAt time.Time `json:"expires_at"`
}

// MakeKey trades the agent's key for a narrower one.
func (h Handler) MakeKey(c echo.Context) error {
	body, err := handlers.Checked(c, scopeSchema(), personSchema(), untrustedSchema(), toolbox.String("expires_in", ""))
	if err != nil {
		return err
	}
	key, expires, err := h.Gate.MakeKey(c.Request().Context(), handlers.Who(c).Caller, termsOf(body))
	if err != nil {
		return err
	}
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSON(http.StatusCreated, madeKey{true, key, expires})
}

// EndKey ends the scoped key that calls.
func (h Handler) EndKey(c echo.Context) error {
	if err := h.Gate.EndKey(c.Request().Context(), handlers.Who(c).Caller); err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, []byte(`{"ok":true}`))
}
