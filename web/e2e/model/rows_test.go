package model

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// row holds values as text, by the columns' first names. A null is empty.
type row map[string]string

type place struct{ table, uid string }

type snapshot map[place]row

// change is how one row differs between two snapshots, or on a card.
type change struct {
	place
	before, after row
}

func (c change) op() catalog.Op {
	switch {
	case c.before == nil:
		return catalog.Create
	case c.after == nil:
		return catalog.Delete
	}
	return catalog.Update
}

// figure is the number in a column, where no row and null are 0.
func (r row) figure(column string) decimal.Decimal {
	n, _ := decimal.NewFromString(r[column])
	return n
}

func (w *world) rowOf(json exactjson.Value) row {
	if !json.Given() {
		return nil
	}
	r := row{}
	for _, member := range json.Items {
		if member.Key != "uid" && !strings.HasSuffix(member.Key, "ated_at") {
			r[w.app.first(member.Key)] = member.Text
		}
	}
	return r
}

// diff reads the tables with plain SQL, and returns what has changed since it last did.
func (w *world) diff() (changes []change) {
	now := snapshot{}
	for _, table := range tables {
		var text []byte
		w.Must(w.data().QueryRow(w.T.Context(), w.sql("SELECT coalesce(jsonb_agg(t), '[]')::text FROM app_m.$"+table+" t")).Scan(&text))
		rows, err := exactjson.Parse(text)
		w.Must(err)
		for _, json := range rows.Items {
			r := w.rowOf(json)
			for column, target := range map[string]string{"vendor_uid": "vendors", "invoice_uid": "invoices"} {
				if r[column] != "" {
					r[column] = w.uidOf(target, r[column])
				}
			}
			now[place{table, w.uidOf(table, json.Get("uid").Text)}] = r
		}
	}
	all := maps.Clone(now)
	maps.Copy(all, w.rows)
	for at := range all {
		if !maps.Equal(w.rows[at], now[at]) {
			changes = append(changes, change{at, w.rows[at], now[at]})
		}
	}
	if w.rows = now; len(changes) > 0 {
		w.changes++
	}
	return changes
}

func (w *world) unchanged(by string) {
	if changes := w.diff(); len(changes) > 0 {
		w.T.Errorf("%s wrote %v", by, changes)
	}
}

// some returns a row of a table, or none. Rows go by their labels, since uids differ from run to run.
func (w *world) some(table string) (uid string, found row) {
	places := slices.DeleteFunc(slices.Collect(maps.Keys(w.rows)), func(at place) bool { return at.table != table })
	if len(places) == 0 {
		return "00000000-0000-7000-8000-000000000000", row{}
	}
	slices.SortFunc(places, func(a, b place) int { return strings.Compare(w.rows[a]["label"]+a.uid, w.rows[b]["label"]+b.uid) })
	// The first few are drawn most, so that steps meet on the same rows.
	at := places[w.random.IntN(min(len(places), pick(w.random, 3, len(places))))]
	return at.uid, w.rows[at]
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

var privateLabel = regexp.MustCompile(`\d+-PRIVATE-\w+`)

// label is a new one. That of a private row is a marker.
func (w *world) label(table string, private bool) string {
	if private {
		return fmt.Sprintf("%03d-PRIVATE-%s", w.next(), table)
	}
	return fmt.Sprintf("%03d-open", w.next())
}

// markers are what must never reach a role.
func (r *role) markers() (markers []string) {
	for _, table := range r.limited {
		markers = append(markers, "PRIVATE-"+table)
	}
	if r.hidesIBAN {
		markers = append(markers, "IBAN-")
	}
	if r.hidesNotes {
		markers = append(markers, "NOTE-")
	}
	return markers
}

func (w *world) populate() {
	for range 4 {
		w.insertVendor(pick(w.random, 2, 3, 27))
	}
	w.diff()
}

// insertVendor adds one by plain SQL, with some invoices.
func (w *world) insertVendor(invoices int) {
	private := w.chance(30)
	vendor := w.Value("SELECT gen_random_uuid()")
	w.exec(w.sql("INSERT INTO app_m.$vendors (uid, label, private, $iban)")+" VALUES ($1, $2, $3, $4)", vendor, w.label("vendors", private), private, fmt.Sprint("IBAN-", w.next()))
	for range invoices {
		private := w.chance(20)
		w.exec(w.sql("INSERT INTO app_m.$invoices (label, private, $amount, $note, $code, vendor_uid, $serial)")+" VALUES ($1, $2, $3::integer, $4, '7', $5, $6)",
			w.label("invoices", private), private, w.random.IntN(1000), fmt.Sprint("NOTE-", w.next()), vendor, w.serial)
	}
}

// changeOutside is another program that writes to the tables.
func (w *world) changeOutside() {
	vendor, _ := w.some("vendors")
	invoice, _ := w.some("invoices")
	payment, _ := w.some("payments")
	vendor, invoice, payment = w.keyOf("vendors", vendor), w.keyOf("invoices", invoice), w.keyOf("payments", payment)
	sql := w.sql(pick(w.random,
		fmt.Sprintf("UPDATE app_m.$vendors SET $iban = 'IBAN-%d' WHERE uid = '%s'", w.next(), vendor),
		fmt.Sprintf("UPDATE app_m.$invoices SET $amount = %d WHERE uid = '%s'", w.random.IntN(1000), invoice),
		fmt.Sprintf("UPDATE app_m.$invoices SET $amount = $amount + 1 WHERE vendor_uid = '%s'", vendor),
		fmt.Sprintf("UPDATE app_m.$invoices SET $note = 'NOTE-%d' WHERE uid = '%s'", w.next(), invoice),
		fmt.Sprintf("DELETE FROM app_m.$payments WHERE uid = '%s'", payment),
		""))
	if w.note("outside: %s", sql); sql == "" {
		w.insertVendor(3)
	} else {
		w.exec(sql)
	}
	w.diff()
}
