package attached

import (
	"fmt"
	"strings"
	"testing"

	"remit/web/webtest"
)

// own gives the team further tables, attaches those that are named, and returns an agent that may do anything unattended.
func own(t *testing.T, sql string, attached ...string) (*shop, *webtest.Client) {
	t.Helper()
	s := bareShop(t)
	s.sql(sql)
	s.grantAll()
	s.Apply(ownFile(attached, "", ""))
	return s, s.Agent("shop", "free")
}

// ownFile also has an agent called limited, whose role has rows as its limits, and whatever is in more.
func ownFile(attached []string, rows, more string) string {
	var tables, grants []string
	for _, name := range attached {
		tables, grants = append(tables, fmt.Sprintf("%s: {attach: shop.%[1]s}", name)), append(grants, `"`+name+`:*"`)
	}
	return fmt.Sprintf("app: shop\ntables: {%s}\nroles: {all: {grants: [%s]}, some: {grants: [%[2]s], rows: {%s}}}\n"+
		"agents: {free: {roles: [all], auto_approve: true}, limited: {roles: [some], auto_approve: true}}\n%s",
		strings.Join(tables, ", "), strings.Join(grants, ", "), rows, more)
}

func TestRestrictRefusesWhateverTheRule(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `
		CREATE TABLE firms (id serial PRIMARY KEY, name text UNIQUE, parent_id integer REFERENCES firms ON DELETE CASCADE);
		INSERT INTO firms (name) SELECT 'f' || i FROM generate_series(1, 30) i;
		UPDATE firms SET parent_id = id WHERE id = 30;
		CREATE TABLE known (id serial PRIMARY KEY, a integer REFERENCES firms ON DELETE CASCADE, b integer REFERENCES firms ON DELETE SET NULL,
			c integer DEFAULT 29 REFERENCES firms ON DELETE SET DEFAULT, d text REFERENCES firms (name) ON DELETE CASCADE);
		CREATE TABLE readable (LIKE known INCLUDING DEFAULTS, FOREIGN KEY (a) REFERENCES firms ON DELETE CASCADE,
			FOREIGN KEY (b) REFERENCES firms ON DELETE SET NULL, FOREIGN KEY (c) REFERENCES firms ON DELETE SET DEFAULT,
			FOREIGN KEY (d) REFERENCES firms (name) ON DELETE CASCADE);
		CREATE TABLE secret (LIKE known INCLUDING DEFAULTS, FOREIGN KEY (a) REFERENCES firms ON DELETE CASCADE,
			FOREIGN KEY (b) REFERENCES firms ON DELETE SET NULL, FOREIGN KEY (c) REFERENCES firms ON DELETE SET DEFAULT,
			FOREIGN KEY (d) REFERENCES firms (name) ON DELETE CASCADE) PARTITION BY HASH (id);
		CREATE TABLE secret_0 PARTITION OF secret FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE guarded (a integer REFERENCES firms ON DELETE CASCADE);
		ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
		INSERT INTO known (a, b, c, d) VALUES (1, 2, 3, 'f4');
		INSERT INTO readable (a, b, c, d) VALUES (5, 6, 7, 'f8');
		INSERT INTO secret (a, b, c, d) VALUES (9, 10, 11, 'f12');
		INSERT INTO guarded VALUES (13)`, "firms", "known")
	s.sql("REVOKE ALL ON secret, secret_0 FROM REMIT")
	remove := func(firm int, strategy string) *webtest.Response {
		return agent.Call("firms_delete", `{"uid": %q, "deleteStrategy": %q}`, s.uid(agent, "firms", fmt.Sprintf("name = 'f%d'", firm)), strategy)
	}
	all := contents("firms", "known", "readable", "secret", "guarded")
	before := s.value(all)
	for firm := 1; firm <= 13; firm++ {
		remove(firm, "restrict").Want(409, "is referred to by")
	}
	for _, firm := range []int{4, 5, 8, 9, 12, 13} {
		remove(firm, "nullify").Want(409, `\"cascade\"`)
	}
	agent.Call("applyChanges", `{"steps": [{"tool": "firms_delete", "arguments": {"uid": %q}}]}`, s.uid(agent, "firms", "name = 'f9'")).Want(409, "shop.secret")
	s.expect(all, before)

	for firm := 1; firm <= 3; firm++ {
		remove(firm, "nullify").Want(200, `"count":1`)
	}
	s.expect("SELECT (a, b, c, d) FROM known", "(,,,f4)")
	remove(4, "cascade").Want(200, `"count":2`)
	remove(14, "restrict").Want(200, `"count":1`)
	remove(30, "restrict").Want(200, `"count":1`)
}

