package consent

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"remit/handlers"
	"remit/internal/work/oauth"
)

// The addresses that clients find by themselves. A route's metadata is at ResourcePath followed by the route's own path.
const (
	ResourcePath  = "/.well-known/oauth-protected-resource"
	ServerPath    = "/.well-known/oauth-authorization-server"
	AuthorizePath = "/oauth/authorize"
	TokenPath     = "/oauth/token"
	RegisterPath  = "/oauth/register"
)

type object = map[string]any

func grantTypes() []string { return []string{"authorization_code", "refresh_token"} }

// Challenge tells a client that an MCP route has refused where to learn how to sign in.
func Challenge(public *url.URL, request *http.Request) string {
	return `Bearer realm="remit", resource_metadata="` + public.String() + ResourcePath + route(request, "") + `"`
}

// route is the address of an MCP route as its client has it, since that is what the client expects as the resource.
func route(request *http.Request, prefix string) string {
	path := strings.TrimPrefix(request.URL.EscapedPath(), prefix)
	if request.URL.Query().Get("tools") == "compact" {
		return path + "?tools=compact"
	}
	return path
}

// Resource describes an MCP route, or the server as a whole. It answers alike whether or not the app exists.
func (h Handler) Resource(c echo.Context) error {
	return handlers.JSON(c, oauthex.ProtectedResourceMetadata{
		Resource: h.PublicURL.String() + route(c.Request(), ResourcePath), ResourceName: "Remit",
		AuthorizationServers: []string{h.PublicURL.String()}, BearerMethodsSupported: []string{"header"},
	})
}

// Server describes the authorization server.
func (h Handler) Server(c echo.Context) error {
	issuer := h.PublicURL.String()
	return handlers.JSON(c, object{
		"issuer": issuer, "authorization_endpoint": issuer + AuthorizePath, "token_endpoint": issuer + TokenPath, "registration_endpoint": issuer + RegisterPath,
		"response_types_supported": []string{"code"}, "grant_types_supported": grantTypes(),
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": []string{"none"},
		"client_id_metadata_document_supported": true, "authorization_response_iss_parameter_supported": true,
	})
}

// Register is dynamic client registration. Whatever a client asks for, it is a public one.
func (h Handler) Register(c echo.Context) error {
	document, err := handlers.Body(c)
	if err != nil {
		return err
	}
	client, err := h.OAuth.Register(c.Request().Context(), document)
	if err != nil {
		return refusal(c, err)
	}
	return c.JSON(http.StatusCreated, object{
		"client_id": client.ID, "client_id_issued_at": client.CreatedAt.Unix(), "client_name": client.Name, "redirect_uris": client.RedirectURIs,
		"token_endpoint_auth_method": "none", "grant_types": grantTypes(), "response_types": []string{"code"},
	})
}

// Token is the token endpoint.
func (h Handler) Token(c echo.Context) error {
	request := c.Request()
	if request.ParseForm() != nil {
		return refusal(c, &oauth.Error{Code: "invalid_request", Description: "The body cannot be read as a form."})
	}
	// Some libraries send a public client's id as a user with no password.
	if user, _, sent := request.BasicAuth(); sent && !request.PostForm.Has("client_id") {
		id, _ := url.QueryUnescape(user) // what cannot be read is no client's id
		request.PostForm.Set("client_id", id)
	}
	tokens, err := h.OAuth.Exchange(request.Context(), request.PostForm)
	if err != nil {
		return refusal(c, err)
	}
	return handlers.JSON(c, tokens)
}

func refusal(c echo.Context, err error) error {
	if refused, ok := errors.AsType[*oauth.Error](err); ok {
		return c.JSON(http.StatusBadRequest, refused)
	}
	return err
}
