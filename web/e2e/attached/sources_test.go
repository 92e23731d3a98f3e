package attached

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/postgres/clustertest"
	"remit/web/webtest"
)

const (
	farPassword = "hunter2-Zq"
	farSQL      = `
		CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, card text);
		CREATE TABLE orders (id serial PRIMARY KEY, customer_id integer REFERENCES customers, total numeric);
		INSERT INTO customers (name, card) VALUES ('Ann', '4111'), ('Bo', '4222');
		INSERT INTO orders (customer_id, total) VALUES (1, 10);
		ANALYZE;`
	mayWrite = `GRANT CREATE ON DATABASE $DB TO $ROLE; GRANT ALL ON customers, orders TO $ROLE; GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO $ROLE;`
	// contentsSQL lists all that a dump of the schema would hold.
	contentsSQL = `SELECT string_agg(what, ' ' ORDER BY what) FROM (
		SELECT nspname::text FROM pg_namespace UNION ALL SELECT oid::regclass::text FROM pg_class WHERE oid > 16383
		UNION ALL SELECT proname FROM pg_proc WHERE oid > 16383 UNION ALL SELECT tgname FROM pg_trigger) o (what)`
)

// far is an empty Remit, and a database in another cluster with a role that has no privileges yet.
type far struct {
	*webtest.Site
	cluster        *clustertest.Cluster
	database, role string
}

func newFar(t *testing.T, cluster *clustertest.Cluster) *far {
	t.Helper()
	f := &far{webtest.New(t), cluster, cluster.NewDatabase(), "remit_" + strings.ToLower(rand.Text())}
	f.dba(farSQL + "CREATE ROLE $ROLE LOGIN PASSWORD '" + farPassword + "'")
	return f
}

func (f *far) dba(sql string) {
	f.T.Helper()
	f.cluster.Exec(f.database, strings.NewReplacer("$ROLE", f.role, "$DB", f.database).Replace(sql))
}

func (f *far) there(query string) string { return f.cluster.Value(f.database, query) }
func (f *far) url() string               { return f.cluster.URLFor(f.role, farPassword, f.database) }

func (f *far) add(url string) error { return f.Sources.Add(f.T.Context(), audit.Actor{}, "far", url) }

func (f *far) remove(gone bool) (string, error) {
	left, err := f.Sources.Remove(f.T.Context(), audit.Actor{}, "far", gone)
	return strings.Join(left, " "), err
}

// apply gives the app shop some tables, and an agent that may do anything with customers.
func (f *far) apply(tables string) (*apps.Plan, error) {
	f.T.Helper()
	file, err := appfile.Parse([]byte("app: shop\nroles: {all: {grants: ['customers:*']}}\nagents: {free: {roles: [all], auto_approve: true}}\ntables: {" + tables + "}"))
	f.Must(err)
	return f.Apps.Apply(f.T.Context(), audit.Actor{}, file.App, apps.Options{})
}

func (f *far) mustApply(tables string) *webtest.Client {
	f.T.Helper()
	_, err := f.apply(tables)
	f.Must(err)
	return f.Agent("shop", "free")
}

// grant runs the SQL that a refusal asks for.
func (f *far) grant(refusal error) {
	f.T.Helper()
	_, sql, asks := strings.Cut(fmt.Sprint(refusal), "with:\n")
	if !asks {
		f.T.Fatalf("%v asks for nothing", refusal)
	}
	f.dba(sql)
}

func (f *far) detach(options apps.Options) (*apps.Plan, error) {
	return f.Apps.Change(f.T.Context(), audit.Actor{}, f.App("shop").UID, options, func(app *catalog.App) error { return apps.DetachFrom(app, "far") })
}

const writtenCustomers = "customers: {source: far, attach: public.customers}"

func TestSources(t *testing.T) {
	cluster := clustertest.New(t)
	for name, test := range map[string]func(*testing.T, *far){
		"a URL that does not work says why":         wrongURLs,
		"columns need only their own privileges":    columnPrivileges,
		"a locked operation needs no privilege":     lockedOperations,
		"a DBA makes the schema beforehand":         linkMadeBeforehand,
		"their replication and dumps go on":         replicationAndDumps,
		"a broken queue fails none of their writes": brokenQueue,
		"removing leaves the database as it was":    removing,
		"removing cannot race an attach":            removingWhileAttaching,
		"a new URL must lead to the same":           changingTheURL,
		"one that is gone can be left":              goneForGood,
		"a standby is read, and never written":      onAStandby,
		"the pages show no password, and work":      throughThePages,
		"another installation keeps what it uses":   sharedLink,
	} {
		t.Run(name, func(t *testing.T) { test(t, newFar(t, cluster)) })
	}
}

