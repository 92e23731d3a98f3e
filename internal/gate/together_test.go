package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// dawdling has a trip take its time if it writes the vendor Slow or logs a read for the conversation slow.
const dawdling = `
	CREATE OR REPLACE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.25); RETURN NEW; END $$;
	CREATE TRIGGER dawdle BEFORE INSERT ON vendors FOR EACH ROW WHEN (NEW.name LIKE 'Slow%') EXECUTE FUNCTION public.dawdle();
	CREATE OR REPLACE TRIGGER dawdle BEFORE INSERT ON remit.reads FOR EACH ROW WHEN (NEW.conversation = 'slow') EXECUTE FUNCTION public.dawdle()`

const otherAgents = `
roles:
  small: {grants: ["invoices:*", "payments:*"], rows: {invoices: "amount <= 100"}, redact: {invoices: [due]}}
  own: {grants: ["invoices:*"], rows: {invoices: "note = agent.name"}}
  dividing: {grants: ["invoices:*"], rows: {invoices: "1 / (amount - 200) < 1"}}
  acme: {grants: ["invoices:*", "vendors:get"], rows: {vendors: "name = 'Acme'"}}
agents:
  twin: {roles: [clerk], auto_approve: true}
  small: {roles: [small], auto_approve: true}
  ann: {roles: [own], auto_approve: true}
  ben: {roles: [own], auto_approve: true}
  dividing: {roles: [dividing], auto_approve: true}
  acme: {roles: [acme], auto_approve: true}`

// passenger is a call among others, and the outcome and words that it must be answered with.
type passenger struct {
	agent, key, tool, arguments string
	want, says                  string
}

// travel makes calls while their line is held up by a slow trip, so that they all board the next.
func travel(b *nodetest.Books, calls []passenger) []nodetest.Answer {
	var all sync.WaitGroup
	slow, gone := b.Trusted, make(chan struct{})
	all.Go(func() {
		defer close(gone)
		if slow.Conversation = "slow"; strings.HasSuffix(calls[0].tool, "_get") {
			slow.Call("vendors_get", `{"uid": "<1>"}`)
		} else {
			slow.Call("vendors_create", `{"values": {"name": "Slow %s"}}`, b.SQL("SELECT count(*) FROM vendors"))
		}
	})
	for dawdles := false; !dawdles; {
		select {
		case <-gone:
			dawdles = true
		default:
			dawdles = b.Value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()") != "0"
		}
	}
	answers := make([]nodetest.Answer, len(calls))
	for i, c := range calls {
		caller := b.Agent(c.agent)
		caller.Key = c.key
		all.Go(func() { answers[i] = caller.Call(c.tool, c.arguments) })
	}
	all.Wait()
	return answers
}

func wantWholeLog(t *testing.T, b *nodetest.Books) {
	t.Helper()
	verdict, err := b.Chain.Verify(t.Context())
	expect.NoError(t, err)
	expect.Same(t, fmt.Sprint(verdict.Breaks), "[]")
	b.WantValue(fmt.Sprint(verdict.Entries), "SELECT count(*) FROM "+actionlog.EntriesSQL+" e WHERE status <> 'pending'")
}

func TestCallsThatComeTogetherShareACommit(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, otherAgents)
	b.SQL(dawdling)
	for table, calls := range map[string][]passenger{
		"remit.actions": {
			{agent: "trusted", tool: "payments_create", arguments: `{"values": {"amount": 1}}`},
			{agent: "small", key: "k", tool: "payments_create", arguments: `{"values": {"amount": 2, "invoice_uid": "<11>"}}`},
			{agent: "twin", tool: "invoices_update", arguments: `{"uid": "<12>", "values": {"note": "seen"}}`},
		},
		"remit.reads": {
			{agent: "trusted", tool: "invoices_get", arguments: `{"uid": "<12>"}`},
			{agent: "twin", tool: "invoices_get", arguments: `{"uid": "<12>"}`},
			{agent: "small", tool: "payments_get", arguments: `{"uid": "<21>", "fields": ["amount"]}`},
		},
	} {
		commits := ""
		for try := 0; try < 10 && commits != "3 1"; try++ { // on a busy machine a call may miss the trip
			var uids []string
			for _, answer := range travel(b, calls) {
				uids = append(uids, answer.Ran())
			}
			commits = b.Value("SELECT count(*) || ' ' || count(DISTINCT xmin::text) FROM "+table+" WHERE uid = ANY($1::text[]::uuid[])", uids)
			calls[1].key += calls[1].key
		}
		expect.Same(t, commits, "3 1")
	}
	wantWholeLog(t, b)
}

