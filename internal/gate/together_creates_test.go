package gate_test

import (
	"fmt"
	"regexp"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const creators = `
tables: {invoices: {columns: {meta: json, seen: timestamp, copies: {type: integer, default: 3}, urgent: boolean}}}
roles:
  blind: {grants: ["invoices:create"]}
  watching: {grants: ["invoices:get"], rows: {invoices: "vendor.name = 'Acme'"}}
agents:
  blind: {roles: [blind], auto_approve: true}
  watching: {roles: [blind, watching], auto_approve: true}`

// A trip's new rows are written by one statement, or one by one if their table has triggers. Nobody can tell which.
func TestNewRowsOfATripAreAsIfEachCameAlone(t *testing.T) {
	t.Parallel()
	rows := []struct{ agent, values, says string }{
		{"twin", `"amount": 1.50, "note": "a \"b\" \\ {c,d} NULL é", "meta": {"b": 1e2, "a": [null]}, "seen": "2026-03-01T01:02:03.40+02:00", "urgent": true`,
			`"amount":1.50,"status":"open","note":"a \"b\" \\ {c,d} NULL é"`},
		{"trusted", `"note": "", "status": null, "copies": 9223372036854775807, "due": "2026-02-28"`, `"status":null,"note":""`},
		{"small", `"amount": 2, "note": "NULL"`, `"note":"NULL","vendor_uid":null`},
		{"blind", `"amount": 3`, `"row":{"uid":"X"}`},
		{"watching", `"vendor_uid": "<1>"`, `"copies":3`},
		{"watching", `"vendor_uid": "<2>"`, `"row":{"uid":"X"}`},
	}
	varying := regexp.MustCompile(`\b[0-9a-f-]{36}\b|\d{4}-[\d-]+T[\d:.]+Z","updated_at":"[^"]+`)
	for name, c := range map[string]struct{ overlay, sql, witnesses, statements string }{
		"plain": {witnesses: "(SELECT action_uid, row_uid FROM remit.journal) w", statements: "1"},
		"watched by a playbook": {
			overlay:   `playbooks: {watch: {agent: trusted, trigger: {type: data_change, collection: invoices}, steps: [{tool: vendors_list}]}}`,
			witnesses: "(SELECT action_uid, (after->>'1')::uuid AS row_uid FROM remit.events) w", statements: "6",
		},
		"with a trigger of its own": {
			sql: `; CREATE TABLE seen (action_uid uuid, row_uid uuid);
				CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
					INSERT INTO seen VALUES (current_setting('remit.action')::uuid, NEW.uid); RETURN NEW; END $$;
				CREATE TRIGGER see BEFORE INSERT ON invoices FOR EACH ROW EXECUTE FUNCTION see()`,
			witnesses: "seen w", statements: "6",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t, otherAgents, creators, c.overlay)
			b.SQL(dawdling + c.sql)
			var calls []passenger
			for _, row := range rows {
				calls = append(calls, passenger{agent: row.agent, tool: "invoices_create", arguments: `{"values": {` + row.values + `}}`})
			}
			journaled := func(action string) string {
				return b.Value("SELECT (after - '{1,2,3}'::text[])::text FROM remit.journal WHERE action_uid = $1", action)
			}
			commits, statements := "", ""
			for try := 0; try < 10 && commits != "1"; try++ { // on a busy machine a call may miss the trip
				var actions []string
				for i, answer := range travel(b, calls) {
					actions = append(actions, answer.Ran())
					alone := b.Agent(rows[i].agent).Call("invoices_create", `{"rows": [{%s}]}`, rows[i].values)
					expect.Same(t, varying.ReplaceAllString(answer.At("row"), "X"), varying.ReplaceAllString(alone.At("rows.0"), "X"))
					expect.Contains(t, varying.ReplaceAllString(answer.Says(), "X"), rows[i].says)
					expect.Same(t, journaled(answer.ActionUID), journaled(alone.Ran()))
					expect.Same(t, b.SQL(fmt.Sprintf(`SELECT i.uid FROM %s JOIN invoices i ON i.uid = row_uid JOIN remit.actions a ON a.uid = action_uid
						WHERE a.uid = '%s' AND i.created_at = a.created_at AND i.updated_at = a.created_at`, c.witnesses, answer.ActionUID)), answer.At("row.uid"))
				}
				commits = b.Value("SELECT count(DISTINCT xmin::text) FROM remit.actions WHERE uid = ANY($1::text[]::uuid[])", actions)
				statements = b.Value("SELECT count(DISTINCT cmin::text) FROM remit.journal WHERE action_uid = ANY($1::text[]::uuid[])", actions)
			}
			expect.Same(t, commits, "1")
			expect.Same(t, statements, c.statements)
			wantWholeLog(t, b)
		})
	}
}

func TestAStatementsTriggerRunsOnceAndUnderTheAction(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"BEFORE", "AFTER"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t)
			b.SQL(`CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
					UPDATE vendors SET iban = iban || '!' WHERE uid = '<1>'; RETURN NULL; END $$;
				CREATE TRIGGER mark ` + when + ` INSERT ON invoices FOR EACH STATEMENT EXECUTE FUNCTION mark()`)
			const iban = "SELECT iban FROM vendors WHERE uid = '<1>'"
			action := b.Trusted.Call("invoices_create", `{"values": {}}`).Ran()
			expect.Same(t, b.SQL(iban), "DE-ACME!")
			b.Admin.Undo(action).Ran()
			expect.Same(t, b.SQL(iban), "DE-ACME")

			b.Amend(`tables: {vendors: {locks: [update]}}`)
			b.Trusted.Call("invoices_create", `{"values": {}}`).Want("forbidden")
			expect.Same(t, b.SQL(iban), "DE-ACME")
			expect.Same(t, b.Invoices(), nodetest.Untouched)
		})
	}
}
