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
