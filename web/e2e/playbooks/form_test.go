package playbooks

import (
	"net/http"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

const update = "Update the form"

func TestAPlaybookIsBuiltAndSimulatedByForm(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.deal("big", "ann@acme.example")
	page := w.SignIn("admin@example.com").Get("/apps/crm/playbooks").Follow("New playbook").
		Press(update, "name", "Chase deals", "agent", "careful", "trigger.type", "On a schedule", "steps.0.tool", "Query a table").
		Press("Add a loop", "trigger.days", "Mondays", "trigger.at", "07:05", "steps.0.collection", "deals", "steps.0.filter", "amount > 1000", "steps.0.limit", "7", "steps.0.as", "found").
		Want(200).Holds("trigger.cron", "5 7 * * 1", "steps.1.for_each", "{{ found.rows }}").
		Press("Add to the loop", "steps.1.as", "deal", "steps.1.steps.0.tool", "draft_for_approval").Want(200, "{{ deal.contact.email }}").Lacks("contact.pin").
		Press(update, "steps.1.steps.0.underlying", "send_email", "steps.1.steps.1.tool", "update_records").
		Press(update, "steps.1.steps.0.payload.to", "{{ deal.contact.emial }}", "steps.1.steps.0.payload.subject", "About {{ deal.name }}", "steps.1.steps.0.payload.body", "Dear\n# friend",
			"steps.1.steps.1.collection", "deals", "steps.1.steps.1.filter", "uid = {{ deal.uid }}", "steps.1.steps.1.if", "deal.nudges < 1").
		Press("Simulate", "steps.1.steps.1.set.nudges", "1").Want(422, "emial").Marks("steps.1.steps.0.payload.to", "source")

	page.Press("Simulate", "guardrails.max_steps", "many", "description", "Kept").Want(422).Marks("guardrails.max_steps").Holds("guardrails.max_steps", "many", "description", "Kept")
	page = page.Press("Simulate", "steps.1.steps.0.payload.to", "{{ deal.contact.email }}").Want(200, "ann@acme.example", "About big", "would wait")
	expect.Same(t, len(w.App("crm").Playbooks), 0)
	w.WantValue("0 0", "SELECT concat((SELECT sum(nudges) FROM app_crm.deals), ' ', (SELECT count(*) FROM remit.actions WHERE status = 'pending'))")

	page = page.Press("Save playbook").Want(200, "add playbook chase_deals")
	saved := w.App("crm").Playbook("chase_deals")
	expect.Same(t, saved.Steps[0].Arguments, `{"collection":"deals","filter":"amount > 1000","limit":7}`)
	expect.Same(t, saved.Steps[1].Steps[1].Arguments, `{"collection":"deals","filter":"uid = {{ deal.uid }}","set":{"nudges":1}}`)
	page.Press("Save playbook").Want(200, "Nothing was changed.")

	// What is simulated is what is in the editor, its guardrails too.
	page.Press("Simulate", "steps.1.steps.0.payload.subject", "Unsaved").Want(200).In("section", "Simulation").Want(200, "Unsaved").Lacks("About big</")
	page.Press("Simulate", "guardrails.allowed_recipients", "globex.example").Want(200).In("section", "Simulation").Want(200, "is refused")
	page.Press("Save playbook", "guardrails.allowed_recipients", "https://globex.example").Want(422, "would match nobody").Marks("guardrails.allowed_recipients")

	// Another tool keeps only the arguments that it has too, and a list of objects grows and shrinks.
	page = page.Press("Remove step 2", "steps.0.tool", "aggregateRecords").Holds("steps.0.filter", "amount > 1000").
		Press(update, "steps.0.table", "deals", "steps.0.metrics.0.op", "count").
		Press(update, "steps.0.metrics.1.op", "sum", "steps.0.metrics.1.column", "amount")
	page.Press("Save playbook", "steps.0.metrics.0.op", "", "steps.0.limit", "").Want(200, "Saved")
	expect.Same(t, w.App("crm").Playbook("chase_deals").Steps[0].Arguments, `{"filter":"amount > 1000","table":"deals","metrics":[{"op":"sum","column":"amount"}]}`)
}

const annotated = `# Why it exists.
agent: auto
trigger: {type: user_triggered, collection: deals}

steps:
  # Look first.
  - tool: deals_list
  - tool: notify_user # then tell
    user_id: seller@example.com
    title: Hello
`

func TestCommentsSurviveSavingAFormARenameAndAFile(t *testing.T) {
	t.Parallel()
	const file = "playbooks:\n  p: {agent: auto, trigger: {type: user_triggered}, steps: [{tool: deals_list}]}\n"
	w := start(t, file)
	admin := w.SignIn("admin@example.com")
	page := admin.Get("/apps/crm/playbooks/p").Press("Save playbook", "source", annotated).Want(200, "Saved").Holds("source", annotated)

	page.Press("Move step 2 up", "steps.0.if", "step2.notification_uid != 'step2'", "steps.1.title", "step1 {{ step1.rows[0].name }}").
		Holds("steps.1.if", "step1.notification_uid != 'step2'", "steps.0.title", "step1 {{ step2.rows[0].name }}").
		Press("Remove step 2").Press("Save playbook").Want(422, "removed_step2")

	// Neither edit is lost if both cannot be taken.
	page.Press("Save playbook", "source", "agent: [", "steps.1.title", "Typed").Want(422, "line").Holds("source", "agent: [", "steps.1.title", "Typed")
	page.Press("Save playbook", "source", strings.Replace(annotated, "  - tool: deals_list\n", "", 1), "steps.1.title", "Typed").Want(422, "take one of the two back").Holds("steps.1.title", "Typed")

	page.Press("Move step 2 up", "steps.1.title", "Hi", "source", annotated+"description: Both\n").Press("Save playbook").Want(200, "Saved", "Both")
	page.Press("Save playbook", "steps.1.title", "Stale").Want(409, "someone else").Holds("steps.1.title", "Stale")
	w.Change("crm", func(app *catalog.App) { apps.RenameTable(app, app.Table("deals"), "sales") })
	exported, err := appfile.Export(w.App("crm"))
	w.Must(err)
	version := w.App("crm").Version
	w.Apply(string(exported))
	expect.Same(t, w.App("crm").Version, version)
	expect.Contains(t, admin.Get("/apps/crm/playbooks/p").In("textarea", "agent:").Shown(),
		"# Why it exists.", "- tool: notify_user # then tell user_id: seller@example.com title: Hi # Look first. - tool: sales_list")
}

func TestARunTellsItsStarterWhatTheyMayKnow(t *testing.T) {
	t.Parallel()
	w := start(t, `playbooks:
  p:
    agent: auto
    trigger: {type: user_triggered, collection: deals, button_label: Nudge}
    steps:
      - {tool: draft_for_approval, underlying: send_email, owner: "{{ trigger.user.email }}", payload: {to: ann@acme.example, subject: Mine, body: b}}
      - {tool: draft_for_approval, underlying: send_email, owner: decider@example.com, payload: {to: bob@acme.example, subject: Theirs, body: b}}
      - {tool: send_email, to: "{{ trigger.record.contact.email }}", subject: s, body: b}
`)
	w.Change("crm", func(app *catalog.App) {
		app.Role("seller").Grants = append(app.Role("seller").Grants, "playbooks:p")
	})
	w.Member("crm", "decider@example.com")
	w.Member("crm", "seller@example.com")
	seller, admin := w.SignIn("seller@example.com"), w.SignIn("admin@example.com")
	run := seller.Get("/apps/crm/tables/deals/rows/" + w.deal("Big one", "SECRET")).Press("Nudge").URL.Path
	w.settled("failed")

	page := seller.Get(run).Want(200, "It is about the deal Big one", "Step 3 (send_email) is refused. It could not be made from the values at hand").Lacks("SECRET")
	expect.Same(t, strings.Count(page.Body, "the draft<"), 1)
	page.Follow("the draft").Want(200, "Mine")
	seller.Get("/autopilot/notifications").Want(200, "A run of the playbook p failed").Lacks("SECRET")
	expect.Same(t, strings.Count(admin.Get(run).Want(200, "SECRET").Body, "the draft<"), 2)

	w.Change("crm", func(app *catalog.App) { app.Role("seller").Rows = map[string]string{"deals": "amount < 1"} })
	seller.Get(run).Want(200).Lacks("Big one")
	admin.Get("/apps/crm/playbooks/p").Want(200, "On the deal Big one").Press("Delete…").Want(200, "Nothing has changed yet", "2 held calls in the inbox")
}

func TestAGraduationIsEditedAndItsRecipientsChecked(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email, recipients: [acme.example], after_untrusted: true}]\n")
	admin := w.SignIn("admin@example.com")
	form := admin.Get("/apps/crm/graduations").Want(200, "Runs after 5 minutes").Follow("Edit").Holds("recipients", "acme.example")
	for _, typed := range []string{"*", "https://x.example", "a.example b.example"} {
		form.Press("Change it…", "recipients", typed).Want(422, "would match nobody", "Change the graduation").Marks("recipients").Holds("recipients", typed)
	}
	form.Press("Change it…", "undo_window", "2h").Want(200, "undo window of 2h").Press("Make this change").Want(200, "Runs after 2 hours")
	form.Press("Change it…", "tier", "auto").Want(409, "changed meanwhile")
	if all := w.App("crm").Graduations; len(all) != 1 || !all[0].AfterUntrusted || all[0].Tier != catalog.AutoWithUndo {
		t.Errorf("the graduations are %v", all)
	}

	// As an earlier version stored it: it opens and stands in no form's way, but a file cannot keep it.
	w.Exec(`UPDATE remit.apps SET version = version + 1, definition = definition || '{"graduations": [{"tool": "send_email", "recipients": ["*"], "tier": "auto"}]}'`)
	w.Change("crm", func(app *catalog.App) { app.Name = "Sales" })
	admin.Get("/apps/crm/graduations").Want(200, "would match nobody")
	parsed, err := appfile.Parse([]byte(base + "graduations: [{tool: send_email, recipients: ['*'], tier: auto}]"))
	w.Must(err)
	_, err = w.Apps.Apply(t.Context(), audit.Actor{}, parsed.App, apps.Options{})
	expect.Error(t, err, "graduations.0.recipients")
}

