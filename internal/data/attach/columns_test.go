package attach_test

import (
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
)

// columns describes a table's columns as an app has them.
func columns(table *catalog.Table) string {
	lines := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		lines[i] = c.Name + " " + c.Describe() + marked(mark{"of " + string(c.Stored.Items), c.Stored.Items != ""}, mark{"required", c.Required},
			mark{"unique", c.Unique}, mark{"made", c.Made()}, mark{"generated", c.Generated()}, mark{"fixed", c.Fixed()})
	}
	return strings.Join(lines, "; ")
}

func TestColumnsFollowFromTheDefinition(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN cents AS bigint NOT NULL; CREATE DOMAIN price AS cents; CREATE TYPE pair AS (a integer, b integer)`)
		for definition, want := range map[string]string{
			"a smallint, b real, c money, d boolean, e date, f timestamp, g json": "a integer; b decimal; c decimal; d boolean; e date; f timestamp; g json",
			"a char(2), b uuid, c interval, d inet, e daterange, f xml":           "a text; b text; c text; d text; e text; f text",
			"a bytea, b point, c pair, d bytea[], e text":                         "e text",
			"a mood, b mood[], c integer[][]":                                     "a enum (sad, glad); b json of enum; c json of integer",
			"a price, b price[]":                                                  "a integer required; b json of integer",

			"id serial PRIMARY KEY, a text NOT NULL UNIQUE":                    "id integer required unique made generated fixed; a text required unique",
			"id uuid PRIMARY KEY DEFAULT gen_random_uuid(), a text DEFAULT ''": "a text made",
			"id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY":               "id integer required unique made generated fixed",
			"id integer PRIMARY KEY":                                           "id integer required unique fixed",
			"a text, b text, PRIMARY KEY (a, b), c text, UNIQUE (a, c)":        "a text required fixed; b text required fixed; c text",
			"a serial, b integer GENERATED ALWAYS AS (a + 1) STORED":           "a integer required made; b integer made generated",

			// Roles redact columns by these names, so they must never change.
			`"Unit Price" text, "größe" text, "ArtistId" text, "order" text`: "unit_price text; grosse text; ArtistId text; order text",
			`uid text, source_uid text, "日本" text`:                           "source_uid_2 text; source_uid text; column_3 text",
			`"a b" text, a_b text, "A_B" text`:                               "a_b_3 text; a_b text; A_B_2_2 text",
		} {
			d.try("CREATE TABLE t ("+definition+")", func(d team) { d.want(columns(d.app("t").Table("t")), want) })
		}
	})
}

func TestAForeignKeyToAnAttachedKeyIsAReference(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE TABLE artists (id serial PRIMARY KEY, code text UNIQUE); CREATE TABLE bands (bandid integer PRIMARY KEY);
			CREATE TABLE shops (land text, n integer, PRIMARY KEY (land, n)); CREATE TABLE others (id integer PRIMARY KEY)`)
		for definition, want := range map[string]string{
			`artist_id integer NOT NULL REFERENCES artists`:                             "artist_uid reference to artists required",
			`"ArtistId" integer REFERENCES artists, paid integer REFERENCES artists`:    "artist_uid reference to artists; paid_uid reference to artists",
			`bandid integer REFERENCES bands`:                                           "band_uid reference to bands",
			`id integer PRIMARY KEY REFERENCES artists`:                                 "artist_uid reference to artists required fixed",
			`a_id integer REFERENCES artists REFERENCES artists`:                        "a_uid reference to artists",
			`a_id integer REFERENCES artists, a_uid text`:                               "a_2_uid reference to artists; a_uid text",
			`x integer NOT NULL, y text, FOREIGN KEY (x, y) REFERENCES shops (n, land)`: "shop_uid reference to shops",
			`code text REFERENCES artists (code)`:                                       "code text",
			`other_id integer REFERENCES others`:                                        "other_id integer",
		} {
			d.try("CREATE TABLE t ("+definition+")", func(d team) { d.want(columns(d.app("t", "artists", "bands", "shops").Table("t")), want) })
		}
		d.try("CREATE TABLE t (x integer, y text, FOREIGN KEY (x, y) REFERENCES shops (n, land) ON DELETE CASCADE)", func(d team) {
			stored := d.app("t", "shops").Table("t").Columns[0].Stored
			d.want(strings.Join(stored.In, " "), "y x")
			d.want(stored.OnDelete, catalog.RuleCascade)
		})
	})
}

