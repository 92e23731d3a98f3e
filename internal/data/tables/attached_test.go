package tables_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// onAttached runs cases on a team's own tables. attached is the app file's line for each, or just its name.
func onAttached(t *testing.T, sql string, attached []string, all cases) {
	t.Parallel()
	s := storage{sql: sql, schema: "public"}
	for _, table := range attached {
		if !strings.Contains(table, ":") {
			table += ": {attach: " + table + "}"
		}
		s.tables += "\n  " + table
	}
	w := newWorld(t, s)
	w.commit(func(w *world) {
		for _, table := range w.app.Tables {
			for row := range strings.FieldsSeq(w.list(w.admin, table.Name, "", firstColumn(table), "uid")) {
				name, uid, _ := strings.Cut(row, "|@")
				w.uids[name] = w.uid(uid)
			}
		}
	})
	w.runAll(all)
}

func TestTheTeamsOwnTypes(t *testing.T) {
	onAttached(t, `
		CREATE DOMAIN percent AS integer CHECK (VALUE BETWEEN 0 AND 100);
		CREATE TABLE things (id serial PRIMARY KEY, name text, small smallint, single real, wide float8, price money, fixed numeric(5, 2), code varchar(3),
			padded char(4), local timestamp, span interval, opens time, host inet, tags text[], counts integer[], raw json, share percent, photo bytea);
		INSERT INTO things (name, span, opens, host, padded, counts, raw, photo) VALUES
			('A', '10 days', '09:00', '10.0.0.10', 'ab', '[0:1]={1,2}', '{"b":  1, "b": 2}', '\x00ff'),
			('B', '2 days', '10:00', '10.0.0.9', 'ab c', NULL, NULL, NULL),
			('C', '48:00:00', NULL, '9.0.0.0/8', NULL, NULL, NULL, NULL)`, []string{"things"}, cases{
		"each comes back as it was given, also by undo": func(w *world) {
			for column, value := range map[string]string{
				"small": "-32768", "single": "0.1", "wide": "0.30000000000000004", "price": "1234.50", "fixed": "999.99", "code": "äöü",
				"local": "2026-03-29T02:30:00Z", "span": "1 mon 2 days", "opens": "23:59:59.5", "host": "10.0.0.1",
				"tags": `["a,b", "", null, "NULL"]`, "counts": "[[1, 2], [3, 4]]", "share": "100",
			} {
				w.try(column, func(w *world) {
					w.create(w.admin, "things", set{"name": "N", column: value}).ok()
					w.want(w.cells("things", "N", column), value)
					w.undo(w.admin, w.update(w.admin, "things", "N", set{column: null}).ok()).ok()
					w.want(w.cells("things", "N", column), value)
				})
			}
		},
		"what does not fit is refused by name, and never cut": func(w *world) {
			for column, value := range map[string]string{
				"small": "32768", "fixed": "1000", "code": "abcd", "span": "soon", "host": "10.0.0.256", "tags": `"a"`, "counts": `["x"]`, "share": "101",
			} {
				w.update(w.admin, "things", "A", set{column: value}).refused(fault.Invalid, "values."+column)
			}
			w.update(w.without("things", "small"), "things", "A", set{"small": "32768"}).refused(fault.Invalid, "A value of the row")
		},
		"each compares as its type, and not as its text": func(w *world) {
			for filter, want := range map[string]string{
				"span > '3 days'": "A", "span = '2 days'": "B C", "span >= 3_days": "A", "opens < '9:30'": "A", "host > '10.0.0.9'": "A", "padded = 'ab  '": "A",
			} {
				w.want(filter+": "+w.list(w.admin, "things", filter), filter+": "+want)
				w.want(w.update(w.limited("things", filter), "things", want, set{"small": "1"}).err, nil)
			}
			w.update(w.limited("things", "span < '3 days'"), "things", "B", set{"span": "100 hours"}).refused(fault.Forbidden, "outside")
			w.want(w.sorted(w.admin, "things", "", "span desc, host"), "A C B")
			w.wantPages(w.admin, "things", "span")
			w.want(w.figures(view(w.admin, "things"), question("", "max:span count_distinct:span max:host"), "", 1), "10 days|2|10.0.0.10")
		},
		"an undo restores what no cell shows": func(w *world) {
			const stored = "SELECT t FROM public.things t WHERE name = 'A'"
			before := w.value(stored)
			w.undo(w.admin, w.update(w.admin, "things", "A", set{"counts": "[3]", "raw": "1"}).ok()).ok()
			w.want(w.value(stored), before)
			w.undo(w.admin, w.delete(w.admin, "things", "A", tables.Restrict).ok()).ok()
			w.want(w.value(stored), before)
		},
		"a list that is set to what it reads as keeps its bounds": func(w *world) {
			w.update(w.admin, "things", "A", set{"counts": "[1, 2]"}).ok()
			w.want(w.value("SELECT counts FROM public.things WHERE name = 'A'"), "[0:1]={1,2}")
		},
	})
}