func TestAFailedTestKeepsAProvidersSettings(t *testing.T) {
	t.Parallel()
	providers, site := start(t, ""), webtest.New(t)
	site.Apply(base)
	site.Admin("crm")
	admin := site.SignIn("admin@example.com")
	stored := func() any {
		now, err := site.Outbound.Providers(t.Context(), site.DB.Pool)
		site.Must(err)
		return now
	}
	forms := map[string][]string{
		"SMTP server": {"smtp_url", providers.mail.URL, "to", "ann@acme.example", "mail_from", "a@example.com"},
		"Bot token":   {"slack_url", providers.api.URL, "to", "#test", "slack_token", "xoxb-1"},
		"Twilio":      {"twilio_url", providers.api.URL, "to", "+4930123456", "twilio_sid", "AC1", "twilio_token", "t", "twilio_from", "+15550100"},
	}
	for section, typed := range forms {
		admin.Get("/settings/providers").In("section", section).Press("Save and send a test", typed...).Want(200, "took the test message")
	}
	working := stored()
	providers.answerWith(func(string) error { return http.ErrAbortHandler }, func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusUnauthorized) })
	for section, typed := range forms {
		typed[len(typed)-1] += "1"
		admin.Get("/settings/providers").In("section", section).Press("Save and send a test", typed...).Want(502, "Nothing was saved")
	}
	asked := admin.Get("/settings/providers").In("section", "Bot token").Press("Clear").Want(200, "Nothing has changed yet", "The agent careful")
	expect.Same(t, stored(), working)
	asked.Press("Clear the settings").Want(200, "Cleared.").In("section", "Bot token").Holds("slack_url", "")
}
