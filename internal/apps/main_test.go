package apps_test

import (
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// site is a database on which a test applies files of the app "shop".
type site struct {
	*testing.T
	db    *database.DB
	store *apps.Store
}

func newSite(t *testing.T) *site {
	t.Parallel()
	db := pgtest.Open(t)
	return &site{t, db, apps.NewStore(db)}
}

// try applies a file whose first line, which names the app, is left out.
func (s *site) try(text string, options apps.Options) (*apps.Plan, error) {
	file, err := appfile.Parse([]byte("app: shop\n" + strings.TrimPrefix(text, "app: shop\n")))
	if err != nil {
		return nil, err
	}
	plan, err := s.store.Apply(s.Context(), audit.Actor{}, file.App, options)
	return plan, file.Locate(err)
}

func (s *site) apply(text string) *apps.Plan {
	s.Helper()
	plan, err := s.try(text, apps.Options{})
	if err != nil {
		s.Fatal(err)
	}
	return plan
}

// refuses checks that a file is refused for the given reason, and leaves no trace.
func (s *site) refuses(text, why string) {
	s.Helper()
	before := s.everything()
	if _, err := s.try(text, apps.Options{}); err == nil || !strings.Contains(err.Error(), why) {
		s.Errorf("%s\ngave %v, want %q", text, err, why)
	}
	if s.everything() != before {
		s.Fatalf("%s\nchanged something", text)
	}
}

func (s *site) exec(sql string) {
	s.Helper()
	if _, err := s.db.Pool.Exec(s.Context(), sql); err != nil {
		s.Fatal(err)
	}
}

func (s *site) value(sql string) (text string) {
	s.Helper()
	if err := s.db.Pool.QueryRow(s.Context(), "WITH q (v) AS ("+sql+") SELECT coalesce(v::text, 'NULL') FROM q").Scan(&text); err != nil {
		s.Fatal(err)
	}
	return text
}

func (s *site) expect(sql, want string) {
	s.Helper()
	if got := s.value(sql); got != want {
		s.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

// everything is the app's schema and rows, with Remit's own records.
func (s *site) everything() string {
	s.Helper()
	return s.value(`
		SELECT string_agg(query_to_xml(format('TABLE %I.%I', schemaname, tablename), true, false, '')::text, '' ORDER BY schemaname, tablename) ||
			(SELECT coalesce(string_agg(attname, ',' ORDER BY attrelid, attnum), '') FROM pg_attribute, pg_class c
			 WHERE attrelid = c.oid AND relnamespace = to_regnamespace('app_shop'))
		FROM pg_tables WHERE schemaname = 'app_shop' OR (schemaname = 'remit' AND tablename IN ('apps', 'actions', 'people', 'links'))`)
}
