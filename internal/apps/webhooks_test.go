package apps_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/apps/appfile"
	"remit/internal/platform/expect"
)

func hookFile(url, secret, events string) string {
	return fmt.Sprintf("webhooks:\n  erp:\n    url: %q\n    secret: %q\n    events: [%s]", url, secret, events)
}

func TestAWrongWebhookIsRefusedAtItsLine(t *testing.T) {
	s := newSite(t)
	const url, held = "https://erp.example/in", "action.held"
	many := "webhooks:"
	for i := range 21 {
		many += fmt.Sprintf("\n  h%d: {url: %q, secret: s, events: [%s]}", i, url, held)
	}
	for _, c := range []struct{ text, why string }{
		{hookFile("erp.example", "s", held), "line 4: webhooks.erp.url: must be an address"},
		{hookFile("https://me:pw@erp.example", "s", held), "no user or password"},
		{hookFile(url+"?k={{ secrets.k }}", "s", held), "cannot hold a template"},
		{hookFile("http://127.0.0.1:9/", "s", held), "line 4: webhooks.erp.url: is not a public address"},
		{hookFile("http://LocalHost/", "s", held), "is not a public address"},
		{hookFile(url, "", held), "line 5: webhooks.erp.secret: must be the name of a secret"},
		{hookFile(url, "whsec_c2VjcmV0", held), "and not its value"},
		{hookFile(url, "model.key", held), "must be the name of a secret"},
		{hookFile(url, "s", ""), "line 6: webhooks.erp.events: must list some of action.held"},
		{hookFile(url, "s", "action.hold"), `did you mean "action.held"?`},
		{hookFile(url, "s", held+", "+held), "is there twice"},
		{"webhooks: {erp: {event: [action.held]}}", `did you mean "events"`},
		{many, "passes the limit of 20"},
	} {
		s.refuses(c.text, c.why)
	}
}

func TestAWebhookIsDescribedAndExported(t *testing.T) {
	s := newSite(t)
	s.apply("name: shop")
	for _, c := range []struct{ text, says string }{
		{hookFile("https://erp.example/token", "s", "action.held"),
			`add webhook erp; send the webhook erp to an address at erp.example; set the secret of the webhook erp to "s"; tell erp of action.held`},
		{hookFile("https://erp.example/other", "s", "run.failed"),
			"send the webhook erp to an address at erp.example; tell erp of run.failed; no longer tell erp of action.held"},
		{"name: shop", "remove webhook erp"},
	} {
		plan := s.apply(c.text)
		var steps []string
		for _, step := range plan.Steps {
			steps = append(steps, step.Text)
		}
		expect.Same(t, strings.Join(steps, "; "), c.says)
		file, err := appfile.Export(plan.After)
		expect.NoError(t, err)
		expect.Same(t, len(s.apply(string(file)).Steps), 0)
	}
}
