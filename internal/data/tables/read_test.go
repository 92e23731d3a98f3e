package tables_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

var filters = []struct{ filter, want string }{
	{"amount = 500", "I-1 I-4"},
	{"amount = 0.1", "I-2"},
	{"amount BETWEEN -5 AND 0.1", "I-2 I-3"},
	{"amount * units = 1", "I-2"},
	{"units = 9007199254740993", "I-5"},
	{"units = 9007199254740992", ""},
	{"units > 2.5 AND units < 3.5", "I-1 I-4"},
	{"units * units > 9223372036854775807", "I-5"},
	{"sent = true", "I-1 I-5"},
	{"status IN ('draft', 'closed')", "I-2 I-3"},
	{"status >= 'open'", "I-1 I-2 I-4"},
	{"notes = ''", "I-3"},
	{"notes LIKE 'Two_lines'", "I-1"},
	{"notes LIKE 'two%'", ""},
	{"notes ILIKE 'two%'", "I-1"},
	{`notes LIKE '%\%%'`, "I-2"},
	{"notes = 'x'' OR ''1'' = ''1'", ""},
	{"details IS NOT NULL", "I-1"},

	// A test on null is false, and NOT of it is true.
	{"amount < 10", "I-2 I-3"},
	{"NOT amount < 10", "I-1 I-4 I-5"},
	{"status != 'open'", "I-2 I-3 I-5"},
	{"owner NOT IN ('ann')", "I-2 I-4 I-5"},
	{"notes NOT LIKE '%'", "I-5"},
	{"sent != true", "I-2 I-3 I-4"},
	{"notes = null", "I-5"},
	{"amount / (units - 3) > 0", "I-2"},

	// Days are the app's.
	{"received = today", "I-1"},
	{"received >= '2026-03-01'", "I-1 I-4"},
	{"received > '2026-03-15T12:00:00Z'", "I-4"},
	{"received > now - 1_hours AND received < now", "I-1"},
	{"due = today - 28_days", "I-2"},
	{"due > today", "I-4"},

	{"vendor.name = 'Acme'", "I-1 I-4"},
	{"vendor.region != 'north'", "I-2 I-3 I-5"},
	{"vendor.name IS NULL", "I-5"},
	{"vendor_uid IS NULL OR vendor.iban IS NULL", "I-2 I-5"},
}

func TestFilters(t *testing.T) {
	onEveryStorage(t, cases{
		"a list and a count agree": func(w *world) {
			invoices := view(w.admin, "invoices")
			for _, c := range filters {
				w.try(c.filter, func(w *world) {
					w.want(w.list(w.admin, "invoices", c.filter), c.want)
					count, err := w.session().Count(w.Context(), invoices, w.query(invoices, c.filter, ""), 0)
					w.must(err)
					w.want(count, len(strings.Fields(c.want)))
				})
			}
		},
		// A read is limited in SQL, and a write is judged by its images.
		"a row limit lets the same rows be read and written": func(w *world) {
			effect := delta.Net(w.update(w.admin, "invoices", "I-1 I-2 I-3 I-4 I-5", set{"replaces_uid": "@I-1"}).ok().writes)
			for _, c := range filters {
				w.try(c.filter, func(w *world) {
					access := w.limited("invoices", c.filter)
					w.want(w.list(access, "invoices", ""), c.want)
					var allowed []string
					for _, change := range effect {
						if err := w.session().CheckEffect(w.Context(), access, delta.Effect{change}); err == nil {
							allowed = append(allowed, w.nameOf(change.UID.String()))
						} else {
							w.refused(err, fault.Forbidden)
						}
					}
					slices.Sort(allowed)
					w.want(strings.Join(allowed, " "), c.want)
				})
			}
		},
		"by uid and by reference": func(w *world) {
			for filter, want := range map[string]string{
				fmt.Sprintf("uid = '%s'", w.uid("I-2")):                                "I-2",
				fmt.Sprintf("uid IN ('%s', '%s')", w.uid("I-3"), missing):              "I-3",
				fmt.Sprintf("uid = '%s' OR number = 'I-1'", w.uid("I-3")):              "I-1 I-3",
				fmt.Sprintf("uid != '%s'", w.uid("I-3")):                               "I-1 I-2 I-4 I-5",
				fmt.Sprintf("uid = '%s'", w.uid("Acme")):                               "",
				fmt.Sprintf("vendor_uid = '%s'", w.uid("Acme")):                        "I-1 I-4",
				fmt.Sprintf("NOT vendor_uid = '%s'", w.uid("Acme")):                    "I-2 I-3 I-5",
				fmt.Sprintf("vendor.uid = '%s' AND amount < 1", w.uid("Bolt")):         "I-2",
				fmt.Sprintf("vendor_uid IN ('%s', '%s')", w.uid("Cove"), w.uid("I-1")): "",
			} {
				w.want(filter+": "+w.list(w.admin, "invoices", filter), filter+": "+want)
			}
		},
		"by equal values": func(w *world) {
			invoices := view(w.admin, "invoices")
			for want, equal := range map[string]set{
				"I-1 I-4": {"vendor_uid": "@Acme"},
				"I-4":     {"vendor_uid": "@Acme", "owner": "bob"},
				"I-5":     {"status": null},
				"":        {"vendor_uid": "@" + missing},
			} {
				q := w.query(invoices, "", "number")
				q.Equal = w.row(invoices.Table, equal)
				rows, _, err := w.page(invoices, q)
				w.must(err)
				w.want(strings.Join(rows, " "), want)
			}
		},
		"through a reference to the same table": func(w *world) {
			w.update(w.admin, "invoices", "I-2", set{"replaces_uid": "@I-1"}).ok()
			w.want(w.list(w.admin, "invoices", "replaces.amount > amount", "number", "replaces.number", "vendor.name"), "I-2|I-1|Bolt")
		},
		"a count stops where it is told": func(w *world) {
			count, err := w.session().Count(w.Context(), view(w.admin, "invoices"), tables.Query{Limit: 1}, 3)
			w.must(err)
			w.want(count, 3)
		},
	})
}

