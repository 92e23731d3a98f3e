package oauth

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/models"
)

// minVerifier is the shortest that PKCE allows.
const minVerifier = 43

// Tokens is the answer of the token endpoint.
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
}

func badGrant() *Error {
	return refuse("invalid_grant", "The code or refresh token is unknown, used, expired or revoked, or does not go with this request.")
}

// Exchange spends a code or a refresh token for new tokens. One that is spent again after its grace has been copied,
// and nobody can tell which of its holders is the client, so that ends the connection.
func (s *Service) Exchange(ctx context.Context, form url.Values) (*Tokens, error) {
	if err := once(form); err != nil {
		return nil, err
	}
	sort, secret := code(), form.Get("code")
	switch form.Get("grant_type") {
	case "authorization_code":
	case "refresh_token":
		sort, secret = refreshToken(), form.Get("refresh_token")
	default:
		return nil, refuse("unsupported_grant_type", "The grant_type must be authorization_code or refresh_token.")
	}
	route, ours := s.route(form.Get("resource"))
	var tokens *Tokens
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		connection, err := find(tx.Gorm(ctx).Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}), sort, secret)
		switch {
		case errors.Is(err, gorm.ErrRecordNotFound):
			return badGrant()
		case err != nil:
			return err
		case form.Get("client_id") != connection.ClientID, sort == code() && !answers(form, connection):
			return badGrant()
		case !ours || !within(route, connection.Resource):
			return refuse("invalid_target", "The resource is not the one that was consented to.")
		}
		spent, err := tx.Exec(ctx, `
			UPDATE remit.connection_secrets SET spent = true, grace_until = coalesce(grace_until, now() + nullif($2::interval, '0'))
			WHERE hash = $1 AND (NOT spent OR grace_until > now())`, digest(secret), sort.grace)
		if err != nil {
			return err
		} else if spent.RowsAffected() == 0 {
			return revoke(ctx, tx, audit.Actor{Itself: true}, connection, ", whose code or refresh token was used twice")
		}
		tokens, err = renew(ctx, tx, connection)
		return err
	})
	if err == nil && tokens == nil {
		return nil, badGrant()
	}
	return tokens, err
}

// find returns the standing connection that a secret belongs to, with its person.
func find(query *gorm.DB, sort kind, secret string) (*models.Connection, error) {
	if !sort.spells(secret) {
		return nil, gorm.ErrRecordNotFound
	}
	var connection models.Connection
	err := query.Preload("Person").Take(&connection,
		"revoked_at IS NULL AND uid = (SELECT connection_uid FROM remit.connection_secrets WHERE hash = ? AND expires_at > ?)", digest(secret), time.Now()).Error
	return &connection, err
}

// answers reports whether a request for tokens comes from whoever asked for the code. OAuth 2.1 lets it leave out the redirect.
func answers(form url.Values, connection *models.Connection) bool {
	verifier := form.Get("code_verifier")
	return len(verifier) >= minVerifier && base64.RawURLEncoding.EncodeToString(digest(verifier)) == connection.Challenge &&
		(!form.Has("redirect_uri") || withPath(form.Get("redirect_uri")) == withPath(connection.RedirectURI))
}

func renew(ctx context.Context, tx *database.Tx, connection *models.Connection) (_ *Tokens, err error) {
	tokens := &Tokens{Type: "Bearer", ExpiresIn: int(accessToken().lifetime.Seconds())}
	if tokens.Access, err = accessToken().issue(ctx, tx, connection.UID); err != nil {
		return nil, err
	}
	if tokens.Refresh, err = refreshToken().issue(ctx, tx, connection.UID); err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, "UPDATE remit.connections SET expires_at = $2 WHERE uid = $1", connection.UID, time.Now().Add(refreshToken().lifetime))
	return tokens, err
}