func TestEachGetOfATripHasItsOwnAnswerAndEntry(t *testing.T) {
	t.Parallel()
	get := func(agent string, row int, want, says string) passenger {
		return passenger{agent: agent, tool: "invoices_get", arguments: fmt.Sprintf(`{"uid": "<%d>"}`, row), want: want, says: says}
	}
	found := []passenger{get("trusted", 11, "executed", `"due":"2026-01-15"`), get("twin", 12, "executed", "A-2"), get("small", 11, "executed", `"note":"ann","vendor_uid"`), get("ann", 11, "executed", "A-1")}
	for name, other := range map[string]passenger{
		"the same row":                      get("twin", 11, "executed", "A-1"),
		"a missing row":                     get("twin", 99, "not_found", ""),
		"a row that another may see":        get("small", 12, "not_found", ""),
		"the same limit with another value": get("ben", 11, "not_found", ""),
		"a wide row":                        get("twin", 13, "executed", "xxxEND"),
		"a limit that is not a number":      get("dividing", 12, "not_found", ""),
		"a reference":                       {agent: "twin", tool: "invoices_get", arguments: `{"uid": "<11>", "fields": ["vendor.name"]}`, want: "executed", says: "Acme"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t, otherAgents)
			b.SQL(dawdling + "; UPDATE invoices SET note = CASE uid WHEN '<11>' THEN 'ann' WHEN '<13>' THEN repeat('x', 40000) || 'END' END")
			calls, ran := append(slices.Clone(found), other), 1
			for i, answer := range travel(b, calls) {
				if answer.Want(calls[i].want, calls[i].says); answer.OK {
					ran++
				}
			}
			b.WantValue(fmt.Sprint(ran, " ", len(calls)+1-ran), "SELECT (SELECT count(*) FROM remit.reads) || ' ' || (SELECT count(*) FROM remit.actions WHERE status = 'refused')")
			wantWholeLog(t, b)
		})
	}
}

func TestEachWriteOfATripIsJudgedAlone(t *testing.T) {
	t.Parallel()
	create := func(agent, values, want, says string) passenger {
		return passenger{agent: agent, tool: "invoices_create", arguments: `{"values": {` + values + `}}`, want: want, says: says}
	}
	update := func(agent string, row int, values, want, says string) passenger {
		return passenger{agent: agent, tool: "invoices_update", arguments: fmt.Sprintf(`{"uid": "<%d>", "values": {%s}}`, row, values), want: want, says: says}
	}
	plain := []passenger{create("trusted", `"number": "N-1", "amount": 1`, "executed", "N-1"), update("twin", 13, `"amount": 301`, "executed", "301")}
	const after = "A-1 100 open, A-2 200 open, G-1 301 paid, N-1 1 open"
	for name, c := range map[string]struct {
		other        passenger
		overlay, sql string
		invoices     string
	}{
		"one more":               {other: create("small", `"number": "N-2", "amount": 2`, "executed", `"note":null,"vendor_uid"`), invoices: after + ", N-2 2 open"},
		"a number that is taken": {other: create("twin", `"number": "A-1"`, "conflict", "number"), invoices: after},
		"a missing vendor":       {other: create("twin", `"vendor_uid": "<9>"`, "invalid", "no row"), invoices: after},
		"a hidden vendor":        {other: create("acme", `"vendor_uid": "<2>"`, "invalid", "no row"), invoices: after},
		"a row past a limit":     {other: create("small", `"amount": 101`, "forbidden", "outside"), invoices: after},
		"moving a row out":       {other: update("small", 11, `"amount": 101`, "forbidden", "outside"), invoices: after},
		"a hidden row":           {other: update("small", 12, `"amount": 1`, "not_found", ""), invoices: after},
		"a rule that holds": {
			other: create("twin", `"amount": 5000`, "pending", ""), invoices: after,
			overlay: `rules: {large: {table: invoices, when: "new.amount > 1000", approvers: [approver]}}`,
		},
		"a graduation that holds": {
			other: update("twin", 11, `"status": "paid"`, "pending", ""), invoices: after,
			overlay: `graduations: [{tool: invoices_update, tier: draft_and_approve, when: "values.amount = 100"}]`,
		},
		"a trigger that writes beyond the caller's grants": {
			other: create("small", `"number": "T", "amount": 1`, "forbidden", ""), invoices: after,
			sql: `; CREATE FUNCTION spread() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN UPDATE vendors SET iban = 'X'; RETURN NULL; END $$;
				CREATE TRIGGER spread AFTER INSERT ON invoices FOR EACH ROW WHEN (NEW.number = 'T') EXECUTE FUNCTION spread()`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t, otherAgents, c.overlay)
			b.SQL(dawdling + c.sql)
			calls := append(slices.Clone(plain), c.other)
			answers := travel(b, calls)
			for i, answer := range answers {
				answer.Want(calls[i].want, calls[i].says)
			}
			expect.Same(t, b.Invoices(), c.invoices)
			b.WantValue("4", "SELECT count(*) FROM remit.actions WHERE agent <> ''")

			// Undone before it is sealed, each takes back its own row and no other.
			for _, answer := range answers {
				if answer.OK {
					b.Admin.Undo(answer.ActionUID).Ran()
				}
			}
			expect.Same(t, b.Invoices(), nodetest.Untouched)
			wantWholeLog(t, b)
		})
	}
}

