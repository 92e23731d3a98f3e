package playbook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
	"remit/models"
)

// watch is the playbook "watch", with a trigger and steps.
func watch(trigger string, steps ...string) string {
	return `playbooks: {watch: {agent: trusted, trigger: {` + trigger + `}, steps: [` + strings.Join(steps, ", ") + `]}}`
}

// runs lets them go as far as they can, and lists those of watch, oldest first.
func runs(b *nodetest.Books) []*models.Run {
	b.T.Helper()
	b.Must(b.Playbooks.Drain(b.T.Context()))
	all, err := b.Playbooks.Runs(b.T.Context(), b.Current(), "watch", "", 100)
	b.Must(err)
	slices.Reverse(all)
	return all
}

func TestWhichChangesFire(t *testing.T) {
	t.Parallel()
	const (
		payOne = "UPDATE invoices SET status = 'paid' WHERE uid = '<11>'"
		add    = "INSERT INTO invoices (uid, number, amount) VALUES ('<14>', 'B-1', 5)"
		drop   = "DELETE FROM invoices WHERE uid = '<12>'"
		limit  = `rows: {invoices: "amount < 150"}`
	)
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, trigger, role, sql string
		// want lists the rows for which it fires.
		want string
	}{
		{"any write", "", "", payOne + ";" + add + ";" + drop, "A-1, A-2, B-1"},
		{"only deletes", "on: [delete]", "", payOne + ";" + add + ";" + drop, "A-2"},
		{"another table", "", "", "UPDATE vendors SET iban = 'x'", ""},
		{"an update that changes nothing", "", "", "UPDATE invoices SET amount = amount", ""},
		{"changed", `where: "changed('status')"`, "", "UPDATE invoices SET status = 'paid', note = 'x'", "A-1, A-2"},
		{"changed to null", `where: "changed('due')"`, "", "UPDATE invoices SET due = NULL, note = 'x'", "A-1, A-2"},
		{"old and new", `where: "new.amount > old.amount"`, "", "UPDATE invoices SET amount = 150", "A-1"},
		{"a bare column of a deleted row", `where: "amount = 200"`, "", payOne + ";" + drop, "A-2"},
		{"a new row has no old", `where: "old.amount IS NULL"`, "", payOne + ";" + add, "B-1"},
		{"through a reference", `where: "new.vendor.name = 'Globex'"`, "", "UPDATE invoices SET note = 'x'", "G-1"},
		{"a hidden column", "", "redact: {invoices: [note]}", "UPDATE invoices SET note = 'x'", ""},
		{"hidden rows", "", limit, "UPDATE invoices SET note = 'x'", "A-1"},
		{"a row that leaves the agent's sight", "", limit, "UPDATE invoices SET amount = 500", ""},
		{"a row that comes into sight has no old", `where: "old.amount = 200"`, limit, "UPDATE invoices SET amount = 1", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `roles: {clerk: {`+c.role+`}}`)
			b.Amend(watch("type: data_change, collection: invoices, "+c.trigger, `{tool: vendors_create, values: {name: "{{ trigger.record.number }}"}}`))
			b.SQL(c.sql)
			expect.Same(t, len(runs(b)), len(strings.Fields(c.want)))
			expect.Same(t, b.SQL("SELECT name FROM vendors WHERE email IS NULL ORDER BY name"), c.want)
		})
	}
}

func TestOnlyAWriteThatStandsFires(t *testing.T) {
	t.Parallel()
	const raise = `{"uid": "<11>", "values": {"amount": 150}}`
	b := nodetest.Idle(t).Books(t)
	b.Amend(watch("type: data_change, collection: invoices", read))
	held := b.Careful.Call("invoices_update", raise).Held()
	_, err := b.Gate.Rehearse(t.Context(), b.Admin.Person, b.Trusted.Request("invoices_update", raise))
	b.Must(err)
	expect.Same(t, len(runs(b)), 0)

	b.Ada.Approve(held).Ran()
	b.Ada.Undo(held).Ran()
	fired := runs(b)
	expect.Same(t, len(fired), 1)
	expect.Same(t, fired[0].ActionUID.String(), held)

	// What happens while it is paused is not made up for.
	b.Change(b.Slug, func(app *catalog.App) { app.Playbook("watch").Paused = true })
	b.SQL("UPDATE invoices SET amount = 1")
	b.Change(b.Slug, func(app *catalog.App) { app.Playbook("watch").Paused = false })
	expect.Same(t, len(runs(b)), 1)
}

