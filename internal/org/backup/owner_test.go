package backup_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/nodetest"
	"remit/internal/org/backup"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
)

// shared is a database in which Remit's role is no superuser. In its SQL, $role is that role and $db the database.
type shared struct {
	dba       *nodetest.Fixture
	role, url string
}

// share makes one with no installation. An empty role is a new one.
func share(t *testing.T, role, sql string) shared {
	s := shared{dba: bare(t), role: role}
	if role == "" {
		s.role = "r" + strings.ToLower(rand.Text())
		s.exec("CREATE ROLE $role LOGIN")
	}
	s.url = strings.Replace(s.dba.DatabaseURL, "//remit@", "//"+s.role+"@", 1)
	s.exec(sql)
	return s
}

func (s shared) exec(sql string) {
	s.dba.T.Helper()
	s.dba.Exec(strings.NewReplacer("$role", s.role, "$db", s.dba.Value("SELECT current_database()")).Replace(sql))
}

func (s shared) open(t *testing.T) *nodetest.Fixture { return nodetest.Open(t, s.url, s.dba.Config) }

func (s shared) save(t *testing.T) (dump *os.File, unreadable string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "dump")
	unreadable, err := backup.Save(t.Context(), s.url, path)
	s.dba.Must(err)
	dump, err = os.Open(path)
	s.dba.Must(err)
	t.Cleanup(func() { dump.Close() })
	return dump, unreadable
}

const notes = "app: shop\ntables: {notes: {columns: {body: text}}"

func TestABackupHoldsRemitsOwnSchemasIfItCannotReadTheNeighbours(t *testing.T) {
	t.Parallel()
	from := share(t, "", `GRANT CREATE ON DATABASE $db TO $role; CREATE SCHEMA hr; CREATE TABLE hr.salaries (amount int);
		CREATE TABLE orders (id serial PRIMARY KEY, total int); GRANT ALL ON orders, orders_id_seq TO $role`)
	node := from.open(t)
	node.Apply(notes + ", orders: {attach: public.orders}}")
	node.Exec("INSERT INTO app_shop.notes (uid, body) VALUES (gen_random_uuid(), 'kept')")
	dump, unreadable := from.save(t)
	expect.Same(t, unreadable, "hr.salaries")

	to := share(t, from.role, "GRANT CREATE ON DATABASE $db TO $role")
	_, err := backup.Restore(t.Context(), to.url, dump)
	to.dba.Must(err)
	to.dba.WantValue("kept", "SELECT body FROM app_shop.notes")
	to.dba.WantValue("0", "SELECT count(*) FROM pg_tables WHERE tablename IN ('orders', 'salaries')")

	for _, step := range [][2]string{
		{"GRANT USAGE ON SCHEMA hr TO $role; GRANT SELECT ON hr.salaries TO $role; ALTER TABLE hr.salaries ENABLE ROW LEVEL SECURITY", "hr.salaries"},
		{"DROP SCHEMA hr CASCADE; SELECT lo_create(77)", "large object 77"},
		{"GRANT SELECT ON LARGE OBJECT 77 TO $role", ""},
	} {
		from.exec(step[0])
		_, unreadable := from.save(t)
		expect.Same(t, unreadable, step[1])
	}
}

func TestAnOwnerRestoresBesideOthersExtensionsAndDefaultPrivileges(t *testing.T) {
	t.Parallel()
	const furniture = `ALTER DATABASE $db OWNER TO $role; CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO $role; COMMENT ON SCHEMA extensions IS 'ours';
		CREATE EXTENSION citext SCHEMA extensions; CREATE EXTENSION pg_buffercache SCHEMA extensions; GRANT EXECUTE ON FUNCTION extensions.pg_buffercache_pages() TO pg_read_all_data;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO $role; ALTER DEFAULT PRIVILEGES GRANT SELECT ON SEQUENCES TO $role;`
	from := share(t, "", furniture+`CREATE EXTENSION pg_visibility; CREATE TABLE people (email extensions.citext); INSERT INTO people VALUES ('a@example.com');
		COMMENT ON COLUMN people.email IS 'at work'; GRANT SELECT ON people TO pg_monitor`)
	from.open(t).Apply(notes + "}")
	dump, unreadable := from.save(t)
	expect.Same(t, unreadable, "")

	to := share(t, from.role, furniture)
	leftOut, err := backup.Restore(t.Context(), to.url, dump)
	to.dba.Must(err)
	expect.SameList(t, leftOut, "other roles' default privileges", "the extension pg_visibility")
	to.dba.WantValue("a@example.com at work true", "SELECT email || ' ' || col_description(tableoid, 1) || ' ' || has_table_privilege('pg_monitor', tableoid, 'SELECT') FROM public.people")
	expect.SameList(t, nodetest.Open(t, to.url, from.dba.Config).App("shop").TableNames(), "notes")
}

func TestSchemasThatADBAMadeBeforehandAreUsed(t *testing.T) {
	t.Parallel()
	from := share(t, "", "CREATE SCHEMA remit")
	expect.Error(t, database.Prepare(t.Context(), from.url), "GRANT USAGE, CREATE ON SCHEMA remit TO")
	from.exec("GRANT USAGE, CREATE ON SCHEMA remit TO $role")
	installed, err := database.Installed(t.Context(), from.url)
	from.dba.Must(err)
	expect.Same(t, installed, false)

	node := from.open(t)
	file, err := appfile.Parse([]byte(notes + "}"))
	node.Must(err)
	for _, step := range [][2]string{
		{"SELECT", `CREATE SCHEMA "app_shop" AUTHORIZATION ` + from.role},
		{"CREATE SCHEMA app_shop", `GRANT USAGE, CREATE ON SCHEMA "app_shop" TO ` + from.role},
		{"ALTER SCHEMA app_shop OWNER TO $role; CREATE TABLE app_shop.theirs ()", "is not empty"},
	} {
		from.exec(step[0])
		_, err := node.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
		expect.Error(t, err, step[1])
	}
	from.exec("DROP TABLE app_shop.theirs; ALTER DEFAULT PRIVILEGES FOR ROLE $role IN SCHEMA app_shop GRANT SELECT ON TABLES TO pg_monitor")
	node.Must(node.Apps.Delete(t.Context(), audit.Actor{}, node.Apply(notes+"}").UID))
	node.Apply(notes + "}")
	dump, _ := from.save(t)

	to := share(t, from.role, "CREATE SCHEMA remit; GRANT USAGE, CREATE ON SCHEMA remit TO $role; CREATE SCHEMA app_shop AUTHORIZATION $role")
	_, err = backup.Restore(t.Context(), to.url, dump)
	to.dba.Must(err)
	to.dba.WantValue("0", "SELECT count(*) FROM app_shop.notes")
}
