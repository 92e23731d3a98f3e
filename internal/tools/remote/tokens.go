package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
	"remit/internal/platform/pace"
)

// renewalLease is how long other nodes leave a refresh to the one that began it.
const renewalLease = 2 * authTimeout

// grant is the secret part of a sign-in. Its JSON is a stored format.
type grant struct {
	// Address is the tool server's, the only one that gets the access token.
	Address      string   `json:"address"`
	Resource     string   `json:"resource"`
	Issuer       string   `json:"issuer"`
	TokenURL     string   `json:"token_url"`
	Private      []string `json:"private"`
	Scopes       []string `json:"scopes"`
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret"`
	// Basic means that the client's secret goes in a header.
	Basic bool          `json:"basic"`
	Token *oauth2.Token `json:"token"`

	// revision is that of the sign-in when this was read.
	revision uuid.UUID
}

func putJSON(ctx context.Context, store *secrets.Store, tx *database.Tx, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return store.Put(ctx, tx, name, string(text))
}

func getJSON[T any](ctx context.Context, store *secrets.Store, db database.Querier, name string) (*T, error) {
	text, err := store.Get(ctx, db, name)
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal([]byte(text), value)
}

func (g *grant) secrets() []string {
	token := cmp.Or(g.Token, &oauth2.Token{})
	return slices.DeleteFunc([]string{g.ClientSecret, token.AccessToken, token.RefreshToken}, func(secret string) bool { return secret == "" })
}

// reaching has x/oauth2 go through the guard.
func (g *grant) reaching(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, guarded(g.Private))
}

// explain words an error of the authority, which may quote what it was sent.
func (g *grant) explain(err error) string {
	text := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if text = "it answered " + cmp.Or(refusal.ErrorCode, refusal.Response.Status); refusal.ErrorDescription != "" {
			text += " (" + refusal.ErrorDescription + ")"
		}
	} else if strings.Contains(text, netguard.ErrPrivate.Error()) { // the SDK keeps only an error's words
		text += "; if it is yours, list its host and port under Private hosts"
	}
	return strings.TrimSuffix(fault.Shorten(secrets.Scrubber(g.secrets()).Replace(text), 400), ".")
}

func errLapsed(name, why string) *fault.Error {
	return fault.New(fault.NotConfigured, "Remit's sign-in to %s has lapsed: %s. An admin can sign in again under Settings, Tool servers.", name, why)
}

// signIn gives a target the token of its server's sign-in, if there is one. A token that the target has already is
// one that the server has refused.
func (s *Service) signIn(ctx context.Context, name string, t *target) error {
	if WhyNoSignIn(t.stored) != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, renewalLease+authTimeout)
	defer cancel()
	for {
		g, err := s.grantOf(ctx, name)
		if g == nil || err != nil {
			return err
		} else if g.Address != t.URL {
			return fault.New(fault.Stale, "The address of %s has just changed.", name)
		}
		usable := g.Token.Valid() && (t.grant == nil || t.grant.Token.AccessToken != g.Token.AccessToken)
		if !usable {
			if usable, err = s.renew(ctx, name, g); err != nil {
				return err
			}
		}
		if usable {
			t.use(g)
			return nil
		}
		if pace.Sleep(ctx, 50*time.Millisecond) != nil {
			return fault.New(fault.Upstream, "The sign-in to %s was not renewed in time.", name)
		}
	}
}

func (t *target) use(g *grant) { t.grant, t.used = g, slices.Concat(t.used, g.secrets()) }

// catchUp gives a target that has waited the latest token, so that its older one ends no session that works.
func (s *Service) catchUp(ctx context.Context, name string, t *target) error {
	if t.grant == nil {
		return nil
	}
	g, err := s.grantOf(ctx, name)
	if g != nil && g.Address == t.URL {
		t.use(g)
	}
	return err
}