func TestUndoingACreateTakesNoOtherRowWithIt(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `CREATE TABLE firms (id serial PRIMARY KEY, name text UNIQUE);
		CREATE TABLE sites (id serial PRIMARY KEY, firm text REFERENCES firms (name) ON DELETE CASCADE)`, "firms", "sites")
	created := agent.Call("firms_create", `{"values": {"name": "Acme"}}`).Want(200)
	s.sql("INSERT INTO sites (firm) VALUES ('Acme')")
	undo(agent, created).Want(409, "is now referred to")
	s.expect("SELECT count(*) FROM sites", "1")
}

func TestATeamsKeyToATableThatRemitMade(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Apply(`{app: a, tables: {firms: {columns: {name: text}}}, roles: {r: {grants: ["firms:*"]}}, agents: {g: {roles: [r], auto_approve: true}, h: {roles: [r]}}}`)
	agent := site.Agent("a", "g")
	firm := agent.Call("firms_create", `{"values": {"name": "Acme"}}`).Want(200).Text("result.row.uid")
	site.Exec("CREATE TABLE public.sites (firm uuid REFERENCES app_a.firms ON DELETE CASCADE); INSERT INTO public.sites SELECT uid FROM app_a.firms")
	agent.Call("firms_delete", `{"uid": %q}`, firm).Want(409, "public.sites")
	agent.Call("firms_delete", `{"uid": %q, "deleteStrategy": "nullify"}`, firm).Want(409, "public.sites")
	held := site.Agent("a", "h").Call("firms_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, firm).Want(202)
	site.Admin("a").Action(held.UID()).Want(200, "deletes 1 row of public.sites")
	site.WantValue("1", "SELECT count(*)::text FROM public.sites")
}

func TestRowsBeyondWhatIsAttachedAreShown(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `
		CREATE TABLE firms (id serial PRIMARY KEY, name text UNIQUE, act text);
		CREATE TABLE sites (firm text REFERENCES firms (name) ON UPDATE CASCADE ON DELETE CASCADE, id serial UNIQUE);
		CREATE TABLE rooms (site integer REFERENCES sites (id) ON DELETE CASCADE);
		CREATE TABLE scraps (n integer);
		INSERT INTO firms (name) VALUES ('Acme'); INSERT INTO sites (firm) VALUES ('Acme'), ('Acme'); INSERT INTO rooms VALUES (1), (1), (2);
		INSERT INTO scraps VALUES (1), (2), (3), (4);
		CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN EXECUTE NEW.act; RETURN NULL; END';
		CREATE TRIGGER act AFTER UPDATE OF act ON firms FOR EACH ROW EXECUTE FUNCTION act()`, "firms")
	s.Apply(strings.Replace(ownFile([]string{"firms"}, "", ""), "limited: {roles: [some], auto_approve: true}", "held: {roles: [all]}", 1))
	held, admin, firm := s.Agent("shop", "held"), s.Admin("shop"), s.uid(agent, "firms", "name = 'Acme'")
	all := contents("firms", "sites", "rooms", "scraps")
	before := s.value(all)
	for values, want := range map[string]string{
		`"name": "Other"`: "changes 2 rows of shop.sites",
		`"act": "DELETE FROM shop.scraps WHERE n > 1"`: "deletes 3 rows of shop.scraps",
		`"act": "UPDATE shop.scraps SET n = 0"`:        "changes 4 rows of shop.scraps",
		`"act": "TRUNCATE shop.scraps"`:                "may delete all rows of shop.scraps",
	} {
		admin.Action(held.Call("firms_update", `{"uid": %q, "values": {%s}}`, firm, values).Want(202).UID()).Want(200, want)
	}
	s.expect(all, before)
	agent.Call("firms_update", `{"uid": %q, "values": {"act": "INSERT INTO shop.scraps VALUES (5)"}}`, firm).Want(200)
	removal := held.Call("firms_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, firm).Want(202)
	admin.Action(removal.UID()).Want(200, "deletes 2 rows of shop.sites", "deletes 3 rows of shop.rooms")
	admin.Decide("approve", removal.UID(), "").Want(200, `"count":6`)
}

func TestATriggerThatSkipsARowIsNotCounted(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `
		CREATE TABLE books (id serial PRIMARY KEY, title text);
		CREATE TABLE notes (id serial PRIMARY KEY, title text, book_id integer REFERENCES books ON DELETE CASCADE);
		INSERT INTO books (title) VALUES ('b'); INSERT INTO notes (title, book_id) VALUES ('frozen', 1), ('loose', 1);
		CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER skip BEFORE UPDATE OR DELETE ON notes FOR EACH ROW WHEN (OLD.title = 'frozen') EXECUTE FUNCTION skip()`, "books", "notes")
	frozen, book := s.uid(agent, "notes", "title = 'frozen'"), s.uid(agent, "books", "title = 'b'")
	before := s.value(contents("books", "notes"))
	agent.Call("notes_update", `{"uid": %q, "values": {"title": "x"}}`, frozen).Want(409, "kept rows of notes from being changed")
	agent.Call("notes_delete", `{"uid": %q}`, frozen).Want(409, "kept rows of notes from being deleted")
	agent.Call("notes_update", `{"uids": [%q], "values": {"title": "x"}}`, frozen).Want(200, `"count":0`)
	for _, strategy := range []string{"cascade", "nullify"} {
		agent.Call("books_delete", `{"uid": %q, "deleteStrategy": %q}`, book, strategy).Want(409, "kept rows of notes")
	}
	s.expect(contents("books", "notes"), before)
	agent.Call("notes_update", `{"filter": "title IS NOT NULL", "values": {"title": "x"}}`).Want(200, `"count":1`)
}

