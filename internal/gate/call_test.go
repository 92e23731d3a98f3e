package gate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/node/nodetest"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/models"
)

// on returns the books as another node has them.
func on(b *nodetest.Books) *gate.Gate { return nodetest.Open(b.T, b.DatabaseURL, b.Config).Gate }

func TestAChangeBindsTheNextCallOfANodeThatRemembersTheOldApp(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	other := on(node.Books(t))
	for _, c := range []struct {
		name, before, after string
		call                call
		want                string
	}{
		{"a read is revoked", "", `agents: {trusted: {roles: []}}`, list, "not_found"},
		{"a write is revoked", "", `agents: {trusted: {roles: [reader]}}`, update, "not_found"},
		{"a script is revoked", "", `agents: {trusted: {roles: [reader]}}`, pay, "not_found"},
		{"a write is granted", `agents: {trusted: {roles: [reader]}}`, `agents: {trusted: {roles: [clerk]}}`, update, "executed"},
		{"auto_approve is turned off", "", `agents: {trusted: {auto_approve: false}}`, update, "pending"},
		{"a row is hidden", "", `roles: {clerk: {rows: {invoices: "amount > 100"}}}`, call{"invoices_get", `{"uid": "<11>"}`}, "not_found"},
		{"a column is dropped", "", `tables: {invoices: {columns: {due: null}}}`, list, "executed"},
		{"a column is added", "", `tables: {invoices: {columns: {terms: text}}}`, call{"invoices_list", `{"filter": "terms IS NULL"}`}, "executed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, c.before)
			b.Answer(other.Call(t.Context(), b.Trusted.Request("vendors_list", `{}`))).Want("executed")
			b.Amend(c.after)
			if answer := b.Answer(other.Call(t.Context(), b.Trusted.Request(c.call.tool, c.call.arguments))).Want(c.want); !answer.OK {
				expect.Same(t, b.Invoices(), nodetest.Untouched)
			}
			expect.Same(t, len(b.Actions(actionlog.Query{Tool: c.call.tool})), 1)
		})
	}
}

