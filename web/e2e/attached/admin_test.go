package attached

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/data/attach"
)

// dump is pg_dump's account of the team's schema.
func (s *shop) dump() string {
	program := "pg_dump"
	if installed, _ := filepath.Glob("/usr/lib/postgresql/" + s.value("SELECT current_setting('server_version_num')::int / 10000") + "/bin/pg_dump"); len(installed) > 0 {
		program = installed[0]
	}
	out, err := exec.CommandContext(s.T.Context(), program, "--schema", "shop", s.teamURL).Output()
	s.Must(err)
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*`).ReplaceAllString(string(out), "") // a random token
}

func TestDetachLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := bareShop(t)
	s.grantAll()
	before := s.dump()
	s.Apply("app: shop")
	_, err := s.change("shop", apps.Attachment{Relations: []string{"shop.customers", "SHOP.products", `shop."Products"`}, ReadOnly: true}.Edit)
	s.Must(err)
	if s.dump() != before || strings.Join(s.App("shop").TableNames(), " ") != "customers products" {
		t.Errorf("attaching %v read-only changed the schema", s.App("shop").TableNames())
	}

	app := s.Apply(shopFile)
	ada := s.uid(s.Agent("shop", "free"), "customers", "name = 'Ada'")
	if !strings.Contains(s.dump(), "remit_journal") {
		t.Error("there is no trigger")
	}
	exported, err := appfile.Export(app)
	s.Must(err)
	for _, file := range []string{string(exported), shopFile} {
		if again := s.Apply(file); again.Version != app.Version {
			t.Errorf("applying this changed the app:\n%s", file)
		}
	}
	if kept := s.Apply("app: shop"); len(kept.Tables) != len(app.AttachedTables()) {
		t.Errorf("a file that leaves them out kept %v", kept.TableNames())
	}

	_, err = s.change("shop", func(app *catalog.App) error { return apps.Detach(app, app.TableNames()...) })
	s.Must(err)
	if s.dump() != before {
		t.Error("the dump differs after detaching")
	}
	s.Apply(shopFile)
	s.Agent("shop", "free").Call("customers_get", `{"uid": %q}`, ada).Want(200, "Ada")
	s.Must(s.Apps.Delete(t.Context(), audit.Actor{}, app.UID))
	if s.dump() != before {
		t.Error("the dump differs after deleting the app")
	}
}

func TestTheirApplicationWritesOn(t *testing.T) {
	t.Parallel()
	s, _ := newShop(t)
	s.expect("SELECT has_schema_privilege('remit', 'USAGE') OR has_schema_privilege('app_shop', 'USAGE')", "false")
	s.sql("INSERT INTO customers (name) VALUES ('Cy'); UPDATE orders SET status = 'x'; DELETE FROM orders WHERE id = 1")
	s.sql("ALTER TABLE customers DROP COLUMN visits; ALTER TABLE customers ALTER rating TYPE text; UPDATE customers SET rating = 'good'; DROP TABLE returns")
	if journaled := s.Value("SELECT count(*) FROM remit.journal"); journaled != "0" {
		t.Errorf("%s of their writes were journaled", journaled)
	}
}

func TestMissingPrivilegesAreNamed(t *testing.T) {
	t.Parallel()
	s := bareShop(t)
	s.Apply("{app: shop, agents: {free: {auto_approve: true}}}")
	wish := apps.Attachment{Relations: []string{"shop.payments"}}
	plan, err := s.change("shop", wish.Edit)
	refused(t, err, "GRANT USAGE ON SCHEMA shop", "GRANT DELETE, INSERT, SELECT, TRIGGER, UPDATE ON TABLE shop.payments TO remit_",
		"GRANT TRIGGER ON TABLE shop.payments_2025", "GRANT USAGE ON SEQUENCE shop.payments_id_seq")
	if len(s.App("shop").Tables) != 0 {
		t.Error("it was attached all the same")
	}
	s.sql(strings.Join(attach.Grants(plan.Privileges), "") + "GRANT SELECT ON countries TO REMIT")
	s.Apply(`
app: shop
tables: {payments: {attach: shop.payments}, countries: {attach: shop.countries, read_only: true, columns: [name]}}
roles: {all: {grants: ["payments:*", "countries:*"]}}
agents: {free: {roles: [all], auto_approve: true}}`)
	agent := s.Agent("shop", "free")
	undo(agent, agent.Call("payments_create", `{"values": {"paid_on": "2026-01-01", "order_id": 1}}`).Want(200)).Want(200)
	agent.Call("payments_create", `{"values": {"paid_on": "2026-01-01", "order_id": 99}}`).Want(422, `"values.order_id"`)
	agent.Call("countries_get", `{"uid": %q}`, s.uid(agent, "countries", "name = 'France'")).Want(200).Lacks("FRA")
	agent.Call("countries_create", `{}`).Want(404)
	s.sql("REVOKE INSERT ON payments FROM REMIT")
	agent.Call("payments_create", `{"values": {"paid_on": "2026-01-01"}}`).Want(503, "INSERT", "shop.payments")
}

func TestWhatCannotBeAttached(t *testing.T) {
	t.Parallel()
	s, _ := newShop(t)
	s.Apply("app: other")
	s.Exec("CREATE SCHEMA peek; CREATE VIEW peek.a AS SELECT * FROM remit.people; CREATE VIEW peek.b AS SELECT * FROM peek.a")
	for name, reason := range map[string]string{
		"remit.people": "belongs to Remit", "REMIT.People": "belongs to Remit", "app_shop.memos": "belongs to Remit", "pg_catalog.pg_authid": "PostgreSQL",
		"peek.b": "reads tables", "shop.orders": "the app shop has attached it", "shop.payments_2025": "partition",
		"shop.label": `did you mean "shop.labels"`, "a.b.c": "schema.table", `x"; DROP TABLE y`: "schema.table",
	} {
		_, err := s.change("other", apps.Attachment{Relations: []string{name}, ReadOnly: true}.Edit)
		refused(t, err, reason)
	}
	_, err := s.change("shop", func(app *catalog.App) error { return apps.Detach(app, "memos") })
	refused(t, err, "no attached table")
	_, err = appfile.Parse([]byte("app: a\ntables:\n  t: {attach: a.b, columns: {x: text}}\n  u: {read_only: true}"))
	refused(t, err, "line 3", "line 4")
}

