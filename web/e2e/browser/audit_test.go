//go:build browser

package browser

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
)

const findings = `axe.run({resultTypes: ["violations"]}).then((found) => found.violations
	.map((v) => v.id + ": " + v.nodes[0].html.slice(0, 200) + " " + v.nodes[0].failureSummary))`

// audit checks the page as it stands: dark on a phone, then wide and light. It must not scroll sideways.
func (b tab) audit(axe string) {
	b.T.Helper()
	path := evaluate[string](b, axe+"; location.pathname")
	for _, look := range []struct {
		scheme string
		width  int64
	}{{"dark", 360}, {"light", 1280}} {
		run(b, "emulate", chromedp.Steps(chromedp.EmulateViewport(look.width, 900), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			return err
		})))
		for _, finding := range evaluate[[]string](b, findings) {
			b.T.Errorf("%s, %s: %s", path, look.scheme, finding)
		}
		if evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			b.T.Errorf("%s is wider than %d pixels", path, look.width)
		}
	}
}

func TestEveryKindOfPageIsAccessible(t *testing.T) {
	source, err := os.ReadFile(os.Getenv("AXE_JS"))
	if err != nil {
		t.Fatalf("AXE_JS must name axe-core's axe.min.js: %v", err)
	}
	streaming, finish := context.WithCancel(t.Context())
	defer finish()
	model := llmtest.New(t, llm.OpenAI, llmtest.Script(
		llmtest.Call("listRecords", `{"table": "vendors", "limit": 1}`),
		llmtest.Answer{Text: "# Owed\n\n| Vendor | Sum |\n|---|--:|\n| Acme | 1 |\n\nSee [the log](/autopilot/log).", Midway: func() { <-streaming.Done() }},
	))
	b, tour := inDemo(t, func(c *core.Config) { c.Model = model.Config() })
	axe, app := string(source), "/apps/demo"

	// Each walk opens a path and then clicks, and each page on the way is audited.
	for _, walk := range [][]string{
		{"/autopilot", "bookkeeper wants to update", "Edit"}, {"/autopilot/activity", "night_shift"}, {"/autopilot/log"}, {"/nowhere"},
		{"/autopilot/overview"}, {"/settings/history", "Verify"}, {app + "/agents/night_shift", "Rewind…", "Preview"},
		{"/apps"}, {app}, {app + "/settings"}, {app + "/members"}, {app + "/webhooks"},
		{"/search?for=invoice"}, {"/settings/sources"}, {app + "/rules", "Continue"},
		{app + "/tables", "Invoices", "New invoice"}, {app + "/tables/invoices/rows/" + tour.InvoiceUID, "Delete…"},
		{app + "/tables/invoices/design", "notes", "Drop the column…"}, {app + "/roles", "clerk"},
		{app + "/agents", "bookkeeper", "invoices_list", "Dry run"}, {app + "/agents/reporter/connect", "Create a key"},
		{app + "/endpoints", "pay_invoice", "Dry run"}, {app + "/charts", "New chart"},
		{"/apps/sales/playbooks", "remind_of_quotes", "Simulate"}, {"/apps/sales/playbooks", "completed"}, {"/apps/sales/graduations"},
		{"/autopilot", "Decide several"}, {"/autopilot/outbox"}, {"/autopilot/notifications"}, {"/settings/providers"},
		{"/settings/people", tour.Email, "Make a link"}, {"/settings/secrets"}, {"/settings/model"}, {"/settings/account"}, {"/login"},
	} {
		b.open(walk[0])
		b.audit(axe)
		for _, label := range walk[1:] {
			b.click(label)
			b.audit(axe)
		}
	}

	b.open(app + "/import")
	b.audit(axe)
	b.upload("parts.csv", "Name,Bought\nNut,01/02/2026\n")
	b.audit(axe)

	b.open(app + "/charts/new")
	b.fill("title", "Vendors")
	b.click("Draw the chart")
	b.click("Make a public link")
	b.audit(axe)
	b.open(evaluate[string](b, `document.querySelector("pre").innerText`))
	b.audit(axe)

	b.open(app + "/chat")
	b.audit(axe)
	b.fill("message", "What do we owe?\r")
	b.await(`document.querySelector("#partial h1")?.innerText === "Owed"`)
	finish()
	b.shows("See the log")
	b.audit(axe)
}