func wrongURLs(t *testing.T, f *far) {
	web := httptest.NewUnstartedServer(nil)
	web.Config.ReadTimeout = 50 * time.Millisecond
	web.Start()
	defer web.Close()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	f.Must(err)
	f.Must(closed.Close())
	with := func(old, now string) string { return strings.Replace(f.url(), old, now, 1) }
	for address, want := range map[string]string{
		with(f.cluster.Address(), closed.Addr().String()):       "Nothing listens at " + closed.Addr().String(),
		with(f.cluster.Address(), web.Listener.Addr().String()): "is not PostgreSQL",
		with("/"+f.database, "/shopp"):                          `has no database "shopp"`,
		with(farPassword, farPassword+"x"):                      "is wrong, or there is no such role",
		with(":"+farPassword, ""):                               "needs a password",
		with("sslmode=disable", "sslmode=require"):              "offers no TLS",
		f.url() + "&" + "hunter2=x":                             "does not accept a setting",
	} {
		err := f.add(address)
		if refused(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v shows the password", err)
		}
	}
	f.dba("REVOKE CONNECT ON DATABASE $DB FROM PUBLIC")
	refused(t, f.add(f.url()), "GRANT CONNECT ON DATABASE")
	f.dba("GRANT CONNECT ON DATABASE $DB TO $ROLE; ALTER ROLE $ROLE NOLOGIN")
	refused(t, f.add(f.url()), "ALTER ROLE", "LOGIN")
	f.WantValue("0", "SELECT count(*) FROM remit.secrets")
}

func columnPrivileges(t *testing.T, f *far) {
	before := f.there(contentsSQL)
	f.Must(f.add(f.url()))
	const some = "customers: {source: far, attach: public.customers, read_only: true, columns: [name%s]}"
	_, err := f.apply(fmt.Sprintf(some, ""))
	refused(t, err, "GRANT SELECT (id, name) ON TABLE public.customers")
	f.grant(err)
	f.dba("ALTER TABLE customers ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON customers USING (name = 'Ann')")
	plan, err := f.apply(fmt.Sprintf(some, ""))
	if f.Must(err); !strings.Contains(fmt.Sprint(plan.Notices()), "public.customers has row-level security") {
		t.Errorf("the notices are %v", plan.Notices())
	}
	agent := f.Agent("shop", "free")
	uid := agent.Call("customers_list", `{"sort": "name"}`).Want(200, "Ann").Lacks("Bo", "4111").Text("result.rows.0.uid")
	agent.Call("customers_get", `{"uid": %q}`, uid).Want(200, "Ann")
	agent.Call("summarize", `{"table": "customers"}`).Want(200, `"row_count":1`)
	_, err = f.apply(fmt.Sprintf(some, ", card"))
	refused(t, err, "GRANT SELECT (id, name, card) ON")
	if now := f.there(contentsSQL); now != before {
		t.Errorf("the database has %s", now)
	}
}

func lockedOperations(t *testing.T, f *far) {
	f.Must(f.add(f.url()))
	const locked = "customers: {source: far, attach: public.customers, locks: [%s]}"
	_, err := f.apply(fmt.Sprintf(locked, "create, update"))
	refused(t, err, "GRANT DELETE, SELECT, TRIGGER ON TABLE public.customers", "CREATE SCHEMA remit_link;", "or: GRANT CREATE ON DATABASE")
	if strings.Contains(err.Error(), "SEQUENCE") {
		t.Errorf("%v asks for a sequence", err)
	}
	f.grant(err)
	agent := f.mustApply(fmt.Sprintf(locked, "create, update"))
	bo := agent.Call("customers_list", `{"filter": "name = 'Bo'"}`).Want(200).Text("result.rows.0.uid")
	agent.Call("customers_delete", `{"uid": %q}`, bo).Want(200)

	_, err = f.apply(fmt.Sprintf(locked, "update"))
	refused(t, err, "GRANT INSERT ON TABLE public.customers", "GRANT USAGE ON SEQUENCE public.customers_id_seq")
	agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(404)
	f.grant(err)
	f.mustApply(fmt.Sprintf(locked, "update"))
	undo(agent, agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)).Want(200)

	f.dba("REVOKE INSERT ON customers FROM $ROLE")
	health, err := f.Sources.Test(t.Context(), "far")
	if f.Must(err); health.State() != "impaired" || fmt.Sprint(health.Missing) != "[GRANT INSERT ON TABLE public.customers TO "+f.role+";]" {
		t.Errorf("it is %s, and lacks %v", health.State(), health.Missing)
	}
}

