package sources

import (
	"cmp"
	"strings"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// endpoint is where a URL leads. Only url itself is secret.
type endpoint struct {
	url string
	// place is host:port/database.
	place, role string
}

// String is the URL without its password and its settings.
func (e endpoint) String() string {
	if e.place == "" {
		return ""
	}
	return e.role + "@" + e.place
}

// readURL refuses any URL in which a part of the password could be taken for the host, the database or the role, all of
// which are shown, logged and sent. No error quotes it.
func readURL(url string) (endpoint, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return endpoint{}, fault.Field("url", "must be PostgreSQL's, such as postgres://remit:password@db.example.com:5432/shop")
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return endpoint{}, fault.Field("url", "may have only the one @ before its host. In a role or a password, write @ as %%40, / as %%2F, ? as %%3F and %% as %%25")
	}
	config, err := database.SourceConfig(url)
	if err != nil {
		return endpoint{}, err
	}
	conn := &config.ConnConfig.Config
	return endpoint{url: url, role: conn.User, place: database.Address(conn) + "/" + cmp.Or(conn.Database, conn.User)}, nil
}
