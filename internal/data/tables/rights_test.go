package tables_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// ann has the invoices I-1 and I-3.
func (w *world) ann() *policy.Access { return w.limited("invoices", "owner = {{ agent.name }}") }

func (w *world) namesOf(uids []string) string {
	names := make([]string, len(uids))
	for i, uid := range uids {
		names[i] = w.nameOf(uid)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestWhatMayBeRead(t *testing.T) {
	onEveryStorage(t, cases{
		"no filter widens a row limit": func(w *world) {
			for filter, want := range map[string]string{
				"": "I-1 I-3", "owner = 'bob' OR true": "I-1 I-3", "NOT owner = 'ann'": "", "notes = 'MARKER'": "",
				"uid = '" + w.uid("I-4") + "'": "", "1 / (units - 10) < 0": "I-1",
			} {
				w.want(filter+": "+w.list(w.ann(), "invoices", filter), filter+": "+want)
			}
			w.wantPages(w.ann(), "invoices", "amount")
		},
		"every way to read keeps to the limit": func(w *world) {
			s, invoices, both := w.session(), view(w.ann(), "invoices"), []string{w.uid("I-1"), w.uid("I-4")}
			count, err := s.Count(w.Context(), invoices, tables.Query{}, 0)
			w.must(err)
			w.want(count, 2)
			rows, err := s.Rows(w.Context(), invoices, both...)
			w.must(err)
			w.want(w.namesOf(slices.Collect(maps.Keys(rows))), "I-1")
			labels, err := s.Labels(w.Context(), invoices, both...)
			w.must(err)
			w.want(w.namesOf(slices.Collect(maps.Keys(labels))), "I-1")
			written, err := s.Readback(w.Context(), invoices, both)
			w.must(err)
			w.want(len(written), 1)
		},
		"a hidden row is got as a missing one": func(w *world) {
			invoices := view(w.ann(), "invoices")
			_, hidden := w.session().Get(w.Context(), invoices, tables.FieldsOf(invoices.Columns...), 0, w.uid("I-4"))
			_, absent := w.session().Get(w.Context(), invoices, tables.FieldsOf(invoices.Columns...), 0, missing)
			w.refused(hidden, fault.NotFound)
			w.want(hidden.Error(), absent.Error())
		},
		"the rows of several roles add up": func(w *world) {
			lists := func(filter string) catalog.Role {
				return catalog.Role{Grants: []string{"invoices:list"}, Rows: map[string]string{"invoices": filter}}
			}
			w.want(w.list(w.as(lists("amount < 0"), lists("status = 'closed'")), "invoices", ""), "I-2 I-3")
			w.want(w.list(w.as(lists("amount < 0"), catalog.Role{Grants: []string{"invoices:update"}}), "invoices", ""), "I-3")
		},
		"no grant, a lock or a limit that names no caller gives no rows": func(w *world) {
			for _, access := range []*policy.Access{
				w.as(), w.as(catalog.Role{Grants: []string{"invoices:get"}}), w.locked("invoices", catalog.List), w.limited("invoices", "owner != {{ user.email }}"),
			} {
				w.want(w.list(access, "invoices", ""), "")
			}
		},
		"a reference to a hidden row leads nowhere": func(w *world) {
			access := w.limited("vendors", "region != 'secret'")
			w.want(w.list(access, "invoices", "", "vendor.name"), "Acme Bolt NULL Acme NULL")
			w.want(w.list(access, "invoices", "vendor.name = 'Dusk'"), "")
			w.want(w.list(access, "invoices", "vendor.name IS NULL"), "I-3 I-5")
			w.want(w.sorted(access, "invoices", "", "vendor.name desc, number"), "I-2 I-1 I-4 I-3 I-5")
		},
		"a limit may use what its holder cannot see": func(w *world) {
			access := w.as(catalog.Role{Grants: []string{"invoices:list"}, Redact: map[string][]string{"invoices": {"owner"}},
				Rows: map[string]string{"invoices": "vendor.region = 'north' AND owner = 'bob'"}})
			w.want(w.list(access, "invoices", ""), "I-4")
		},
		"a redacted column is in no row": func(w *world) {
			vendors := view(w.without("vendors", "iban", "name"), "vendors")
			rows, err := w.session().Rows(w.Context(), vendors, w.uid("Acme"))
			w.must(err)
			labels, err := w.session().Labels(w.Context(), vendors, w.uid("Acme"))
			w.must(err)
			w.want(labels[w.uid("Acme")], "north")
			for _, name := range []string{"iban", "name"} {
				_, there := rows[w.uid("Acme")][vendors.Table.Column(name).ID]
				w.want(there, false)
			}
		},
		"nor can it be sorted by or matched": func(w *world) {
			access := w.without("vendors", "iban")
			for table, sort := range map[string]string{"vendors": "iban", "invoices": "vendor.iban"} {
				_, err := tables.ParseSort(view(access, table), sort)
				w.refused(err, fault.Invalid, "has no column")
			}
			vendors := view(access, "vendors")
			count, err := w.session().Count(w.Context(), vendors, tables.Query{Equal: w.row(vendors.Table, set{"iban": "MARKER-1"})}, 0)
			w.must(err)
			w.want(count, 0)
		},
		"a change is readable only if its row is, before and after": func(w *world) {
			var effect delta.Effect
			for _, a := range []action{
				w.update(w.admin, "invoices", "I-1", set{"units": "1"}), w.update(w.admin, "invoices", "I-2", set{"owner": "ann"}),
				w.update(w.admin, "invoices", "I-3", set{"owner": "bob"}), w.delete(w.admin, "invoices", "I-5", tables.Restrict),
				w.create(w.admin, "invoices", set{"number": "N", "owner": "ann"}),
			} {
				effect = append(effect, a.ok().writes...)
			}
			effect = append(effect, delta.Change{Table: 999, After: catalog.Row{}}) // of a table that has been dropped
			for access, want := range map[*policy.Access][]bool{w.ann(): {true, false, false, false, true, false}, w.admin: slices.Repeat([]bool{true}, 6)} {
				if got, err := w.session().Readable(w.Context(), access, effect); err != nil || !slices.Equal(got, want) {
					w.Errorf("got %v, %v; want %v", got, err, want)
				}
			}
		},
		"an effect's rows as they are today": func(w *world) {
			effect := delta.Net(w.update(w.admin, "invoices", "I-1 I-2 I-3", set{"units": "1"}).ok().writes)
			w.update(w.admin, "invoices", "I-1", set{"units": "2"}).ok()
			w.delete(w.admin, "invoices", "I-3", tables.Restrict).ok()
			today, err := w.session().Today(w.Context(), w.ann(), effect)
			w.must(err)
			w.want(w.namesOf(slices.Collect(maps.Keys(today))), "I-1 I-2 I-3")
			w.want(*today[w.uid("I-1")][w.app.Table("invoices").Column("units").ID], "2")
			w.want(today[w.uid("I-2")] == nil && today[w.uid("I-3")] == nil, true)
		},
	})
}

func TestWhatMayBeWritten(t *testing.T) {
	onEveryStorage(t, cases{
		"a hidden row answers as a missing one": func(w *world) {
			hidden := w.update(w.ann(), "invoices", "I-2", set{"units": "1"}).refused(fault.NotFound)
			w.want(hidden.err.Error(), w.update(w.ann(), "invoices", missing, set{"units": "1"}).err.Error())
			w.want(hidden.err.Error(), w.delete(w.ann(), "invoices", "I-2", tables.Cascade).err.Error())
			w.update(w.ann(), "invoices", "I-1 I-2", set{"units": "1"}).refused(fault.NotFound, w.uid("I-2"))
		},
		"a row that may only be read says so": func(w *world) {
			access := w.as(catalog.Role{Grants: []string{"invoices:get"}},
				catalog.Role{Grants: []string{"invoices:update"}, Rows: map[string]string{"invoices": "status = 'draft'"}})
			w.update(access, "invoices", "I-3", set{"units": "1"}).ok()
			w.update(access, "invoices", "I-2", set{"units": "1"}).refused(fault.Forbidden, "but not update it")
			w.delete(access, "invoices", "I-3", tables.Restrict).refused(fault.Forbidden, "but not delete it")
		},
		"no row leaves the limit, or is made outside it": func(w *world) {
			w.update(w.ann(), "invoices", "I-1", set{"owner": "bob"}).refused(fault.Forbidden, "outside the rows")
			w.update(w.ann(), "invoices", "I-1", set{"owner": null}).refused(fault.Forbidden, "outside the rows")
			w.create(w.ann(), "invoices", set{"number": "N-1", "owner": "ann"}, set{"number": "N-2"}).refused(fault.Forbidden, "outside the rows")
			w.create(w.ann(), "invoices", set{"number": "N-1", "owner": "ann"}).did("create N-1")
		},
		"a row that was outside the limit cannot be taken in": func(w *world) {
			effect := w.update(w.admin, "invoices", "I-2", set{"owner": "ann"}).ok().writes
			w.refused(w.session().CheckEffect(w.Context(), w.ann(), effect), fault.Forbidden, "may not update")
		},
		"a limit through a reference is judged by the row that it points at": func(w *world) {
			access := w.limited("invoices", "vendor.region = 'north'")
			w.update(access, "invoices", "I-1", set{"vendor_uid": "@Bolt"}).refused(fault.Forbidden, "outside the rows")
			w.update(access, "invoices", "I-1", set{"vendor_uid": null}).refused(fault.Forbidden, "outside the rows")
			w.act(access, func(s tables.Session) (int, error) {
				return 0, errors.Join(w.change(s, view(access, "vendors"), "Bolt", set{"region": "north"}), w.change(s, view(access, "invoices"), "I-2", set{"units": "1"}))
			}).refused(fault.Forbidden, "may not update")
			// The vendor is gone by the time that its invoices are judged.
			w.want(w.delete(access, "vendors", "Acme", tables.Cascade).ok().count, 6)
		},
		"a column that is read-only or redacted cannot be changed": func(w *world) {
			readonly := w.as(catalog.Role{Grants: w.everything(), Readonly: map[string][]string{"invoices": {"amount"}}})
			for _, access := range []*policy.Access{readonly, w.without("invoices", "amount")} {
				w.update(access, "invoices", "I-1", set{"amount": "1"}).refused(fault.Forbidden, "may not set").hides("amount")
				w.update(access, "invoices", "I-1", set{"units": "1"}).ok()
			}
		},
		"a lock binds an admin too": func(w *world) {
			w.create(w.locked("vendors", catalog.Create), "vendors", set{"name": "Echo"}).refused(fault.Forbidden, "a lock forbids")
			w.update(w.locked("vendors", catalog.Update), "vendors", "Cove", set{"region": "x"}).refused(fault.Forbidden)
			w.delete(w.locked("vendors", catalog.Delete), "vendors", "Cove", tables.Restrict).refused(fault.Forbidden)
			w.update(w.locked("vendors", catalog.Delete), "vendors", "Cove", set{"region": "x"}).ok()
		},
		"a hidden row cannot be referred to, as a missing one cannot": func(w *world) {
			access := w.limited("vendors", "region != 'secret'")
			hidden := w.create(access, "invoices", set{"number": "N", "vendor_uid": "@Dusk"}).refused(fault.Invalid, "values.vendor_uid")
			w.want(hidden.err.Error(), w.create(access, "invoices", set{"number": "N", "vendor_uid": "@" + missing}).err.Error())
			w.want(hidden.err.Error(), w.update(access, "invoices", "I-1", set{"vendor_uid": "@Dusk"}).err.Error())
			w.want(hidden.err.Error(), w.update(w.admin, "invoices", "I-1", set{"vendor_uid": "@I-2"}).err.Error())
		},
		"a write by filter reaches only rows that may be listed and updated": func(w *world) {
			invoices := view(w.as(
				catalog.Role{Grants: []string{"invoices:list"}, Rows: map[string]string{"invoices": "owner = 'bob'"}},
				catalog.Role{Grants: []string{"invoices:update"}, Rows: map[string]string{"invoices": "status = 'open'"}}), "invoices")
			uids, err := w.session().LockMatching(w.Context(), invoices, catalog.Update, w.query(invoices, "amount > 0", "").Filter)
			w.must(err)
			w.want(w.namesOf(uids), "I-4")
		},
		"a caller who may only create reads nothing back": func(w *world) {
			access := w.as(catalog.Role{Grants: []string{"vendors:create"}})
			w.create(access, "vendors", set{"name": "Echo"}).ok()
			rows, err := w.session().Readback(w.Context(), view(access, "vendors"), []string{w.uid("Echo")})
			w.must(err)
			w.want(len(rows), 0)
		},
	})
}
