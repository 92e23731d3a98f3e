package attach_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
)

const orders = `
	CREATE TABLE orders (id integer PRIMARY KEY, total integer, note text, code varchar(5), price numeric(8,2), state state, buyer_id integer CONSTRAINT buyer REFERENCES buyers);
	CREATE TRIGGER ours AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION nothing()`

// Each change is made alone, and what it withdraws follows a minus. Whatever is drift must also change the fingerprint, or no call would notice it.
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

			alter + "ALTER total TYPE bigint, ALTER id TYPE bigint":                                         "",
			alter + "ALTER code TYPE varchar(9), ALTER price TYPE numeric(9,3)":                             "",
			alter + "ALTER code TYPE text, ALTER price TYPE numeric, ALTER note TYPE varchar":               "",
			alter + "ALTER note SET NOT NULL, ALTER note SET DEFAULT ''":                                    "",
			alter + "DROP CONSTRAINT buyer, ADD FOREIGN KEY (buyer_id) REFERENCES buyers ON DELETE CASCADE": "",
			"ALTER TYPE state ADD VALUE 'paid'":                                                             "",

			alter + "ADD paid boolean":      "column paid (boolean) was added",
			alter + "DROP CONSTRAINT buyer": key + " was dropped",

			alter + "DROP note":                            "column note (text) was dropped -note",
			alter + "DROP note, ADD note text":             "column note (text) was dropped; column note (text) was added -note",
			alter + "RENAME buyer_id TO payer_id":          "column buyer_id was renamed to payer_id -buyer_id",
			alter + "ALTER total TYPE text":                "column total was integer, and is now text, so accepting it ends undo for the earlier actions that wrote it -total",
			alter + "ALTER total TYPE smallint":            "column total was integer, and is now smallint -total",
			alter + "ALTER note TYPE varchar(9)":           "column note was text, and is now character varying(9) -note",
			alter + "ALTER code TYPE varchar(4)":           "column code was character varying(5), and is now character varying(4) -code",
			alter + "ALTER price TYPE numeric(8,3)":        "column price was numeric(8,2), and is now numeric(8,3) -price",
			alter + "ALTER price TYPE numeric(9)":          "column price was numeric(8,2), and is now numeric(9,0) -price",
			"ALTER TYPE state RENAME VALUE 'new' TO 'raw'": "column state was public.state (new), and is now public.state (raw) -state",

			alter + "RENAME note TO old;" + alter + "ADD note text":                       "column note was renamed to old; column note (text) was added -note",
			alter + "DROP CONSTRAINT buyer, ADD FOREIGN KEY (buyer_id) REFERENCES orders": key + " was dropped; the foreign key (buyer_id) to public.orders (id) was added -buyer_id",

			alter + "RENAME TO purchases":            "public.orders is gone: it was dropped or renamed -all",
			alter + "DROP CONSTRAINT orders_pkey":    "the primary key was (id), and is now none -all",
			alter + "ALTER id TYPE smallint":         "column id was integer not null, and is now smallint not null -id -all",
			alter + "DISABLE TRIGGER ours":           "Remit's trigger ours was dropped or disabled -all",
			alter + "ENABLE REPLICA TRIGGER ours":    "Remit's trigger ours was dropped or disabled -all",
			"DROP TRIGGER ours ON orders":            "Remit's trigger ours was dropped or disabled -all",
			"CREATE TABLE heir () INHERITS (orders)": "it was a table, and is now a table that others inherit from; the primary key was (id), and is now none -all",
		} {
			d.try(sql, func(d team) {
				found := attach.Compare(table.Source, []string{"ours"}, d.inspect("orders"))
				got := strings.Join(found.Drift, "; ")
				for _, name := range found.Unsound {
					got += " -" + name
				}
				d.want(got+marked(mark{"-all", found.Fatal != ""}), want)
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
		d.want(attach.Compare(source, []string{"ours"}, d.inspect("t")).Unguarded, false)
		d.exec("ALTER TABLE two DISABLE TRIGGER ours")
		d.want(attach.Compare(source, []string{"ours"}, d.inspect("t")).Unguarded, true)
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
