package playbooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"
	"time"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/models"
	"remit/web/webtest"
)

func TestAPauseBindsTheNextCallOnEveryNode(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	far, careful, browser := w.auto.On(w.Node()), w.Agent("crm", "careful"), w.SignIn("admin@example.com")
	w.Member("crm", "seller@example.com")
	seller := w.SignIn("seller@example.com")
	api := func(path string) func() {
		return func() { w.admin.Do(http.MethodPost, "/api/apps/crm/"+path, "").Want(200) }
	}
	press := func(label string) func() {
		return func() { browser.Get("/apps/crm/agents").Press(label).Want(200) }
	}
	for _, c := range []struct {
		pause, resume func()
		says          string
		others        int
	}{
		{api("agents/auto/pause"), api("agents/auto/resume"), "Paused in crm: auto", 200},
		{api("pause"), api("resume"), "The agents of crm are paused", 403},
		{press("Stop this app's agents"), press("Lift the app's pause"), "The agents of crm are paused", 403},
		{press("Stop all agents"), press("Lift this pause"), "Every agent is paused", 403},
	} {
		far.Call("deals_list", "{}").Want(200)
		c.pause()
		far.Call("deals_list", "{}").Want(403, "paused")
		far.OverMCP().Call("deals_create", `{"values": {"name": "Never"}}`).Want(403, "paused")
		w.apply("name: crm\napproval_expiry: 3d")
		w.apply("")
		careful.Call("deals_list", "{}").Want(c.others)
		seller.Get("/apps/crm/tables/deals").Want(200, c.says).Lacks("Lift", "Stop all")
		seller.Get("/autopilot/count?was=0").Want(200, c.says)
		c.resume()
		far.Call("deals_list", "{}").Want(200)
		seller.Get("/autopilot").Lacks("aused")
	}
	w.WantValue("0", "SELECT count(*) FROM app_crm.deals")
	w.WantValue("agent.pause agent.resume app.pause app.resume app.pause app.resume org.pause org.pause org.resume org.resume",
		"SELECT string_agg(substr(tool, 7), ' ' ORDER BY uid) FROM remit.actions WHERE tool ~ 'pause|resume' AND person = 'admin@example.com'")

	w.Member("crm", "decider@example.com").Do(http.MethodPost, "/api/apps/crm/agents/auto/pause", "").Want(403)
	w.admin.Do(http.MethodPost, "/api/apps/crm/agents/nobody/pause", "").Want(404)
	seller.Post("/settings/pause", nil).Want(403)
	far.Call("deals_list", "{}").Want(200)
}

func TestEachPauseIsLiftedByItself(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b, ctx := node.Books(t), t.Context()
	b.Pause("careful", true)
	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, true))
	later := node.Books(t)
	later.Trusted.Call("invoices_list", "{}").Want("forbidden", "paused")
	b.Must(b.Apps.Pause(ctx, audit.Actor{}, b.Current().UID, "", false))
	b.Trusted.Call("invoices_list", "{}").Want("forbidden", "paused")
	b.Ada.Call("invoices_update", `{"uid": "<11>", "values": {"note": "by hand"}}`).Ran()

	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, false))
	later.Trusted.Call("invoices_list", "{}").Ran()
	b.Trusted.Call("invoices_list", "{}").Ran()
	b.Careful.Call("invoices_list", "{}").Want("forbidden", "paused")

	// The node that set it died before any app had followed.
	b.Exec("INSERT INTO remit.settings VALUES ('all_paused', 'true')")
	b.Must(b.Apps.SpreadPause(ctx))
	later.Trusted.Call("invoices_list", "{}").Want("forbidden", "paused")
}

