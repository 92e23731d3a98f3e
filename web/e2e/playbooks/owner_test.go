package playbooks

import (
	"fmt"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestWhomAMessageMayNameAsItsOwner(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for tool, arguments := range map[string]string{
		"send_email": `"to": "a@acme.example", "subject": "s", "body": "b"`, "send_slack": `"channel": "#a", "text": "t"`,
		"send_sms": `"to": "+4930123456", "body": "b"`, "call_external": `"url": "https://a.example/"`,
	} {
		owned := func(owner string) string { return fmt.Sprintf(`{%s, "owner": %q}`, arguments, owner) }
		b.Trusted.Call(tool, owned("bob@example.com")).Want("forbidden", "may not decide")
		b.Trusted.Call(tool, owned("nobody@example.com")).Want("invalid", "not a member")
		b.Trusted.Call("draft_for_approval", `{"underlying": %q, "payload": %s}`, tool, owned("bob@example.com")).Want("forbidden")
		b.Trusted.Call("draft_for_approval", `{"underlying": %q, "owner": "admin@example.com", "payload": %s}`, tool, owned("ada@example.com")).Want("invalid", "only one")
		b.Ada.Approve(b.Trusted.Call(tool, owned("admin@example.com")).Held()).Want("not_found")

		held := b.Trusted.Call(tool, owned("Ada@example.com")).Held()
		b.Ada.Edit(held, owned("admin@example.com")).Want("invalid", "cannot be changed")
		b.Ada.Approve(held).Want("running")
		expect.Same(t, *b.Action(held).OwnerUID, b.Ada.Person.UID)
	}
	orphan := b.Trusted.Call("send_slack", `{"channel": "#a", "text": "t", "owner": "ada@example.com"}`).Held()
	b.Amend(`members: {ada@example.com: null}`)
	b.Admin.Edit(orphan, `{"channel": "#a", "text": "edited", "owner": "ada@example.com"}`).Want("running")
}

const drafting = `
templates: {note: Our offer stands.}
playbooks:
  nudge:
    agent: auto
    trigger: {type: user_triggered}
    guardrails: {rate_limit_per_recipient: 100/day}
    steps:
      - {tool: draft_for_approval, underlying: send_email, owner: seller@example.com, reasoning: Quiet., template_id: note, payload: {to: ann@acme.example, subject: Hello}}
`

func TestASuggestionTurnsADraftIntoAMessageThatItsOwnerCanRecall(t *testing.T) {
	t.Parallel()
	w := start(t, drafting)
	seller, admin := w.Member("crm", "seller@example.com"), w.SignIn("admin@example.com")
	for range 20 {
		w.fire("nudge", "")
		w.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
		seller.Decide("approve", w.held(), "").Want(200)
	}
	page := admin.Get("/apps/crm/graduations").Want(200, "Suggestion: graduate send_email to @acme.example in nudge", "tool: draft_for_approval", "tool: send_email")
	page.Press("Change the step and graduate it…").Want(200, "Change the playbook nudge").Press("Make this change").Want(200, "active").Lacks("Suggestion")
	expect.Same(t, w.App("crm").Playbooks[0].Steps[0].Arguments, `{"to":"ann@acme.example","subject":"Hello","owner":"seller@example.com","template_id":"note"}`)

	w.fire("nudge", "")
	w.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'running' AND send_at > now() AND arguments LIKE '%Our offer stands.%'")
	delayed := w.Value("SELECT uid FROM remit.actions WHERE status = 'running'")
	w.Member("crm", "decider@example.com").Decide("undo", delayed, "").Want(404)
	w.SignIn("seller@example.com").Get("/autopilot/outbox").Want(200, "delayed").Press("Recall").Want(200, "recalled")
	w.WantValue(string(models.Undone), "SELECT status FROM remit.actions WHERE uid = $1", delayed)
	w.wantSent(20, 0)
}

func TestAGraduationOfAPlaybookThatOnlyDraftsIsRefused(t *testing.T) {
	t.Parallel()
	w := start(t, drafting)
	apply := func(more string) error {
		parsed, err := appfile.Parse([]byte(base + drafting + more))
		w.Must(err)
		_, err = w.Apps.Apply(t.Context(), audit.Actor{}, parsed.App, apps.Options{})
		return err
	}
	const dead = "graduations: [{tool: send_email, playbook: nudge}]\n"
	expect.Error(t, apply(dead), "nudge only drafts send_email")
	admin := w.SignIn("admin@example.com")
	admin.Get("/apps/crm/graduations").Press("Graduate…", "tool", "send_email", "playbook", "nudge").Want(422, "only drafts")

	// As an earlier version stored it.
	w.Exec(`UPDATE remit.apps SET version = version + 1, definition = definition || '{"graduations": [{"tool": "send_email", "playbook": "nudge", "tier": "auto_with_undo"}]}'`)
	w.Change("crm", func(app *catalog.App) { app.Name = "Sales" })
	expect.Error(t, apply(dead), "nudge only drafts send_email")
	admin.Get("/apps/crm/graduations").Want(200, "Covers nothing").Press("Change the step and graduate it…").Press("Make this change").Want(200, "active")
	expect.Same(t, len(w.App("crm").Graduations), 1)
}