func TestUndoRestoresWhatAListDoesNotTell(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `CREATE TABLE bags (id serial PRIMARY KEY, name text, items jsonb[], slots integer[], doc json, price money);
		INSERT INTO bags (items, slots, doc, price) VALUES (ARRAY['{"a": 1}'::jsonb, 'null', NULL, '[1]', '"s"'], '[0:1]={7,8}', '{"z":  1, "a": 2}', 1234.5)`, "bags")
	const all = "SELECT bags::text FROM bags"
	bag, before := s.uid(agent, "bags", "name IS NULL"), s.value(all)
	update := fmt.Sprintf(`{"tool": "bags_update", "arguments": {"uid": %q, "values": {%%s}}}`, bag)
	name, others := fmt.Sprintf(update, `"name": "n"`), fmt.Sprintf(update, `"items": [2], "slots": [1], "doc": 3, "price": 0.5`)
	removal := fmt.Sprintf(`{"tool": "bags_delete", "arguments": {"uid": %q}}`, bag)
	for _, steps := range []string{others, removal, name + "," + others, others + "," + removal, fmt.Sprintf(update, `"items": null`)} {
		undo(agent, agent.Call("applyChanges", `{"steps": [%s]}`, steps).Want(200)).Want(200)
		s.expect(all, before)
	}

	s.sql(`UPDATE bags SET items = ARRAY['1'::jsonb, 'null']`)
	before = s.value(all)
	agent.Call("bags_update", `{"uid": %q, "values": {"items": [1, null], "slots": [7, 8]}}`, bag).Want(200)
	s.expect(all, before)
}

func TestUndoRestoresALinkThatIsNotShown(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `CREATE TABLE firms (id serial PRIMARY KEY, name text);
		CREATE TABLE sites (id serial PRIMARY KEY, name text, firm_id integer REFERENCES firms ON DELETE SET NULL);
		INSERT INTO firms (name) VALUES ('Acme'), ('Other'); INSERT INTO sites (firm_id) VALUES (1)`, "firms", "sites")
	s.Apply(strings.Replace(ownFile([]string{"firms", "sites"}, "", ""), "attach: shop.sites", "attach: shop.sites, columns: [name]", 1))
	acme := s.uid(agent, "firms", "name = 'Acme'")
	agent.Call("firms_delete", `{"uid": %q}`, acme).Want(409, "other rows")
	deleted := agent.Call("firms_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, acme).Want(200)
	s.sql("UPDATE sites SET firm_id = 2")
	undo(agent, deleted).Want(409, "something else")
	s.sql("UPDATE sites SET firm_id = NULL")
	undo(agent, deleted).Want(200)
	s.expect("SELECT firm_id FROM sites", "1")
}

