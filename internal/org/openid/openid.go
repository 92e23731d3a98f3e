// Package openid asks an OpenID Connect provider who is signing in, by the code flow with PKCE. Whether that person may
// come in is for package auth to say.
package openid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
)

const (
	// StartPath leads to the provider, and CallbackPath is where the provider sends people back.
	StartPath    = "/login/oidc"
	CallbackPath = StartPath + "/callback"

	// patience is how long one request to the provider may take.
	patience = 10 * time.Second
)

// Config is what an operator chooses. The zero value is no provider.
type Config struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Name is what pages call the provider. It defaults to the issuer's host.
	Name string
}

// Provider is the one that people may sign in through. It is not asked anything until someone does.
type Provider struct {
	config     Config
	callback   string
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New returns the provider of the installation at publicURL, or nil if config names none.
func New(config Config, publicURL *url.URL) (*Provider, error) {
	if config == (Config{}) {
		return nil, nil
	}
	if config.Issuer == "" || config.ClientID == "" {
		return nil, errors.New("sign-in by OpenID Connect needs both --oidc-issuer and --oidc-client-id")
	}
	issuer, err := url.Parse(config.Issuer)
	if err != nil || issuer.Host == "" || issuer.User != nil || !netguard.FitForSecrets(issuer) {
		return nil, errors.New("--oidc-issuer must be an https address, such as https://accounts.example.com; http will do only on this machine")
	}
	config.Name = cmp.Or(config.Name, issuer.Hostname())
	return &Provider{config: config, callback: publicURL.String() + CallbackPath, client: &http.Client{Timeout: patience}}, nil
}

// Name is what pages call the provider, or "" if there is none.
func (p *Provider) Name() string {
	if p == nil {
		return ""
	}
	return p.config.Name
}

// discover reads the provider's document, and keeps it. Its keys are fetched again as they change.
func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, p.failed("cannot be reached, or is not set up as Remit expects", err)
	}
	p.discovered.Store(found)
	return found, nil
}

func (p *Provider) flow(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: p.callback, Scopes: []string{oidc.ScopeOpenID, oidc.ScopeEmail},
	}
}

// failed is a fault of the provider's, or of how it is set up. Its cause is for the operator.
func (p *Provider) failed(what string, cause error) error {
	// The rest of a refusal is free text, which may quote the code or the client's secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](cause); ok {
		cause = fmt.Errorf("the token endpoint answered %d %s", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	return &fault.Error{
		Code: fault.Upstream, Cause: errors.New(fault.Shorten(cause.Error(), 300)),
		Message: fmt.Sprintf("%s %s. Try again, or use a password. The server's log has the details.", p.Name(), what),
	}
}