func TestWritesOfATripCountTowardEachOther(t *testing.T) {
	t.Parallel()
	pay := passenger{agent: "twin", tool: "payments_create", arguments: `{"values": {"amount": 40}}`}
	keyed := pay
	keyed.key = "once"
	for name, c := range map[string]struct {
		call    passenger
		overlay string
		paid    string
	}{
		"nothing":          {pay, "", "4"},
		"one key":          {keyed, "", "1"},
		"a budget of rows": {pay, `agents: {twin: {budgets: [{rows_written: 3, per: day}]}}`, "3"},
		"a budget of sums": {pay, `agents: {twin: {budgets: [{sum: payments.amount, max: 100, per: day}]}}`, "2"},
		"a rule's total":   {pay, `rules: {much: {table: payments, total: {sum: amount, over: 100, per: day}, approvers: [approver]}}`, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t, otherAgents, c.overlay)
			b.SQL(dawdling)
			for _, answer := range travel(b, slices.Repeat([]passenger{c.call}, 4)) {
				if answer.Error != nil {
					t.Error(answer.Error)
				}
			}
			expect.Same(t, b.SQL("SELECT count(*) FROM payments WHERE amount = 40"), c.paid)
			wantWholeLog(t, b)
		})
	}
}

func TestAWriteIsNotJudgedByALaterOneOfItsTrip(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, otherAgents, `
roles: {payer: {grants: ["payments:*"], rows: {payments: "invoice.status = 'open'"}}}
agents: {payer: {roles: [payer], auto_approve: true}}`)
	b.SQL(dawdling)
	pay := passenger{agent: "payer", tool: "payments_create", arguments: `{"values": {"invoice_uid": "<13>"}}`}
	reopen := passenger{agent: "twin", tool: "invoices_update", arguments: `{"uid": "<13>", "values": {"status": "open"}}`}
	travel(b, []passenger{pay, pay, reopen, pay, pay})[2].Ran()
	b.WantValue("invoices_update", "SELECT tool FROM remit.journal JOIN remit.actions ON uid = action_uid WHERE agent <> 'trusted' ORDER BY position LIMIT 1")
}

func TestAHeldCallIsNotRunByATrip(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, otherAgents)
	b.SQL(dawdling)
	held := create.by(b.Careful).Held()
	b.Amend(`agents: {careful: {auto_approve: true}}`)
	answers := travel(b, []passenger{{agent: "twin", tool: "payments_create", arguments: `{"values": {}}`}, {agent: "careful", tool: create.tool, arguments: create.arguments}})
	answers[0].Ran()
	expect.Same(t, answers[1].Held(), held)
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestALockedRowKeepsOnlyItsOwnCallWaiting(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, otherAgents)
	b.SQL(dawdling)
	tx, err := b.DB.Pool.Begin(t.Context())
	expect.NoError(t, err)
	_, err = tx.Exec(t.Context(), nodetest.UIDs("SELECT FROM "+b.Current().Schema()+".invoices WHERE uid = '<11>' FOR UPDATE"))
	expect.NoError(t, err)
	answers := make(chan []nodetest.Answer)
	go func() {
		answers <- travel(b, []passenger{
			{agent: "twin", tool: "invoices_update", arguments: `{"uid": "<11>", "values": {"amount": 1}}`},
			{agent: "trusted", tool: "invoices_update", arguments: `{"uid": "<12>", "values": {"amount": 2}}`},
		})
	}()
	b.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE tool = 'invoices_update' AND status = 'executed'")
	expect.Same(t, b.Invoices(), "A-1 100 open, A-2 2 open, G-1 300 paid")
	expect.NoError(t, tx.Rollback(t.Context()))
	for _, answer := range <-answers {
		answer.Ran()
	}
}