func TestAKeyStopsAtOnce(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for name, end := range map[string]func(b *nodetest.Books){
		"it is revoked": func(b *nodetest.Books) {
			keys, err := b.Auth.Keys(b.T.Context(), b.Current().UID)
			b.Must(err)
			b.Must(b.Auth.RevokeKey(b.T.Context(), audit.Actor{}, keys[0].UID.String()))
		},
		"its agent is removed": func(b *nodetest.Books) { b.Amend(`agents: {trusted: null}`) },
		"another agent takes the name": func(b *nodetest.Books) {
			b.Amend(`agents: {trusted: null}`)
			b.Amend(`agents: {trusted: {roles: [clerk]}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t)
			key, err := b.Auth.CreateKey(t.Context(), audit.Actor{}, b.Current(), b.Current().Agent("trusted"), nil)
			b.Must(err)
			caller, slug, err := b.Gate.Identify(t.Context(), key)
			b.Must(err)
			expect.Same(t, slug, b.Slug)
			request := gate.Request{Caller: caller, Via: models.ViaREST, Tool: list.tool, Arguments: []byte(list.arguments)}
			b.Answer(b.Gate.Call(t.Context(), request)).Want("executed")
			end(b)
			b.Answer(b.Gate.Call(t.Context(), request)).Want("unauthorized")
		})
	}
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	other := on(node.Books(t))
	for _, c := range []struct {
		limit       string
		longestWait int
		// elsewhere is the outcome on another node.
		elsewhere string
	}{
		{"2/minute", 30, "executed"}, {"2/hour", 1800, "rate_limited"}, {"2/day", 43_200, "rate_limited"},
	} {
		t.Run(c.limit, func(t *testing.T) {
			b := node.Books(t, playbook(""), `agents: {trusted: {rate_limit: `+c.limit+`}}`)
			list.by(b.Trusted).Want("executed")
			// A call that starts over, since the app has changed, is counted once.
			b.Amend(`name: Changed`)
			list.by(b.Trusted).Want("executed")

			wait := update.by(b.Trusted).Want("rate_limited", c.limit).Error.RetryAfter
			if wait > c.longestWait || wait < c.longestWait/2 {
				t.Errorf("the caller is told to wait %d s, want nearly %d", wait, c.longestWait)
			}
			expect.Same(t, b.Invoices(), nodetest.Untouched)
			b.Answer(other.Call(t.Context(), b.Trusted.Request(list.tool, list.arguments))).Want(c.elsewhere)

			list.by(b.Careful).Want("executed")
			step := b.Trusted
			step.Playbook = "nightly"
			list.by(step).Want("executed")
			b.Amend(`agents: {trusted: {rate_limit: 100/hour}}`)
			list.by(b.Trusted).Want("executed")
		})
	}
}

func TestARefusalIsLoggedWhateverWasSent(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for _, c := range []struct{ name, tool, arguments, want, logged string }{
		{"not JSON", "invoices_list", `{"limit": `, "invalid", `"{\"limit\": "`},
		{"not an object", "invoices_list", `[1]`, "invalid", `"[1]"`},
		{"not UTF-8", "invoices_list", "{\"filter\": \"\xff", "invalid", "\uFFFD"},
		{"a repeated key", "invoices_get", `{"uid": "a", "uid": "b"}`, "invalid", `\"b\"`},
		{"very long", "invoices_list", `{"x": "` + strings.Repeat("x", 1<<20) + `"}`, "invalid", "xxx…"},
		{"a NUL in the tool's name", "invoices\x00list", `{}`, "not_found", `{}`},
		{"what only people do", "undo", `{"action_uid": "<1>"}`, "not_found", "action_uid"},
	} {
		expect.Same(t, c.name+": "+b.Trusted.Call(c.tool, c.arguments).Outcome(), c.name+": "+c.want)
		entry := b.Action(b.Actions(actionlog.Query{Status: models.Refused})[0].UID.String())
		expect.Same(t, entry.Error.Code, c.want)
		expect.Contains(t, entry.Arguments, c.logged)
		expect.Same(t, len(entry.Arguments) < 40<<10, true)
	}
}

func TestAToolThatIsNotHeldAnswersAsOneThatDoesNotExist(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `agents: {trusted: {roles: [reader]}}`)
	absent := string(call{"ledgers_delete", `{}`}.by(b.Trusted).JSON())
	for _, tool := range []string{"invoices_delete", "payments_list", "pay_invoice", "send_email", "applyChanges", "revertChanges", "awaitApproval"} {
		expect.Same(t, string(b.Trusted.Call(tool, `{"bad": `).JSON()), strings.Replace(absent, "ledgers_delete", tool, 1))
	}
}

func TestWorkInPlaceOfAToolIsStillJudgedByItsEffect(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {payments: {locks: [update]}}`, `roles: {approver: {rows: {invoices: "amount < 250"}}}`)
	write := func(sql string, then func() error) func(context.Context, *toolbox.Call) (toolbox.Outcome, error) {
		return func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			_, err := call.Data.Exec(ctx, "UPDATE app_"+b.Slug+"."+sql)
			return toolbox.Outcome{Result: []byte("{}")}, errors.Join(err, then())
		}
	}
	const allowed = "invoices SET amount = 150 WHERE number = 'A-1'"
	succeed := func() error { return nil }
	for _, c := range []struct {
		name   string
		caller nodetest.Caller
		sql    string
		then   func() error
		want   string
	}{
		{"by an agent", b.Trusted, allowed, succeed, "not_found"},
		{"by someone without the tool", b.Bob, allowed, succeed, "not_found"},
		{"on a row outside the limit", b.Ada, "invoices SET amount = 1", succeed, "forbidden"},
		{"past a lock", b.Admin, "payments SET amount = 1", succeed, "forbidden"},
		{"that then fails", b.Ada, allowed, func() error { return errors.New("a private detail") }, "internal"},
		{"that then panics", b.Ada, allowed, func() error { panic("a private detail") }, "internal"},
	} {
		request := c.caller.Request(update.tool, update.arguments)
		request.Work = write(c.sql, c.then)
		answer := b.Answer(b.Gate.Call(t.Context(), request))
		expect.Same(t, c.name+": "+answer.Outcome(), c.name+": "+c.want)
		expect.Lacks(t, string(answer.JSON()), "private detail")
		expect.Same(t, b.Invoices()+" "+b.SQL("SELECT amount FROM payments"), nodetest.Untouched+" 300")
	}
}

func TestAWriteIsSeenThroughThoughItsCallerHangsUp(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	request := b.Ada.Request(update.tool, update.arguments)
	request.Work = func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
		hangUp()
		return call.Tools.Get(update.tool).Run(ctx, call)
	}
	b.Answer(b.Gate.Call(ctx, request)).Want("executed")
	expect.Same(t, b.Invoices(), updated)
}

func TestARehearsalLeavesNothingButItsOwnEntry(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		agent   string
		call    call
		runs    bool
		changes int
	}{
		{"trusted", update, true, 1},
		{"careful", update, false, 1},
		{"trusted", pay, true, 2},
		{"trusted", call{"vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`}, true, 3},
		{"trusted", email, true, 0},
		{"trusted", call{"notify_user", `{"user_id": "ada@example.com", "title": "Hello"}`}, true, 0},
		{"trusted", call{"draft_for_approval", `{"underlying": "send_email", "payload": ` + email.arguments + `}`}, true, 0},
	} {
		t.Run(c.agent+" "+c.call.tool, func(t *testing.T) {
			b := node.Books(t, `graduations: [{tool: send_email, tier: auto}]`)
			rehearsal, err := b.Gate.Rehearse(t.Context(), b.Admin.Person, b.Agent(c.agent).Request(c.call.tool, c.call.arguments))
			b.Must(err)
			expect.Same(t, rehearsal.Verdict.Runs, c.runs)
			expect.Same(t, len(rehearsal.Card.Changes), c.changes)
			leftNothing(b)
			expect.Same(t, len(b.Actions(actionlog.Query{Tool: "admin.dry_run"})), 1)
		})
	}
}

