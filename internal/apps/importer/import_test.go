package importer

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

func TestCreatesATableWithExactValues(t *testing.T) {
	s := newShop(t)
	report := s.imports("\uFEFFStock;;;;\r\n\r\nItemName;Price;Code;Big;Created At\r\n"+
		"\"a\\b\tc\nd\";12.345.678.901.234.567,89;007;9007199254740993;31.01.2026\r\n;;;;\r\n=1+1;0,10;120;NULL;01.02.2026\r\n", Target{Create: true})
	if report.String() != "march_data: 2 created, 0 updated, 0 unchanged" || !report.New || len(report.Notes) != 1 {
		t.Errorf("got %+v, with the notes %q", report, report.Notes)
	}
	s.expect("SELECT item_name, price, code, big, source_created_at FROM app.march_data ORDER BY uid",
		"a\\b\tc\nd|12345678901234567.89|007|9007199254740993|2026-01-31 / =1+1|0.10|120|∅|2026-02-01")
	s.expect("SELECT pg_typeof(price), pg_typeof(code), pg_typeof(big) FROM app.march_data LIMIT 1", "numeric|text|bigint")
}

func TestFillsAnExistingTableWithOneLogEntry(t *testing.T) {
	s := newShop(t)
	s.imports("STATUS,Number,Amount,PaidAt\nPaid,001,\"$1,200.00\",2026-07-01 12:00\n,002,n/a,\n", Target{Table: "bills"})
	s.expect("SELECT number, amount, status, paid_at FROM app.bills ORDER BY uid", "001|1200.00|paid|2026-07-01 10:00:00+00 / 002|∅|open|∅")
	s.expect("SELECT tool, summary FROM remit.actions WHERE tool <> 'admin.app.create'", "admin.import|import 2 rows into bills from March Data.csv")
	s.expect("SELECT count(*) FROM remit.journal", "2")
}

func TestABadRowIsNamedAndNothingIsImported(t *testing.T) {
	s, bills := newShop(t), Target{Table: "bills"}
	s.imports("number\nold\n", bills)
	var incompressible strings.Builder
	for range 400 {
		incompressible.WriteString(rand.Text())
	}
	for content, want := range map[string]string{
		"number,Amount\na,1\n\nb,lots\n":               `line 4, column "Amount": must be a number`,
		"number,status\na,open\nb,lost\n":              `line 3, column "status": must be one of open, paid`,
		"number,amount\na,1\n,2\n":                     `line 3, column "number": is required`,
		"amount\n1\n":                                  `line 2, column "number": is required, and the file has no such column`,
		"number,due\na,01/02/2026\n":                   "--date-order dmy or --date-order mdy",
		"number,due\na,2026-01-02\nb,46053\n":          `line 3, column "due": must be a real date`,
		"number,amuont\na,1\n":                         `line 1, column "amuont": bills has no column amuont`,
		"number,vendor\na,\nb,Nobody\n":                `line 3, column "vendor": no row of vendors has the name "Nobody"`,
		"number\na\n" + incompressible.String() + "\n": `line 3, column "number": is too long`,
	} {
		s.refuses(content, bills, fault.Invalid, want)
	}
	s.refuses("number,amount\n"+strings.Repeat("a,1\n", 20_000)+"b,x\n", bills, fault.Invalid, `line 20002, column "amount"`)
	s.refuses("number\na\nb\na\n", bills, fault.Conflict, `line 4, column "number": must be unique, and line 2 has "a" too`)
	s.refuses("number\na\nold\n", bills, fault.Conflict, "use --key number")
	s.refuses("number\na\n", Target{Table: "bils"}, fault.NotFound, "bills")
	s.refuses("number\na\n", Target{Table: "bills", Create: true}, fault.Conflict, "already a table bills")
	s.refuses("day\n2026-01-01\n2026-02-30\n", Target{Table: "days", Create: true}, fault.Invalid, `line 3, column "day"`)
}