var sorts = []struct{ sort, want string }{
	{"number desc", "I-5 I-4 I-3 I-2 I-1"},
	{"amount, number", "I-3 I-2 I-1 I-4 I-5"},
	{"amount desc, number desc", "I-4 I-1 I-2 I-3 I-5"},
	{"-units, number", "I-5 I-2 I-1 I-4 I-3"},
	{"sent, due DESC", "I-4 I-2 I-1 I-5 I-3"},
	{"received, number", "I-2 I-1 I-4 I-3 I-5"},
	{"status, number", "I-3 I-1 I-4 I-2 I-5"},
	{"status desc, number", "I-2 I-1 I-4 I-3 I-5"},
	{"vendor.name desc, number", "I-3 I-2 I-1 I-4 I-5"},
	{"vendor.iban, owner desc, number", "I-4 I-1 I-3 I-2 I-5"},
}

// walk follows cursors from one end of a list to the other.
func (w *world) walk(v *policy.View, q tables.Query) string {
	w.Helper()
	var all []string
	for range 100 {
		rows, cursor, err := w.page(v, q)
		w.must(err)
		if len(rows) > q.Limit {
			w.Fatalf("a page of %d has %d rows", q.Limit, len(rows))
		}
		if all, q.Cursor = append(all, rows...), cursor; len(rows) == 0 {
			if q.Backward {
				slices.Reverse(all)
			}
			return strings.Join(all, " ")
		}
	}
	w.Fatalf("the pages never end: %.200v", all)
	return ""
}

// wantPages fails the test unless pages of any size, in either direction, give the list that one page does.
func (w *world) wantPages(access *policy.Access, table, sort string, fields ...string) {
	w.Helper()
	v, whole := view(access, table), w.sorted(access, table, "", sort, fields...)
	for _, backward := range []bool{false, true} {
		for _, size := range []int{1, 2} {
			q := w.query(v, "", sort, fields...)
			q.Limit, q.Backward = size, backward
			w.want(sort+": "+w.walk(v, q), sort+": "+whole)
		}
	}
}

// after is the query for what follows the first rows of the invoices.
func (w *world) after(rows int, sort string) tables.Query {
	w.Helper()
	q := w.query(view(w.admin, "invoices"), "", sort)
	q.Limit = rows
	_, cursor, err := w.page(view(w.admin, "invoices"), q)
	w.must(err)
	q.Cursor, q.Limit = cursor, 0
	return q
}