func TestTheTeamsOwnKeys(t *testing.T) {
	onAttached(t, `
		CREATE TABLE shops (name text, land text, n integer, PRIMARY KEY (land, n));
		CREATE TABLE sales (name text, land text, serial integer, shop integer, PRIMARY KEY (land, serial), FOREIGN KEY (land, shop) REFERENCES shops);
		CREATE TABLE pairs (name text, a text, b text, PRIMARY KEY (a, b));
		CREATE TABLE tickets (id serial PRIMARY KEY, name text);
		CREATE TABLE readings (name text, n integer);
		INSERT INTO shops VALUES ('Bonn', 'de', 1), ('Kiel', 'de', 2), ('Lyon', 'fr', 1);
		INSERT INTO sales VALUES ('S-1', 'de', 1, 1);
		INSERT INTO pairs VALUES ('P-1', 'a', 'bc'), ('P-2', 'ab', 'c'), ('P-3', 'MARKER', '');
		INSERT INTO readings VALUES ('R', 1), ('R', 1), ('R', 1), ('Q', 2), ('Q', NULL)`, []string{"shops", "sales", "pairs", "tickets", "readings"}, cases{
		"rows whose keys share a part, or read alike when joined, stay apart": func(w *world) {
			w.update(w.admin, "shops", "Lyon", set{"name": "Nice"}).did("update Lyon name Lyon>Nice")
			w.delete(w.admin, "pairs", "P-1", tables.Restrict).did("delete P-1")
			w.want(w.list(w.admin, "shops", "")+" "+w.list(w.admin, "pairs", ""), "Bonn Kiel Nice P-2 P-3")
			w.update(w.admin, "sales", "Bonn", set{"name": "x"}).refused(fault.NotFound)
		},
		"a node that has never read a row finds it": func(w *world) {
			w.update(policy.Authority(w.app.Clone()), "pairs", "P-2", set{"name": "x"}).did("update P-2 name P-2>x")
		},
		"a reference may share a part of the key, and not change it": func(w *world) {
			w.update(w.admin, "sales", "S-1", set{"shop_uid": "@Lyon"}).refused(fault.Invalid, "keys in common")
			w.update(w.admin, "sales", "S-1", set{"shop_uid": "@Kiel"}).did("update S-1 shop_uid @Bonn>@Kiel")
			w.update(w.admin, "sales", "S-1", set{"shop_uid": null}).did("update S-1 shop_uid @Kiel>NULL")
			w.want(w.value("SELECT s FROM public.sales s"), "(S-1,de,1,)")
		},
		"a key that is taken is a conflict": func(w *world) {
			w.create(w.admin, "shops", set{"name": "Ulm", "land": "de", "n": "1"}).refused(fault.Conflict, "land with n must be unique")
			w.create(w.without("shops", "n"), "shops", set{"name": "Ulm", "land": "de", "n": "1"}).refused(fault.Conflict, "clash").hides("land")
		},
		"a row that is made again cannot also be restored": func(w *world) {
			deleted := w.delete(w.admin, "shops", "Kiel", tables.Restrict).ok()
			w.exec("INSERT INTO public.shops VALUES ('Ulm', 'de', 2)")
			w.undo(w.admin, deleted).refused(fault.Conflict, "is there again")
		},
		"a call that is run again gives its rows the uids of its preview": func(w *world) {
			var preview action
			w.try("preview", func(w *world) { preview = w.create(w.admin, "tickets", set{"name": "T-1"}, set{"name": "T-2"}).ok() })
			again := w.act(w.admin, func(s tables.Session) (int, error) {
				s.Shown = tables.ShownIn(delta.Net(preview.writes))
				return 2, w.insert(s, view(w.admin, "tickets"), set{"name": "T-1"}, set{"name": "T-2"})
			}).ok()
			w.want(again.writes[0].UID, preview.writes[0].UID)
			w.want(again.writes[1].UID, preview.writes[1].UID)
		},
		"pages follow the key, unless a part of it is hidden": func(w *world) {
			w.want(w.sorted(w.admin, "shops", "", ""), "Bonn Kiel Lyon")
			w.wantPages(w.admin, "shops", "n desc")
			hiding := w.without("pairs", "a")
			w.want(w.sorted(hiding, "pairs", "", ""), w.sorted(hiding, "pairs", "", "uid"))
			w.wantPages(hiding, "pairs", "")
		},
		"a table with no key gives equal rows once each, and is never written": func(w *world) {
			w.want(w.sorted(w.admin, "readings", "", "n desc", "name", "n"), "Q|2 R|1 R|1 R|1 Q|NULL")
			w.wantPages(w.admin, "readings", "n desc", "name", "n")
			w.want(len(tables.Triggers(w.app, w.app.Table("readings"))), 0)
			w.update(w.admin, "readings", "R", set{"n": "2"}).refused(fault.Forbidden)
		},
	})
}

