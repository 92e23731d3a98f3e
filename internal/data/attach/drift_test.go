package attach_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
)

const orders = `
	CREATE TABLE orders (id integer PRIMARY KEY, total integer, note text, state state, buyer_id integer CONSTRAINT buyer REFERENCES buyers);
	CREATE TRIGGER ours AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION nothing()`

// Each change is made alone. Whatever is drift must also change the fingerprint, or no call would notice it.
func TestDrift(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE TYPE state AS ENUM ('new'); CREATE TABLE buyers (id integer PRIMARY KEY);
			CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;` + orders)
		table := d.app("orders").Table("orders")
		fingerprint := func(d team) string {
			prints, err := attach.Fingerprints(d.Context(), d.tx, []*catalog.Table{tableOf("gone"), table})
			d.must(err)
			return prints[1]
		}
		accepted := fingerprint(d)
		const alter, key = "ALTER TABLE orders ", "the foreign key (buyer_id) to public.buyers (id)"
		for sql, want := range map[string]string{
			"COMMENT ON COLUMN orders.note IS 'x'":                                    "",
			"CREATE UNIQUE INDEX ON orders (note)":                                    "",
			alter + "ADD CHECK (total > 0)":                                           "",
			"CREATE TRIGGER theirs AFTER UPDATE ON orders EXECUTE FUNCTION nothing()": "",
			"DROP TABLE orders;" + orders:                                             "",
			"DROP TABLE orders;" + strings.Replace(orders, "total integer, note text", "note text, total integer", 1): "",

			alter + "RENAME TO purchases":         "public.orders is gone: it was dropped or renamed",
			alter + "ADD paid boolean":            "column paid (boolean) was added",
			alter + "DROP note":                   "column note (text) was dropped",
			alter + "RENAME note TO remark":       "column note was renamed to remark",
			alter + "ALTER total TYPE bigint":     "column total was integer, and is now bigint",
			alter + "ALTER total TYPE text":       "column total was integer, and is now text, so accepting it ends undo for the earlier actions that wrote it",
			alter + "ALTER note SET NOT NULL":     "column note was text, and is now text not null",
			alter + "ALTER note SET DEFAULT ''":   "column note was text, and is now text with a default",
			"ALTER TYPE state ADD VALUE 'paid'":   "column state was public.state (new), and is now public.state (new, paid)",
			alter + "DROP CONSTRAINT orders_pkey": "the primary key was (id), and is now none",
			alter + "DROP CONSTRAINT buyer":       key + " was dropped",
			alter + "DISABLE TRIGGER ours":        "Remit's trigger ours was dropped or disabled",
			alter + "ENABLE REPLICA TRIGGER ours": "Remit's trigger ours was dropped or disabled",
			"DROP TRIGGER ours ON orders":         "Remit's trigger ours was dropped or disabled",

			alter + "DROP CONSTRAINT buyer, ADD FOREIGN KEY (buyer_id) REFERENCES buyers ON DELETE CASCADE": key + " was dropped; " + key + " on delete cascade was added",
			alter + "RENAME note TO old;" + alter + "ADD note text":                                         "column note was renamed to old; column note (text) was added",
			"CREATE TABLE heir () INHERITS (orders)":                                                        "it was a table, and is now a table that others inherit from; the primary key was (id), and is now none",
		} {
			d.try(sql, func(d team) {
				d.want(strings.Join(attach.Drift(table.Source, []string{"ours"}, d.inspect("orders")), "; "), want)
				if want != "" && fingerprint(d) == accepted {
					d.Error("the fingerprint is the same")
				}
			})
		}
		d.try("INSERT INTO orders (id) VALUES (1); CREATE TABLE unrelated (a text)", func(d team) { d.want(fingerprint(d), accepted) })
	})
}

func TestATriggerFiresOnlyIfItDoesOnEveryPartition(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE TABLE t (id integer PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
			CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
			CREATE TRIGGER ours AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION nothing()`)
		source := d.app("t").Table("t").Source
		d.exec("CREATE TABLE two PARTITION OF t FOR VALUES IN (2)")
		d.want(len(attach.Drift(source, []string{"ours"}, d.inspect("t"))), 0)
		d.exec("ALTER TABLE two DISABLE TRIGGER ours")
		d.want(len(attach.Drift(source, []string{"ours"}, d.inspect("t"))), 1)
	})
}

func TestInspectingLeavesTheSearchPathAsItWas(t *testing.T) {
	inDatabase(t, func(d team) {
		d.want(d.inspect("gone") == nil, true)
		var path string
		d.must(d.tx.QueryRow(d.Context(), "SHOW search_path").Scan(&path))
		d.want(path, "public")
	})
}