// Cheaper tests screen the rows first, and must let through whatever ILIKE itself matches.
func TestILikeFindsWhatPostgreSQLDoes(t *testing.T) {
	onNative(t, cases{"in any script": func(w *world) {
		w.exec(`INSERT INTO $schema.invoices (number, notes) SELECT 'L-' || n, notes FROM unnest(ARRAY['ZeBrA', U&'\212Aelvin 20-7', U&'\0130zmir',
			'GRÖSSE größe', '50% Off', 'a_b', 'a\b', 'axb', 'INV-12345']) WITH ORDINALITY texts (notes, n)`)
		for _, pattern := range []string{"%zebra%", "z_BR%", "kelvin%", "%KELVIN 20-7", "izmir", "%Grö%", "%ÖSSE%", `50\% off`, `A\_B`, "A_B", `a\\b`, `\a%`, "inv-123%", "%", "%i%"} {
			want := w.value("SELECT string_agg(number, ' ' ORDER BY number) FROM $schema.invoices WHERE notes ILIKE '" + pattern + "'")
			w.want(pattern+": "+w.sorted(w.admin, "invoices", "notes ILIKE '"+pattern+"'", "number"), pattern+": "+want)
		}
	}})
}

func TestSortsAndCursors(t *testing.T) {
	onEveryStorage(t, cases{
		"nulls come last in either direction": func(w *world) {
			for _, c := range sorts {
				w.want(c.sort+": "+w.sorted(w.admin, "invoices", "", c.sort), c.sort+": "+c.want)
				w.wantPages(w.admin, "invoices", c.sort)
			}
		},
		"ties and nulls give each row once": func(w *world) {
			for _, sort := range []string{"", "uid desc", "amount", "amount desc", "sent desc", "status", "vendor_uid", "replaces.number", "owner, uid desc, amount"} {
				w.want(len(strings.Fields(w.sorted(w.admin, "invoices", "", sort))), 5)
				w.wantPages(w.admin, "invoices", sort)
			}
		},
		"pages that are read in stretches give the order of the whole list": func(w *world) {
			w.exec(`INSERT INTO $schema.invoices (number, amount, due, status) SELECT 'M-' || n, nullif(n % 5, 0), date '2026-01-30' + nullif(n / 7, 2),
				(ARRAY(SELECT DISTINCT status FROM $schema.invoices))[n % 4 + 1] FROM generate_series(1, 30) n`)
			sorts := []string{"due", "amount", "status", "number", "vendor_uid", "due, amount desc", "status, due", "amount, uid desc", "due, due"}
			if !view(w.admin, "invoices").Table.Attached() {
				sorts = append(sorts, "created_at", "updated_at")
			}
			for _, sort := range sorts {
				for _, sort := range []string{sort, "-" + sort} {
					for filter, access := range map[string]*policy.Access{"": w.admin, "number != 'M-9'": w.limited("invoices", "number != 'M-20'")} {
						v, whole := view(access, "invoices"), w.sorted(access, "invoices", filter, sort)
						for _, backward := range []bool{false, true} {
							q := w.query(v, filter, sort)
							q.Limit, q.Backward = 4, backward
							w.want(sort+": "+w.walk(v, q), sort+": "+whole)
						}
					}
				}
			}
		},
		"a page may end on an infinity": func(w *world) {
			w.exec(`UPDATE $schema.invoices SET amount = 'NaN', due = 'infinity', received = '-infinity' WHERE number IN ('I-1', 'I-2');
				UPDATE $schema.invoices SET amount = 'Infinity', due = '0044-03-15 BC', received = '0044-03-15 12:00Z BC' WHERE number = 'I-3'`)
			for _, sort := range []string{"amount", "due desc", "received"} {
				w.wantPages(w.admin, "invoices", sort)
			}
		},
		"rows that come and go move no other": func(w *world) {
			q := w.after(2, "number")
			w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok()
			w.create(w.admin, "invoices", set{"number": "I-0"}, set{"number": "I-9"}).ok()
			rows, _, err := w.page(view(w.admin, "invoices"), q)
			w.must(err)
			w.want(strings.Join(rows, " "), "I-3 I-4 I-5 I-9")
		},
		"long keys stay out of the cursor": func(w *world) {
			for name, end := range map[string]string{"I-1": "c", "I-2": "a", "I-3": "b"} {
				w.update(w.admin, "invoices", name, set{"notes": strings.Repeat("0", 3000) + end}).ok()
			}
			w.want(w.sorted(w.admin, "invoices", "", "notes"), "I-2 I-3 I-1 I-4 I-5")
			w.wantPages(w.admin, "invoices", "notes")
			q := w.after(1, "notes")
			w.want(len(q.Cursor) < 200, true)

			_, _, err := w.page(view(w.limited("invoices", "owner = 'ann'"), "invoices"), q)
			w.refused(err, fault.Conflict, "List again")
			w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok()
			_, _, err = w.page(view(w.admin, "invoices"), q)
			w.refused(err, fault.Conflict, "List again")
		},
		"a cursor fits only its own list": func(w *world) {
			cursor := w.after(1, "amount").Cursor
			for _, c := range []struct{ table, sort, cursor string }{
				{"invoices", "amount desc", cursor},
				{"invoices", "units", cursor},
				{"invoices", "", cursor},
				{"vendors", "", w.after(1, "").Cursor},
				{"invoices", "amount", cursor[:len(cursor)-4]},
				{"invoices", "amount", "not a cursor"},
			} {
				q := w.query(view(w.admin, c.table), "", c.sort)
				q.Cursor = c.cursor
				_, _, err := w.page(view(w.admin, c.table), q)
				w.refused(err, fault.Invalid, "cursor")
			}
		},
		"bad sorts": func(w *world) {
			for sort, says := range map[string]string{
				"details":                                "no order",
				"amout":                                  "amount",
				"amount sideways":                        "asc or desc",
				"amount,":                                "asc or desc",
				"amount desc nulls":                      "asc or desc",
				"replaces.replaces.replaces.vendor.name": "limit of 3 references",
				strings.Repeat("due,", 8) + "due":        "limit of 8",
			} {
				_, err := tables.ParseSort(view(w.admin, "invoices"), sort)
				w.refused(err, fault.Invalid, says)
			}
		},
		"a visitor can stop the list": func(w *world) {
			var seen []string
			w.must(w.session().List(w.Context(), view(w.admin, "invoices"), w.query(view(w.admin, "invoices"), "", "number"), func(r tables.Record) bool {
				seen = append(seen, w.nameOf(r.UID()))
				return len(seen) < 2
			}))
			w.want(strings.Join(seen, " "), "I-1 I-2")
		},
		"a clip cuts long values one character late, and no others": func(w *world) {
			w.update(w.admin, "invoices", "I-1", set{"notes": "ääääääää", "owner": "ääää"}).ok()
			invoices := view(w.admin, "invoices")
			q := w.query(invoices, "number = 'I-1'", "", "notes", "owner", "details", "amount", "received", "vendor.iban")
			q.Clip = 4
			rows, _, err := w.page(invoices, q)
			w.must(err)
			w.want(rows[0], `äääää|ääää|{"a":|500.00|2026-02-28T23:30:00Z|MARKE`)
		},
		"labels": func(w *world) {
			labels, err := w.session().Labels(w.Context(), view(w.admin, "vendors"), w.uid("Acme"), missing)
			w.must(err)
			w.want(fmt.Sprint(labels), fmt.Sprint(map[string]string{w.uid("Acme"): "Acme"}))
		},
		"a list of recipients is read as people fill one": func(w *world) {
			for name, notes := range map[string]string{"I-1": "Ann <ANN@Example.com>; bob@example.com", "I-2": "0049 (0)30 123-456", "I-3": "joann@example.org"} {
				w.update(w.admin, "invoices", name, set{"notes": notes}).ok()
			}
			asked := []string{"ann@example.com", "ann@example.org", "+4930123456", "+4930123", "bob@example.com"}
			found, err := w.session().Listed(w.Context(), w.locked("invoices", catalog.List), "invoices.notes", asked)
			w.must(err)
			w.want(strings.Join(found, " "), "ann@example.com +4930123456 bob@example.com")
			_, err = w.session().Listed(w.Context(), w.admin, "invoices.gone", asked)
			w.refused(err, fault.NotConfigured)
		},
	})
}
