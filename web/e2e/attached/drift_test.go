package attached

import (
	"errors"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/web/webtest"
)

const peopleSQL = `
	CREATE TYPE rank AS ENUM ('low');
	CREATE TABLE people (id serial PRIMARY KEY, name varchar(20), email text, pay integer, region text, rank rank);
	CREATE TABLE notes (id serial PRIMARY KEY, person_id integer REFERENCES people ON DELETE CASCADE, body text);
	INSERT INTO people (name, email, pay, region) VALUES ('Ada', 'ada@example.com', 70, 'north'), ('Bob', 'bob@example.com', 80, 'south');
	INSERT INTO notes (person_id, body) VALUES (1, 'kind')`

const peopleFile = `
app: shop
tables:
  people: {attach: shop.people}
  notes: {attach: shop.notes}
roles:
  all: {grants: ["people:*", "notes:*", "analysis:sql", "tools:*", "people:raise"]}
  clerk: {grants: ["people:*", "notes:*", "analysis:sql", "approvals:decide", "log:read", "people:raise"], redact: {people: [pay]}}
  scribe: {grants: ["notes:*"]}
agents:
  free: {roles: [all], auto_approve: true}
  held: {roles: [all]}
  clerk: {roles: [clerk], auto_approve: true}
  scribe: {roles: [scribe], auto_approve: true}
endpoints:
  raise:
    action: people:raise
    expose: {tool: raise, description: Raise all pay., risk: moderate}
    script: |
      def handle(input):
          for person in db.list("people"):
              db.update("people", person["uid"], {"pay": 99})
`

// marker stands in columns that have yet to be accepted.
const marker = "MARKER"

// staffed attaches people and notes. Each pair of edits is a text of the app file and what replaces it.
func staffed(t *testing.T, edits ...string) (s *shop, agent *webtest.Client, ada string) {
	t.Helper()
	t.Parallel()
	s = bareShop(t)
	s.sql(peopleSQL)
	s.grantAll()
	s.Apply(strings.NewReplacer(edits...).Replace(peopleFile))
	agent = s.Agent("shop", "free")
	return s, agent, s.uid(agent, "people", "name = 'Ada'")
}

// accept takes people as it now is.
func (s *shop) accept() {
	s.T.Helper()
	_, err := s.change("shop", apps.Attachment{Relations: []string{"shop.people"}, Source: s.App("shop").Table("people").Database(), Accept: true}.Edit)
	s.Must(err)
}

// noticed returns people once Remit has looked at it.
func (s *shop) noticed() *catalog.Table {
	s.T.Helper()
	s.Must(s.Apps.NoticeAll(s.T.Context()))
	return s.App("shop").Table("people")
}

const changed = "schema has changed"

