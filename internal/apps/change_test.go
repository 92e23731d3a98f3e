package apps_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
)

const stocked = `tables:
  makers: {columns: {name: text}}
  items: {columns: {name: text, note: text, maker_uid: {type: reference, table: makers}}}
`

func stockedSite(t *testing.T) *site {
	s := newSite(t)
	s.apply(stocked)
	s.exec(`INSERT INTO app_shop.makers (name) VALUES ('Acme');
		INSERT INTO app_shop.items (name, note, maker_uid) SELECT 'lamp', note, uid FROM app_shop.makers, unnest('{red,NULL}'::text[]) note`)
	return s
}

func TestRenamesKeepDataAndCanBeAppliedTwice(t *testing.T) {
	s := stockedSite(t)
	const renamed = `tables:
  vendors: {renamed_from: makers, columns: {name: text}}
  makers: {columns: {city: text}}
  items:
    columns:
      name: {type: text, renamed_from: note}
      title: {type: text, renamed_from: name}
      vendor_uid: {type: reference, table: vendors, renamed_from: maker_uid}
`
	s.apply(renamed)
	if again := s.apply(renamed); len(again.Steps) > 0 {
		t.Error("a second apply did", again.Steps)
	}
	s.expect("SELECT i.title || i.name || v.name FROM app_shop.items i JOIN app_shop.vendors v ON v.uid = vendor_uid WHERE i.name IS NOT NULL", "lampredAcme")
	s.expect("SELECT count(*) FROM app_shop.makers", "0")
}

func TestARenameThatCouldMeanTwoThingsIsRefused(t *testing.T) {
	s := stockedSite(t)
	with := func(columns string) string { return strings.Replace(stocked, "name: text, note: text", columns, 1) }
	s.refuses(with("name: {type: text, renamed_from: note}"), "line 4: tables.items.columns.name.renamed_from: both note and name exist")
	s.refuses(with("name: {type: text, renamed_from: note}, note: {type: text, renamed_from: name}"), "swaps names")
}

func TestDroppingDataMustBeAskedFor(t *testing.T) {
	s := stockedSite(t)
	s.refuses(strings.Replace(stocked, "note: text", "remark: text", 1), "drop column items.note (1 value)")
	s.refuses(strings.Replace(stocked, "note: text", "remark: {type: text, renamed_from: noet}", 1), "drop column items.note")
	s.refuses(strings.Replace(stocked, "items", "goods", 1), "drop table items (2 rows)")
	s.refuses(strings.Replace(stocked, "table: makers", "table: items", 1), "2 values")
	s.refuses(strings.Replace(stocked, "table: makers", "table: later", 1)+"  later:", "2 values")

	s.apply(strings.Replace(stocked, "note: text", "note: text, unused: date", 1) + "  empty:")
	s.apply(stocked)
	if _, err := s.try("", apps.Options{AllowDataLoss: true}); err != nil {
		t.Fatal(err)
	}
	s.expect("SELECT count(*) FROM pg_tables WHERE schemaname = 'app_shop'", "0")
}

func TestARetypeLosesNothingUnasked(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		from, value, to, want string
		loses                 bool
	}{
		{"text", "9007199254740993", "integer", "9007199254740993", false},
		{"text", "05023", "integer", "5023", true},
		{"text", "1,5", "decimal", "1.5", false},
		{"text", "1,500", "decimal", "NULL", true},
		{"text", "1,500", "integer", "1500", false},
		{"text", "1/2/2026", "date", "NULL", true},
		{"text", "2026-02-30", "date", "NULL", true},
		{"text", "it's", "json", `"it's"`, false},
		{"text", "2026-03-01T00:00:00.123456789Z", "timestamp", "2026-03-01 00:00:00.123456+00", true},
		{"text", "open", "{type: enum, values: [open]}", "open", false},
		{"{type: enum, values: [open, paid]}", "paid", "{type: enum, values: [open]}", "NULL", true},
		{"{type: enum, values: [open, paid]}", "paid", "{type: enum, values: [paid, void], default: void}", "paid", false},
		{"decimal", "2.00", "integer", "2", false},
		{"decimal", "2.50", "integer", "NULL", true},
		{"decimal", "100000000.00000001", "text", "100000000.00000001", false},
		{"{type: integer, default: 1, unique: true}", "7", "{type: decimal, required: true, index: true}", "7", false},
		{"boolean", "true", "text", "true", false},
		{"json", `"red"`, "text", "red", false},
		{"date", "2026-03-01", "timestamp", "2026-02-28 23:00:00+00", false},
		{"timestamp", "2026-02-28T23:00:00Z", "date", "2026-03-01", false},
		{"timestamp", "2026-03-01T09:30:00Z", "date", "2026-03-01", true},
	} {
		file := func(kind string) string { return "timezone: Europe/Berlin\ntables: {t: {columns: {c: " + kind + "}}}" }
		s.apply(file(c.from))
		s.exec(fmt.Sprintf("INSERT INTO app_shop.t (c) VALUES ($$%s$$)", c.value))
		if c.loses {
			s.refuses(file(c.to), "would destroy data")
		}
		if _, err := s.try(file(c.to), apps.Options{AllowDataLoss: c.loses}); err != nil {
			t.Errorf("%v: %v", c, err)
		}
		s.expect("SELECT c FROM app_shop.t", c.want)
		s.exec("TRUNCATE app_shop.t")
	}
}

