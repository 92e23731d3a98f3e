package tables_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/postgres/pgtest"
)

// null stands for no value, in what the cases write and in what they expect.
const null = "NULL"

// missing is the uid of no row.
const missing = "00000000-0000-7000-8000-000000000000"

// now is the moment of every call. In the app's zone it is already the first of March.
var now = time.Date(2026, 2, 28, 23, 45, 0, 0, time.UTC)

// world is an app on a database of its own. Cases name a row by its first column, and refer to it as @name.
type world struct {
	*testing.T
	storage
	db    *database.DB
	tx    *database.Tx
	app   *catalog.App
	admin *policy.Access
	uids  map[string]string
	// cancelled are the actions that have been undone, and their undos. The log knows that in a real call.
	cancelled []string
}

func newWorld(t *testing.T, s storage) *world {
	w := &world{T: t, storage: s, db: pgtest.Open(t), uids: map[string]string{}}
	if s.source != "" {
		url := pgtest.EmptyURL(t)
		w.db.FindSourcesWith(func(context.Context, database.Querier, string) (string, error) { return url, nil })
	}
	if s.sql != "" {
		w.commit(func(w *world) { w.exec("SET LOCAL search_path = public; " + s.sql) })
	}
	file, err := appfile.Parse([]byte("app: books\ntimezone: Europe/Berlin\ntables:" + s.tables))
	w.must(err)
	store := apps.NewStore(w.db)
	_, err = store.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
	w.must(err)
	w.app, err = store.Get(t.Context(), "books")
	w.must(err)
	w.admin = policy.Authority(w.app)
	return w
}

// transact gives fn a transaction in the database that holds the rows.
func (w *world) transact(fn func(*database.Tx) error) error {
	if w.source == "" {
		return w.db.Transact(w.Context(), fn)
	}
	return w.db.Across(w.Context(), w.source, func(tx *database.Tx) error { return fn(tx.Data()) })
}

func (w *world) commit(work func(*world)) {
	w.must(w.transact(func(tx *database.Tx) error {
		w.tx = tx
		work(w)
		tx.Keep()
		return nil
	}))
	w.tx = nil
}

var errRolledBack = errors.New("rolled back")

// try runs a subtest, and takes back what it wrote. It may be nested.
func (w *world) try(name string, test func(*world)) {
	w.Run(name, func(t *testing.T) {
		inner := *w
		inner.T, inner.uids, inner.cancelled = t, maps.Clone(w.uids), slices.Clone(w.cancelled)
		if w.tx != nil {
			inner.inBoth("SAVEPOINT test")
			defer inner.inBoth("ROLLBACK TO test; RELEASE test")
			test(&inner)
			return
		}
		err := inner.transact(func(tx *database.Tx) error {
			inner.tx = tx
			test(&inner)
			return errRolledBack
		})
		if !errors.Is(err, errRolledBack) {
			t.Fatal(err)
		}
	})
}

// spell puts in the storage's schema for $schema, and Remit's own in the same database for $own.
func (w *world) spell(sql string) string {
	own := "remit"
	if w.source != "" {
		own = journal.LinkSchema
	}
	return strings.NewReplacer("$schema", w.schema, "$own", own).Replace(sql)
}

// exec runs plain SQL, which no action journals.
func (w *world) exec(sql string) {
	w.Helper()
	_, err := w.tx.Exec(w.Context(), w.spell(sql))
	w.must(err)
}

// inBoth runs a statement at home, where the journal is, and in any source.
func (w *world) inBoth(sql string) {
	w.Helper()
	for _, tx := range w.tx.Home().Both() {
		_, err := tx.Exec(w.Context(), sql)
		w.must(err)
	}
}

// value is the one value of a query in plain SQL.
func (w *world) value(sql string) (text string) {
	w.Helper()
	w.must(w.tx.QueryRow(w.Context(), "SELECT coalesce(("+w.spell(sql)+")::text, 'NULL')").Scan(&text))
	return text
}

// guarded takes back work that fails, so that the transaction can go on.
func (w *world) guarded(work func() error) error {
	w.inBoth("SAVEPOINT guarded")
	err := work()
	if err != nil {
		w.inBoth("ROLLBACK TO guarded")
	}
	w.inBoth("RELEASE guarded")
	return err
}

func (w *world) session() tables.Session {
	return tables.Session{DB: w.tx, Now: now, StandsSQL: func(_ uuid.UUID, action string) string {
		return action + " <> ALL ('{" + strings.Join(w.cancelled, ",") + "}'::uuid[])"
	}}
}

// as is the access of an agent called ann, who holds these roles.
func (w *world) as(roles ...catalog.Role) *policy.Access {
	app, ann := w.app.Clone(), &catalog.Agent{Name: "ann"}
	for i, role := range roles {
		role.Name = string(rune('a' + i))
		app.Roles, ann.Roles = append(app.Roles, &role), append(ann.Roles, role.Name)
	}
	return policy.For(app, policy.Caller{Agent: ann})
}