// unrecorded runs a write, and says what it did where the journal does not see.
func (w *world) unrecorded(access *policy.Access, write func(tables.Session) error) (string, action) {
	var lines []string
	a := w.act(access, func(s tables.Session) (int, error) {
		cascades, err := s.Cascades(w.Context(), access)
		w.must(err)
		if err := write(s); err != nil {
			return 0, err
		}
		if err := cascades.Settle(w.Context()); err != nil {
			return 0, err
		}
		reached, err := cascades.Unrecorded(w.Context())
		for _, r := range reached {
			lines = append(lines, fmt.Sprintf("%s (%d)", r.Text, r.Rows))
		}
		return 0, err
	})
	return strings.Join(lines, " "), a
}

func TestTheTeamsOwnRules(t *testing.T) {
	cascading := func(w *world, name string) func(tables.Session) error {
		return func(s tables.Session) error {
			_, err := s.Delete(w.Context(), view(w.admin, "teams"), w.uid(name), tables.Cascade)
			return err
		}
	}
	onAttached(t, `
		CREATE TABLE teams (id serial PRIMARY KEY, name text, size integer CONSTRAINT positive CHECK (size > 0));
		CREATE TABLE players (id serial PRIMARY KEY, name text, team_id integer REFERENCES teams ON DELETE CASCADE);
		CREATE TABLE fans (id serial PRIMARY KEY, name text, team_id integer REFERENCES teams ON DELETE SET NULL);
		CREATE TABLE agents (id serial PRIMARY KEY, name text, team_id integer REFERENCES teams ON DELETE SET NULL);
		CREATE TABLE trophies (id serial PRIMARY KEY, name text, team_id integer REFERENCES teams ON DELETE CASCADE);
		CREATE TABLE outside (team_id integer REFERENCES teams ON DELETE CASCADE);
		CREATE TABLE debts (team_id integer REFERENCES teams);
		INSERT INTO teams (name) VALUES ('Ants'), ('Bees'), ('Cats'), ('Dogs'), ('Eels');
		INSERT INTO players (name, team_id) VALUES ('Pat', 1);
		INSERT INTO fans (name, team_id) VALUES ('Fay', 1);
		INSERT INTO trophies (name, team_id) VALUES ('Cup', 2);
		INSERT INTO outside VALUES (3), (3);
		INSERT INTO debts VALUES (4);
		INSERT INTO agents (name, team_id) VALUES ('Sam', 5)`,
		[]string{"teams", "players", "fans", "trophies: {attach: trophies, read_only: true}", "scouts: {attach: agents, columns: [name]}"}, cases{
			"restrict holds where the database would cascade": func(w *world) {
				w.delete(w.admin, "teams", "Ants", tables.Restrict).refused(fault.Conflict, "1 row of players", "1 row of fans")
				w.delete(w.admin, "teams", "Cats", tables.Restrict).refused(fault.Conflict, "not attached")
				w.delete(w.admin, "teams", "Eels", tables.Restrict).refused(fault.Conflict, "other rows")
			},
			"nullify keeps the rows that the database would delete": func(w *world) {
				w.delete(w.admin, "teams", "Ants", tables.Nullify).did("delete Ants", "update Pat team_uid @Ants>NULL", "update Fay team_uid @Ants>NULL")
				w.delete(w.admin, "teams", "Cats", tables.Nullify).refused(fault.Conflict, `Only deleteStrategy "cascade"`)
			},
			"cascade follows each key's rule, and the journal sees it": func(w *world) {
				before := w.everyRow()
				deleted := w.delete(w.admin, "teams", "Ants", tables.Cascade).did("delete Ants", "delete Pat", "update Fay team_uid @Ants>NULL")
				w.want(deleted.count, 2)
				w.undo(w.admin, deleted).ok()
				w.want(w.everyRow(), before)
				w.delete(w.as(catalog.Role{Grants: []string{"teams:*", "fans:*"}}), "teams", "Ants", tables.Cascade).refused(fault.Forbidden).hides("players")
			},
			"an undo restores a link that is not shown": func(w *world) {
				w.undo(w.admin, w.delete(w.admin, "teams", "Eels", tables.Nullify).ok()).ok()
				w.want(w.value("SELECT team_id FROM public.agents"), "5")
			},
			"but not over another's": func(w *world) {
				deleted := w.delete(w.admin, "teams", "Eels", tables.Nullify).ok()
				w.exec("UPDATE public.agents SET team_id = 1")
				w.undo(w.admin, deleted).refused(fault.Conflict, "refer to something else")
			},
			"nothing cascades into a table that is read-only": func(w *world) {
				w.delete(w.admin, "teams", "Bees", tables.Cascade).refused(fault.Forbidden, "read-only")
				w.delete(w.admin, "teams", "Bees", tables.Nullify).refused(fault.Forbidden, "read-only")
			},
			"what cascades beyond the app is counted": func(w *world) {
				said, a := w.unrecorded(w.admin, cascading(w, "Cats"))
				a.did("delete Cats")
				w.want(said, "A cascade or trigger deletes 2 rows of public.outside, which is not attached. (2)")
				said, _ = w.unrecorded(w.admin, cascading(w, "Ants"))
				w.want(said, "")
			},
			"a key from beyond the app keeps its row": func(w *world) {
				w.delete(w.admin, "teams", "Dogs", tables.Cascade).refused(fault.Conflict, "not attached").hides("debts")
			},
			"a check is quoted only to those who see its columns": func(w *world) {
				w.update(w.admin, "teams", "Ants", set{"size": "0"}).refused(fault.Invalid, "values.size", "positive", "size > 0")
				w.update(w.without("teams", "size"), "teams", "Ants", set{"size": "0"}).refused(fault.Invalid, "check constraints").hides("size", "positive")
			},
			"a table that has changed under Remit is unavailable": func(w *world) {
				w.exec("ALTER TABLE public.teams DROP size")
				_, _, err := w.page(view(w.admin, "teams"), w.query(view(w.admin, "teams"), "", "name desc"))
				w.refused(err, fault.Unavailable, "has changed")
			},
			"a write for another app is not taken for this one's": func(w *world) {
				w.act(w.admin, func(tables.Session) (int, error) {
					w.exec("SET LOCAL remit.app = '" + missing + "'; UPDATE public.teams SET size = 1")
					return 0, nil
				}).did()
			},
			"detaching leaves no trigger behind": func(w *world) {
				const ours = "SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'remit%'"
				w.want(w.value(ours), "4")
				w.must(tables.RunTriggerSQL(w.Context(), w.tx, tables.TriggerSQL("", w.app, &catalog.App{})))
				w.must(tables.DropSchema(w.Context(), w.tx, w.app))
				w.want(w.value(ours)+" "+w.value("SELECT count(*) FROM public.teams"), "0 5")
			},
		})
}

