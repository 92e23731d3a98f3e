// Package consent serves OAuth for the MCP route: the endpoints that clients call, and the pages on which people allow
// and revoke connections.
package consent

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/platform/fault"
	"remit/internal/work/oauth"
	views "remit/views/account"
	"remit/views/ui"
)

// Handler serves the routes.
type Handler struct {
	*page.Pages
	OAuth     *oauth.Service
	PublicURL *url.URL
}

// request reads the address alone, also when the form is posted to it.
func (h Handler) request(c echo.Context) (*oauth.Request, error) {
	request, err := h.OAuth.ReadRequest(c.Request().Context(), c.QueryParams())
	if refused, ok := errors.AsType[*oauth.Error](err); ok {
		return nil, &fault.Error{Code: fault.Invalid, Malformed: true, Message: "The client's request to connect is refused. " + refused.Description}
	}
	return request, err
}

// Ask shows what a client asks for. It grants nothing, however often the person has consented before.
func (h Handler) Ask(c echo.Context) error {
	request, err := h.request(c)
	if err != nil {
		return err
	}
	// Browsers hold every redirect that follows a form to form-action, and this form ends wherever the client leads.
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, strings.Replace(header.Get(echo.HeaderContentSecurityPolicy), "form-action 'self'; ", "", 1))
	form := page.Form(c, AuthorizePath, nil)
	form.Action = c.Request().URL.RequestURI()
	p := views.ConsentPage{Client: request.Client, Host: oauth.Destination(request.Redirect.String()), Local: request.Local(), Scheme: request.Scheme(), Form: form}
	for _, choice := range request.Choices(handlers.Who(c).Viewers) {
		p.Agents = append(p.Agents, ui.Opt(choice.Agent.UID.String(), choice.Agent.Name+" in "+choice.App.Name))
	}
	return h.Show(c, views.Consent(p))
}

// Answer takes the person's decision to the client.
func (h Handler) Answer(c echo.Context) error {
	request, err := h.request(c)
	if err != nil {
		return err
	}
	if !page.Ticked(c, "allow") {
		return c.Redirect(http.StatusSeeOther, request.Denial())
	}
	who := handlers.Who(c)
	address, err := h.OAuth.Allow(c.Request().Context(), request, who.Person, who.Viewers, page.Text(c, "agent"))
	if err != nil {
		return page.Again(c, err, h.Ask)
	}
	return c.Redirect(http.StatusSeeOther, address)
}

func (h Handler) Connections(c echo.Context) error {
	list, err := h.OAuth.Connections(c.Request().Context(), handlers.Who(c).Person)
	if err != nil {
		return err
	}
	return h.Show(c, views.Connections(list, oauth.Destination, h.PublicURL.String()))
}

func (h Handler) Revoke(c echo.Context) error {
	if err := h.OAuth.Revoke(c.Request().Context(), handlers.Who(c).Person, c.Param("uid")); err != nil {
		return page.Again(c, err, h.Connections)
	}
	return h.Done(c, ui.ConnectionsPath, "The connection is revoked.")
}