func TestANewColumnIsHiddenUntilAccepted(t *testing.T) {
	s, agent, ada := staffed(t)
	held, admin, browser := s.Agent("shop", "held"), s.Admin("shop"), s.SignIn("admin@example.com")
	bob := s.uid(agent, "people", "name = 'Bob'")
	before := held.Call("people_update", `{"uid": %q, "values": {"name": "Ann"}}`, ada).Want(202)
	s.sql(`ALTER TABLE people ADD secret text CHECK (secret <> name); UPDATE people SET secret = 'MARKER' || id;
		CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not for %', OLD.secret; END $$;
		CREATE TRIGGER tell BEFORE UPDATE ON people FOR EACH ROW WHEN (NEW.name = 'X') EXECUTE FUNCTION tell()`)

	hidden := func(r *webtest.Response) { t.Helper(); r.Lacks(marker, "secret") }
	hidden(agent.Call("people_list", `{}`).Want(200, "Ada"))
	hidden(agent.Do("GET", "/shop/agent/tools", "").Want(200, "people_delete"))
	hidden(agent.Call("summarize", `{"table": "people"}`).Want(200))
	hidden(agent.Call("runQuery", `{"sql": "SELECT * FROM people"}`).Want(200, "Ada"))
	hidden(agent.Call("people_update", `{"uid": %q, "values": {"name": "X"}}`, ada).Want(422))
	hidden(agent.Call("people_update", `{"uid": %q, "values": {"name": "MARKER1"}}`, ada).Want(422))
	agent.Call("people_list", `{"filter": "secret != ''"}`).Want(422, "no column")
	agent.Call("runQuery", `{"sql": "SELECT secret FROM people"}`).Want(422)
	hidden(admin.Decide("approve", before.UID(), "").Want(200))

	deletion := held.Call("people_delete", `{"uid": %q}`, bob).Want(202)
	hidden(admin.Action(deletion.UID()).Want(200, "Bob").Lacks("part_hidden"))
	for _, path := range []string{"/autopilot", "/apps/shop/tables/people", "/apps/shop/tables/people/export"} {
		browser.Get(path).Want(200, "Bob").Lacks(marker)
	}
	admin.Decide("approve", deletion.UID(), "").Want(200)
	hidden(admin.Decide("undo", deletion.UID(), "").Want(200))
	s.expect("SELECT secret FROM people WHERE name = 'Bob'", "MARKER2")

	browser.Get("/autopilot/notifications").Want(200, "The schema of people has changed", "secret (text) was added")
	s.WantValue("1", "SELECT count(*) FROM remit.notifications")
	var logged strings.Builder
	log := s.Apps.LogDrift(slog.New(slog.NewTextHandler(&logged, nil)))
	s.Must(errors.Join(log(t.Context()), log(t.Context())))
	webtest.Same(t, strings.Count(logged.String(), "secret (text) was added"), 1)
	scraped := httptest.NewRecorder()
	s.Metrics.Handler().ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	webtest.Same(t, strings.Contains(scraped.Body.String(), "\nremit_drifted_tables 1\n"), true)
	browser.Get("/apps/shop/tables").Want(200, "schema changed")
	browser.Get("/apps/shop/tables/people/design").Want(200, "secret (text) was added", "tools work as before").
		Press("Accept the difference…", "hide", "clerk").Want(200, "Nothing has changed yet").Press("Make this change").Want(200, "Saved")
	agent.Call("people_list", `{}`).Want(200, "MARKER1")
	clerk := s.Agent("shop", "clerk")
	hidden(clerk.Call("people_list", `{}`).Want(200))

	s.sql("ALTER TABLE people DROP secret; ALTER TABLE notes DISABLE TRIGGER remit_journal")
	agent.Call("runQuery", `{"sql": "SELECT secret FROM people"}`).Want(503, changed)
	clerk.Call("runQuery", `{"sql": "SELECT secret FROM people"}`).Want(422).Lacks(changed)
	agent.Call("runQuery", `{"sql": "SELECT 1 FROM notes"}`).Want(503, changed)
}

