package openid_test

import (
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"remit/internal/org/openid"
	"remit/internal/org/openid/openidtest"
	"remit/internal/platform/expect"
)

var site = &url.URL{Scheme: "https", Host: "remit.example"}

// New asks the issuer nothing.
func TestWhichIssuersAreAccepted(t *testing.T) {
	for config, why := range map[openid.Config]string{
		{}: "",
		{Issuer: "https://id.example/tenant", ClientID: "a"}:    "",
		{Issuer: "http://localhost:7000", ClientID: "a"}:        "",
		{Issuer: "https://id.example"}:                          "needs both",
		{ClientSecret: "a"}:                                     "needs both",
		{Issuer: "http://id.example", ClientID: "a"}:            "https",
		{Issuer: "http://localhost.id.example", ClientID: "a"}:  "https",
		{Issuer: "https://user:word@id.example", ClientID: "a"}: "https",
	} {
		provider, err := openid.New(config, site)
		expect.Error(t, err, why)
		expect.Same(t, provider.Name() != "", why == "" && config.Issuer != "")
	}
}

// visit begins a sign-in, and returns the query with which the provider sends the browser back.
func visit(t *testing.T, provider *openid.Provider) (openid.Attempt, url.Values) {
	attempt, address, err := provider.Begin(t.Context())
	expect.NoError(t, err)
	expect.Lacks(t, address, string(attempt))
	response, err := http.Get(address)
	expect.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	back, err := url.Parse(html.UnescapeString(strings.Split(string(page), `"`)[1])) // the first link is Allow
	expect.NoError(t, err)
	return attempt, back.Query()
}

func TestWhomAnAnswerVouchesFor(t *testing.T) {
	server := openidtest.New(t)
	provider, err := openid.New(server.Config, site)
	expect.NoError(t, err)
	with := func(name string, value any) openidtest.Account {
		account := openidtest.Verified("ada", "ada@example.com")
		account.Token[name] = value
		return account
	}
	told := func(info openidtest.Claims) openidtest.Account {
		return openidtest.Account{Token: openidtest.Claims{"sub": "ada", "email": "boss@example.com"}, UserInfo: info}
	}
	for _, c := range []struct {
		account openidtest.Account
		// want is whom it vouches for, or the cause of the refusal.
		want string
	}{
		{with("azp", server.Config.ClientID), "ada ada@example.com true"},
		{with("email_verified", "true"), "ada ada@example.com true"},
		{told(openidtest.Claims{"sub": "ada", "email": "ada@example.com", "email_verified": true}), "ada ada@example.com true"},
		{told(openidtest.Claims{"sub": "ada", "email": "ada@example.com"}), "ada ada@example.com false"},
		{told(openidtest.Claims{"sub": "boss", "email": "boss@example.com", "email_verified": true}), "another subject"},
		{with("nonce", "another"), "nonce"},
		{with("azp", "another"), "another client"},
		{with("aud", "another"), "audience"},
		{with("iss", "https://id.example"), "different provider"},
		{with("exp", time.Now().Add(-time.Hour).Unix()), "expired"},
		{with("sub", ""), "no subject"},
		{openidtest.Account{Token: with("sub", "ada").Token, Forged: true}, "signature"},
	} {
		server.Become(c.account)
		attempt, answer := visit(t, provider)
		vouched, err := provider.Finish(t.Context(), attempt, answer)
		if err != nil {
			expect.Error(t, errors.Unwrap(err), c.want)
			expect.Same(t, vouched.Subject, "")
		} else {
			expect.Same(t, fmt.Sprint(vouched.Subject, " ", vouched.Email, " ", vouched.Verified), c.want)
		}
	}
}

func TestAnAnswerCountsOnlyForItsOwnAttempt(t *testing.T) {
	server := openidtest.New(t)
	server.Become(openidtest.Verified("ada", "ada@example.com"))
	provider, err := openid.New(server.Config, site)
	expect.NoError(t, err)
	attempt, answer := visit(t, provider)
	_, other := visit(t, provider)
	for _, c := range []struct {
		attempt openid.Attempt
		answer  url.Values
		why     string
	}{
		{"", answer, "Start again"},
		{attempt, other, "Start again"},
		{attempt, url.Values{"code": answer["code"]}, "Start again"},
		{attempt, url.Values{"state": answer["state"], "code": other["code"]}, "did not confirm"},
		{attempt, url.Values{"state": answer["state"], "error": {"access_denied"}}, "access_denied"},
		{attempt, answer, ""},
		{attempt, answer, "did not confirm"},
	} {
		_, err := provider.Finish(t.Context(), c.attempt, c.answer)
		expect.Error(t, err, c.why)
	}
}