func TestAHeldCallDoesNotAgeWhileItsAgentIsPaused(t *testing.T) {
	t.Parallel()
	b, ctx := nodetest.Idle(t).Books(t), t.Context()
	held := b.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Held()
	other := b.Trusted.Call("send_slack", `{"channel": "#a", "text": "x"}`).Held()
	left := func(uid string) time.Duration { return time.Until(*b.Action(uid).ExpiresAt).Round(time.Hour) }
	const week = 7 * 24 * time.Hour

	b.Pause("careful", true)
	expect.Same(t, left(other), week)
	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, true))
	b.Exec("UPDATE remit.actions SET expires_at = expires_at - interval '1 day' WHERE uid = $1", other) // it had waited a day
	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, false))
	expect.Same(t, left(other), week-24*time.Hour)
	expect.Same(t, left(held) > 5000*week, true)
	b.Ada.Approve(held).Want("forbidden", "paused")

	b.Pause("careful", false)
	expect.Same(t, left(held), week)
	b.Ada.Approve(held).Ran()
}

func TestAPauseHoldsBackQueuedWorkAndLosesNone(t *testing.T) {
	t.Parallel()
	w, ctx := start(t, ""), t.Context()
	node := nodetest.Idle(t, func(c *core.Config) { c.Providers = outbound.Providers{SlackToken: "t", SlackURL: w.api.URL} })
	step := `agent: trusted, steps: [{tool: payments_create, values: {amount: 1}}]`
	b := node.Books(t, fmt.Sprintf(`
roles: {clerk: {grants: ["invoices:*", "payments:*", "tools:*", ledger:post]}}
endpoints: {post: {action: ledger:post, forward: {url: %q}, expose: {tool: post, description: Post to the ledger., risk: moderate}}}
graduations: [{tool: send_slack, recipients: ["#now"], tier: auto}, {tool: send_slack, recipients: ["#soon"]}]
playbooks:
  change: {trigger: {type: data_change, collection: invoices, on: [update]}, %s}
  hook: {trigger: {type: webhook, secret: hook}, %[2]s}
  timer: {trigger: {type: schedule, cron: "0 3 1 1 *"}, %[2]s}`, w.api.URL, step))
	b.Must(b.Secrets.Set(ctx, audit.Actor{}, "hook", "key"))
	b.Must(b.Playbooks.FireSchedules(ctx, time.Now()))
	queued := func(who nodetest.Caller, tool, arguments string) string {
		return who.Call(tool, arguments).Want("running").ActionUID
	}
	recalled := queued(b.Trusted, "send_slack", `{"channel": "#now", "text": "recalled"}`)
	waiting := []string{
		queued(b.Trusted, "send_slack", `{"channel": "#now", "text": "a"}`), queued(b.Trusted, "send_slack", `{"channel": "#soon", "text": "b"}`), queued(b.Trusted, "post", "{}"),
	}
	b.Exec("UPDATE remit.actions SET send_at = now() WHERE send_at IS NOT NULL")

	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, true))
	b.SQL("UPDATE invoices SET note = 'x' WHERE uid = '<11>'")
	b.Must(b.Playbooks.FireSchedules(ctx, time.Now().AddDate(1, 0, 1)))
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte("{}"))
	_, err := b.Playbooks.Receive(ctx, b.Slug, "hook", http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}, []byte("{}"))
	b.Must(err)
	b.Ada.Undo(recalled).Ran()
	node.Work()
	b.AwaitValue("3", "SELECT count(*) FROM remit.river_job WHERE metadata ? 'snoozes'")
	b.AwaitValue("waiting waiting waiting", "SELECT string_agg(status, ' ') FROM remit.runs")
	w.wantSent(0, 0)
	expect.Same(t, b.SQL("SELECT count(*) FROM payments"), "1")

	b.Must(b.Apps.PauseAll(ctx, audit.Actor{}, false))
	b.AwaitValue("completed completed completed", "SELECT string_agg(status, ' ') FROM remit.runs")
	b.AwaitValue("0", "SELECT count(*) FROM remit.actions WHERE status = 'running'")
	for _, uid := range waiting {
		webtest.Same(t, b.Action(uid).Status, models.Executed)
	}
	w.wantSent(0, 3)
	expect.Same(t, b.SQL("SELECT count(*) FROM payments"), "4")
}