func leftNothing(b *nodetest.Books) {
	b.T.Helper()
	expect.Same(b.T, b.Invoices(), nodetest.Untouched)
	expect.Same(b.T, b.SQL("SELECT uid FROM payments"), "<21>")
	expect.Same(b.T, len(b.Actions(actionlog.Query{Agent: "trusted"}))+len(b.Actions(actionlog.Query{Agent: "careful"})), 0)
	b.WantValue("0", "SELECT (SELECT count(*) FROM remit.river_job) + (SELECT count(*) FROM remit.notifications)")
}

func TestASandboxsCallsSeeEachOtherAndAreAllTakenBack(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Must(b.Gate.Sandbox(t.Context(), b.Careful.ID(), &catalog.Playbook{Name: "tried"}, func(box *gate.Sandbox) error {
		for _, c := range []struct {
			call call
			runs bool
			// says is in the result or, if the call is refused, is its code.
			says string
		}{
			{update, false, `"amount":150`},
			{call{"invoices_create", `{"values": {"number": "A-1"}}`}, false, "conflict"},
			{call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 150}`}, false, `"owed":0`},
			{call{"invoices_get", `{"uid": "<11>"}`}, true, `"status":"paid"`},
			{email, false, ""},
			{call{"digest", `{"table": "invoices"}`}, false, "conflict"},
		} {
			action, runs, err := box.Call(t.Context(), b.Careful.Request(c.call.tool, c.call.arguments), time.Now())
			expect.Same(t, runs, c.runs)
			if err != nil {
				expect.Same(t, b.Answer(actionlog.Envelope{}, database.Explain(err)).Outcome(), c.says)
			} else {
				expect.Contains(t, action.Result, c.says)
			}
		}
		return nil
	}))
	leftNothing(b)

	stop := fault.New(fault.Conflict, "stop")
	expect.Same(t, b.Gate.Sandbox(t.Context(), b.Careful.ID(), &catalog.Playbook{Name: "tried"}, func(*gate.Sandbox) error { return stop }), error(stop))
}