func TestAnAdminChoosesColumns(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE TABLE t (id serial PRIMARY KEY, "Full Name" text, secret text NOT NULL, boss_id integer REFERENCES t)`)
		for _, c := range []struct{ only, want, unfillable string }{
			{"full_name,secret", "full_name secret", ""},
			{"boss_id,Full Name", "full_name boss_uid", "secret"},
			{"id,boss_uid,secret", "id secret boss_uid", ""},
		} {
			app := d.app("t")
			table := app.Table("t")
			table.Source.Only = strings.Split(c.only, ",")
			d.must(attach.Derive(app, table))
			d.want(strings.Join(catalog.Names(table.Columns), " "), c.want)
			d.want(table.Source.Unfillable, c.unfillable)
			d.want(table.Locked(catalog.Create), c.unfillable != "")
		}
		app := d.app("t")
		app.Table("t").Source.Only = []string{"secrt"}
		if err := attach.Derive(app, app.Table("t")); err == nil || !strings.Contains(err.Error(), "secret") {
			t.Errorf("a misspelled column: %v", err)
		}
	})
}

func TestAnAdminIsToldWhatIsNotAsExpected(t *testing.T) {
	inDatabase(t, func(d team) {
		const keyless = ", so it can only be listed"
		for sql, want := range map[string][]string{
			"CREATE TABLE t (id integer PRIMARY KEY)":                                    nil,
			"CREATE TABLE t (id integer PRIMARY KEY) PARTITION BY RANGE (id)":            nil,
			"CREATE TABLE t (a text UNIQUE)":                                             {"public.t has no primary key" + keyless},
			"CREATE VIEW t AS SELECT 1 AS a":                                             {"public.t is a view" + keyless},
			"CREATE TABLE t (id integer PRIMARY KEY); CREATE TABLE heir () INHERITS (t)": {"public.t is a table that others inherit from" + keyless},
			"CREATE TABLE t (id integer PRIMARY KEY, photo bytea NOT NULL)": {
				"public.t.photo is left out: its type, bytea, cannot be shown", "public.t cannot have rows created, since each needs photo, which is not shown"},
			"CREATE TABLE o (id integer PRIMARY KEY); CREATE TABLE t (id integer PRIMARY KEY, o_id integer REFERENCES o)": {
				"public.t.o_id is not a reference until public.o is attached too"},
		} {
			d.try(sql, func(d team) {
				app := d.app("t")
				if got := attach.Notices(app, app.Table("t")); !slices.Equal(got, want) {
					d.Errorf("got %q, want %q", got, want)
				}
			})
		}
	})
}

func TestATableKeepsItsNameIfItCan(t *testing.T) {
	app := &catalog.App{Tables: []*catalog.Table{{Name: "orders"}, {Name: "old_orders"}}}
	for text, want := range map[string]string{
		"public.items": "items", `sales."Order Details"`: "order_details", "sales.orders": "sales_orders", "old.orders": "old_orders_2", "public.agents": "public_agents",
	} {
		name, err := catalog.ParseRelationName(text)
		if got := attach.TableName(app, name); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestWhatTheDatabaseSetsIsReadFromDefaultsAndTriggers(t *testing.T) {
	marks := func(a *catalog.Attribute) string {
		return strings.TrimSpace(marked(mark{"filled", a.Filled}, mark{"varies", a.Varies}, mark{"drawn", a.Drawn}, mark{"rewritten", a.Rewritten}, mark{"counter", a.Counter}))
	}
	inDatabase(t, func(d team) {
		for definition, want := range map[string]string{
			"text":                                     "",
			"text DEFAULT 'it''s now()'":               "filled",
			"numeric(5, 2) DEFAULT -1.5":               "filled",
			"text[] DEFAULT '{}'":                      "filled",
			"timestamptz DEFAULT now()":                "filled varies",
			"serial":                                   "filled varies drawn",
			"uuid DEFAULT gen_random_uuid()":           "filled varies drawn",
			"integer GENERATED BY DEFAULT AS IDENTITY": "filled varies drawn",
		} {
			d.try("CREATE TABLE t (a "+definition+")", func(d team) { d.want(marks(d.inspect("t").Attribute("a")), want) })
		}

		d.exec(`CREATE TABLE t (id integer PRIMARY KEY, at timestamptz, n integer, email text, "Slug" text)`)
		for _, c := range []struct{ when, body, column, want string }{
			{"BEFORE UPDATE", "NEW.at := now();", "at", "rewritten"},
			{"BEFORE INSERT", "new.AT = clock_timestamp();", "at", "filled varies"},
			{"BEFORE INSERT OR UPDATE", "NEW.at := current_timestamp;", "at", "filled varies rewritten"},
			{"AFTER INSERT OR UPDATE", "NEW.at := now();", "at", ""},
			{"BEFORE UPDATE", "-- NEW.at := now();\n /* NEW.at := now(); */", "at", ""},
			{"BEFORE UPDATE", "IF NEW.at = now() THEN NULL; END IF;", "at", ""},
			{"BEFORE UPDATE", "NEW.n := OLD.n + 1;", "n", "rewritten counter"},
			{"BEFORE UPDATE", "IF NEW.email = '' THEN NEW.n := 0; END IF;", "n", ""},
			{"BEFORE UPDATE", "IF NEW.email = '' THEN NULL; END IF; NEW.n := 0;", "n", "rewritten"},
			{"BEFORE UPDATE OF email", "NEW.n := 0;", "n", ""},
			{"BEFORE INSERT", "SELECT count(*) INTO NEW.n FROM t;", "n", "filled"},
			{"BEFORE INSERT OR UPDATE", "NEW.email := lower(NEW.email);", "email", ""},
			{"BEFORE INSERT OR UPDATE", "NEW.email := coalesce(NEW.email, '');", "email", "filled"},
			{"BEFORE INSERT OR UPDATE", `NEW."Slug" := lower(NEW.email);`, "Slug", "filled rewritten"},
			{"BEFORE UPDATE", "NEW.id := 1;", "id", ""},
		} {
			d.try("/* "+c.when+" "+c.column+" */ CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "+c.body+" RETURN NEW; END $$;"+
				"CREATE TRIGGER g "+c.when+" ON t FOR EACH ROW EXECUTE FUNCTION f()", func(d team) {
				d.want(c.body+" "+marks(d.inspect("t").Attribute(c.column)), c.body+" "+c.want)
				d.exec("ALTER TABLE t DISABLE TRIGGER g")
				d.want(marks(d.inspect("t").Attribute(c.column)), "")
			})
		}
	})
}
