package endpoints_test

import (
	"fmt"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const ledger = `
tables: {ledger: {attach: public.ledger, columns: [amount]}}
endpoints:
  book:
    action: ledger:book
    input: {amount: {type: decimal, required: true}}
    expose: {tool: book, description: Book an amount., risk: moderate}
    script: |
      def handle(input):
          db.create("ledger", {"amount": input["amount"]})
roles:
  clerk: {grants: ["ledger:book"]}
  approver: {grants: ["vendors:*", "invoices:*", "payments:*", "ledger:*", "approvals:decide", "log:read"]}`

func TestOnlyAnAdminSeesWhyTheDatabaseRejectedAScriptsWrite(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	f.Exec(`CREATE TABLE public.ledger (id serial PRIMARY KEY, amount numeric CONSTRAINT positive CHECK (amount > 0), unshown text DEFAULT 'UNSHOWN');
		CREATE FUNCTION public.guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.amount = 13 OR EXISTS (SELECT FROM public.ledger) THEN RAISE 'the period is closed'; END IF;
			IF NEW.amount = 14 THEN PERFORM public.absent(); END IF;
			RETURN NEW; END $$;
		CREATE TRIGGER guard BEFORE INSERT ON public.ledger FOR EACH ROW EXECUTE FUNCTION public.guard()`)
	b := f.Books(t, ledger)
	check := func(answer nodetest.Answer, reason string) {
		t.Helper()
		action := latest(b)
		expect.Contains(t, b.Admin.Card(action).Action.Error.Database, reason)
		expect.Lacks(t, fmt.Sprint(b.Action(action).Error), "UNSHOWN")
		expect.Lacks(t, answer.Says()+string(answer.JSON())+fmt.Sprint(b.Ada.Card(action).Action.Error), reason)
	}
	check(b.Trusted.Call("book", `{"amount": 13}`).Want("invalid"), "the period is closed (SQLSTATE P0001)")
	check(b.Trusted.Call("book", `{"amount": -1}`).Want("invalid"), `violates check constraint "positive"`)
	check(b.Trusted.Call("book", `{"amount": 14}`).Want("internal"), "public.absent() does not exist")
	check(b.Trusted.Call("applyChanges", `{"steps": [{"tool": "book", "arguments": {"amount": 13}}]}`).Want("invalid"), "the period is closed")

	held := b.Careful.Call("book", `{"amount": 5}`).Held()
	f.Exec("INSERT INTO public.ledger (amount) VALUES (1)")
	check(b.Ada.Approve(held), "the period is closed")
}

func latest(b *nodetest.Books) string {
	return b.Value("SELECT uid FROM remit.actions WHERE error IS NOT NULL ORDER BY created_at DESC LIMIT 1")
}