func TestARetypeReachesEveryRowOfALargeTable(t *testing.T) {
	s := newSite(t)
	s.apply("tables: {t: {columns: {c: decimal}}}")
	s.exec("INSERT INTO app_shop.t (c) SELECT n * 1.0 FROM generate_series(1, 10001) n")
	s.apply("tables: {t: {columns: {c: integer}}}")
	s.expect("SELECT sum(c) FROM app_shop.t", "50015001")
}

func TestAFileAppliesWhollyOrNotAtAll(t *testing.T) {
	s := stockedSite(t)
	with := func(columns string) string {
		return "members: {new@example.com: {}}\n" + strings.Replace(strings.Replace(stocked, "name: text, note: text", columns, 1), "tables:", "tables:\n  first:", 1)
	}
	s.refuses(with("name: {type: text, unique: true}, note: text"), "line 6: tables.items.columns.name.unique: some rows share a value")
	s.refuses(with("name: text, note: {type: text, required: true}"), "1 row would have no value")
	s.refuses(with("name: text, note: text, size: {type: integer, required: true}"), "2 rows would have no value")
	s.refuses(with("name: text"), "would destroy data")
	s.exec("CREATE VIEW public.notes AS SELECT note FROM app_shop.items")
	s.refuses(with("name: text, note: json"), "view notes")

	s.apply(with("name: text, note: {type: text, required: true, default: \"it's 100% {{ ? }}\"}"))
	s.expect("SELECT string_agg(note, '|' ORDER BY note) FROM app_shop.items", "it's 100% {{ ? }}|red")
}

func TestADryRunTellsThePlanAndChangesNothing(t *testing.T) {
	s := stockedSite(t)
	file, before := strings.Replace(stocked, "note: text", "size: integer", 1)+"members: {new@example.com: {}}", s.everything()
	dry, err := s.try(file, apps.Options{DryRun: true})
	if err != nil || len(dry.Losses()) != 1 || len(dry.Invitations) > 0 || s.everything() != before {
		t.Fatal(dry, err)
	}
	done, err := s.try(file, apps.Options{AllowDataLoss: true})
	if err != nil || fmt.Sprint(done.Steps) != fmt.Sprint(dry.Steps) || done.Invitations["new@example.com"] == "" {
		t.Fatal(done, err)
	}
	s.expect("SELECT count(*) FROM remit.actions WHERE tool = 'admin.app.change' AND arguments LIKE '%drop column items.note%'", "1")
}

func TestWhatAFileCannotSayIsKept(t *testing.T) {
	s := newSite(t)
	first := s.apply("tables: {makers: }\nagents: {old: }").After
	_, err := s.store.Change(t.Context(), audit.Actor{}, first.UID, apps.Options{}, func(app *catalog.App) error {
		app.Agents[0].Paused = true
		app.Tables = append(app.Tables, &catalog.Table{Name: "loaded", Imported: true, Columns: []*catalog.Column{
			{Name: "maker_uid", Type: catalog.TypeReference, Table: "makers"},
		}})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	s.refuses("", `tables.loaded.columns.maker_uid.table: there is no table "makers"`)
	app := s.apply("tables: {vendors: {renamed_from: makers}}\nagents: {new: {renamed_from: old}}").After
	if agent := app.Agent("new"); !agent.Paused || agent.UID != first.Agents[0].UID || app.Table("loaded").Columns[0].Table != "vendors" {
		t.Fatal(app.Encode())
	}
}

func TestCreateRefusesATakenSlugAndDeleteFreesIt(t *testing.T) {
	s := stockedSite(t)
	if _, err := s.store.Create(t.Context(), audit.Actor{}, &catalog.App{Slug: "shop"}, apps.Options{}); err == nil {
		t.Fatal("a second shop was made")
	}
	if err := s.store.Delete(t.Context(), audit.Actor{}, s.apply(stocked).After.UID); err != nil {
		t.Fatal(err)
	}
	if _, err := s.store.Get(t.Context(), "shop"); !errors.Is(err, apps.ErrNoApp) {
		t.Fatal(err)
	}
	s.apply(stocked)
	s.expect("SELECT count(*) FROM app_shop.items", "0")
}