func linkMadeBeforehand(t *testing.T, f *far) {
	f.Must(f.add(f.url()))
	health, err := f.Sources.Test(t.Context(), "far")
	f.Must(err)
	f.dba(health.LinkSQL() + mayWrite + "REVOKE CREATE ON DATABASE $DB FROM $ROLE")
	before := f.there(contentsSQL)
	agent := f.mustApply(writtenCustomers)
	undo(agent, agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)).Want(200)
	_, err = f.detach(apps.Options{})
	f.Must(err)
	if left, err := f.remove(false); err != nil || !strings.Contains(left, "another role made it") || f.there(contentsSQL) != before {
		t.Errorf("%v: %s, and the database has %s", err, left, f.there(contentsSQL))
	}
}

func replicationAndDumps(t *testing.T, f *far) {
	f.dba(mayWrite + "CREATE PUBLICATION everything FOR ALL TABLES; CREATE ROLE $ROLE_owner; ALTER DATABASE $DB OWNER TO $ROLE_owner")
	f.Must(f.add(f.url()))
	before := f.there(contentsSQL)
	if _, err := f.apply(writtenCustomers); !strings.Contains(fmt.Sprint(err), "FOR ALL TABLES") || f.there(contentsSQL) != before {
		t.Errorf("%v, and the database has %s", err, f.there(contentsSQL))
	}
	f.dba("DROP PUBLICATION everything")
	f.mustApply(writtenCustomers)
	unread := fmt.Sprintf(`SELECT count(*) FILTER (WHERE NOT has_schema_privilege('%s_owner', relnamespace, 'USAGE') OR NOT has_table_privilege('%[1]s_owner', oid, 'SELECT')) || ' of ' || count(*)
		FROM pg_class WHERE relnamespace = 'remit_link'::regnamespace AND relkind IN ('r', 'S')`, f.role)
	if got := f.there(unread); got != "0 of 6" {
		t.Errorf("the owner cannot dump %s", got)
	}
}

func brokenQueue(t *testing.T, f *far) {
	f.dba(mayWrite)
	f.Must(f.add(f.url()))
	f.mustApply(writtenCustomers + "}\nplaybooks: {greet: {agent: free, trigger: {type: data_change, collection: customers, on: [delete]}, steps: [{tool: customers_create, values: {name: x}}]}")
	f.dba("REVOKE INSERT ON remit_link.events FROM $ROLE; DELETE FROM customers WHERE name = 'Bo'")
	f.dba("DROP TABLE remit_link.events; DELETE FROM orders; DELETE FROM customers")
	if left := f.there("SELECT count(*) FROM customers"); left != "0" {
		t.Errorf("%s customers are left", left)
	}
}

func removing(t *testing.T, f *far) {
	before := f.there(contentsSQL)
	f.dba(mayWrite)
	f.Must(f.add(f.url()))
	done := f.mustApply(writtenCustomers).Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)
	for _, gone := range []bool{false, true} {
		_, err := f.remove(gone)
		refused(t, err, "its tables are attached to shop", "remit detach shop --source far")
	}
	_, err := f.detach(apps.Options{Gone: true}) // it is reached, so nothing is left
	f.Must(err)
	// The attempt is dated ahead, so that no sweep comes to it.
	f.Exec("INSERT INTO remit.attempts (uid, action_uid, source, decisions, created_at) VALUES (gen_random_uuid(), '" + done.UID() + "', 'far', 0, now() + '1h')")
	_, err = f.remove(true)
	refused(t, err, "has yet to settle 1 write")
	f.Exec("UPDATE remit.attempts SET settled = true")
	if left, err := f.remove(false); err != nil || left != "" || f.there(contentsSQL) != before {
		t.Errorf("%v: %s, and the database has %s", err, left, f.there(contentsSQL))
	}
	f.WantValue("0", "SELECT (SELECT count(*) FROM remit.secrets) + (SELECT count(*) FROM remit.attempts)")
	_, err = f.apply(writtenCustomers)
	refused(t, err, "There is no source")
}

