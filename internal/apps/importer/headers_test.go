package importer

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

func TestAColumnIsFoundByTheHeaderThatMadeIt(t *testing.T) {
	s := newShop(t)
	for _, c := range []struct{ table, first, reordered, unrelated, columns string }{
		{"cyrillic", "Клиент,Город", "город,КЛИЕНТ", "Отдел,Этаж", "klient, gorod"},
		{"homophones", "公式,公事", "公事,公式", "攻势,工事", "gong_shi, gong_shi_2"},
		{"currencies", "Price $,Price €", "Price €,Price $", "Price £,Price ¥", "price, price_2"},
		{"signs", "★,☎", "☎,★", "✉,✓", "column_1, column_2"},
	} {
		into := Target{Table: c.table}
		s.imports(c.first+"\nleft,right\n", Target{Table: c.table, Create: true})
		s.imports(c.reordered+"\nright,left\n", into)
		s.refuses(c.unrelated+"\nx,z\n", into, fault.Invalid, "line 1, column")
		s.expect("SELECT "+c.columns+" FROM app."+c.table, "left|right / left|right")
	}

	_, err := s.store.Change(t.Context(), audit.Actor{}, s.app.UID, apps.Options{}, func(app *catalog.App) error {
		column := app.Table("cyrillic").Column("klient")
		*column = catalog.Column{ID: column.ID, Name: "customer", Type: column.Type} // as its form does
		return nil
	})
	s.must(err)
	s.imports("Клиент\nГамма\n", Target{Table: "cyrillic"})
	s.imports("Город,Клиент\nТула,Гамма\n", Target{Table: "cyrillic", Key: "Город"})
	s.expect("SELECT count(*) FROM app.cyrillic WHERE customer = 'Гамма'", "2")
}

func TestATableIsNamedAfterAFileInAnotherScript(t *testing.T) {
	s := newShop(t)
	report, err := s.run(Job{Path: s.save("a\n1\n"), Options: Options{FileName: "Заказы.csv"}})
	s.must(err)
	if got := report.Tables[0].Table; got != "zakazy" {
		t.Errorf("the table is %s", got)
	}
}

func TestAFileWithNoHeader(t *testing.T) {
	s := newShop(t)
	run := func(content string, target Target) error {
		_, err := s.run(Job{Path: s.save(content), Options: Options{Options: sheet.Options{NoHeader: true}}, Targets: []Target{target}})
		return err
	}
	const rows = "2026-03-14,Rent,-850.00\n2026-03-15,Refund,20.00\n2026-03-16,Fee,-5.00\n"
	s.refuses(rows, Target{Table: "ledger", Create: true}, fault.Invalid, "--no-header")
	s.must(run(rows, Target{Table: "ledger", Create: true}))
	s.must(run(rows, Target{Table: "ledger"}))
	s.expect("SELECT count(*), sum(column_3) FROM app.ledger", "6|-1670.00")

	s.must(run("Acme,1\n", Target{Table: "vendors"}))
	if err := run("Birch\n", Target{Table: "vendors"}); !fault.Is(err, fault.Invalid) {
		t.Errorf("with a column too few: %v", err)
	}
	s.expect("SELECT name, code FROM app.vendors", "Acme|1")
}

func TestACellThatSaysWhatItsRowHoldsChangesNothing(t *testing.T) {
	s := newShop(t)
	s.query(`INSERT INTO app.vendors (uid, code, name) SELECT gen_random_uuid(), n, name
		FROM unnest(ARRAY['', 'NULL', '\N', ' a ', 'old']) WITH ORDINALITY AS v (name, n)`)
	if report := s.imports("code,name\n1,\n2,NULL\n3,\\N\n4, a \n5,NULL\n", Target{Table: "vendors", Key: "code"}); report.Updated != 1 {
		t.Errorf("got %v", report)
	}
	s.expect("SELECT name FROM app.vendors ORDER BY code", ` / NULL / \N /  a  / ∅`)
}
