package playbook_test

import (
	"sync"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
)

func TestARunThatLosesItsOwnRecordsRepeatsNoStep(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for name, lost := range map[string]string{"nothing": "false", "the last step": "path = '2.2.1'", "every call": "tool != 'for_each'", "all": "true"} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t, button(`steps: [`+findOpen+`, `+loop(`{tool: pay_invoice, invoice_uid: "{{ bill.uid }}", amount: "{{ bill.amount }}"}`)+`]`))
			run := press(b)
			const done = "completed: 1 executed, 2 executed, 2.1.1 executed, 2.2.1 executed"
			wantProgress(b, run, done)

			// This is how a node leaves a run if it dies between a call and its note of it. Another invoice is open by now.
			b.Exec("DELETE FROM remit.run_steps WHERE run_uid = $1 AND "+lost, run)
			b.Exec("UPDATE remit.runs SET status = 'running', leased_until = now() - interval '1 second' WHERE uid = $1", run)
			b.AddInvoices(1)
			wantProgress(b, run, done)
			expect.Same(t, b.SQL("SELECT amount FROM payments ORDER BY 1"), "100, 200, 300")
		})
	}
}

func TestWorkersThatShareTheQueueRunEachChangeOnce(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Amend(watch("type: data_change, collection: invoices", `{tool: payments_create, values: {invoice_uid: "{{ trigger.record.uid }}"}}`))
	b.AddInvoices(12)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { expect.Error(t, b.Playbooks.Drain(t.Context()), "") })
	}
	workers.Wait()
	expect.Same(t, b.SQL("SELECT count(*), count(DISTINCT invoice_uid) FROM payments WHERE amount IS NULL"), "12 12")
}

func TestWhatARunDoesWhenNobodyDecidesInTime(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ step, want, told string }{
		{`{tool: ask_human, user_id: bob@example.com, question: "Go on?", as: asked}`, "completed: 1 executed, 2 executed", "0"},
		{`{tool: send_sms, to: "+4930123456", body: Hello., as: asked}`, "failed: 1 expired", "1"},
	} {
		b := node.Books(t, "approval_expiry: 1us", button(`steps: [`+c.step+`, {tool: vendors_list}]`))
		run := press(b)
		progress(b, run)
		b.Must(b.Log.Expire(t.Context()))
		wantProgress(b, run, c.want)
		expect.Same(t, failuresTold(b), c.told)
	}
}

func TestAnUnreadFailureStandsForLaterOnes(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`steps: [{tool: invoices_get, uid: "<99>"}]`))
	for _, c := range []struct {
		read bool
		told string
	}{{false, "1"}, {false, "1"}, {true, "2"}} {
		b.Exec("UPDATE remit.notifications SET read_at = now() WHERE $1", c.read)
		wantProgress(b, press(b), "failed: 1 refused")
		expect.Same(t, failuresTold(b), c.told)
	}
}

// A connection can be lost while a template follows a reference, in any place that has one.
func TestAStepWhoseRowCouldNotBeReadIsTakenAgain(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for name, step := range map[string]string{
		"a value":     `{tool: vendors_create, values: {name: "For {{ trigger.record.vendor.name }}"}}`,
		"a text":      `{tool: vendors_create, values: {name: "{{ 'For Acme' }}", email: "{{ trigger.record.vendor.email }}"}}`,
		"a condition": `{tool: vendors_create, if: "trigger.record.vendor.name = 'Acme'", values: {name: For Acme}}`,
		"a filter":    `{tool: vendors_update, filter: "name = {{ trigger.record.vendor.name }}", values: {name: For Acme}}`,
		"a formula":   `{tool: update_records, collection: vendors, filter: "name = 'Acme'", set: {name: "For {{ record.name }}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t, watch("type: data_change, collection: invoices, on: [update]", step))
			// The first read of a vendor's row ends its own connection. A sequence outlasts the rollback.
			b.SQL(`UPDATE invoices SET note = 'x' WHERE number = 'A-1';
				CREATE SEQUENCE reads;
				CREATE FUNCTION cut(name text) RETURNS text LANGUAGE sql STABLE SET search_path FROM CURRENT
					RETURN CASE WHEN nextval('reads') = 1 THEN pg_terminate_backend(pg_backend_pid())::text || pg_sleep(5) ELSE name END;
				ALTER TABLE vendors RENAME TO stored;
				CREATE VIEW vendors AS SELECT uid, name, email, iban, created_at, updated_at FROM stored WHERE cut(name) IS NOT NULL`)
			expect.Same(t, database.Explain(b.Playbooks.Drain(t.Context())).Code, fault.Unavailable)
			b.Exec("UPDATE remit.runs SET leased_until = now() - interval '1 second' WHERE status = 'running'")
			runs(b)
			expect.Same(t, b.SQL("SELECT name FROM stored WHERE name LIKE 'For%'"), "For Acme")
		})
	}
}