func TestAmbiguousDatesAreAskedAbout(t *testing.T) {
	s := newShop(t)
	path := s.save("number,due\na,01/02/2026\n")
	sheets, err := Inspect(path, Options{})
	s.must(err)
	if columns := sheets[0].Columns; columns[0].AmbiguousDates || !columns[1].AmbiguousDates {
		t.Errorf("got %+v and %+v", columns[0], columns[1])
	}
	_, err = s.run(Job{Path: path, Options: Options{Options: sheet.Options{DateOrder: sheet.MonthFirst}}, Targets: []Target{{Table: "bills"}}})
	s.must(err)
	s.imports("number,due\nb,01/02/2026\n", Target{Table: "bills", Columns: map[string]Override{"due": {DateOrder: sheet.DayFirst}}})
	s.expect("SELECT due FROM app.bills ORDER BY number", "2026-01-02 / 2026-02-01")
}

func TestCorrections(t *testing.T) {
	s := newShop(t)
	report := s.imports("Ref,Size,Day,Junk\n12,S,45658,x\n13,M,45659,x\n", Target{Table: "shirts", Create: true, Columns: map[string]Override{
		"Ref": {Name: "sku", Type: catalog.TypeText}, "size": {Type: catalog.TypeEnum}, "day": {Type: catalog.TypeDate}, "junk": {Skip: true},
	}})
	s.expect("SELECT to_jsonb(s) - '{uid,created_at,updated_at}'::text[] FROM app.shirts s WHERE sku = '12'", `{"day": "2025-01-01", "sku": "12", "size": "S"}`)
	if !strings.Contains(strings.Join(report.Notes, ""), "counts of days") {
		t.Errorf("got the notes %q", report.Notes)
	}
	s.refuses("size\nXL\n", Target{Table: "shirts"}, fault.Invalid, "one of S, M")
	s.refuses("a\n1\n", Target{Table: "t", Create: true, Columns: map[string]Override{"b": {Skip: true}}}, fault.Invalid, `no column "b"`)
	if report = s.imports("number,colour\na,red\n", Target{Table: "bills", SkipUnknown: true}); report.Created != 1 || len(report.Notes) != 1 {
		t.Errorf("got %+v, with the notes %q", report, report.Notes)
	}
}

func TestKeyUpdatesMatchingRows(t *testing.T) {
	s, byNumber := newShop(t), Target{Table: "bills", Key: "number"}
	s.imports("number,amount,status\na,1,paid\nb,2,paid\nc,3,paid\n", byNumber)
	uids := s.query("SELECT uid FROM app.bills ORDER BY number")
	if report := s.imports("number,amount\nb,\na,1\nd,4\n", byNumber); report.String() != "bills: 1 created, 1 updated, 1 unchanged" {
		t.Errorf("got %v", report)
	}
	s.expect("SELECT number, amount, status, updated_at > created_at FROM app.bills ORDER BY number", "a|1|paid|f / b|∅|paid|t / c|3|paid|f / d|4|open|f")
	s.expect("SELECT uid FROM app.bills WHERE number < 'd' ORDER BY number", uids)

	s.refuses("number,amount\na,5\na,6\n", byNumber, fault.Conflict, `line 3, column "number"`)
	s.refuses("number,amount\na,5\n,6\n", byNumber, fault.Invalid, "is the key, so it cannot be empty")
	s.refuses("amount\n5\n", byNumber, fault.Invalid, "the file has no column for number")
	s.refuses("status,amount\npaid,5\n", Target{Table: "bills", Key: "status"}, fault.Conflict, "matches 3 rows")
}

func TestAnEditedExportGoesBackByUID(t *testing.T) {
	s, byUID := newShop(t), Target{Table: "bills", Key: "uid"}
	s.imports("number\na\n", Target{Table: "bills"})
	uid := s.query("SELECT uid FROM app.bills")
	s.imports("uid,number,created_at\n"+uid+",renamed,2001-01-01T00:00:00Z\n,second,\n", byUID)
	s.expect("SELECT number, uid = '"+uid+"', created_at > '2002-01-01' FROM app.bills ORDER BY number", "renamed|t|t / second|f|t")
	s.refuses("uid,number\n00000000-0000-7000-8000-000000000000,x\n", byUID, fault.Invalid, "no row with this uid")
}

