package tooling

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/tools/remote"
	views "remit/views/admin"
)

// returnAddress is a server's own, so that one server's authority cannot answer for another's.
func (h Handler) returnAddress(server string) string {
	return h.PublicURL.String() + views.ToolServerPath(server) + "/signed-in"
}

func (h Handler) signInPanel(c echo.Context, server *views.ToolServer) (views.SignInPanel, error) {
	all, err := h.Remote.SignIns(c.Request().Context())
	panel := views.SignInPanel{Unusable: remote.WhyNoSignIn(server.Connection), Redirect: h.returnAddress(server.Name)}
	var typed remote.SignInOptions
	if in := all[server.Name]; in != nil {
		panel.By, panel.At, typed = in.By, in.At, in.Options
	}
	panel.Form = page.Form(c, views.ToolServerPath(server.Name)+"/sign-in", url.Values{
		"client_id": {typed.ClientID}, "scopes": {strings.Join(typed.Scopes, " ")}, "private_hosts": {strings.Join(typed.PrivateHosts, " ")},
	})
	return panel, err
}

// BeginSignIn answers with a link, which shows the admin where they are going. After a form, the content policy's
// form-action would stop a redirect.
func (h Handler) BeginSignIn(c echo.Context) error {
	name := c.Param("server")
	options := remote.SignInOptions{
		ClientID: page.Text(c, "client_id"), Scopes: strings.Fields(page.Text(c, "scopes")), PrivateHosts: strings.Fields(page.Text(c, "private_hosts")),
	}
	departure, err := h.Remote.BeginSignIn(c.Request().Context(), handlers.Who(c).Actor(), name, h.returnAddress(name), options, page.Text(c, "client_secret"))
	if err != nil {
		return page.Again(c, err, h.Server)
	}
	return h.Show(c, views.SignInDeparture(name, departure.Address, departure.Scopes))
}

// FinishSignIn is where the server's authority sends the admin back.
func (h Handler) FinishSignIn(c echo.Context) error {
	if err := h.Remote.FinishSignIn(c.Request().Context(), handlers.Who(c).Actor(), c.Param("server"), c.QueryParams()); err != nil {
		return page.Again(c, err, h.Server)
	}
	return h.DiscoverTools(c)
}

func (h Handler) SignOut(c echo.Context) error {
	if err := h.Remote.SignOut(c.Request().Context(), handlers.Who(c).Actor(), c.Param("server")); err != nil {
		return page.Again(c, err, h.Server)
	}
	return h.DiscoverTools(c)
}