func sharedLink(t *testing.T, f *far) {
	f.dba(mayWrite)
	other := &far{webtest.New(t), f.cluster, f.database, f.role}
	f.Must(f.add(f.url()))
	f.Must(other.add(f.url()))
	agent := other.mustApply(writtenCustomers)
	if left, err := f.remove(false); err != nil || !strings.Contains(left, "triggers on customers use it") {
		t.Errorf("%v: %s", err, left)
	}
	agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)
}

func removingWhileAttaching(t *testing.T, f *far) {
	f.dba(mayWrite)
	other := &far{f.Node(), f.cluster, f.database, f.role}
	f.Apply("app: shop")
	for range 6 {
		f.Must(f.add(f.url()))
		removed := make(chan error)
		go func() { _, err := other.remove(false); removed <- err }()
		_, attached := f.apply(writtenCustomers)
		if removal := <-removed; (attached == nil) == (removal == nil) {
			t.Fatalf("attaching: %v; removing: %v", attached, removal)
		} else if attached == nil {
			_, err := f.detach(apps.Options{})
			f.Must(err)
		}
	}
}

func changingTheURL(t *testing.T, f *far) {
	f.dba(mayWrite)
	twin := f.cluster.NewDatabase()
	f.cluster.Exec(twin, farSQL+"GRANT ALL ON customers TO "+f.role)
	elsewhere := f.cluster.URLFor(f.role, farPassword, twin)
	f.Must(f.add(elsewhere))
	f.Must(f.add(f.url())) // nothing is attached yet
	agent := f.mustApply(writtenCustomers)
	refused(t, f.add(elsewhere), "leads to another database", "attached to shop")

	f.dba("CREATE ROLE $ROLE_2 LOGIN PASSWORD 'second'")
	refused(t, f.add(f.cluster.URLFor(f.role+"_2", "second", f.database)), "GRANT DELETE, INSERT, SELECT, TRIGGER, UPDATE ON TABLE public.customers")

	// Neither the old password nor the old name leads there any more.
	f.dba("ALTER ROLE $ROLE PASSWORD 'next'")
	f.end()
	f.cluster.Exec("postgres", "ALTER DATABASE "+f.database+" RENAME TO "+f.database+"_moved")
	_, err := f.apply(writtenCustomers + ", orders: {source: far, attach: public.orders}")
	refused(t, err, "The source far does not answer, so nothing was changed. The password of the role")
	agent.Call("customers_list", "{}").Want(503).Lacks(f.role, f.cluster.Address())
	f.Must(f.add(f.cluster.URLFor(f.role, "next", f.database+"_moved")))
	agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)
}

// end ends the connections to the database, and returns once Remit has noticed.
func (f *far) end() {
	f.cluster.Exec("postgres", "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '"+f.database+"'")
	for range 20 {
		_, _ = f.DB.Pool.At("far").Exec(f.T.Context(), "SELECT") // each failure drops a dead connection
	}
}

func goneForGood(t *testing.T, f *far) {
	f.dba(mayWrite)
	f.Must(f.add(f.url()))
	done := f.mustApply(writtenCustomers).Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)
	f.Apply("app: depot\ntables: {orders: {source: far, attach: public.orders}}")
	f.Admin("shop")
	b := f.SignIn("admin@example.com")
	f.dba("ALTER ROLE $ROLE NOLOGIN")
	f.end()
	f.Exec("UPDATE remit.actions SET status = 'running' WHERE uid = '" + done.UID() + "';" +
		"INSERT INTO remit.attempts (uid, action_uid, source, decisions) VALUES (gen_random_uuid(), '" + done.UID() + "', 'far', 0)")

	b.Get("/settings/sources").Want(200, "unreachable")
	b.Get("/apps/shop/tables/customers/design").Want(200, "in the source far")
	b.Get("/apps/shop/attach").Want(200, "may not sign in")
	settings := b.Get("/apps/depot/settings")
	settings.Press("Delete the app", "confirm", "depot").Want(503, "may not sign in", "gone for good")
	settings.Press("Delete the app", "confirm", "depot", "gone", "true").Want(200, "depot is deleted", "triggers stay on public.orders")

	source := b.Get("/settings/sources/far").Want(200, "may not sign in")
	source.Press("Detach them all").Want(503, "gone for good")
	source = source.Press("Detach them all", "gone", "true").Want(200, "triggers stay on public.customers", "DROP FUNCTION").Press("Make this change").Want(200, "detach customers")
	source.Press("Remove the source").Want(503, "cannot be reached")
	source.Press("Remove the source", "gone", "true").Want(200, "DROP SCHEMA remit_link CASCADE", done.UID()+" was written there stays unknown")
	f.WantValue("unknown", "SELECT status FROM remit.actions WHERE uid = '"+done.UID()+"'")

	f.dba("INSERT INTO customers (name) VALUES ('Di'); DROP SCHEMA remit_link CASCADE")
	if n := f.there("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal"); n != "0" {
		t.Errorf("%s triggers are left", n)
	}
}