func TestReferencesByName(t *testing.T) {
	s := newShop(t)
	s.imports("name,code\nAcme,1\nBirch,2\nTwin,3\nTwin,4\n", Target{Table: "vendors"})
	s.imports("number,Vendor\na,Acme\nb,BIRCH\nc,\n", Target{Table: "bills"})
	s.refuses("number,vendor\nd,Twin\n", Target{Table: "bills"}, fault.Invalid, `2 rows of vendors have the name "Twin"`)
	s.imports("number,vendor\nd,4\n", Target{Table: "bills", Columns: map[string]Override{"vendor": {MatchTable: "vendors", MatchColumn: "code"}}})
	s.expect("SELECT number, code FROM app.bills b LEFT JOIN app.vendors v ON v.uid = vendor_uid ORDER BY number", "a|1 / b|2 / c|∅ / d|4")

	s.imports("name,boss\nAnn,Bob\nBob,\n", Target{Table: "staff", Create: true, Columns: map[string]Override{"boss": {MatchTable: "staff"}}})
	s.expect("SELECT a.name, b.name FROM app.staff a JOIN app.staff b ON b.uid = a.boss_uid", "Ann|Bob")
}

func TestLocksHold(t *testing.T) {
	byNumber := Target{Table: "bills", Key: "number"}
	s := newShop(t, catalog.Update)
	s.imports("number,amount\na,1\n", byNumber)
	s.imports("number,amount\na,1\nb,2\n", byNumber)
	s.refuses("number,amount\nc,3\na,9\n", byNumber, fault.Forbidden, "line 3: would change a row, and update is locked")

	s = newShop(t, catalog.Create)
	s.query("INSERT INTO app.bills (uid, number) VALUES (gen_random_uuid(), 'a')")
	s.refuses("number\nb\n", Target{Table: "bills"}, fault.Forbidden, "create is locked")
	s.refuses("number,amount\na,1\nb,2\n", byNumber, fault.Forbidden, "line 3: would be a new row")
	s.imports("number,amount\na,7\n", byNumber)
	s.expect("SELECT number, amount FROM app.bills", "a|7")
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	s := newShop(t)
	path := s.save("a\n\"") // reading it would end in another error
	s.must(os.Truncate(path, maxFileBytes+1))
	_, importErr := s.run(Job{Path: path})
	_, inspectErr := Inspect(path, Options{})
	for _, err := range []error{importErr, inspectErr} {
		if !fault.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), "1 GiB") {
			t.Errorf("got %v", err)
		}
	}
}

func TestProgressAndCancelling(t *testing.T) {
	s := newShop(t)
	var seen []Progress
	job := Job{App: s.app.UID, Path: s.save("name\n" + strings.Repeat("Acme\n", 15_000)), Targets: []Target{{Table: "vendors"}}}
	job.Progress = func(p Progress) { seen = append(seen, p) }
	_, err := s.run(job)
	s.must(err)
	want := []Progress{{Reading, 0, 0}, {Reading, 10_000, 0}, {Copying, 0, 15_000}, {Copying, 10_000, 15_000}, {Saving, 15_000, 15_000}}
	if !slices.Equal(seen, want) {
		t.Errorf("got %v", seen)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job.Progress = func(p Progress) {
		if p.Phase == Copying && p.Rows > 0 {
			cancel()
		}
	}
	if _, err := Import(ctx, s.db, s.store, audit.Actor{}, job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.expect("SELECT count(*) FROM app.vendors", "15000")
}

func TestReferencesByAnotherSystemsID(t *testing.T) {
	s := newShop(t)
	s.imports("clientID,name\n1,Acme\n2,Birch\n", Target{Table: "clients", Create: true, Key: "clientID"})
	s.imports("job,clientID\nroof,2\n", Target{Table: "jobs", Create: true, Columns: map[string]Override{"clientID": {MatchTable: "clients"}}})
	s.imports("JOB,CLIENTID\nwall,1\n", Target{Table: "jobs"})
	s.expect("SELECT job, name FROM app.jobs JOIN app.clients c ON c.uid = client_uid ORDER BY 1", "roof|Birch / wall|Acme")
	s.refuses("clientID,name\n1,Again\n", Target{Table: "clients"}, fault.Conflict, "use --key client_id")
}
