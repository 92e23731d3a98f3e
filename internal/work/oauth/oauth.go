// Package oauth lets a client that knows only the address of an MCP route connect to it: OAuth 2.1's code flow with
// PKCE, for public clients, and nothing else. A connection calls as an agent for a person, so it can do only what both may.
package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/internal/platform/netguard"
	"remit/internal/platform/oneshot"
)

// Service is the authorization server.
type Service struct {
	db     *database.DB
	apps   *apps.Store
	issuer *url.URL
	// documents fetches clients' metadata documents, whose addresses anyone can choose.
	documents *http.Client
}

// New returns the server at issuer. With no transport, metadata documents are fetched from public addresses only.
func New(db *database.DB, store *apps.Store, issuer *url.URL, transport http.RoundTripper) *Service {
	if transport == nil {
		transport = netguard.Transport()
	}
	return &Service{db: db, apps: store, issuer: issuer, documents: &http.Client{
		Transport: transport, Timeout: 10 * time.Second,
		CheckRedirect: oneshot.NoRedirects,
	}}
}

// Error is a refusal in OAuth's own terms.
type Error struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *Error) Error() string { return e.Description }

func refuse(code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// kind is a sort of secret. Its prefix is hashed with the rest, so one sort cannot pass for another.
type kind struct {
	prefix   string
	lifetime time.Duration
	// grace is how long it may be spent again, as it is by two windows of one client that refresh at once.
	grace time.Duration
}

func code() kind         { return kind{"rmc_", 5 * time.Minute, 0} }
func accessToken() kind  { return kind{"rma_", time.Hour, 0} }
func refreshToken() kind { return kind{"rmr_", 30 * 24 * time.Hour, time.Minute} }

func (k kind) spells(secret string) bool { return strings.HasPrefix(secret, k.prefix) }

// IsAccessToken reports whether a secret is spelled as one, and not as an agent's key.
func IsAccessToken(secret string) bool { return accessToken().spells(secret) }

func (k kind) issue(ctx context.Context, tx *database.Tx, connection uuid.UUID) (string, error) {
	secret := k.prefix + strings.ToLower(rand.Text())
	_, err := tx.Exec(ctx, "INSERT INTO remit.connection_secrets (hash, connection_uid, expires_at) VALUES ($1, $2, $3)",
		digest(secret), connection, time.Now().Add(k.lifetime))
	return secret, err
}

func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// once refuses a parameter that is given twice, since two readers could each take another.
func once(parameters url.Values) error {
	for _, values := range parameters {
		if len(values) > 1 {
			return refuse("invalid_request", "A parameter is given twice.")
		}
	}
	return nil
}

// Sweep forgets the codes, tokens and connections that have run out.
func (s *Service) Sweep(ctx context.Context) error {
	_, secrets := s.db.Pool.Exec(ctx, "DELETE FROM remit.connection_secrets WHERE expires_at < $1", time.Now())
	_, connections := s.db.Pool.Exec(ctx, "DELETE FROM remit.connections WHERE expires_at < $1", time.Now())
	return errors.Join(secrets, connections)
}