func TestTheTeamsOwnTriggers(t *testing.T) {
	onAttached(t, `
		CREATE TABLE accounts (id serial PRIMARY KEY, name text, balance integer DEFAULT 0, version integer DEFAULT 1,
			doubled integer GENERATED ALWAYS AS (balance * 2) STORED);
		CREATE TABLE payments (id serial PRIMARY KEY, name text UNIQUE, account_id integer REFERENCES accounts, amount integer);
		CREATE TABLE ledger (id serial PRIMARY KEY, name text);
		CREATE TABLE trail (line text);
		INSERT INTO accounts (name) VALUES ('Cash'), ('Frozen');
		INSERT INTO ledger (name) VALUES ('Opening');
		CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF OLD.name = 'Frozen' THEN RETURN NULL; END IF;
			IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
			IF NEW.balance < 0 THEN RAISE 'account % is overdrawn', NEW.name; END IF;
			IF NEW.name = 'audited' THEN INSERT INTO public.trail VALUES ('x'); END IF;
			IF NEW.name = 'wiped' THEN DELETE FROM public.ledger; END IF;
			NEW.version := OLD.version + 1;
			RETURN NEW;
		END $$;
		CREATE TRIGGER guard BEFORE UPDATE OR DELETE ON accounts FOR EACH ROW EXECUTE FUNCTION guard();
		CREATE FUNCTION book() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE public.accounts SET balance = balance + coalesce(NEW.amount, 0) - coalesce(OLD.amount, 0) WHERE id = coalesce(NEW.account_id, OLD.account_id);
			RETURN NULL;
		END $$;
		CREATE TRIGGER book AFTER INSERT OR UPDATE OR DELETE ON payments FOR EACH ROW EXECUTE FUNCTION book()`,
		[]string{"accounts", "payments", "ledger: {attach: ledger, read_only: true}"}, cases{
			"what the database sets is journaled, and is not the caller's doing": func(w *world) {
				access := w.as(catalog.Role{Grants: []string{"accounts:*"}, Readonly: map[string][]string{"accounts": {"version"}}})
				a := w.update(access, "accounts", "Cash", set{"balance": "5"}).did("update Cash balance 0>5 version 1>2 doubled 0>10")
				w.want(fmt.Sprint(a.writes[0].Deliberate()), fmt.Sprint([]catalog.ID{w.app.Table("accounts").Column("balance").ID}))
			},
			"a counter does not stand in the way of an undo": func(w *world) {
				a := w.update(w.admin, "accounts", "Cash", set{"balance": "5"}).ok()
				w.update(w.admin, "accounts", "Cash", set{"name": "Till"}).ok()
				w.undo(w.admin, a).ok()
				w.want(w.cells("accounts", "Cash", "name", "balance", "doubled"), "Till|0|0")
			},
			"a total that a trigger keeps is taken back once": func(w *world) {
				paid := w.create(w.admin, "payments", set{"name": "P", "account_uid": "@Cash", "amount": "7"}).
					did("create P", "update Cash balance 0>7 version 1>2 doubled 0>14")
				undo := w.undo(w.admin, paid).ok()
				w.want(w.cells("accounts", "Cash", "balance"), "0")
				w.undo(w.admin, undo).ok()
				w.want(w.cells("accounts", "Cash", "balance")+" "+w.cells("payments", "P", "amount"), "7 7")
			},
			"also where a unique value has to be handed back": func(w *world) {
				payments := view(w.admin, "payments")
				w.create(w.admin, "payments", set{"name": "P", "account_uid": "@Cash", "amount": "1"}, set{"name": "Q", "account_uid": "@Cash", "amount": "2"}).ok()
				a := w.act(w.admin, func(s tables.Session) (int, error) {
					w.must(w.change(s, payments, "P", set{"name": "O", "amount": "10"}))
					return 0, w.change(s, payments, "Q", set{"name": "P", "amount": "20"})
				}).ok()
				w.undo(w.admin, a).ok()
				w.want(w.cells("accounts", "Cash", "balance")+" "+w.list(w.admin, "payments", "", "uid", "name", "amount"), "3 @P|P|1 @Q|Q|2")
			},
			"a trigger's write needs the caller's grant": func(w *world) {
				access := w.as(catalog.Role{Grants: []string{"payments:*", "accounts:get"}})
				w.create(access, "payments", set{"name": "P", "account_uid": "@Cash", "amount": "7"}).refused(fault.Forbidden, "update rows of accounts")
			},
			"a write that a trigger passes over is refused": func(w *world) {
				w.update(w.admin, "accounts", "Cash Frozen", set{"balance": "1"}).refused(fault.Conflict, "from being changed")
				w.delete(w.admin, "accounts", "Frozen", tables.Restrict).refused(fault.Conflict, "from being deleted")
			},
			"a trigger's words reach only a caller from whom nothing is hidden": func(w *world) {
				overdrawn := set{"balance": "-1"}
				w.update(w.as(catalog.Role{Grants: w.everything()}), "accounts", "Cash", overdrawn).refused(fault.Invalid, "Cash is overdrawn")
				w.update(w.as(catalog.Role{Grants: []string{"accounts:*"}, Redact: map[string][]string{"accounts": {"name"}}}), "accounts", "Cash", overdrawn).
					refused(fault.Invalid, "A trigger").hides("Cash")
			},
			"a trigger may add to a trail, but not delete from a table that is read-only": func(w *world) {
				renaming := func(name string) func(tables.Session) error {
					return func(s tables.Session) error { return w.change(s, view(w.admin, "accounts"), "Cash", set{"name": name}) }
				}
				said, a := w.unrecorded(w.admin, renaming("audited"))
				a.ok()
				w.want(said, "A trigger adds 1 row to public.trail, where Remit keeps no record. An undo leaves what was added. (0)")
				_, a = w.unrecorded(w.admin, renaming("wiped"))
				a.refused(fault.Forbidden, "delete rows of ledger", "read-only")
			},
		})
}