func TestAnApprovalRestsOnWhatATriggerCopies(t *testing.T) {
	t.Parallel()
	s, _ := own(t, `CREATE TABLE banks (iban text); INSERT INTO banks VALUES ('DE01');
		CREATE TABLE bills (id serial PRIMARY KEY, n integer); CREATE TABLE payouts (id serial PRIMARY KEY, iban text, note text);
		CREATE FUNCTION pay() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN INSERT INTO shop.payouts (iban, note) SELECT iban, clock_timestamp() FROM shop.banks; RETURN NULL; END';
		CREATE TRIGGER pay AFTER INSERT ON bills FOR EACH ROW EXECUTE FUNCTION pay()`, "bills", "payouts")
	s.Apply(strings.Replace(ownFile([]string{"bills", "payouts"}, "", ""), "limited: {roles: [some], auto_approve: true}", "held: {roles: [all]}", 1))
	admin, held := s.Admin("shop"), s.Agent("shop", "held").Call("bills_create", `{"values": {"n": 1}}`).Want(202).UID()
	s.sql("UPDATE banks SET iban = 'DE99'")
	admin.Decide("approve", held, "").Want(409, "stale")
	s.expect("SELECT count(*) FROM payouts", "0")
	admin.Decide("approve", held, `{"revision": 2}`).Want(200)
}

func TestATableThatAnEarlierVersionAttachedIsReadAgain(t *testing.T) {
	t.Parallel()
	s, agent := own(t, thingsSQL, "things")
	s.Exec(`UPDATE remit.apps SET version = version + 1,
		definition = regexp_replace(definition::text, ', *"text": *\{[^}]*\}|, *"edition": *2|, *"shape": *"[^"]*"', '', 'g')::jsonb`)
	s.WantValue("false", "SELECT (definition::text ~ 'edition')::text FROM remit.apps")
	const journal = "SELECT max(xmin::text::bigint) FROM pg_proc WHERE proname LIKE '%:journal'"
	before := s.value(journal)
	agent.On(s.Node()).Call("things_list", `{"filter": "email = 'BOB@example.com'"}`).Want(200, "bob@")
	if s.value(journal) == before {
		t.Error("the trigger's function is still the old one")
	}
}

func TestRowsBeyondWhatIsAttachedNeverGoUnattended(t *testing.T) {
	t.Parallel()
	s, agent := own(t, `CREATE TABLE firms (id serial PRIMARY KEY, name text);
		CREATE TABLE bills (firm_id integer REFERENCES firms ON DELETE CASCADE);
		INSERT INTO firms (name) VALUES ('large'), ('small');
		INSERT INTO bills SELECT 1 FROM generate_series(1, 10000); INSERT INTO bills VALUES (2)`, "firms")
	large, small := s.uid(agent, "firms", "name = 'large'"), s.uid(agent, "firms", "name = 'small'")
	agent.Call("firms_delete", `{"uid": %q}`, large).Want(409, "shop.bills")
	agent.Call("firms_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, large).Want(413, "10,000")
	agent.Call("firms_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, small).Want(202)
	s.sql("ALTER TABLE bills DROP CONSTRAINT bills_firm_id_fkey; CREATE FUNCTION sweep() RETURNS trigger LANGUAGE plpgsql AS " +
		"'BEGIN DELETE FROM shop.bills WHERE firm_id = OLD.id; RETURN NULL; END'; CREATE TRIGGER sweep AFTER DELETE ON firms FOR EACH ROW EXECUTE FUNCTION sweep()")
	agent.Call("firms_delete", `{"uid": %q}`, small).Want(202)
	s.expect("SELECT count(*) FROM bills", "10001")
}
