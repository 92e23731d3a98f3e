package remote

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"remit/internal/platform/fault"
)

// denial, in the context of a discovery or a call, records that the server has not taken Remit's credentials.
type denial struct {
	unauthorized atomic.Bool
	// lacking is set if the token's scope was too narrow, to the scopes that the server named.
	lacking atomic.Pointer[string]
}

type denialKey struct{}

func (d *denial) watch(ctx context.Context) context.Context {
	return context.WithValue(ctx, denialKey{}, d)
}

func (d *denial) note(response *http.Response) {
	switch response.StatusCode {
	case http.StatusUnauthorized:
		d.unauthorized.Store(true)
	case http.StatusForbidden:
		if challenge := bearerChallenge(response); challenge["error"] == "insufficient_scope" {
			d.lacking.Store(new(challenge["scope"]))
		}
	}
}

// bearerChallenge returns the parameters of an answer's challenge, if it has one that can be read.
func bearerChallenge(response *http.Response) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// concerns reports whether overcome has an answer to it.
func (d *denial) concerns(t *target) bool {
	return d.lacking.Load() != nil || (d.unauthorized.Load() && WhyNoSignIn(t.stored) == "")
}

// overcome gives a target that was denied a new token, unless it has just had one. Otherwise it says what an admin can do.
func (s *Service) overcome(ctx context.Context, name string, t *target, denied *denial, renewed bool) error {
	switch lacking := denied.lacking.Load(); {
	case lacking != nil:
		return errScope(name, t, *lacking)
	case t.grant == nil:
		return fault.New(fault.Upstream, "The tool server %s answers Unauthorized. An admin can sign in to it, or set its key, under Settings, Tool servers.", name)
	case renewed:
		return s.lapse(ctx, name, t.grant.revision, "the server refuses even a new token")
	}
	return s.signIn(ctx, name, t)
}

func errScope(name string, t *target, lacking string) error {
	lacking = t.explain(errors.New(lacking))
	wanted, advice := "a wider scope than Remit has", "give it a key that has that"
	if t.grant != nil {
		advice = "sign in again with more Scopes"
	}
	if lacking != "" {
		wanted = "the scope " + lacking
	}
	if lacking != "" && t.grant != nil {
		all := slices.Concat(t.grant.Scopes, strings.Fields(lacking))
		slices.Sort(all)
		advice = `sign in again with the Scopes "` + strings.Join(slices.Compact(all), " ") + `"`
	}
	return fault.New(fault.NotConfigured, "The tool server %s asks for %s. Under Settings, Tool servers, an admin can %s.", name, wanted, advice)
}