// everything is the grants for all that can be done to the tables.
func (w *world) everything() (grants []string) {
	for _, name := range w.app.TableNames() {
		grants = append(grants, name+":*")
	}
	return grants
}

// limited may do everything, but in one table only to the rows that pass a filter.
func (w *world) limited(table, filter string) *policy.Access {
	return w.as(catalog.Role{Grants: w.everything(), Rows: map[string]string{table: filter}})
}

// without may do everything, but cannot see some columns of one table.
func (w *world) without(table string, columns ...string) *policy.Access {
	return w.as(catalog.Role{Grants: w.everything(), Redact: map[string][]string{table: columns}})
}

// locked is an admin's access once an operation on a table is locked.
func (w *world) locked(table string, op catalog.Op) *policy.Access {
	app := w.app.Clone()
	app.Table(table).Locks = []catalog.Op{op}
	return policy.Authority(app)
}

func view(access *policy.Access, table string) *policy.View {
	return access.View(access.App.Table(table))
}

// firstColumn passes over a serial key.
func firstColumn(table *catalog.Table) string {
	if first := table.Columns[0]; !first.Fixed() || !first.Generated() {
		return first.Name
	}
	return table.Columns[1].Name
}

// uid is that of a named row. What names none is taken for a uid itself.
func (w *world) uid(name string) string {
	if uid, known := w.uids[name]; known {
		return uid
	}
	w.must(uuid.Validate(name))
	return name
}

func (w *world) nameOf(uid string) string {
	for name, known := range w.uids {
		if known == uid {
			return name
		}
	}
	return uid
}

func (w *world) show(column *catalog.Column, cell catalog.Cell) string {
	switch {
	case cell == nil:
		return null
	case column.Type.Is().Link:
		return "@" + w.nameOf(*cell)
	}
	return *cell
}

// query parses a filter, a sort and fields as a caller's. With no fields, it asks for the first column.
func (w *world) query(v *policy.View, filter, sort string, fields ...string) (q tables.Query) {
	w.Helper()
	var err error
	if filter != "" {
		q.Filter, err = v.Filter(filter)
		w.must(err)
	}
	q.Sort, err = tables.ParseSort(v, sort)
	w.must(err)
	if len(fields) == 0 {
		fields = []string{firstColumn(v.Table)}
	}
	for _, name := range fields {
		field, err := v.Field(name)
		w.must(err)
		q.Fields = append(q.Fields, field)
	}
	return q
}

// page lists rows, each as its cells with | between them, and returns the cursor of the last.
func (w *world) page(v *policy.View, q tables.Query) (rows []string, cursor string, err error) {
	err = w.guarded(func() error {
		return w.session().List(w.Context(), v, q, func(record tables.Record) bool {
			cells := make([]string, len(record.Cells))
			for i, cell := range record.Cells {
				cells[i] = w.show(q.Fields[i].Column, cell)
			}
			rows, cursor = append(rows, strings.Join(cells, "|")), record.Cursor()
			return true
		})
	})
	return rows, cursor, err
}

// sorted lists a table's rows in some order, with spaces between them.
func (w *world) sorted(access *policy.Access, table, filter, sort string, fields ...string) string {
	w.Helper()
	v := view(access, table)
	rows, _, err := w.page(v, w.query(v, filter, sort, fields...))
	w.must(err)
	return strings.Join(rows, " ")
}

// list is sorted by the first column.
func (w *world) list(access *policy.Access, table, filter string, fields ...string) string {
	w.Helper()
	return w.sorted(access, table, filter, firstColumn(access.App.Table(table)), fields...)
}

// cells reads some columns of one row, as an admin.
func (w *world) cells(table, name string, columns ...string) string {
	w.Helper()
	return w.list(w.admin, table, "uid = '"+w.uid(name)+"'", columns...)
}

// everyRow is all that the tables hold, but for when each row was last written.
func (w *world) everyRow() string {
	w.Helper()
	var all []string
	for _, table := range w.app.Tables {
		columns := slices.DeleteFunc(table.AllColumns(), func(c *catalog.Column) bool { return c.ID == catalog.UpdatedAtColumn })
		all = append(all, w.sorted(w.admin, table.Name, "", "uid", catalog.Names(columns)...))
	}
	return strings.Join(all, "\n")
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) want(got, want any) {
	w.Helper()
	if got != want {
		w.Errorf("\ngot  %.2000s\nwant %.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// refused fails the test unless err has the code and says each of the texts. It must never quote a marker.
func (w *world) refused(err error, code fault.Code, texts ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("it was not refused; want %s %q", code, texts)
	}
	if got := database.Explain(err); got.Code != code {
		w.Errorf("got %s (%v), want %s", got.Code, err, code)
	}
	for _, text := range texts {
		if !strings.Contains(database.Explain(err).Message, text) {
			w.Errorf("%q does not say %q", err, text)
		}
	}
	w.hides(err, "MARKER")
}

// hides fails the test if err says one of the texts.
func (w *world) hides(err error, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if strings.Contains(database.Explain(err).Message, text) {
			w.Errorf("%q gives away %q", err, text)
		}
	}
}