// grantOf reads the revision first, so a grant is never older than its revision says.
func (s *Service) grantOf(ctx context.Context, name string) (*grant, error) {
	var revision uuid.UUID
	var lapsed string
	err := s.db.Pool.QueryRow(ctx, "SELECT revision, lapsed FROM remit.tool_server_sign_ins WHERE server = $1", name).Scan(&revision, &lapsed)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	case lapsed != "":
		return nil, errLapsed(name, lapsed)
	}
	g, err := getJSON[grant](ctx, s.secrets, s.db.Pool, apps.SignInSecret(name))
	if errors.Is(err, secrets.ErrNotSet) {
		return nil, s.lapse(ctx, name, revision, "its tokens were deleted")
	} else if err != nil {
		return nil, err
	}
	g.revision = revision
	return g, nil
}

// renew refreshes a grant's tokens, unless another call, on any node, is doing so or has. Many authorities end a
// sign-in whose refresh token is used twice. No transaction stays open while the authority is asked.
func (s *Service) renew(ctx context.Context, name string, g *grant) (renewed bool, err error) {
	if g.Token.RefreshToken == "" {
		return false, s.lapse(ctx, name, g.revision, "its token has ended, and the server gave none to renew it with")
	}
	leased, err := s.db.Pool.Exec(ctx, `UPDATE remit.tool_server_sign_ins SET renewing_until = now() + $3::interval
		WHERE server = $1 AND revision = $2 AND lapsed = '' AND renewing_until < now()`, name, g.revision, renewalLease)
	if err != nil || leased.RowsAffected() == 0 {
		return false, err
	}
	// Once the old token is spent the new one must be kept, whatever becomes of the call that needed it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalLease)
	defer cancel()
	// x/oauth2's own refresh cannot send the resource, which MCP requires. This one takes any grant type.
	request := clientcredentials.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.style(),
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Token.RefreshToken}, "resource": {g.Resource}}}
	token, err := request.Token(g.reaching(ctx))
	if final(err) {
		return false, s.lapse(ctx, name, g.revision, g.explain(err))
	} else if err != nil {
		_, _ = s.db.Pool.Exec(ctx, "UPDATE remit.tool_server_sign_ins SET renewing_until = DEFAULT WHERE server = $1 AND revision = $2", name, g.revision) // or it runs out
		return false, fault.New(fault.Upstream, "The sign-in to %s cannot be renewed just now: %s.", name, g.explain(err))
	}
	old := g.revision
	g.Token, g.revision = token, uuid.New()
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		// A call that met the old token's end meanwhile may have taken that for a lapse.
		kept, err := tx.Exec(ctx, `UPDATE remit.tool_server_sign_ins SET (revision, renewing_until, lapsed, told) = ($3, DEFAULT, DEFAULT, DEFAULT)
			WHERE server = $1 AND revision = $2`, name, old, g.revision)
		if renewed = kept.RowsAffected() > 0; err != nil || !renewed {
			return err // an admin has signed out, or in again
		}
		return putJSON(ctx, s.secrets, tx, apps.SignInSecret(name), g)
	})
	return renewed, err
}

// final reports whether an authority has refused a refresh for good (RFC 6749 §5.2), and is not just unwell.
func final(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || slices.Contains([]string{"server_error", "temporarily_unavailable"}, refusal.ErrorCode) {
		return false
	}
	status := refusal.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || (refusal.ErrorCode != "" && (status == http.StatusOK || status == http.StatusForbidden))
}

// lapse ends a sign-in that is still at a revision. It returns the error for whoever needed it.
func (s *Service) lapse(ctx context.Context, name string, revision uuid.UUID, why string) error {
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		ended, err := tx.Exec(ctx, "UPDATE remit.tool_server_sign_ins SET lapsed = $3 WHERE server = $1 AND revision = $2 AND lapsed = ''", name, revision, why)
		if err != nil || ended.RowsAffected() == 0 {
			return err
		}
		entry := audit.Entry{Act: "tool_server.lapse", Summary: fmt.Sprintf("note that the sign-in to %s has lapsed", name), Details: []string{why}}
		return actionlog.Audit(ctx, tx, audit.Actor{Itself: true}, entry)
	})
	return cmp.Or[error](err, errLapsed(name, why))
}

// TakeLapses names the servers whose sign-ins have lapsed, each to one transaction that commits.
func TakeLapses(ctx context.Context, tx *database.Tx) ([]string, error) {
	rows, _ := tx.Query(ctx, "UPDATE remit.tool_server_sign_ins SET told = true WHERE lapsed <> '' AND NOT told RETURNING server") // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
