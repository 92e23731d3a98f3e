package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"remit/internal/platform/netguard"
	"remit/internal/platform/oneshot"
)

// The SDK's own sign-in keeps one process waiting while a person is in the browser. Here any node may finish what
// another began, so this file puts the SDK's steps together itself.

// authTimeout is how long one request of a sign-in may take.
const authTimeout = 15 * time.Second

// authority is what a tool server says of how to sign in to it.
type authority struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string
}

// guarded reaches public addresses, and the listed ones. The rest of a sign-in's addresses are the remote side's choice.
func guarded(private []string) *http.Client {
	return &http.Client{Transport: netguard.Transport(private...), Timeout: authTimeout, CheckRedirect: oneshot.NoRedirects}
}

// checkAddress refuses an address that a secret must not travel to.
func checkAddress(text string, private []string) error {
	address, ok := netguard.ParseURL(text)
	if !ok || !netguard.FitForSecrets(address) {
		return fmt.Errorf("it names the address %q, which is not https", text)
	} else if netguard.Barred(address, private) {
		return fmt.Errorf("%s is %w", netguard.HostPort(address), netguard.ErrPrivate)
	}
	return nil
}

func findAuthority(ctx context.Context, server *url.URL, private []string) (*authority, error) {
	challenge, err := challengeOf(ctx, server, guarded(private))
	if err != nil {
		return nil, err
	}
	resource, err := describe(ctx, server, challenge["resource_metadata"], private)
	if err != nil {
		return nil, err
	}
	issuer := resource.AuthorizationServers[0]
	if err := checkAddress(issuer, private); err != nil {
		return nil, err
	}
	meta, err := auth.GetAuthServerMetadata(ctx, issuer, guarded(private))
	switch {
	case err != nil:
		return nil, err
	case meta == nil:
		return nil, fmt.Errorf("%s does not describe an OAuth server, so it may need a key in a header instead", issuer)
	case !slices.Contains(meta.CodeChallengeMethodsSupported, "S256"):
		return nil, fmt.Errorf("%s does not say that it supports PKCE with S256", issuer)
	}
	a := &authority{AuthServerMeta: meta, resource: resource.Resource, scopes: strings.Fields(challenge["scope"])}
	if len(a.scopes) == 0 {
		a.scopes = resource.ScopesSupported
	}
	return a, cmp.Or(checkAddress(meta.AuthorizationEndpoint, private), checkAddress(meta.TokenEndpoint, private))
}

// challengeOf returns the parameters with which a server refuses a request that has no token, if it does.
func challengeOf(ctx context.Context, server *url.URL, client *http.Client) (map[string]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.String(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "User-Agent": {"Remit"}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return bearerChallenge(response), nil
}

// offline returns what an authority wants, beyond the standard, before it gives a refresh token. Google gives one only
// when it asks for consent.
func (a *authority) offline() []oauth2.AuthCodeOption {
	if !strings.HasPrefix(a.AuthorizationEndpoint, "https://accounts.google.com/") {
		return nil
	}
	return []oauth2.AuthCodeOption{oauth2.AccessTypeOffline, oauth2.ApprovalForce}
}

// describe returns a server's metadata. It must be about that server, so that one cannot ask for another's tokens.
// A server with none is its own authority.
func describe(ctx context.Context, server *url.URL, named string, private []string) (*oauthex.ProtectedResourceMetadata, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin, path := server.Scheme+"://"+server.Host, strings.TrimSuffix(server.EscapedPath(), "/")
	places := slices.Compact([]string{origin + wellKnown + path, origin + wellKnown})
	if named != "" {
		if err := checkAddress(named, private); err != nil {
			return nil, err
		}
		places = []string{named}
	}
	var first error
	for _, place := range places {
		for _, resource := range slices.Compact([]string{server.String(), origin + path, origin + path + "/", origin, origin + "/"}) {
			found, err := oauthex.GetProtectedResourceMetadata(ctx, place, resource, guarded(private))
			if err == nil && len(found.AuthorizationServers) > 0 {
				return found, nil
			}
			first = cmp.Or(first, err, errors.New("its metadata names no authorization server"))
		}
	}
	if named != "" {
		return nil, first
	}
	return &oauthex.ProtectedResourceMetadata{Resource: server.String(), AuthorizationServers: []string{origin}}, nil
}

// register makes Remit a client of the authority.
func (a *authority) register(ctx context.Context, g *grant, redirect string) error {
	if a.RegistrationEndpoint == "" {
		return errors.New("it takes no registrations, so make a client for Remit there, and give its id here")
	} else if err := checkAddress(a.RegistrationEndpoint, g.Private); err != nil {
		return err
	}
	method := a.method("none", "client_secret_basic", "client_secret_post")
	client, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "Remit", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: method, Scope: strings.Join(g.Scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		ApplicationType: map[bool]string{true: "web", false: "native"}[strings.HasPrefix(redirect, "https:")],
	}, guarded(g.Private))
	if err != nil && strings.Contains(err.Error(), `"client_secret"`) { // the SDK quotes an answer that it cannot read
		return errors.New("its answer to the registration cannot be read")
	} else if err != nil {
		return err
	}
	g.ClientID, g.ClientSecret = client.ClientID, client.ClientSecret
	g.Basic = g.ClientSecret != "" && cmp.Or(client.TokenEndpointAuthMethod, method) == "client_secret_basic"
	return nil
}

// method returns the first way for a client to prove itself that the authority has. RFC 8414 gives the default.
func (a *authority) method(wanted ...string) string {
	for _, method := range wanted {
		if slices.Contains(a.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return "client_secret_basic"
}

// style is never left for the library to find out, which would send a code or a refresh token twice.
func (g *grant) style() oauth2.AuthStyle {
	if g.Basic {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}
