package tables_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// storage is one way to keep the suite's three tables. Every case of the suite must pass on every storage.
type storage struct {
	name string
	// sql makes what must be there before the app, and tables is that part of its file.
	sql, tables string
	// schema is where plain SQL finds the rows.
	schema string
	// source names the database that holds them, if that is not Remit's own.
	source string
}

// The three kinds of key become uids in three different ways.
var storages = []storage{
	{name: "native", tables: nativeTables, schema: "app_books"},
	attachedBy("a serial key", "bigint", "GENERATED ALWAYS AS IDENTITY").in("shop"),
	attachedBy("a uuid key", "uuid", "DEFAULT gen_random_uuid()"),
	attachedBy("a text key", "text", "DEFAULT gen_random_uuid()"),
}

const nativeTables = `
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
      region: text
      iban: {type: text, unique: true}
  invoices:
    columns:
      number: {type: text, required: true, unique: true}
      vendor_uid: {type: reference, table: vendors}
      amount: {type: decimal, index: true}
      units: integer
      sent: boolean
      due: {type: date, index: true}
      received: timestamp
      status: {type: enum, values: [draft, open, closed], default: open, index: true}
      details: json
      notes: text
      owner: text
      replaces_uid: {type: reference, table: invoices}
  lines:
    columns:
      item: {type: text, required: true}
      invoice_uid: {type: reference, table: invoices, required: true}
`

func attachedBy(name, key, drawn string) storage {
	return storage{name: "attached by " + name, schema: "public", tables: `
  vendors: {attach: vendors}
  invoices: {attach: invoices}
  lines: {attach: lines}
`, sql: strings.NewReplacer("$id", "id "+key+" "+drawn+" PRIMARY KEY", "$key", key).Replace(`
		CREATE TYPE status AS ENUM ('draft', 'open', 'closed');
		CREATE TABLE vendors ($id, name text NOT NULL UNIQUE, region varchar(40), iban text UNIQUE);
		CREATE TABLE invoices ($id, number text NOT NULL UNIQUE, vendor_id $key REFERENCES vendors, amount numeric, units bigint,
			sent boolean, due date, received timestamptz, status status DEFAULT 'open', details jsonb, notes text, owner text,
			replaces_id $key REFERENCES invoices);
		CREATE TABLE lines ($id, item text NOT NULL, invoice_id $key NOT NULL REFERENCES invoices)`)}
}

// in moves attached tables to a source.
func (s storage) in(source string) storage {
	s.name, s.source, s.tables = s.name+" in a source", source, strings.ReplaceAll(s.tables, "{attach:", "{source: "+source+", attach:")
	return s
}

// seed gives the tables ties, nulls, an empty text, and a marker in what the cases hide.
func (w *world) seed() {
	w.create(w.admin, "vendors",
		set{"name": "Acme", "region": "north", "iban": "MARKER-1"},
		set{"name": "Bolt", "region": "south"},
		set{"name": "Cove"},
		set{"name": "Dusk", "region": "secret", "iban": "MARKER-2"}).ok()
	w.create(w.admin, "invoices",
		set{"number": "I-1", "vendor_uid": "@Acme", "amount": "500.00", "units": "3", "sent": "true", "due": "2026-01-31",
			"received": "2026-02-28T23:30:00Z", "owner": "ann", "notes": "Two\nlines", "details": `{"a": 1}`},
		set{"number": "I-2", "vendor_uid": "@Bolt", "amount": "0.10", "units": "10", "sent": "false", "due": "2026-02-01",
			"received": "2026-02-28T12:00:00Z", "status": "closed", "owner": "bob", "notes": "50% off"},
		set{"number": "I-3", "vendor_uid": "@Dusk", "amount": "-5", "status": "draft", "owner": "ann", "notes": ""},
		set{"number": "I-4", "vendor_uid": "@Acme", "amount": "500", "units": "3", "sent": "false", "due": "2026-03-15",
			"received": "2026-03-15T12:00:00.000001Z", "owner": "bob", "notes": "MARKER"},
		set{"number": "I-5", "units": "9007199254740993", "sent": "true", "due": "2025-12-31", "status": null}).ok()
	w.create(w.admin, "lines", set{"item": "L-1", "invoice_uid": "@I-1"}, set{"item": "L-2", "invoice_uid": "@I-1"}, set{"item": "L-3", "invoice_uid": "@I-4"}).ok()
}

// cases are tests by name. Each starts from the same rows, and what it writes is rolled back.
type cases map[string]func(*world)

// onEveryStorage runs cases of the suite.
func onEveryStorage(t *testing.T, all cases) {
	t.Parallel()
	for _, s := range storages {
		t.Run(s.name, func(t *testing.T) { s.run(t, all) })
	}
}

// onNative runs cases about what only Remit's own tables can do.
func onNative(t *testing.T, all cases) { storages[0].run(t, all) }

func (s storage) run(t *testing.T, all cases) {
	t.Parallel()
	w := newWorld(t, s)
	w.commit((*world).seed)
	w.runAll(all)
}

func (w *world) runAll(all cases) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		w.try(name, all[name])
	}
}
