package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop is an app with the tables vendors and bills.
type shop struct {
	testing.TB
	db    *database.DB
	store *apps.Store
	app   *catalog.App
}

func newShop(t testing.TB, billLocks ...catalog.Op) *shop {
	t.Helper()
	s := &shop{TB: t, db: pgtest.Open(t)}
	s.store = apps.NewStore(s.db)
	plan, err := s.store.Create(t.Context(), audit.Actor{}, &catalog.App{Slug: "shop", Name: "Shop", Timezone: "Europe/Berlin", Tables: []*catalog.Table{
		{Name: "vendors", Columns: []*catalog.Column{{Name: "name", Type: catalog.TypeText}, {Name: "code", Type: catalog.TypeInteger}}},
		{Name: "bills", Locks: billLocks, Columns: []*catalog.Column{
			{Name: "number", Type: catalog.TypeText, Required: true, Unique: true},
			{Name: "amount", Type: catalog.TypeDecimal},
			{Name: "due", Type: catalog.TypeDate},
			{Name: "paid_at", Type: catalog.TypeTimestamp},
			{Name: "status", Type: catalog.TypeEnum, Values: []string{"open", "paid"}, Required: true, Default: new("open")},
			{Name: "vendor_uid", Type: catalog.TypeReference, Table: "vendors"},
		}},
	}}, apps.Options{})
	s.must(err)
	s.app = plan.After
	return s
}

func (s *shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) save(content string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "March Data.csv")
	s.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *shop) run(job Job) (Report, error) {
	job.App = s.app.UID
	return Import(s.Context(), s.db, s.store, audit.Actor{}, job)
}

func (s *shop) imports(content string, target Target) TableReport {
	s.Helper()
	report, err := s.run(Job{Path: s.save(content), Targets: []Target{target}})
	s.must(err)
	return report.Tables[0]
}

// refuses checks that an import fails in the given words, and leaves no trace.
func (s *shop) refuses(content string, target Target, code fault.Code, want string) {
	s.Helper()
	const state = `SELECT (SELECT array_agg(b ORDER BY uid) FROM app.bills b), (SELECT count(*) FROM remit.actions),
		(SELECT sum(version) FROM remit.apps), (SELECT count(*) FROM pg_tables)`
	before := s.query(state)
	if _, err := s.run(Job{Path: s.save(content), Targets: []Target{target}}); !fault.Is(err, code) || !strings.Contains(err.Error(), want) {
		s.Errorf("%.80q: got %v, want %s: %s", content, err, code, want)
	}
	s.expect(state, before)
}

// query spells a result as "cell|cell / cell|cell". The schema "app" stands for the app's own.
func (s *shop) query(sql string) string {
	s.Helper()
	sql = strings.ReplaceAll(sql, " app.", " "+pgx.Identifier{s.app.Schema()}.Sanitize()+".")
	rows, _ := s.db.Pool.Query(s.Context(), sql, pgx.QueryExecModeSimpleProtocol) // CollectRows reports the error
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var cells []string
		for _, value := range row.RawValues() {
			if value == nil {
				value = []byte("∅")
			}
			cells = append(cells, string(value))
		}
		return strings.Join(cells, "|"), nil
	})
	s.must(err)
	return strings.Join(lines, " / ")
}

func (s *shop) expect(sql, want string) {
	s.Helper()
	if got := s.query(sql); got != want {
		s.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
	}
}
