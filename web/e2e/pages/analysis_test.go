package pages

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/platform/expect"
)

func TestChartIsDrawnSharedAndRevoked(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/charts").Want(200, "No charts yet").Follow("New chart").Press("Choose", "table", "invoices")
	page = page.Press("Draw the chart", "title", "Owed", "metrics", "sum:amount", "group_by", "vendor.name", "order", "desc", "filter", "amout > 0").Want(422).Marks("filter")
	chart := page.Press("Draw the chart", "filter", "amount > 0").Want(200, "Acme 78,277.00 Bolt 0.10")
	chart.Follow("CSV").Want(200, "Acme,78277.00")
	chart.Follow("SVG").Want(200, "<svg", "Acme")
	b.admin.Get(home+"/charts").Want(200, "By admin@example.com, just now")
	b.clerk().Get(chart.URL.Path).Want(200, "Acme 500", "A row limit applies").Lacks("Make a public link", "78,277", ">Delete")

	chart = chart.Press("Make a public link")
	link, stranger := chart.Texts("pre")[0], b.Browser()
	b.Exec("UPDATE app_books.invoices SET amount = 1")
	stranger.Get(link).Want(200, "Owed", "78,277.00").Lacks("admin@example.com", "/apps/")
	stranger.Get(link+"/chart.svg").Want(200, "Acme", `viewBox="0 0 480 `)
	stranger.Get(stranger.Get(link).Attributes("source", "srcset")[0]).Want(200, "Acme", `viewBox="0 0 360 `)
	chart = chart.Press("Revoke").Want(200, "The link is revoked.")
	stranger.Get(link).Want(404)
	stranger.Get(link + "/chart.svg").Want(404)
	chart.Press("Delete").Want(200, "No charts yet")
}

func TestModelIsSetAndTested(t *testing.T) {
	t.Parallel()
	b := open(t)
	server := llmtest.New(t, llmtest.Gemini, llmtest.Fit)
	model := server.Config()
	toolless := llmtest.New(t, llm.OpenAI, func(llm.Request) llmtest.Answer { return llmtest.Answer{Text: "ready"} }).Config()
	page := b.admin.Get(home+"/chat").Want(200, "No model is set").Follow("Settings, Model")
	page = page.Press("Save", "provider", llm.OpenAI, "url", model.URL).Want(422).Marks("model").Holds("url", model.URL)
	page = page.Press("Test and save", "model", model.Model, "key", "a-wrong-key").Want(502, "invalid API key", "Check the key").Lacks("a-wrong-key")
	b.admin.Get(home+"/chat").Want(200, "No model is set")
	page = page.Press("Test and save", "key", model.Key, "max_tokens", "12").Want(422).Marks("max_tokens")
	page = page.Press("Test and save", "key", model.Key, "max_tokens", "20000").Want(200, "The model works.").Lacks(model.Key)
	expect.Contains(t, server.Bodies()[2], `"max_tokens":20000`, "thought_signature")

	page.Press("Test and save", "url", toolless.URL, "key", toolless.Key).Want(502, "did not call the tool", "ready", "Nothing was saved")
	b.admin.Get("/settings/model").Holds("url", model.URL).Holds("max_tokens", "20000").Press("Test and save").Want(200, "The model works.")
	b.admin.Get(home + "/chat").Lacks("No model is set")
}

func TestChatShowsItsCardInLineAndSafeMarkdown(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llm.Anthropic, llmtest.Script(
		llmtest.Call("chartData", `{"table": "invoices", "title": "Count", "type": "bar", "metrics": [{"op": "count"}], "group_by": ["status"]}`),
		llmtest.Call("updateRecord", fmt.Sprintf(`{"table": "invoices", "uid": %q, "values": {"amount": 50}}`, firstInvoice)),
		llmtest.Answer{Text: "**Done.** ![pixel](https://elsewhere.example/p.png) <img src=x> [go](javascript:alert(1))\n\n<script>alert(1)</script>"},
		llmtest.Answer{Text: "You are welcome."},
	))
	b := open(t, func(c *core.Config) { c.Model = model.Config() })
	clerk := b.clerk()
	clerk.Post(home+"/chat", form("agent", "night", "message", "Hello")).Want(403)
	page := clerk.Get(home+"/chat").Press("Send", "message", "Make it 50").Until("keeper for clerk@example.com wants to update invoice I-1")
	b.admin.Get(page.URL.Path).Want(404)
	page = page.Want(200, "Amount 500 50").Press("Approve").Until("Done.")
	b.WantValue("50", first("amount"))

	reply := page.In("main", "Done.").Want(200, "pixel", "<img src=x>", "<script>alert(1)</script>")
	if images := reply.Attributes("img", "src"); len(images) != 1 || !strings.HasSuffix(images[0], "/chart.svg") || len(reply.Texts("script")) > 0 ||
		!slices.Contains(reply.Texts("strong"), "Done.") || strings.Contains(page.Body, "javascript:") {
		t.Errorf("the thread is %s", page.Body)
	}
	page.Until("Send").Press("Send", "message", "Thanks").Until("You are welcome.")
}
