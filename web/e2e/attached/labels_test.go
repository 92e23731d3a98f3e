package attached

import (
	"testing"

	"remit/web/webtest"
)

func TestALabelLivesThroughATeamsMigration(t *testing.T) {
	s, agent, ada := staffed(t, "attach: shop.people", "untrusted: [name], confidential: [pay], attach: shop.people")
	s.sql("ALTER TABLE people RENAME pay TO old_pay; ALTER TABLE people ADD pay integer")
	s.noticed()
	s.accept()
	webtest.SameList(t, s.App("shop").Table("people").Sensitive.Confidential, "old_pay", "pay")

	const rename = `{"uid": %q, "values": {"name": "Ann"}}`
	agent.Call("people_update", rename, ada).Want(200, `"withheld":["old_pay","pay"]`)
	agent.Call("runQuery", `{"sql": "SELECT * FROM people"}`).Want(200, `"withheld":["people.old_pay","people.pay"]`)
	agent.Call("people_update", rename, ada).Want(200)
	agent.Call("runQuery", `{"sql": "SELECT count(old_pay) FROM people"}`).Want(200)
	agent.Call("people_update", rename, ada).Want(202, "both untrusted text and confidential data")
}

func TestTheDatabaseTellsNothingConfidentialUnmarked(t *testing.T) {
	s, agent, ada := staffed(t, "attach: shop.people", "untrusted: [name], confidential: [email], attach: shop.people")
	s.sql(`CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not for %', OLD.email; END $$;
		CREATE TRIGGER tell BEFORE UPDATE ON people FOR EACH ROW WHEN (NEW.pay = 99) EXECUTE FUNCTION tell();
		ALTER TABLE people ADD CHECK (region <> email)`)
	s.noticed()
	s.accept()
	const set = `{"uid": %q, "values": {%s}}`
	agent.Call("people_update", set, ada, `"pay": 99`).Want(422, "trigger").Lacks("ada@")
	s.Agent("shop", "free").Call("raise", `{}`).Want(422).Lacks("ada@")
	agent.Call("people_update", set, ada, `"pay": 1`).Want(200)
	agent.Call("people_update", set, ada, `"region": "ada@example.com"`).Want(422)
	agent.Call("people_update", set, ada, `"pay": 2`).Want(202, "both untrusted text and confidential data")
}
