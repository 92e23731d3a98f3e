package model

import (
	"fmt"
	"strings"

	"remit/internal/platform/database"
)

const attachedTables = `
  vendors: {source: books, attach: app_m.vendors}
  invoices: {source: books, attach: app_m.invoices}
  payments: {source: books, attach: app_m.payments}`

// sourceSQL makes the same tables in a source.
func (a *app) sourceSQL() string {
	const row = "uid uuid PRIMARY KEY DEFAULT gen_random_uuid(), label text, private boolean"
	return fmt.Sprintf(`CREATE SCHEMA app_m; SET search_path = app_m; CREATE TYPE status AS ENUM ('open', 'paid');
		CREATE TABLE vendors (%s, iban text);
		CREATE TABLE invoices (%[1]s, amount bigint DEFAULT 500, code bigint, serial bigint UNIQUE, note text, status status DEFAULT 'open', vendor_uid uuid REFERENCES vendors);
		CREATE TABLE payments (%[1]s, paid numeric, account text, invoice_uid uuid %s REFERENCES invoices)`, row, map[bool]string{true: "NOT NULL"}[a.needsInvoice])
}

// data is the database that holds the rows.
func (w *world) data() database.Querier {
	if w.app.inSource {
		return w.DB.Pool.At("books")
	}
	return w.DB.Pool
}

// sql puts the database's names into a statement. Those in a source never change.
func (w *world) sql(text string) string {
	if w.app.inSource {
		return (&app{}).spell(text)
	}
	return w.app.spell(text)
}

func (w *world) exec(sql string, args ...any) {
	_, err := w.data().Exec(w.T.Context(), sql, args...)
	w.Must(err)
}

const hexDigits = "0123456789abcdef"

// learnUIDs finds out how each table in a source spells its keys as uids, from a row whose key has every digit.
func (w *world) learnUIDs() {
	if !w.app.inSource {
		return
	}
	w.digits = map[string]string{}
	w.exec("INSERT INTO app_m.vendors (uid) VALUES ('01234567-89ab-cdef-0000-000000000000')")
	w.exec("INSERT INTO app_m.invoices (uid) SELECT uid FROM app_m.vendors")
	w.exec("INSERT INTO app_m.payments (uid, invoice_uid) SELECT uid, uid FROM app_m.vendors")
	for _, table := range tables {
		w.digits[table] = strings.ReplaceAll(w.agents[0].Call(table+"_list", "{}").Want(200).Text("result.rows.0.uid"), "-", "")[:len(hexDigits)]
	}
	w.exec("TRUNCATE app_m.vendors CASCADE")
}

func (w *world) uidOf(table, key string) string { return w.translate(key, hexDigits, w.digits[table]) }
func (w *world) keyOf(table, uid string) string { return w.translate(uid, w.digits[table], hexDigits) }

func (w *world) translate(text, from, to string) string {
	return strings.Map(func(r rune) rune {
		if i := strings.IndexRune(from, r); i >= 0 && w.app.inSource {
			return rune(to[i])
		}
		return r
	}, text)
}