func TestANewRequiredColumnIsSaidToStopCreates(t *testing.T) {
	s, agent, ada := staffed(t)
	s.sql("ALTER TABLE people ADD secret text NOT NULL DEFAULT 'MARKER'; ALTER TABLE people ALTER secret DROP DEFAULT")
	agent.Call("people_create", `{"values": {"name": "Cy"}}`).Want(503, changed, "no default").Lacks("secret")
	undo(agent, agent.Call("people_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, ada).Want(200)).Want(200)
	s.expect("SELECT secret FROM people WHERE id = 1", marker)
	s.accept()
	agent.Call("people_create", `{"values": {"name": "Cy", "secret": "s"}}`).Want(200)
}

func TestHarmlessChangesGoOn(t *testing.T) {
	s, agent, ada := staffed(t)
	earlier := agent.Call("people_update", `{"uid": %q, "values": {"pay": 71}}`, ada).Want(200)
	waiting := s.Agent("shop", "held").Call("people_update", `{"uid": %q, "values": {"region": "east"}}`, ada).Want(202)
	s.sql("ALTER TYPE rank ADD VALUE 'high'")
	s.sql(`ALTER TABLE people ALTER id TYPE bigint, ALTER pay TYPE bigint, ALTER name TYPE text, ALTER email SET NOT NULL, ADD CHECK (pay > 0);
		CREATE INDEX ON people (name)`)
	s.Admin("shop").Decide("approve", waiting.UID(), "").Want(200)
	undo(agent, earlier).Want(200)
	agent.Call("people_update", `{"uid": %q, "values": {"rank": "high", "pay": 9007199254740993}}`, ada).Want(200, "9007199254740993")
	if drift := s.noticed().Source.Drift; drift != nil {
		t.Errorf("the drift is %q", drift)
	}
	s.WantValue("0", "SELECT count(*) FROM remit.notifications")
}

func TestAValueThatWasJustAddedToAnEnumIsTaken(t *testing.T) {
	s, agent, ada := staffed(t)
	s.sql("ALTER TYPE rank ADD VALUE 'high'")
	agent.Call("people_update", `{"uid": %q, "values": {"rank": "high"}}`, ada).Want(200)
}

func TestAChangedColumnIsWithdrawnAlone(t *testing.T) {
	for name, migration := range map[string]string{
		"dropped":  "ALTER TABLE people DROP pay",
		"renamed":  "ALTER TABLE people RENAME pay TO wage",
		"retyped":  "ALTER TABLE people ALTER pay TYPE text",
		"replaced": "ALTER TABLE people DROP pay; ALTER TABLE people ADD pay integer DEFAULT 5",
	} {
		t.Run(name, func(t *testing.T) {
			s, agent, ada := staffed(t, "endpoints:", "members: {cy@example.com: {roles: [clerk]}}\nendpoints:")
			held, clerk, admin := s.Agent("shop", "held"), s.Agent("shop", "clerk"), s.Admin("shop")
			earlier := agent.Call("people_update", `{"uid": %q, "values": {"pay": 7171}}`, ada).Want(200)
			raise := held.Call("people_update", `{"uid": %q, "values": {"pay": 7272}}`, ada).Want(202)
			script := held.Call("raise", `{}`).Want(202)
			move := held.Call("people_update", `{"uid": %q, "values": {"region": "east"}}`, ada).Want(202)
			s.sql(migration)

			agent.Call("people_get", `{"uid": %q}`, ada).Want(200, "Ada").Lacks("pay", "wage")
			for _, call := range [][2]string{
				{"people_list", `{"filter": "pay > 1"}`}, {"people_list", `{"sort": "pay"}`}, {"people_list", `{"fields": ["pay"]}`},
				{"notes_list", `{"filter": "person.pay > 1"}`}, {"people_create", `{"values": {"pay": 1}}`},
				{"people_update", `{"filter": "name = 'Ada'", "compute": {"pay": "pay + 1"}}`},
				{"aggregateRecords", `{"table": "people", "metrics": [{"op": "sum", "column": "pay"}]}`},
				{"applyChanges", `{"steps": [{"tool": "people_create", "arguments": {"values": {"pay": 1}}}]}`},
			} {
				agent.Call(call[0], "%s", call[1]).Want(503, `"unavailable"`, changed)
				clerk.Call(call[0], "%s", call[1]).Want(422).Lacks(changed)
			}
			clerk.Call("raise", `{}`).Want(503, changed).Lacks("pay")
			undo(agent, earlier).Want(503, changed)
			for _, waiting := range []*webtest.Response{raise, script} {
				admin.Decide("approve", waiting.UID(), "").Want(503, changed)
				held.Outcome(waiting.UID()).Want(200, `"pending"`)
			}
			admin.Decide("approve", move.UID(), "").Want(200)
			s.Must(s.Auth.SetPassword(t.Context(), audit.Actor{}, "cy@example.com", webtest.Password))
			s.SignIn("cy@example.com").Get("/autopilot/actions/" + earlier.UID()).Want(200).Lacks("7171")

			// Saving a role keeps what it says of a withdrawn column, and so does applying the file.
			browser := s.SignIn("admin@example.com")
			browser.Get("/autopilot/actions/"+raise.UID()).Want(200, changed).Lacks("hidden from you")
			browser.Get("/apps/shop/roles/clerk").Press("Save role", "description", "Files things").Want(200, "Saved")
			webtest.Same(t, strings.Join(s.App("shop").Role("clerk").Redact["people"], " "), "pay")
			webtest.Same(t, len(s.Apply(peopleFile).Table("people").WithdrawnColumns), 1)

			s.accept()
			clerk.Call("people_get", `{"uid": %q}`, ada).Want(200).Lacks("pay", "wage")
			if name == "renamed" {
				admin.Decide("approve", raise.UID(), "").Want(409, "stale") // the row has moved
				admin.Decide("approve", raise.UID(), `{"revision": 2}`).Want(200)
				s.expect("SELECT wage FROM people WHERE id = 1", "7272")
			}
		})
	}
}

func TestWhatGuardsAColumnPassesToTheNextOfItsName(t *testing.T) {
	for name, migrations := range map[string][]string{
		"renamed, and added at once":  {"ALTER TABLE people RENAME pay TO wage; ALTER TABLE people ADD pay text DEFAULT 'MARKER'"},
		"renamed, and added later":    {"ALTER TABLE people RENAME pay TO wage", "ALTER TABLE people ADD pay text DEFAULT 'MARKER'"},
		"dropped, and added later":    {"ALTER TABLE people DROP pay", `ALTER TABLE people ADD "Pay" text DEFAULT 'MARKER'`},
		"dropped, for another's sake": {"UPDATE people SET region = 'MARKER'; ALTER TABLE people DROP pay; ALTER TABLE people RENAME region TO pay"},
	} {
		t.Run(name, func(t *testing.T) {
			s, agent, _ := staffed(t)
			for _, migration := range migrations {
				s.sql(migration)
				agent.Call("people_list", `{}`).Want(200).Lacks(marker)
				s.accept()
			}
			agent.Call("people_list", `{}`).Want(200, marker)
			s.Agent("shop", "clerk").Call("people_list", `{}`).Want(200, "Ada").Lacks(marker, "wage")
		})
	}
}

func TestUndoingADeleteFollowsColumnsByIdentity(t *testing.T) {
	s, agent, _ := staffed(t)
	s.sql("ALTER TABLE people ADD secret text DEFAULT 'MARKER', ADD brief text DEFAULT 'x'")
	deleted := agent.Call("people_delete", `{"uid": %q}`, s.uid(agent, "people", "name = 'Bob'")).Want(200)
	s.sql("ALTER TABLE people RENAME secret TO old; ALTER TABLE people ADD secret text, DROP brief")
	s.noticed()
	s.sql("ALTER TABLE people RENAME email TO mail; ALTER TABLE people RENAME old TO older; ALTER TABLE people ADD email text")
	undo(agent, deleted).Want(503, changed)
	s.accept()
	undo(agent, deleted).Want(200)
	s.expect("SELECT (mail, email, older, secret) FROM people WHERE id = 2", "(bob@example.com,,MARKER,)")
}

func TestUndoingACreateKeepsWhatAnUnacceptedColumnHolds(t *testing.T) {
	s, agent, _ := staffed(t)
	cy := agent.Call("people_create", `{"values": {"name": "Cy"}}`).Want(200)
	di := agent.Call("people_create", `{"values": {"name": "Di"}}`).Want(200)
	ed := agent.Call("people_create", `{"values": {"name": "Ed"}}`).Want(200)
	s.sql(`ALTER TABLE people ADD iban text, ADD level numeric(4, 1) DEFAULT 1, ADD token uuid DEFAULT gen_random_uuid();
		UPDATE people SET iban = 'MARKER' WHERE name = 'Cy'; UPDATE people SET level = 2 WHERE name = 'Di'`)
	s.noticed()
	undo(agent, cy).Want(409, "yet to accept").Lacks(marker, "iban")
	undo(agent, di).Want(409, "yet to accept")
	undo(agent, ed).Want(200)
	s.expect("SELECT string_agg(name, ' ' ORDER BY name) FROM people", "Ada Bob Cy Di")
}

func TestUndoingADeleteWritesNoOldValueToARetypedColumn(t *testing.T) {
	s, agent, _ := staffed(t, "{attach: shop.people}", "{attach: shop.people, columns: [id, name, email, pay]}")
	s.sql("INSERT INTO people (name) VALUES ('Cy')")
	bob := agent.Call("people_delete", `{"uid": %q}`, s.uid(agent, "people", "name = 'Bob'")).Want(200)
	cy := agent.Call("people_delete", `{"uid": %q}`, s.uid(agent, "people", "name = 'Cy'")).Want(200)
	s.sql("ALTER TABLE people ALTER region TYPE bytea USING sha256(region::bytea)")
	s.noticed()
	undo(agent, bob).Want(409, "retyped")
	undo(agent, cy).Want(200)
	s.expect("SELECT string_agg(name, ' ' ORDER BY name) FROM people", "Ada Cy")
}

func TestATableIsWithdrawnIfItMustBe(t *testing.T) {
	const moved, back = "ALTER TABLE people RENAME region TO zone", "ALTER TABLE people RENAME zone TO region"
	for name, c := range map[string]struct {
		edits       []string
		spoil, mend string
	}{
		"its key":     {nil, "ALTER TABLE people RENAME id TO no", "ALTER TABLE people RENAME no TO id"},
		"its trigger": {nil, "ALTER TABLE people DISABLE TRIGGER remit_journal", "ALTER TABLE people ENABLE TRIGGER remit_journal"},
		"its name":    {nil, "ALTER TABLE people RENAME TO folk", "ALTER TABLE folk RENAME TO people"},
		"a row limit": {[]string{"redact:", `rows: {people: "region = 'north'"}, redact:`}, moved, back},
		"a rule":      {[]string{"endpoints:", `rules: {south: {table: people, when: "old.region = 'south'", refuse: No.}}` + "\nendpoints:"}, moved, back},
	} {
		t.Run(name, func(t *testing.T) {
			s, agent, ada := staffed(t, c.edits...)
			held, admin := s.Agent("shop", "held"), s.Admin("shop")
			waiting := held.Call("people_update", `{"uid": %q, "values": {"name": "Ann"}}`, ada).Want(202)
			s.sql(c.spoil)
			agent.Call("people_list", `{}`).Want(503, `"unavailable"`, changed)
			agent.OverMCP().Call("people_get", `{"uid": %q}`, ada).Want(503, changed)
			agent.Call("summarize", `{"table": "people"}`).Want(503, changed)
			agent.Call("notes_list", `{"fields": ["person.name"]}`).Want(503, changed)
			agent.Call("raise", `{}`).Want(503, changed)
			agent.Call("notes_list", `{}`).Want(200, "kind")
			agent.Do("GET", "/shop/agent/tools", "").Want(200, "notes_list").Lacks("people_list")
			s.Agent("shop", "scribe").Call("people_list", `{}`).Want(404).Lacks(changed)
			admin.Decide("approve", waiting.UID(), "").Want(503, changed)
			s.SignIn("admin@example.com").Get("/apps/shop/tables/people/design").Want(200, "table is withdrawn")

			s.sql(c.mend)
			agent.Call("people_list", `{}`).Want(200, "Ada")
			admin.Decide("approve", waiting.UID(), "").Want(200)
		})
	}
}

func TestARowLimitThroughAReferenceWithdrawsItsOwnTable(t *testing.T) {
	s, agent, _ := staffed(t, `["notes:*"]}`, `["notes:*", "memos:*"], rows: {notes: "person.region != 'north'", memos: "person.region != 'north'"}}`,
		"roles:\n", "  memos: {columns: {person_uid: {type: reference, table: people}}}\nroles:\n")
	scribe := s.Agent("shop", "scribe")
	scribe.Call("memos_create", `{"values": {}}`).Want(200)
	s.sql("ALTER TABLE people RENAME region TO zone; ALTER TABLE people ADD region text")
	scribe.Call("memos_list", `{}`).Want(503, changed)
	scribe.Call("notes_list", `{}`).Want(503, changed)
	agent.Call("people_list", `{}`).Want(200)
	s.accept()
	scribe.Call("notes_list", `{}`).Want(200).Lacks("kind")
}

func TestWhatTightensHoldsOrRefuses(t *testing.T) {
	s, agent, ada := staffed(t, "held: {", "thrifty: {roles: [all], auto_approve: true, budgets: [{sum: people.pay, max: 5, per: day}]}\n  held: {", "endpoints:", `
outbound: {exclude_recipients_in: [people.email]}
graduations: [{tool: update_records, when: "set.region = 'south'", tier: draft_and_approve}]
endpoints:`)
	const mail = `{"to": "cy@example.com", "subject": "Hello", "body": "Hello"}`
	thrifty, admin := s.Agent("shop", "thrifty"), s.Admin("shop")
	waiting := agent.Call("send_email", mail).Want(202)
	s.sql("ALTER TABLE people RENAME pay TO wage; ALTER TABLE people RENAME email TO mail; ALTER TABLE people RENAME region TO zone")

	agent.Call("update_records", `{"collection": "people", "filter": "name = 'Bob'", "set": {"name": "Rob"}}`).Want(202)
	over := thrifty.Call("people_update", `{"uid": %q, "values": {"name": "Ann"}}`, ada).Want(202)
	thrifty.Call("notes_create", `{"values": {"body": "free"}}`).Want(200)
	s.SignIn("admin@example.com").Get("/apps/shop/agents/thrifty").Want(200, "people.pay")
	admin.Decide("approve", over.UID(), "").Want(200)
	agent.Call("send_email", strings.Replace(mail, "cy", "ada", 1)).Want(503, changed)
	admin.Decide("approve", waiting.UID(), "").Want(503, changed)

	s.accept()
	agent.Call("send_email", strings.Replace(mail, "cy", "ada", 1)).Want(403, "must not be contacted")
	thrifty.Call("people_update", `{"uid": %q, "values": {"wage": 1000}}`, ada).Want(202)
	admin.Decide("approve", waiting.UID(), "").Want(200)
}

func TestAListThatRowSecurityHidesStopsMessages(t *testing.T) {
	s, agent, _ := staffed(t, "endpoints:", "outbound: {exclude_recipients_in: [people.email]}\nendpoints:")
	const mail = `{"to": "ada@example.com", "subject": "Hello", "body": "Hello"}`
	agent.Call("send_email", mail).Want(403, "must not be contacted")
	s.sql("ALTER TABLE people ENABLE ROW LEVEL SECURITY")
	agent.Call("send_email", mail).Want(503, "Row-level security")
}

const watching = `
playbooks:
  greet:
    agent: free
    trigger: {type: data_change, collection: people, on: [create]}
    steps: [{tool: notes_create, values: {body: "hello {{ trigger.record.name }}"}}]
  place:
    agent: free
    trigger: {type: data_change, collection: people, on: [create]}
    steps: [{tool: notes_create, values: {body: "from {{ trigger.record.region }}"}}]
  count:
    agent: free
    trigger: {type: data_change, collection: notes, on: [delete]}
    steps:
      - {tool: query_collection, collection: people, filter: "region = 'south'", as: found}
      - {tool: notes_create, values: {body: counted}}
endpoints:`

func TestPlaybooksLiveThroughAMigration(t *testing.T) {
	s, _, _ := staffed(t, "endpoints:", watching)
	await := func(want string) {
		t.Helper()
		webtest.Eventually(t, want, func() bool { return s.value("SELECT string_agg(body, ', ' ORDER BY body) FROM notes") == want })
	}
	// Each row is written before Remit can know of the change, and by a session that has planned the trigger before.
	s.sql("INSERT INTO people (name, region) VALUES ('Cy', 'west')")
	s.sql("ALTER TABLE people ALTER pay TYPE bigint; INSERT INTO people (name, region) VALUES ('Di', 'east')")
	await("from east, from west, hello Cy, hello Di, kind")
	s.sql("ALTER TABLE people RENAME region TO zone; ALTER TABLE people ADD region text; INSERT INTO people (name, region) VALUES ('Ed', 'MARKER')")
	await("from east, from west, hello Cy, hello Di, hello Ed, kind")

	s.noticed()
	s.sql("INSERT INTO people (name, region) VALUES ('Flo', 'MARKER'); DELETE FROM notes WHERE body = 'kind'")
	s.AwaitValue("1", "SELECT count(*) FROM remit.runs WHERE status = 'waiting' AND message LIKE '%changed schema%'")
	s.AwaitValue("place", "SELECT coalesce(string_agg(playbook, ' '), '') FROM remit.playbook_states WHERE problem LIKE '%schema has changed%'")
	s.accept()
	await("counted, from east, from west, hello Cy, hello Di, hello Ed, hello Flo")
	s.WantValue("0", "SELECT count(*) FROM remit.runs r WHERE r::text LIKE '%MARKER%'")
}

func TestUndoingACreateKeepsWhatAnOmittedColumnHolds(t *testing.T) {
	s, agent, _ := staffed(t, "attach: shop.people", "attach: shop.people, columns: [name, pay]")
	cy := agent.Call("people_create", `{"values": {"name": "Cy"}}`).Want(200)
	di := agent.Call("people_create", `{"values": {"name": "Di"}}`).Want(200)
	s.sql(`UPDATE people SET email = 'MARKER' WHERE name = 'Cy'`)
	undo(agent, cy).Want(409, "does not show").Lacks(marker, "email")
	undo(agent, di).Want(200)
	deleted := agent.Call("people_delete", `{"uid": %q}`, cy.Text("result.row.uid")).Want(200)
	restored := undo(agent, deleted).Want(200)
	s.expect("SELECT email FROM people WHERE name = 'Cy'", marker)
	undo(agent, restored).Want(200)
	s.expect("SELECT string_agg(name, ' ' ORDER BY name) FROM people", "Ada Bob")
}
