package pages

import (
	"sync"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/platform/expect"
)

func TestAReplyIsShownAsItComesOnEveryNode(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(seen) })
	defer goOn()
	model := llmtest.New(t, llm.Anthropic, llmtest.Script(llmtest.Answer{Text: "**First** <b>half, and then the rest.", Midway: func() { <-seen }}))
	b := open(t, func(c *core.Config) { c.Model = model.Config() })
	page := b.clerk().Get(home+"/chat").Press("Send", "message", "Hello").Until("First <b>half").Lacks("the rest")

	elsewhere := b.Node().SignIn("clerk@example.com")
	elsewhere.Header.Set("HX-Request", "true")
	b.admin.Header.Set("HX-Request", "true")
	address := page.URL.Path + "?after=1"
	expect.Contains(t, page.Body, address)
	partial := elsewhere.Get(address).Want(200, "First <b>half").Lacks("Hello")
	expect.Same(t, partial.Header.Get("HX-Retarget"), "#partial")
	b.admin.Get(address).Want(404).Lacks("First")

	goOn()
	page.Until("and then the rest.")
	expect.SameList(t, elsewhere.Get(address).Want(200, "Hello").Texts("strong"), "First")
	b.WantValue("0", "SELECT count(*) FROM remit.partial_replies")
}
