// Package openidtest is an OpenID Connect provider on loopback, as strict with its client as the standard asks.
package openidtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"remit/internal/org/openid"
)

// Claims are those of an ID token or of user info.
type Claims map[string]any

// Account is whoever next signs in at the provider, and how the provider behaves about them.
type Account struct {
	// Token is laid over the claims that every ID token has. UserInfo is answered as it is.
	Token, UserInfo Claims
	// Forged has the token signed by a key that the provider does not publish.
	Forged bool
}

// Verified is an ordinary account.
func Verified(subject, email string) Account {
	return Account{Token: Claims{"sub": subject, "email": email, "email_verified": true}, UserInfo: Claims{"sub": subject}}
}

// Provider serves until the test ends.
type Provider struct {
	// Config is that of its one client. The issuer is on localhost, which to a browser is another site than 127.0.0.1.
	Config openid.Config
	t      testing.TB
	key    *ecdsa.PrivateKey

	mu      sync.Mutex
	account Account
	down    bool
	codes   map[string]url.Values
}

// New starts a provider.
func New(t testing.TB) *Provider {
	p := &Provider{t: t, key: newKey(t), codes: map[string]url.Values{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", p.describe)
	mux.Handle("GET /keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "one", Algorithm: oidc.ES256}}})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("GET /userinfo", p.userInfo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.down {
			panic(http.ErrAbortHandler)
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.Config = openid.Config{Issuer: strings.Replace(server.URL, "127.0.0.1", "localhost", 1), ClientID: "remit", ClientSecret: rand.Text(), Name: "Acme ID"}
	return p
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Error(err)
	}
	return key
}

// Become says who signs in from now on.
func (p *Provider) Become(account Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.account = account
}

// SetDown has the provider hang up on every request, or stop doing so.
func (p *Provider) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

func (p *Provider) answer(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		p.t.Error(err)
	}
}

func (p *Provider) describe(w http.ResponseWriter, _ *http.Request) {
	at := p.Config.Issuer
	p.answer(w, http.StatusOK, Claims{
		"issuer": at, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token", "userinfo_endpoint": at + "/userinfo",
		"jwks_uri": at + "/keys", "id_token_signing_alg_values_supported": []string{oidc.ES256},
	})
}

// authorize shows a page with the links Allow and Deny.
func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	if asked.Get("client_id") != p.Config.ClientID || asked.Get("response_type") != "code" || asked.Get("scope") != "openid email" ||
		asked.Get("code_challenge_method") != "S256" || asked.Get("nonce") == "" || asked.Get("state") == "" {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	code := rand.Text()
	p.codes[code] = asked
	back := func(name, value string) string {
		return html.EscapeString(asked.Get("redirect_uri") + "?" + url.Values{"state": {asked.Get("state")}, name: {value}}.Encode())
	}
	fmt.Fprintf(w, `<!DOCTYPE html><main><a href="%s">Allow</a> <a href="%s">Deny</a></main>`, back("code", code), back("error", "access_denied"))
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != p.Config.ClientID || secret != p.Config.ClientSecret {
		p.answer(w, http.StatusUnauthorized, Claims{"error": "invalid_client", "error_description": "not " + secret + r.FormValue("client_secret")})
		return
	}
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	if r.FormValue("redirect_uri") != asked.Get("redirect_uri") || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		p.answer(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	claims := Claims{"iss": p.Config.Issuer, "aud": p.Config.ClientID, "nonce": asked.Get("nonce"), "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, p.account.Token)
	payload, err := json.Marshal(claims)
	if err != nil {
		p.t.Error(err)
	}
	var key crypto.PrivateKey = p.key
	if p.account.Forged {
		key = newKey(p.t)
	}
	p.answer(w, http.StatusOK, Claims{"access_token": "granted", "token_type": "Bearer", "id_token": oidctest.SignIDToken(key, "one", oidc.ES256, string(payload))})
}

func (p *Provider) userInfo(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer granted" {
		p.answer(w, http.StatusUnauthorized, Claims{"error": "invalid_token"})
		return
	}
	p.answer(w, http.StatusOK, p.account.UserInfo)
}
