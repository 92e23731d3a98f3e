package attach_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/models"
)

func TestWhatMayBeAttached(t *testing.T) {
	inDatabase(t, func(d team) {
		holder := &catalog.App{Slug: "other", Tables: []*catalog.Table{tableOf("taken")}}
		stored := models.App{UID: models.NewUID(), Slug: holder.Slug, Definition: holder.Encode(), Version: 1}
		d.must(d.tx.Gorm(d.Context()).Create(&stored).Error)
		d.exec(`CREATE TABLE orders (id integer PRIMARY KEY); CREATE TABLE "Twin" (); CREATE TABLE twin (); CREATE TABLE taken ();
			CREATE VIEW recent AS SELECT * FROM orders;
			CREATE TABLE events (id integer) PARTITION BY LIST (id); CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
			CREATE SCHEMA app_other; CREATE TABLE app_other.notes (); CREATE SCHEMA app_of_theirs; CREATE TABLE app_of_theirs.notes ();
			CREATE VIEW slugs AS SELECT slug FROM remit.apps; CREATE MATERIALIZED VIEW kept AS SELECT * FROM slugs;
			CREATE VIEW counted AS SELECT (SELECT count(*) FROM app_other.notes)`)
		find := func(app uuid.UUID, text string) string {
			candidates, err := attach.Candidates(d.Context(), d.tx, "", app)
			d.must(err)
			name, err := catalog.ParseRelationName(text)
			d.must(err)
			if name, err = attach.Find(candidates, name); err != nil {
				return err.Error()
			}
			return name.String()
		}
		const barred, revealing = " cannot be attached: ", "it reads tables that belong to Remit or to one of its apps"
		for text, want := range map[string]string{
			"orders": "public.orders", "PUBLIC.Orders": "public.orders", "Twin": `public."Twin"`, "twin": "public.twin",
			"recent": "public.recent", "events": "public.events", "app_of_theirs.notes": "app_of_theirs.notes",

			"events_1":            "public.events_1" + barred + "it is a partition; attach events, which holds them all",
			"taken":               "public.taken" + barred + "the app other has attached it",
			"remit.apps":          "remit.apps" + barred + "it belongs to Remit or to one of its apps",
			"app_other.notes":     "app_other.notes" + barred + "it belongs to Remit or to one of its apps",
			"pg_catalog.pg_class": "pg_catalog.pg_class" + barred + "it belongs to PostgreSQL",
			"slugs":               "public.slugs" + barred + revealing,
			"kept":                "public.kept" + barred + revealing,
			"counted":             "public.counted" + barred + revealing,
		} {
			d.want(find(uuid.Nil, text), want)
		}
		d.want(find(stored.UID, "taken"), "public.taken")
		d.want(strings.Contains(find(uuid.Nil, "ordrs"), "public.orders"), true)
		d.want(strings.Contains(find(uuid.Nil, "remit.app"), "remit.apps"), false)
	})
}

func TestThePrivilegesThatATableNeeds(t *testing.T) {
	inDatabase(t, func(d team) {
		d.exec(`CREATE ROLE guest; CREATE SCHEMA kinds; CREATE TYPE kinds.state AS ENUM ('new');
			CREATE TABLE orders (id serial PRIMARY KEY, state kinds.state); CREATE TABLE prices (id serial PRIMARY KEY); CREATE TABLE lines (a text);
			GRANT SELECT, UPDATE ON orders TO guest; GRANT SELECT ON lines TO guest`)
		app := d.app("orders", "prices", "lines")
		app.Table("prices").Source.ReadOnly = true
		missing := func() string {
			d.exec("SET LOCAL ROLE guest")
			defer d.exec("RESET ROLE")
			needed, err := attach.Privileges(d.Context(), d.tx, app.Tables)
			d.must(err)
			return strings.Join(attach.Grants(attach.Missing(needed)), "\n")
		}
		grants := missing()
		d.want(grants, `GRANT USAGE ON SCHEMA kinds TO guest;
GRANT USAGE ON SEQUENCE public.orders_id_seq TO guest;
GRANT DELETE, INSERT, TRIGGER ON TABLE public.orders TO guest;
GRANT SELECT ON TABLE public.prices TO guest;`)
		d.exec(grants)
		d.want(missing(), "")
	})
}
