package analysis

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/tools/outbound/smtptest"
	"remit/web/webtest"
)

func TestACallInAReplyThatWasCutOffIsNotMade(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, _ := openWith(t, provider, llmtest.Script(llmtest.Answer{Calls: []llm.ToolCall{chase()}, Truncated: true}))
		webtest.Same(t, strings.Contains(say(b.agent("owner"), "Chase it").Body, "cut off"), true)
		b.WantValue("0", "SELECT count(*) FROM remit.actions WHERE tool = 'invoices_update'")
	})
}

// chatting starts a conversation in the browser with an agent that holds a further grant.
func (b books) chatting(grant, more string) *webtest.Page {
	b.Apply(strings.Replace(booksFile, `owner: {grants: [`, `owner: {grants: [`+grant+`, `, 1) + more)
	b.Admin("books")
	return b.SignIn("admin@example.com").Get("/apps/books/chat").Press("Send", "agent", "owner", "message", "Do it").Want(200)
}

func TestStopEndsTheRetriesOfAMessage(t *testing.T) {
	t.Parallel()
	mail := smtptest.Start(t)
	mail.AnswerWith(func(string) error { return &smtp.SMTPError{Code: 451, Message: "try later"} })
	b, _ := openWith(t, llm.OpenAI, llmtest.Script(llmtest.Call("send_email", `{"to": "a@acme.example", "subject": "Hi", "body": "Hi"}`)),
		func(c *core.Config) { c.Providers.SMTPURL, c.Providers.MailFrom = mail.URL, "remit@example.com" })
	page := b.chatting("tools:send_email", "graduations: [{tool: send_email, tier: auto}]")
	// The second failure is followed by a pause of four seconds.
	b.AwaitValue("1", `SELECT count(*) FROM remit.river_job WHERE kind = 'send' AND args->>'attempts' = '2'`)

	page.Press("Stop").Want(200, "cancelled").Lacks("already under way")
	b.WantValue("cancelled", "SELECT status FROM remit.actions WHERE tool = 'send_email'")
}

func TestStopSaysWhenACallIsUnderWay(t *testing.T) {
	t.Parallel()
	arrived, released := make(chan struct{}), make(chan struct{})
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(arrived); <-released }))
	defer service.Close()
	defer close(released)
	b, _ := openWith(t, llm.OpenAI, llmtest.Script(llmtest.Call("sync", `{}`)))
	page := b.chatting("ledger:sync", `endpoints: {sync: {action: ledger:sync, expose: {tool: sync, description: Sync., risk: low}, forward: {method: POST, url: "`+service.URL+`"}}}`)
	<-arrived

	page.Press("Stop").Want(200, "already under way").Lacks("cancelled").Follow("See what became of it").Want(200, "running")
}

func TestAStepThatAsksAModelReadsAllOrFails(t *testing.T) {
	t.Parallel()
	b, _ := openWith(t, llm.OpenAI, llmtest.Script())
	b.Apply(booksFile + `playbooks:
  read: {agent: owner, trigger: {type: user_triggered}, steps: [{tool: extractFields, table: invoices, column: notes, fields: [{name: total, type: decimal}]}]}`)
	admin := b.Admin("books")
	for _, c := range [][2]string{
		{"UPDATE app_books.invoices SET notes = repeat('x', 5000)", "4,000 characters"},
		{"INSERT INTO app_books.invoices (notes) SELECT 'x' FROM generate_series(1, 600)", "can read only 500"},
	} {
		b.Exec(c[0])
		run := admin.Do(http.MethodPost, "/api/apps/books/playbooks/read/run", "").Want(200).Text("run_uid")
		b.AwaitValue("failed", "SELECT status FROM remit.runs WHERE uid = $1", run)
		admin.Do(http.MethodGet, "/api/apps/books/runs/"+run, "").Want(200, c[1])
	}
}