func TestAPlaybookThatFiresItselfStops(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for guardrails, depth := range map[string]int{"": 3, "max_recursion: 1": 1, "max_recursion: 5": 5} {
		b := node.Books(t)
		b.Amend(watch("type: data_change, collection: payments", `{tool: payments_update, uid: "<21>", values: {amount: "{{ trigger.record.amount + 1 }}"}}`),
			`playbooks: {watch: {guardrails: {`+guardrails+`}}}`)
		b.SQL("UPDATE payments SET amount = 0")
		all := runs(b)
		expect.Same(t, len(all), depth+1)
		expect.Contains(t, all[len(all)-1].Message, "max_recursion")
		expect.Same(t, b.SQL("SELECT amount FROM payments"), strconv.Itoa(depth))
		expect.Same(t, failuresTold(b), "1")
	}
}

func TestWhenAScheduleFires(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, trigger string
		// The server looks at from, and then after each step.
		from  string
		step  time.Duration
		steps int
		want  []string
	}{
		{"on weekdays", `cron: "0 9 * * 1-5"`, "2026-01-02T07:00:00Z", 12 * time.Hour, 8, []string{"2026-01-02 09:00 CET", "2026-01-05 09:00 CET"}},
		{"in a zone of its own", `cron: "0 9 * * *", timezone: Asia/Tokyo`, "2026-01-01T23:00:00Z", time.Hour, 3, []string{"2026-01-02 09:00 JST"}},
		{"not for a time before it was made", `cron: "0 9 * * *"`, "2026-01-02T08:01:00Z", time.Hour, 3, nil},
		{"once after days with no server", `cron: "0 9 * * *"`, "2026-01-02T07:00:00Z", 120 * time.Hour, 1, []string{"2026-01-02 09:00 CET"}},
		{"once when the clocks go back", `cron: "30 2 * * *"`, "2026-10-24T23:00:00Z", 30 * time.Minute, 8, []string{"2026-10-25 02:30 CEST"}},
		{"once when they go forward past its time", `cron: "30 2 * * *"`, "2026-03-28T23:00:00Z", 30 * time.Minute, 8, []string{"2026-03-29 03:30 CEST"}},
		{"hourly through the hour that comes twice", `cron: "30 * * * *"`, "2026-10-25T00:00:00Z", 30 * time.Minute, 4, []string{"2026-10-25 02:30 CEST", "2026-10-25 02:30 CET"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := nodetest.Idle(t).Books(t, "timezone: Europe/Berlin", watch("type: schedule, "+c.trigger, read))
			from, err := time.Parse(time.RFC3339, c.from)
			b.Must(err)
			for i := range 2 * (c.steps + 1) { // twice at each time, as two nodes would
				b.Must(b.Playbooks.FireSchedules(t.Context(), from.Add(time.Duration(i/2)*c.step)))
			}
			var fired []string
			for _, run := range runs(b) {
				fired = append(fired, strings.Trim(strings.TrimPrefix(run.Cause.Text, "Its schedule fired at"), " ."))
			}
			expect.SameList(t, fired, c.want...)
		})
	}
}

// The signatures below are made as Stripe, GitHub and Standard Webhooks describe them.
const hookKey = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

func mac(key []byte, text string) []byte {
	sum := hmac.New(sha256.New, key)
	sum.Write([]byte(text))
	return sum.Sum(nil)
}

func github(key, body string) http.Header {
	return http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac([]byte(key), body))}}
}

