package openid

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"remit/internal/org/auth"
	"remit/internal/platform/fault"
)

// Attempt is the secret of one sign-in, which only the browser that started it keeps. It is the PKCE verifier, and the
// state and the nonce are hashes of it, so any node can finish what another began.
type Attempt string

func (a Attempt) state() string { return oauth2.S256ChallengeFromVerifier("state " + string(a)) }
func (a Attempt) nonce() string { return oauth2.S256ChallengeFromVerifier("nonce " + string(a)) }

// Begin returns a new attempt, and the provider's address to send the browser to.
func (p *Provider) Begin(ctx context.Context) (Attempt, string, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return "", "", err
	}
	attempt := Attempt(oauth2.GenerateVerifier())
	return attempt, p.flow(provider).AuthCodeURL(attempt.state(), oidc.Nonce(attempt.nonce()), oauth2.S256ChallengeOption(string(attempt))), nil
}

// Finish returns whom the provider vouches for, given the query that it sent the browser back with.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, answer url.Values) (auth.Vouched, error) {
	if attempt == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(attempt.state())) != 1 {
		return auth.Vouched{}, fault.New(fault.Unauthorized, "This sign-in is over, took too long, or began in another browser. Start again.")
	}
	if code := answer.Get("error"); code != "" {
		return auth.Vouched{}, fault.New(fault.Unauthorized, "%s did not sign you in. It answered %s.", p.Name(), fault.Quote(code))
	}
	provider, err := p.discover(ctx)
	if err != nil {
		return auth.Vouched{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := p.flow(provider).Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(string(attempt)))
	if err != nil {
		return auth.Vouched{}, p.failed("did not confirm this sign-in", err)
	}
	vouched, err := p.identify(ctx, provider, tokens, attempt)
	if err != nil {
		return auth.Vouched{}, p.failed("gave an answer that Remit cannot trust", err)
	}
	return vouched, nil
}

func (p *Provider) identify(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, attempt Attempt) (auth.Vouched, error) {
	raw, _ := tokens.Extra("id_token").(string) // one that is missing does not verify
	token, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return auth.Vouched{}, err
	}
	var claims struct {
		Party    string   `json:"azp"`
		Email    string   `json:"email"`
		Verified *verdict `json:"email_verified"`
		// Entra ID says this instead: the owner of the address's domain vouches for it.
		OwnerVerified verdict `json:"xms_edov"`
	}
	switch err := token.Claims(&claims); {
	case err != nil:
		return auth.Vouched{}, err
	case token.Nonce != attempt.nonce():
		return auth.Vouched{}, errors.New("the ID token has another sign-in's nonce")
	case claims.Party != "" && claims.Party != p.config.ClientID:
		return auth.Vouched{}, errors.New("the ID token was issued to another client")
	case token.Subject == "":
		return auth.Vouched{}, errors.New("the ID token has no subject")
	}
	vouched := auth.Vouched{Issuer: p.config.Issuer, Subject: token.Subject, Email: claims.Email, Verified: bool(*cmp.Or(claims.Verified, &claims.OwnerVerified))}
	if vouched.Verified || provider.UserInfoEndpoint() == "" {
		return vouched, nil
	}
	// The standard lets a provider say these things only here.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return auth.Vouched{}, err
	}
	if info.Subject != token.Subject {
		return auth.Vouched{}, errors.New("the user info is about another subject")
	}
	if info.Email != "" {
		vouched.Email, vouched.Verified = info.Email, info.EmailVerified
	}
	return vouched, nil
}

// verdict is a boolean that some providers send as a string, or as 1.
type verdict bool

func (v *verdict) UnmarshalJSON(text []byte) error {
	*v = verdict(slices.Contains([]string{"true", "1"}, strings.Trim(string(text), `"`)))
	return nil
}
