package analysis

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/work/chat"
	"remit/web/webtest"
)

func say(agent *webtest.Client, message string) *webtest.Response {
	return agent.Do(http.MethodPost, "/books/agent/messages", fmt.Sprintf(`{"message": %q}`, message))
}

func sayAgain(agent *webtest.Client, conversation, message string) *webtest.Response {
	return agent.Do(http.MethodPost, "/books/agent/messages", fmt.Sprintf(`{"message": %q, "conversation_uid": %q}`, message, conversation))
}

// ended waits for a conversation's loop to end.
func ended(agent *webtest.Client, conversation string) *webtest.Response {
	return agent.Do(http.MethodGet, "/books/agent/messages/"+conversation+"?wait=25", "")
}

// reporting is a model that gives the answers, and then says what the last results were that it was told.
func reporting(answers ...llmtest.Answer) func(llm.Request) llmtest.Answer {
	var asked atomic.Int64
	return func(request llm.Request) llmtest.Answer {
		if n := int(asked.Add(1)); n <= len(answers) {
			return answers[n-1]
		}
		var results []llm.ToolResult
		for _, message := range request.Messages {
			if len(message.Results) > 0 {
				results = message.Results
			}
		}
		report := "Results:"
		for _, result := range results {
			report += "\n" + result.Content
		}
		return llmtest.Answer{Text: report}
	}
}

func calls(text string, calls ...llm.ToolCall) llmtest.Answer {
	return llmtest.Answer{Text: text, Calls: calls}
}

func chase() llm.ToolCall {
	return llm.ToolCall{Name: "updateRecord", Arguments: fmt.Sprintf(`{"table": "invoices", "uid": %q, "values": {"notes": %q}}`, firstInvoice, "Chased")}
}

func list(table string) llm.ToolCall {
	return llm.ToolCall{Name: "listRecords", Arguments: `{"table": "` + table + `"}`}
}

const firstNotes = "SELECT notes FROM app_books.invoices WHERE number = 'I-1'"

func TestLoopMakesSeveralCallsInATurn(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, model := openWith(t, provider, reporting(
			llmtest.Answer{Status: http.StatusTooManyRequests, RetryAfter: "0"},
			calls("", list("vendors"),
				llm.ToolCall{Name: "aggregateRecords", Arguments: `{"table": "invoices", ` + sum + `}`},
				llm.ToolCall{Name: "listRecords", Arguments: `{"table": "invo`},
				llm.ToolCall{Name: "dropTable", Arguments: `{}`},
				llm.ToolCall{Name: "findCapability", Arguments: `{"query": "change a bill", "limit": 1}`}),
		))
		reply := say(b.agent("clerk"), "What do we owe?").Want(200, `"status":"completed"`).Text("reply")
		results := strings.Split(reply, "\n")
		if len(results) != 6 {
			t.Fatalf("the model was told %s", reply)
		}
		for i, want := range []string{"Acme", "9007199254740988.30", `"code":"invalid"`, `"code":"not_found"`, `"name":"updateRecord"`} {
			holds(t, results[i+1], want)
		}
		holds(t, results[5], `"notes"`)

		berlin, _ := time.LoadLocation("Europe/Berlin")
		first := model.Bodies()[0]
		holds(t, first, "listRecords", "deleteRecord", "What we owe.", "vendor_uid", "search once more", time.Now().In(berlin).Format("2006-01-"))
		lacks(t, first, "invoices_list")
		lacks(t, strings.Join(model.Bodies(), ""), "MARKER", "margin", "iban")
		b.WantValue("2 20 10", "SELECT concat_ws(' ', count(*), sum(input_tokens), sum(output_tokens)) FROM remit.actions WHERE tool = $1", chat.ModelTurn)
		b.WantValue("chat", "SELECT via FROM "+webtest.Entries+" WHERE tool = 'vendors_list'")
	})
}

func TestHeldCallResumesAfterARestart(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, model := openWith(t, provider, reporting(calls("It was asked for.", chase(), list("invoices"))))
		agent, admin := b.agent("clerk"), b.Admin("books")
		waiting := say(agent, "Note it").Want(202, `"status":"waiting"`)
		conversation := waiting.Text("conversation_uid")
		admin.Action(waiting.UID()).Want(200, `"reasoning":"It was asked for."`, `"tool":"invoices_update"`)
		sayAgain(agent, conversation, "Hurry").Want(409)
		b.WantValue("Late again", firstNotes)

		b.Stop()
		b.Site = b.Node()
		edit := `{"note": "Be polite", "arguments": {"uid": "` + firstInvoice + `", "values": {"notes": "Asked kindly"}}}`
		admin.On(b.Site).Decide("approve", waiting.UID(), edit).Want(200)
		reply := ended(agent.On(b.Site), conversation).Want(200, `"status":"completed"`).Text("reply")
		holds(t, reply, `"note":"Be polite"`, `"arguments":`, "Asked kindly", "Great work")
		lacks(t, reply, "Late again") // the second call waited for the first
		b.WantValue("1", "SELECT count(*) FROM remit.journal")
		if asked := len(model.Bodies()); asked != 2 {
			t.Errorf("the model was asked %d times, want twice", asked)
		}
	})
}

