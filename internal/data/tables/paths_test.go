package tables_test

import (
	"errors"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// chain makes I-1 replace I-2 (of Bolt, in the south), and I-4 replace I-3 (of Dusk, whose region is secret).
func (w *world) chain() {
	w.update(w.admin, "invoices", "I-1", set{"replaces_uid": "@I-2"}).ok()
	w.update(w.admin, "invoices", "I-4", set{"replaces_uid": "@I-3"}).ok()
}

func TestThreeReferences(t *testing.T) {
	const far = "invoice.replaces.vendor.region"
	onEveryStorage(t, cases{
		"fields, filters, sorts and groups follow them": func(w *world) {
			w.chain()
			w.want(w.list(w.admin, "lines", "", "invoice.vendor.name", "invoice.replaces.vendor.name"), "Acme|Bolt Acme|Bolt Acme|Dusk")
			w.want(w.list(w.admin, "lines", far+" = 'secret'"), "L-3")
			w.want(w.sorted(w.admin, "lines", "", far+", item desc"), "L-3 L-2 L-1")
			w.want(w.figures(view(w.admin, "lines"), question(far, "sum:invoice.replaces.amount"), "", 9), "secret|-5 south|0.20")
			w.wantPages(w.admin, "lines", far+" desc")
		},
		"a hidden row at any step reads as a missing one": func(w *world) {
			w.chain()
			for _, access := range []*policy.Access{
				w.limited("vendors", "region != 'secret'"), w.limited("invoices", "number != 'I-3'"), w.limited("invoices", "number != 'I-4'"),
				w.limited("invoices", "replaces.vendor.region != 'secret'"),
			} {
				w.want(w.list(access, "lines", "", far), "south south NULL")
				w.want(w.list(access, "lines", far+" = 'secret'"), "")
				lines := view(access, "lines")
				w.want(lines.Limited(w.query(lines, far+" = 'x'", "").Named()...), true)
				w.want(lines.Limited(w.query(lines, "item = 'x'", "").Named()...), false)
			}
		},
		"a hidden column or table at any step answers as a missing one": func(w *world) {
			for says, access := range map[string]*policy.Access{
				`lines has no reference "invoice"`:     w.as(catalog.Role{Grants: []string{"lines:list", "vendors:list"}}),
				`invoices has no reference "replaces"`: w.without("invoices", "replaces_uid"),
				`invoices has no reference "vendor"`:   w.as(catalog.Role{Grants: []string{"lines:list", "invoices:get"}}),
				`vendors has no column "region"`:       w.without("vendors", "region"),
			} {
				_, err := view(access, "lines").Field(far)
				w.refused(err, fault.Invalid, says)
			}
		},
		"a fourth is refused by name": func(w *world) {
			const tooFar = "invoice.replaces.replaces.vendor.name"
			_, err := view(w.admin, "lines").Filter(tooFar + " = 'x'")
			w.refused(err, fault.Invalid, tooFar, "limit of 3")
			w.refused(policy.CheckLimit(w.app, w.app.Table("lines"), tooFar+" = 'x'"), fault.Invalid, tooFar, "limit of 3")
		},
		"a cycle is walked as far as it is named": func(w *world) {
			w.chain()
			w.update(w.admin, "invoices", "I-2", set{"replaces_uid": "@I-1"}).ok()
			w.want(w.cells("invoices", "I-1", "replaces.number", "replaces.replaces.number", "replaces.replaces.replaces.number"), "I-2|I-1|I-2")
			access := w.limited("invoices", "replaces.replaces.owner = 'ann'")
			w.want(w.list(access, "invoices", ""), "I-1")
			w.update(access, "invoices", "I-1", set{"units": "1"}).ok()
			w.update(access, "invoices", "I-1", set{"owner": "bob"}).refused(fault.Forbidden, "outside the rows")
		},
		"a row limit follows them, for reads and writes": func(w *world) {
			w.chain()
			access := w.limited("lines", far+" = 'south'")
			w.want(w.list(access, "lines", ""), "L-1 L-2")
			w.update(access, "lines", "L-3", set{"item": "x"}).refused(fault.NotFound)
			w.update(access, "lines", "L-1", set{"invoice_uid": "@I-4"}).refused(fault.Forbidden, "outside the rows")
			w.create(access, "lines", set{"item": "N", "invoice_uid": "@I-5"}).refused(fault.Forbidden, "outside the rows")
			w.create(access, "lines", set{"item": "N", "invoice_uid": "@I-1"}).ok()
			// One action cannot bring a row within reach by changing a row on the way, and then write it.
			w.act(access, func(s tables.Session) (int, error) {
				return 0, errors.Join(w.change(s, view(access, "invoices"), "I-3", set{"vendor_uid": "@Bolt"}), w.change(s, view(access, "lines"), "L-3", set{"item": "x"}))
			}).refused(fault.Forbidden, "may not update")
			for limit, want := range map[string]string{
				far + " != 'south'": "L-3 N", "NOT " + far + " IN ('south', 'secret')": "N", far + " IS NULL": "N", far + " = 'secret' OR item = 'L-1'": "L-1 L-3",
				"invoice.vendor.name < invoice.replaces.vendor.name": "L-1 L-2 L-3", "invoice.replaces.sent = false": "L-1 L-2",
			} {
				w.try(limit, func(w *world) {
					w.update(w.admin, "lines", "N", set{"invoice_uid": "@I-5"}).ok()
					w.want(w.list(w.limited("lines", limit), "lines", ""), want)
				})
			}
			// The invoice is gone by the time that its lines are judged.
			w.want(w.delete(access, "invoices", "I-1", tables.Cascade).ok().count, 4)
		},
	})
}

func TestJSONInFiltersAndLimits(t *testing.T) {
	fill := func(w *world) {
		for name, json := range map[string]string{
			"I-1": `{"plan": "pro", "seats": 12, "for": ["ann", "bob"]}`, "I-2": `{"plan": "free", "seats": "MARKER", "for": "ann"}`, "I-3": `["Trailers", 7]`, "I-4": `"pro"`,
		} {
			w.update(w.admin, "invoices", name, set{"details": json}).ok()
		}
	}
	onEveryStorage(t, cases{
		"no row's value makes a filter fail": func(w *world) {
			fill(w)
			for filter, want := range map[string]string{
				"details.plan = 'pro'": "I-1", "details.plan != 'pro'": "I-2 I-3 I-4 I-5", "details.seats * 2 > 20": "I-1", "details.seats < today": "",
				"'Trailers' IN details": "I-3", "7 IN details": "I-3", "'pro' IN details": "", "owner IN details.for": "I-1", "details.plan IS NULL": "I-3 I-4 I-5",
			} {
				w.want(filter+": "+w.list(w.admin, "invoices", filter), filter+": "+want)
			}
			w.want(w.figures(view(w.admin, "invoices"), question("details.plan", "count sum:details.seats"), "", 9), "free|1|0 pro|1|12 NULL|3|0")
			w.want(w.list(w.admin, "lines", "invoice.details.for[1] = 'bob'"), "L-1 L-2")
		},
		"a limit judges a write as it does a read": func(w *world) {
			fill(w)
			access := w.limited("invoices", "agent.name IN details.for AND details.seats > 10")
			w.want(w.list(access, "invoices", ""), "I-1")
			w.update(access, "invoices", "I-1", set{"details": `{"seats": 11, "for": ["ann"]}`}).ok()
			for _, json := range []string{`{"seats": 11, "for": ["bob"]}`, `{"seats": "many", "for": ["ann"]}`, null} {
				w.update(access, "invoices", "I-1", set{"details": json}).refused(fault.Forbidden, "outside the rows")
			}
		},
		"a redacted column has no parts": func(w *world) {
			invoices := view(w.without("invoices", "details"), "invoices")
			_, hidden := invoices.Filter("details.plan = 'pro'")
			w.refused(hidden, fault.Invalid, `no reference "details"`)
			_, err := view(w.admin, "invoices").Field("details.plan")
			w.refused(err, fault.Invalid, "is a part of JSON")
		},
	})
}

func TestATeamsArraysAndKeys(t *testing.T) {
	onAttached(t, `
		CREATE TABLE languages (code text PRIMARY KEY);
		CREATE TABLE films (id serial PRIMARY KEY, title text, features text[], prices numeric[], shown timestamp[], raw json, language_id text REFERENCES languages);
		INSERT INTO films (title, features, prices, shown, raw) VALUES
			('A', '{Trailers,"Deleted Scenes",5}', '{1.50}', '{2026-03-01 12:00}', '{"cut": true}'), ('B', '{trailers,NULL}', '{15}', '{}', '{}'), ('C', NULL, NULL, NULL, NULL)`,
		[]string{"languages", "films"}, cases{
			"an array holds a value of its own type": func(w *world) {
				for filter, want := range map[string]string{
					"'Trailers' IN features": "A", "'Trailers' NOT IN features": "B C", "'5' IN features": "A", "'Deleted' IN features": "", "features[0] = 'trailers'": "B",
					"1.5 IN prices": "A", "'1.5' IN prices": "A", "'2026-03-01T13:00:00+01:00' IN shown": "A", "raw.cut": "A",
				} {
					w.want(filter+": "+w.list(w.admin, "films", filter), filter+": "+want)
				}
				access := w.limited("films", "'Trailers' IN features")
				w.update(access, "films", "A", set{"features": `["Trailers"]`}).ok()
				w.update(access, "films", "A", set{"features": `["Other"]`}).refused(fault.Forbidden, "outside the rows")
			},
			"a hidden row's json cannot fail a filter": func(w *world) {
				w.exec(`UPDATE films SET raw = '"\u0000"' WHERE title = 'B'; INSERT INTO languages VALUES ('en'); UPDATE films SET language_id = 'en' WHERE title = 'A'`)
				w.want(w.list(w.limited("films", "language.code = 'en'"), "films", "raw.cut"), "A")
			},
			"a foreign key's own name leads to the key that it holds, if that is visible": func(w *world) {
				_, err := view(w.admin, "films").Filter("language_id = 'en'")
				w.refused(err, fault.Invalid, `did you mean "language.code"`)
				_, err = view(w.without("languages", "code"), "films").Filter("language_id = 'en'")
				w.hides(err, "code")
			},
		})
}