func TestDrift(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	limited := s.Agent("shop", "limited")
	s.Admin("shop")
	ada := s.uid(agent, "customers", "name = 'Ada'")
	earlier := agent.Call("customers_update", `{"uid": %q, "values": {"credit": 1}}`, ada).Want(200)

	s.sql("CREATE INDEX ON customers (name); CREATE TABLE payments_2027 PARTITION OF payments FOR VALUES FROM ('2027-01-01') TO ('2028-01-01')")
	undo(agent, agent.Call("payments_create", `{"values": {"paid_on": "2027-05-05"}}`).Want(200)).Want(200)

	s.sql("ALTER TABLE customers RENAME credit TO allowance; ALTER TABLE customers ADD nick text, DROP visits")
	agent.Call("customers_list", `{}`).Want(200, "Ada").Lacks("credit", "allowance", "nick", "visits")
	if app := s.Apply(shopFile); len(app.Table("customers").Source.Drift) != 3 {
		t.Errorf("after applying the file, the drift is %q", app.Table("customers").Source.Drift)
	}

	browser := s.SignIn("admin@example.com")
	browser.Get("/apps/shop/tables").Want(200, "schema changed")
	browser.Get("/apps/shop/tables/customers/design").Want(200, "credit was renamed to allowance", "nick (text) was added", "visits (smallint) was dropped").
		Press("Accept the difference…").Want(200, "Nothing has changed yet").Press("Make this change").Want(200, "Saved: accept")
	agent.Call("customers_update", `{"uid": %q, "values": {"nick": "A"}}`, ada).Want(200, "allowance").Lacks("visits")
	limited.Call("customers_list", `{}`).Want(200, "nick").Lacks("allowance")
	undo(agent, earlier).Want(200)
	s.expect("SELECT (name, allowance) FROM customers WHERE id = 1", "(Ada,100000000.00000001)")

	s.sql("ALTER TABLE staff DISABLE TRIGGER remit_journal")
	agent.Call("staff_create", `{"values": {"staff_no": 3}}`).Want(503, changed)
	s.sql("ALTER TABLE staff ENABLE TRIGGER remit_journal; DROP TRIGGER remit_journal ON returns; ALTER TYPE tier ADD VALUE 'tin'; DROP TABLE clicks")
	agent.Do("GET", "/shop/agent/tools", "").Want(200, "staff_create", "customers_list").Lacks("returns_list", "clicks_list")
	_, err := s.change("shop", apps.Attachment{Relations: []string{"shop.returns", "shop.customers"}, Accept: true}.Edit)
	s.Must(err)
	undo(agent, agent.Call("returns_create", `{"values": {}}`).Want(200)).Want(200)
	agent.Call("customers_update", `{"uid": %q, "values": {"tier": "tin"}}`, ada).Want(200)
	_, err = s.change("shop", apps.Attachment{Relations: []string{"shop.clicks"}, Accept: true}.Edit)
	refused(t, err, "detach it")
	_, err = s.change("shop", func(app *catalog.App) error { return apps.Detach(app, "shop.clicks") })
	s.Must(err)
}

func TestPages(t *testing.T) {
	t.Parallel()
	s := bareShop(t)
	s.Apply("app: shop")
	s.Admin("shop")
	browser := s.SignIn("admin@example.com")
	browser.Get("/apps/shop/attach").Want(200, "shop.orders", "A view: list only").Lacks("remit.people", "payments_2025")
	review := browser.Post("/apps/shop/attach", url.Values{"tables": {"shop.customers", "shop.orders", "shop.clicks"}}).
		Want(200, "GRANT USAGE ON SCHEMA shop", "CREATE TRIGGER remit_journal", "photo is left out").Lacks("Make this change")
	s.grantAll()
	review = review.Press("Check again")
	s.expect("SELECT count(*) FROM pg_trigger WHERE tgname = 'remit_journal'", "0")
	review.Press("Make this change").Want(200, "Saved: attach")

	browser.Get("/apps/shop/tables/orders").Want(200, "Ada", "second")
	browser.Get("/apps/shop/tables/clicks").Want(200, "p1")
	browser.Get("/apps/shop/tables/customers/export").Want(200, "Bob")
	row := browser.Get("/apps/shop/tables/customers/new").Press("Create customer", "values.name", "Cy", "values.tags", "a\nb").Want(200, "is created")
	row.Press("Save", "values.visits", "2").Want(200, "Saved.")
	s.expect("SELECT (tier, tags, visits, version) FROM customers WHERE name = 'Cy'", `(basic,"{a,b}",2,2)`)

	browser.Post("/apps/shop/tables/orders/columns", url.Values{"name": {"x"}, "type": {"text"}}).Want(422, "changed in the database")
	design := browser.Get("/apps/shop/tables/customers/design")
	design.Press("Show what this does", "columns", "name\nnope").Want(422, "no column")
	design.Press("Show what this does", "columns", "name\nid").Press("Make this change").Want(200, "stop showing").
		Press("Detach the table…").Want(200, "DROP FUNCTION").Press("Make this change").Want(200, "detach customers")
	browser.Get("/apps/shop/tables/orders/design").Want(200, "customer_id").Lacks("reference to")
}