func stripe(key, body string, age time.Duration) http.Header {
	at := time.Now().Add(-age).Unix()
	return http.Header{"Stripe-Signature": {fmt.Sprintf("t=%d,v1=00,v1=%x", at, mac([]byte(key), fmt.Sprint(at, ".", body)))}}
}

func standard(id, body string, age time.Duration) http.Header {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(hookKey, "whsec_"))
	at := strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {at}, "Webhook-Signature": {"v1,AAAA v1," + base64.StdEncoding.EncodeToString(mac(key, id+"."+at+"."+body))}}
}

func with(header http.Header, name, value string) http.Header {
	header.Set(name, value)
	return header
}

// deliver says what becomes of a webhook: "fired", "ignored", or the code of its refusal.
func deliver(b *nodetest.Books, name string, header http.Header, body string) string {
	switch run, err := b.Playbooks.Receive(b.T.Context(), b.Slug, name, header, []byte(body)); {
	case err != nil:
		return string(fault.From(err).Code)
	case run == nil:
		return "ignored"
	}
	return "fired"
}

func TestWebhookSignaturesAndReplays(t *testing.T) {
	t.Parallel()
	const body, event, retried = `{"n": 1}`, `{"id": "evt_1", "tries": 1}`, `{"id": "evt_1", "tries": 2}`
	b := nodetest.Idle(t).Books(t, watch("type: webhook, secret: hook", read))
	expect.Same(t, deliver(b, "watch", github("", body), body), "not_configured")
	b.Must(b.Secrets.Set(t.Context(), audit.Actor{}, "hook", hookKey))
	fired := 0
	for _, c := range []struct {
		name       string
		header     http.Header
		body, want string
	}{
		{"no signature", http.Header{}, body, "unauthorized"},
		{"GitHub, another key", github("other", body), body, "unauthorized"},
		{"GitHub, another body", github(hookKey, body), body + " ", "unauthorized"},
		{"GitHub, not JSON", github(hookKey, "n=1"), "n=1", "invalid"},
		{"GitHub", github(hookKey, body), body, "fired"},
		{"GitHub, again under a new unsigned id", with(github(hookKey, body), "X-GitHub-Delivery", "2"), body, "ignored"},

		{"Stripe, another key", stripe("other", event, 0), event, "unauthorized"},
		{"Stripe, too old", stripe(hookKey, event, 6*time.Minute), event, "unauthorized"},
		{"Stripe, from the future", stripe(hookKey, event, -6*time.Minute), event, "unauthorized"},
		{"Stripe, an old signature with a new time", http.Header{"Stripe-Signature": {stripe(hookKey, event, time.Hour).Get("Stripe-Signature") + fmt.Sprint(",t=", time.Now().Unix())}}, event, "unauthorized"},
		{"Stripe", stripe(hookKey, event, 4*time.Minute), event, "fired"},
		{"Stripe, a retry that is signed anew", stripe(hookKey, retried, 0), retried, "ignored"},

		{"Standard, too old", standard("msg_1", body, 6*time.Minute), body, "unauthorized"},
		{"Standard", standard("msg_1", body, 0), body, "fired"},
		{"Standard, a replay under another id", with(standard("msg_1", body, 0), "Webhook-Id", "msg_2"), body, "unauthorized"},
		{"Standard, a retry", standard("msg_1", retried, time.Minute), retried, "ignored"},
		{"Standard, another message with the same body", standard("msg_2", body, 0), body, "fired"},
	} {
		expect.Same(t, c.name+": "+deliver(b, "watch", c.header, c.body), c.name+": "+c.want)
		if c.want == "fired" {
			fired++
		}
	}
	expect.Same(t, len(runs(b)), fired)

	b.Amend(`playbooks: {watch: {trigger: {signature: stripe}}}`, button(`steps: [`+read+`]`))
	expect.Same(t, deliver(b, "watch", github(hookKey, "{}"), "{}"), "unauthorized")
	states, err := b.Playbooks.States(t.Context(), b.Current())
	b.Must(err)
	expect.Contains(t, states["watch"].Problem, "no signature header of stripe")
	expect.Same(t, deliver(b, "chase", github(hookKey, "{}"), "{}"), "not_found")

	// A delivery that a paused playbook turns away is no replay afterwards.
	for _, want := range []string{"unavailable", "fired"} {
		b.Change(b.Slug, func(app *catalog.App) { app.Playbook("watch").Paused = want == "unavailable" })
		expect.Same(t, deliver(b, "watch", stripe(hookKey, "{}", 0), "{}"), want)
	}
}