func TestStepCutOffByARestartIsTakenAgain(t *testing.T) {
	t.Parallel()
	var turns atomic.Int64
	asked, restarted := make(chan struct{}), make(chan struct{})
	b, _ := openWith(t, llm.OpenAI, func(llm.Request) llmtest.Answer {
		if turns.Add(1) == 1 {
			close(asked)
			<-restarted
		}
		return llmtest.Answer{Text: "Still here."}
	}, impatient)
	agent := b.agent("clerk")
	conversation := say(agent, "Hi").Want(202, `"status":"running"`).Text("conversation_uid")
	<-asked
	b.Stop()
	close(restarted)
	ended(agent.On(b.Node()), conversation).Want(200, `"reply":"Still here."`)
}

func TestSkipIsToldToTheModel(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, _ := openWith(t, provider, reporting(calls("", chase())))
		agent := b.agent("clerk")
		waiting := say(agent, "Note it").Want(202)
		b.Admin("books").Decide("skip", waiting.UID(), `{"note": "Not this week"}`).Want(200)
		holds(t, ended(agent, waiting.Text("conversation_uid")).Want(200).Text("reply"), `"status":"skipped"`, "Not this week")
		b.WantValue("Late again", firstNotes)
	})
}

func TestLoopStopsAtItsCapAndCanGoOn(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, model := openWith(t, provider, func(request llm.Request) llmtest.Answer {
			if request.Messages[len(request.Messages)-1].Text == "Enough" {
				return llmtest.Answer{Text: "Done."}
			}
			return calls("", list("vendors"))
		})
		agent := b.agent("clerk")
		capped := say(agent, "Go").Want(200, `"status":"failed"`, "limit of 20 steps")
		if asked := len(model.Bodies()); asked != chat.MaxSteps {
			t.Errorf("the model was asked %d times, want %d", asked, chat.MaxSteps)
		}
		sayAgain(agent, capped.Text("conversation_uid"), "Enough").Want(200, `"reply":"Done."`, `"status":"completed"`)
	})
}

func TestConversationOutlivesAFailureOfTheModel(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, model := openWith(t, provider, llmtest.Script(llmtest.Answer{Status: 400, Text: "bad key " + llmtest.Key}, llmtest.Answer{Text: "Hello."}))
		agent := b.agent("owner")
		failed := say(agent, "Anyone there?").Want(502, `"status":"failed"`).Lacks(llmtest.Key)
		sayAgain(agent, failed.Text("conversation_uid"), "Again").Want(200, `"reply":"Hello."`).Lacks("error")
		holds(t, model.Bodies()[1], "Anyone there?", "Be brief.")
	})
}

func TestResultsReadUnderOtherRightsLeaveThePrompt(t *testing.T) {
	t.Parallel()
	b, model := openWith(t, llm.OpenAI, llmtest.Script(calls("", list("vendors")), llmtest.Answer{Text: "Three."}, llmtest.Answer{Text: "No."}))
	agent := b.agent("owner")
	conversation := say(agent, "How many?").Want(200).Text("conversation_uid")
	b.Change("books", func(app *catalog.App) { app.Agent("owner").Roles = []string{"clerk"} })
	sayAgain(agent, conversation, "Which?").Want(200)
	holds(t, model.Bodies()[1], "MARKER")
	lacks(t, model.Bodies()[2], "MARKER", "iban")
}

func TestTokensAreLoggedThoughTheAppChangesMeanwhile(t *testing.T) {
	t.Parallel()
	asked, changed := make(chan struct{}, 2), make(chan struct{})
	b, model := openWith(t, llm.OpenAI, func(llm.Request) llmtest.Answer {
		asked <- struct{}{}
		<-changed
		return llmtest.Answer{Text: "Hello."}
	})
	agent, answer := b.agent("owner"), make(chan *webtest.Response)
	go func() { answer <- say(agent, "Hi") }()
	<-asked
	b.Change("books", func(app *catalog.App) { app.Name = "Ledgers" })
	close(changed)
	(<-answer).Want(200, "Hello.")
	b.WantValue(fmt.Sprint(10*len(model.Bodies())), "SELECT sum(input_tokens) FROM remit.actions")
}
