package endpoints_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/gate"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// scripts exposes, as the tools script0 and so on, a handler with each body. The agent outsider holds only those.
func scripts(bodies ...string) string {
	var file strings.Builder
	file.WriteString("roles: {outsider: {grants: [scripts:run]}}\nagents: {outsider: {roles: [outsider], auto_approve: true}}\nendpoints:\n")
	for i, body := range bodies {
		fmt.Fprintf(&file, "  script%d: {action: scripts:run, expose: {tool: script%[1]d, description: Runs., risk: low}, script: %q}\n",
			i, "def handle(input):\n    "+strings.ReplaceAll(body, "; ", "\n    ")+"\n")
	}
	return file.String()
}

func TestWhatAScriptReachesOnItsOwnAuthority(t *testing.T) {
	t.Parallel()
	cases := []struct{ body, want string }{
		{`return db.get("vendors", "<1>")["iban"]`, `"DE-ACME"`},
		{`return [db.get("vendors", "<99>"), db.get("vendors", None)]`, `[null,null]`},
		{`return [i["number"] for i in db.list("invoices", sort = "amount desc", limit = 2)]`, `["G-1","A-2"]`},
		{`return [i["number"] for i in db.list("invoices", where = {"due": None})]`, `["G-1"]`},
		{`return [i["number"] for i in db.list("invoices", where = {"status": "open"}, filter = "amount > 100 OR due IS NULL")]`, `["A-2"]`},
		{`return db.list("invoices", where = {"number": "x' OR 'a' = 'a"})`, `[]`},
		{`return db.aggregate("invoices", [{"op": "sum", "column": "amount"}], group_by = ["vendor.name"], where = {"status": "open"})`, `[{"vendor.name":"Acme","sum_amount":300}]`},
		{`return [caller.agent, caller.email]`, `["outsider",null]`},
		{`made = db.create("invoices", {"amount": 0.1}); return db.update("invoices", made["uid"], {"amount": made["amount"] + 0.2})["amount"]`, `0.3`},
		{`return db.delete("vendors", "<2>", strategy = "cascade")`, `3`},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, c.body)
	}
	b := nodetest.Idle(t).Books(t, scripts(bodies...))
	for i, c := range cases {
		expect.Same(t, b.Agent("outsider").Call(fmt.Sprint("script", i), `{}`).Says(), c.want)
	}
}

func TestAScriptThatFailsWritesNothingAndTellsNoMoreThanItsAuthorChose(t *testing.T) {
	t.Parallel()
	cases := []struct{ body, want, says string }{
		{`fail("not today")`, "invalid", "not today"},
		{`db.create("payments", {})`, "forbidden", "lock"},
		{`db.delete("invoices", "<13>", strategy = "cascade")`, "forbidden", "lock"},
		{`db.delete("vendors", "<1>")`, "conflict", "clashes"},
		{`db.create("vendors", {"name": "Acme"})`, "conflict", "clashes"},
		{`db.update("vendors", "<99>", {"iban": "x"})`, "not_found", "does not exist"},
		{`db.update("vendors", "<1>", {"ibn": "x"})`, "invalid", "does not accept"},
		{`db.create("invoices", {"amount": db.get("vendors", "<1>")["iban"]})`, "invalid", "does not accept"},
		{`db.list("vendor")`, "invalid", "does not accept"},
		{`return {}[db.get("vendors", "<1>")["iban"]]`, "", "line 3"},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, `db.update("invoices", "<11>", {"amount": 1}); `+c.body)
	}
	b := nodetest.Idle(t).Books(t, `tables: {payments: {locks: [create, delete]}}`, scripts(bodies...))
	for i, c := range cases {
		answer := b.Agent("outsider").Call(fmt.Sprint("script", i), `{}`)
		if expect.Same(t, answer.OK, false); c.want != "" {
			expect.Same(t, c.body+answer.Outcome(), c.body+c.want)
		}
		expect.Contains(t, answer.Says(), c.says)
		expect.Lacks(t, string(answer.JSON()), "ACME", "Acme", "iban", "vendors", "A-1")
		expect.Same(t, b.Invoices(), nodetest.Untouched)
	}
}