func TestAMemberThatABodyLacksIsAnErrorExceptInACondition(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, watch("type: webhook, secret: hook",
		`{tool: invoices_delete, uid: "<11>", if: "trigger.body.cancel = true"}`, note("{{ trigger.body.data.text }}")))
	b.Must(b.Secrets.Set(t.Context(), audit.Actor{}, "hook", hookKey))
	for _, c := range []struct{ body, want, note string }{
		{`{"data": {"text": "{{ org.name }}"}}`, "completed: 1 not_needed, 2 executed", "{{ org.name }}"},
		{`{"data": {"text": 9007199254740993}}`, "completed: 1 not_needed, 2 executed", "9007199254740993"},
		{`{"data": {"txt": "a"}}`, "failed: 1 not_needed, 2 refused", "9007199254740993"},
		{`{"data": null}`, "completed: 1 not_needed, 2 executed", ""},
	} {
		run, err := b.Playbooks.Receive(t.Context(), b.Slug, "watch", github(hookKey, c.body), []byte(c.body))
		b.Must(err)
		wantProgress(b, run.UID, c.want)
		expect.Same(t, noted(b), c.note)
	}
}

func TestWhoMayPressAButton(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`steps: [{tool: invoices_get, uid: "<99>"}]`), watch("type: user_triggered", read), `roles:
  reader: {grants: [invoices:get, playbooks:chase, playbooks:watch], rows: {invoices: "amount > 100"}}
  clerk: {rows: {invoices: "amount < 300"}}`)
	for _, c := range []struct {
		name             string
		person           nodetest.Caller
		book, row, wants string
	}{
		{"with no grant", b.Ada, "chase", "<12>", "no such playbook"},
		{"on a row that is hidden from them", b.Bob, "chase", "<11>", "no row with that uid"},
		{"on a row that does not exist", b.Bob, "chase", "<99>", "no row with that uid"},
		{"on a row that is hidden from its agent", b.Bob, "chase", "<13>", "may not read this row"},
		{"on no row", b.Bob, "chase", "", "record_uid: is required"},
		{"on a row, though it takes none", b.Bob, "watch", "<12>", "must be left out"},
	} {
		_, err := b.Playbooks.Start(t.Context(), c.person.Access(), c.book, nodetest.UIDs(c.row))
		expect.Error(t, err, c.wants)
	}
	b.WantValue("0", "SELECT count(*) FROM remit.runs")
	expect.Same(t, len(playbook.Buttons(b.Ada.Access(), "invoices")), 0)
	expect.Same(t, playbook.Buttons(b.Bob.Access(), "invoices")[0].Name, "chase")
	expect.Same(t, playbook.Buttons(b.Bob.Access(), "")[0].Name, "watch")

	// Whoever started a run sees how it ended, but not in the agent's words.
	uid, err := b.Playbooks.Start(t.Context(), b.Bob.Access(), "chase", nodetest.UIDs("<12>"))
	b.Must(err)
	wantProgress(b, uid, "failed: 1 refused", "invoices")
	run, steps, err := b.Playbooks.Run(t.Context(), b.Bob.Access(), uid.String())
	b.Must(err)
	const why = "It could not be made from the values at hand, or passed one of the playbook's limits."
	expect.SameList(t, []string{string(run.Status), run.Message, steps[0].Message}, "failed", "Step 1 (invoices_get) is refused. "+why, why)
	_, _, err = b.Playbooks.Run(t.Context(), b.Ada.Access(), uid.String())
	expect.Error(t, err, "no such run")
}
