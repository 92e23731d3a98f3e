package tables_test

import (
	"testing"

	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// A uid is made from a key's text, so a foreign key that spells an equal key otherwise must still give its row's.
func TestEqualKeysHaveOneUID(t *testing.T) {
	for name, c := range map[string]struct{ key, stored, foreign, written string }{
		"zeros":   {"numeric(4, 2)", "1.50", "numeric", "1.5"},
		"padding": {"char(4)", "ab", "varchar", "ab "},
		"a day":   {"timestamp", "2026-03-01 00:00", "date", "2026-03-01"},
		"width":   {"bigint", "-7", "smallint", "-7"},
		"bytes":   {"bytea DEFAULT ''", `\x00ff`, "bytea", `\000\377`},
	} {
		t.Run(name, func(t *testing.T) {
			onAttached(t, `CREATE TABLE parents (name text, k `+c.key+` PRIMARY KEY);
				CREATE TABLE children (id serial PRIMARY KEY, name text, parent_id `+c.foreign+` REFERENCES parents);
				INSERT INTO parents VALUES ('P', '`+c.stored+`'); INSERT INTO children (name, parent_id) VALUES ('C', '`+c.written+`')`,
				[]string{"parents", "children"}, cases{"the reference is read, followed and restored": func(w *world) {
					w.want(w.cells("children", "C", "parent_uid", "parent.name"), "@P|P")
					w.undo(w.admin, w.delete(w.admin, "parents", "P", tables.Cascade).did("delete P", "delete C")).did("create P", "create C")
					w.want(w.cells("children", "C", "parent_uid"), "@P")
				}})
		})
	}
}

func TestARoleThatDoesNotOwnTheTables(t *testing.T) {
	// asGuest goes on as a role that may use the teams and the journal, and nothing else.
	asGuest := func(w *world, sql string) {
		w.exec(`CREATE ROLE guest; GRANT ALL ON public.teams TO guest; GRANT USAGE ON SCHEMA remit TO guest; GRANT SELECT ON remit.journal TO guest;` +
			sql + "; SET LOCAL ROLE guest")
	}
	onAttached(t, `
		CREATE TABLE teams (id serial PRIMARY KEY, name text);
		CREATE TABLE players (team_id integer REFERENCES teams ON DELETE CASCADE);
		CREATE TABLE fans (team_id integer REFERENCES teams ON DELETE SET NULL);
		INSERT INTO teams (name) VALUES ('Ants'), ('Bees'), ('Cats');
		INSERT INTO players VALUES (1); INSERT INTO fans VALUES (2)`, []string{"teams"}, cases{
		"rows that it cannot read are still kept by restrict and nullify": func(w *world) {
			asGuest(w, "")
			w.delete(w.admin, "teams", "Ants", tables.Restrict).refused(fault.Conflict, "not attached")
			w.delete(w.admin, "teams", "Ants", tables.Nullify).refused(fault.Conflict, "not attached")
			w.delete(w.admin, "teams", "Bees", tables.Restrict).refused(fault.Conflict, "not attached")
			w.delete(w.admin, "teams", "Bees", tables.Nullify).did("delete Bees")
			w.delete(w.admin, "teams", "Cats", tables.Restrict).did("delete Cats")
		},
		"so are those that row-level security hides from it": func(w *world) {
			asGuest(w, "GRANT SELECT ON public.players TO guest; ALTER TABLE public.players ENABLE ROW LEVEL SECURITY")
			w.delete(w.admin, "teams", "Ants", tables.Restrict).refused(fault.Conflict, "not attached")
		},
		"the table's own policy refuses a row": func(w *world) {
			asGuest(w, "ALTER TABLE public.teams ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON public.teams USING (name < 'C')")
			w.want(w.list(w.admin, "teams", ""), "Ants Bees")
			w.update(w.admin, "teams", "Ants", set{"name": "Wasps"}).refused(fault.Forbidden, "row-level security")
		},
		"a privilege that it lacks is named": func(w *world) {
			asGuest(w, "REVOKE DELETE ON public.teams FROM guest")
			w.delete(w.admin, "teams", "Cats", tables.Restrict).refused(fault.Unavailable, "DELETE, but for what is locked, on public.teams")
		},
	})
}
