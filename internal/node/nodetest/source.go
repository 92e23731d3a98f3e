package nodetest

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/audit"
	"remit/internal/platform/postgres/pgtest"
)

// Source is a database that a node has connected, as the team that owns it sees it.
type Source struct {
	*Fixture
	Name, URL string
}

// Source connects a new database, after running some SQL in it.
func (f *Fixture) Source(t testing.TB, name, sql string) Source {
	t.Helper()
	own := *f
	own.T = t
	s := Source{&own, name, pgtest.EmptyURL(t)}
	s.Exec(sql)
	s.Must(f.Sources.Add(t.Context(), audit.Actor{}, name, s.URL))
	return s
}

func (s Source) with(use func(*pgx.Conn) error) {
	s.T.Helper()
	conn, err := pgx.Connect(s.T.Context(), s.URL)
	s.Must(err)
	defer conn.Close(s.T.Context())
	s.Must(use(conn))
}

// Exec runs statements in the source, behind Remit's back.
func (s Source) Exec(sql string) {
	s.T.Helper()
	s.with(func(conn *pgx.Conn) error { _, err := conn.Exec(s.T.Context(), sql); return err })
}

// Value returns the one value of a query in the source as text, or "NULL".
func (s Source) Value(sql string) (text string) {
	s.T.Helper()
	s.with(func(conn *pgx.Conn) error {
		return conn.QueryRow(s.T.Context(), "SELECT coalesce(("+sql+")::text, 'NULL')").Scan(&text)
	})
	return text
}
