package database

import (
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/fault"
)

// refuseURL says what is wrong with a source's URL, in words that quote none of it.
func refuseURL(err error) error {
	switch cause := errors.Unwrap(err); {
	case !errors.As(err, new(*pgconn.ParseConfigError)) || cause == nil:
	case strings.Contains(cause.Error(), "sslmode is invalid"):
		return fault.Field("url", "its sslmode must be disable, allow, prefer, require, verify-ca or verify-full")
	case strings.Contains(err.Error(), "failed to configure TLS"):
		return fault.Field("url", "its sslrootcert, sslcert and sslkey must be PEM files that Remit can read on its own machine")
	}
	return fault.Field("url", "must be PostgreSQL's, such as postgres://remit:password@db.example.com:5432/shop; write an @, / or %% in the password as %%40, %%2F or %%25")
}

// hasPassword reports whether a URL has one of its own. Any other would be from PGPASSWORD or ~/.pgpass, which are for
// Remit's own database, and must not go to a host that an admin names.
func hasPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	if person, _, has := strings.Cut(rest, "@"); has && !strings.Contains(person, "/") {
		if _, password, _ := strings.Cut(person, ":"); password != "" {
			return true
		}
	}
	_, query, _ := strings.Cut(rest, "?")
	settings, _ := url.ParseQuery(query) // it keeps the settings that it can read
	return settings.Has("password")
}