func onAStandby(t *testing.T, f *far) {
	f.dba(mayWrite)
	standby := f.cluster.Standby().URLFor(f.role, farPassword, f.database)
	f.Must(f.add(standby))
	_, err := f.apply(writtenCustomers)
	refused(t, err, "it is a standby", "read-only")
	agent := f.mustApply("customers: {source: far, attach: public.customers, read_only: true}")
	agent.Call("customers_list", "{}").Want(200, "Ann")
	_, err = f.apply(writtenCustomers)
	refused(t, err, "it is a standby")

	f.Must(f.add(f.url())) // its primary is the same database
	f.mustApply(writtenCustomers)
	refused(t, f.add(standby), "it is a standby")
	agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200)
}

func throughThePages(_ *testing.T, f *far) {
	f.Admin("")
	b := f.SignIn("admin@example.com")
	form := b.Get("/settings/sources")
	form.Press("Connect", "source", "far", "url", strings.Replace(f.url(), farPassword, farPassword+"x", 1)).Want(422, "is wrong").Marks("url").Holds("source", "far").Lacks("hunter2")
	form.Press("Connect", "source", f.url(), "url", "far").Want(422, "must start with a letter").Marks("source").Lacks("hunter2")
	source := form.Press("Connect", "source", "far", "url", f.url()).Want(200, "healthy", f.role+"@"+f.cluster.Address(), "may not read yet", "kB").Lacks("hunter2")
	form.Press("Connect", "source", "far", "url", f.url()+"&connect_timeout=3").Want(422, "already a source")

	source.Press("Show what this does").Want(422, "Choose at least one table")
	review := source.Press("Show what this does", "tables", "public.customers", "locks", "delete").Want(200, "GRANT INSERT, SELECT, TRIGGER, UPDATE ON TABLE public.customers")
	f.dba(mayWrite)
	review.Press("Check again").Want(200, "remit_link.receipts").Press("Make this change").Want(200, "attach public.customers in the source far", "Make a role")
	b.Get("/apps/far/tables/customers").Want(200, "Ann")
	b.Get("/apps/far/attach").Want(200, "Attached as customers").Press("Show what this does", "tables", "public.orders", "read_only", "true").Press("Make this change").Want(200)
	source = b.Get("/settings/sources/far").Want(200, "Attached as orders", "CREATE TRIGGER", "GRANT SELECT ON TABLE public.orders")
	source.Press("Test and save", "url", f.url()+"&connect_timeout=3").Want(200, "The new URL works")
	source.Press("Remove the source").Want(409, "attached to far")

	for _, path := range []string{"/settings/secrets", "/settings/sources", "/settings/sources/far", "/apps/far/file"} {
		b.Get(path).Want(200).Lacks("hunter2")
	}
	b.Post("/settings/secrets/source.far/remove", url.Values{}).Want(404)
	f.WantValue("source.add source.change", "SELECT string_agg(substring(tool FROM 'source.*'), ' ' ORDER BY uid) FROM remit.actions WHERE tool LIKE '%source.%'")
	f.WantValue("0", `SELECT count(*) FROM pg_tables WHERE schemaname = 'remit' AND query_to_xml(format('TABLE remit.%I', tablename), false, false, '')::text LIKE '%hunter2%'`)
	source.Press("Detach them all").Press("Make this change").Press("Remove the source").Want(200, "The source is removed.")
}