func TestWhoReachesAnEndpointByItsOwnName(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const payer = `roles: {reader: {grants: [invoices:pay]}}`
	for _, c := range []struct {
		name               string
		app                []string
		agent, person, uid string
	}{
		{"exposed", []string{payer}, "pending", "executed", "<11>"},
		{"not exposed", []string{payer, `endpoints: {pay: {expose: null}}`}, "not_found", "executed", "<11>"},
		{"a table's star does not give it", []string{`roles: {clerk: {grants: ["invoices:*"]}, reader: {grants: ["invoices:*"]}}`}, "not_found", "not_found", "<11>"},
		{"a row outside the agent's limit", []string{payer, `roles: {clerk: {rows: {invoices: "amount > 100"}}}`}, "invalid", "executed", "<11>"},
		{"a row that does not exist", []string{payer}, "invalid", "invalid", "<99>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, c.app...)
			for caller, want := range map[*nodetest.Caller]string{&b.Careful: c.agent, &b.Bob: c.person} {
				request := caller.Request("pay", `{"invoice_uid": %q, "amount": 1}`, c.uid)
				request.By = gate.ByEndpoint
				b.Answer(b.Gate.Call(t.Context(), request)).Want(want)
			}
		})
	}
}

func TestAScriptAndAChangesetCannotBothPassOneCheck(t *testing.T) {
	t.Parallel()
	const all = `{"invoice_uid": "<11>", "amount": 100}`
	b := nodetest.Idle(t).Books(t)
	held := b.Careful.Call("pay_invoice", all).Held()
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() { b.Trusted.Call("pay_invoice", all) })
		calls.Go(func() { b.Trusted.Call("applyChanges", `{"steps": [{"tool": "pay_invoice", "arguments": %s}]}`, all) })
		calls.Go(func() { b.Ada.Approve(held) })
	}
	calls.Wait()
	expect.Same(t, b.SQL("SELECT amount FROM payments WHERE invoice_uid = '<11>'"), "100")
}

func TestWhatAForwardSends(t *testing.T) {
	t.Parallel()
	arrived := make(chan string, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- strings.TrimSpace(fmt.Sprint(r.Method, " ", r.URL.RequestURI(), " ", r.Header.Get("Key"), string(body)))
		if r.URL.Path == "/refuse" {
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprint(w, "echo ", r.Header.Get("Key"), r.URL.RawQuery)
	}))
	defer service.Close()
	node := nodetest.Working(t)
	node.Must(node.Secrets.Set(t.Context(), audit.Actor{}, "key", "hunter/2 &"))
	node.Must(node.Secrets.Set(t.Context(), audit.Actor{}, "lines", "hunter\n2"))
	for _, c := range []struct{ name, forward, input, want, sent string }{
		{"a body, with defaults", `url: "%s/a"`, `{"n": 9007199254740993}`, "executed", `POST /a {"memo":"none","n":9007199254740993}`},
		{"braces in the input", `url: "%s/a"`, `{"memo": "{{ secrets.key }}"}`, "executed", `POST /a {"memo":"{{ secrets.key }}"}`},
		{"a query, which replaces no parameter of the admin's", `method: GET, url: "%s/a?n=1"`, `{"n": 2, "memo": "a&n=3"}`, "executed", "GET /a?n=1&memo=a%26n%3D3"},
		{"a secret in the address", `method: GET, url: "%s/a?memo={{ secrets.key }}"`, `{}`, "executed", "GET /a?memo=hunter%2F2%20%26"},
		{"a refusal that quotes the secret", `method: GET, url: "%s/refuse", headers: {Key: "{{ secrets.key }}"}`, `{}`, "upstream", "GET /refuse?memo=none hunter/2 &"},
		{"a secret that is not set", `url: "%s/a", headers: {Key: "{{ secrets.absent }}"}`, `{}`, "not_configured", ""},
		{"a secret of two lines", `url: "%s/a", headers: {Key: "{{ secrets.lines }}"}`, `{}`, "not_configured", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `roles: {clerk: {grants: [ledger:post]}}`, `endpoints: {post: {action: ledger:post, input: {memo: {type: text, default: none}, n: integer},
				expose: {tool: post, description: Posts., risk: high}, forward: {`+fmt.Sprintf(c.forward, service.URL)+`}}}`)
			answer := b.Careful.Call("post", c.input)
			if answer.Error == nil {
				expect.Lacks(t, fmt.Sprint(b.Admin.Card(answer.Held())), "hunter")
				answer = b.Admin.Approve(answer.Held())
				expect.Same(t, <-arrived, c.sent)
				b.Admin.Undo(answer.ActionUID).Want("conflict")
			}
			expect.Lacks(t, string(answer.Want(c.want).JSON()), "hunter")
			expect.Same(t, len(arrived), 0)
		})
	}
}
