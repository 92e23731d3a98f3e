package analysis

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/actions/audit"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"

	"remit/web/webtest"
)

const sentiment = `{"table": "invoices", "column": "notes", "kind": "sentiment"}`

// forEachRow is a model that reports, for each row that it is shown, the members that answer gives.
func forEachRow(answer func(row string) string) func(llm.Request) llmtest.Answer {
	return func(request llm.Request) llmtest.Answer {
		if request.ForceTool == "" {
			return llmtest.Answer{Text: "Mostly fine."}
		}
		var answers []string
		for line := range strings.Lines(request.Messages[0].Text) {
			row, _ := exactjson.Parse([]byte(line))
			answers = append(answers, fmt.Sprintf(`{"id": %s, %s}`, row.Get("id"), answer(line)))
		}
		return llmtest.Call(request.ForceTool, `{"rows": [`+strings.Join(answers, ",")+`]}`)
	}
}

func judge(row string) string {
	if strings.Contains(row, "Great") {
		return `"label": "Positive", "values": {"days": 3, "by": "2026-05-01"}`
	}
	return `"label": "negative", "values": {"days": "soon", "by": "2026-02-30", "more": 1}`
}

func TestModelToolsReadOnlyWhatTheCallerMay(t *testing.T) {
	inBothFormats(t, func(t *testing.T, provider string) {
		b, model := openWith(t, provider, forEachRow(judge))
		clerk := b.agent("clerk")
		counted := []string{`"rows_read":4`, `"rows_matched":4`, `"rows_limited":true`}
		labelled := clerk.Call("semanticAnalyze", sentiment).Want(200, `"counts":{"positive":2,"negative":1,"neutral":0}`).Want(200, counted...)
		b.WantValue("10 5", "SELECT input_tokens || ' ' || output_tokens FROM remit.actions WHERE uid = $1", labelled.UID())
		clerk.Call("digest", `{"table": "invoices", "focus": "delays"}`).Want(200, `"text":"Mostly fine."`).Want(200, counted...)
		clerk.Call("digest", `{"table": "invoices", "columns": ["vendor.name"]}`).Want(200)

		fields := `"fields": [{"name": "days", "type": "integer"}, {"name": "by", "type": "date"}]`
		clerk.Call("extractFields", `{"table": "invoices", "column": "notes", `+fields+`}`).
			Want(200, firstInvoice+`","days":null,"by":null,"_rejected":[`, `"days":3,"by":"2026-05-01"}`).Lacks(`"more"`)
		clerk.Call("extractFields", `{"text": "Great: in three days", `+fields+`}`).Want(200, `"rows":[{"days":3,"by":"2026-05-01"}]`)

		prompts := strings.Join(model.Bodies(), "")
		holds(t, prompts, "Late again", "Acme", "delays")
		lacks(t, prompts, hidden()...)
		b.WantValue("0", "SELECT count(*) FROM remit.journal")
	})
}

func TestModelToolsAreBatchedAndCapped(t *testing.T) {
	t.Parallel()
	b, model := openWith(t, llm.OpenAI, forEachRow(func(string) string { return `"label": "İade"` }))
	b.Exec(`INSERT INTO app_books.invoices (uid, created_at, updated_at, notes) SELECT gen_random_uuid(), now(), now(), 'Fine' FROM generate_series(1, 600)`)
	agent := b.agent("owner")
	agent.Call("semanticAnalyze", `{"table": "invoices", "column": "notes", "kind": "theme"}`).Want(200, `ade":499}`, `"rows_read":500`, `"rows_matched":605`)
	if asked := len(model.Bodies()); asked != 10 {
		t.Errorf("the model was asked %d times, want 10", asked)
	}
	agent.Call("semanticAnalyze", `{"table": "invoices", "column": "notes", "kind": "category", "labels": [" İade ", "other"], "filter": "status = 'open'"}`).
		Want(200, `"counts":{"İade":2,"other":0}`)
}

func TestBadOutputIsRefused(t *testing.T) {
	t.Parallel()
	const one = `{"table": "invoices", "column": "notes", "kind": "sentiment", "filter": "number = 'I-1'"}`
	bad := []llmtest.Answer{
		{Text: "I would rather not."},
		llmtest.Call("report", `{"rows": [`),
		llmtest.Call("report", `{"rows": [{"id": 2, "label": "positive"}]}`),
		llmtest.Call("report", `{"rows": [{"id": 1, "label": "ecstatic"}]}`),
	}
	good := llmtest.Answer{Text: "```json\n" + `{"rows": [{"id": 1, "label": "neutral"}]}` + "\n```"}
	var script []llmtest.Answer
	for _, answer := range bad {
		script = append(script, answer, answer, answer, good)
	}
	unshaped := llmtest.Call("report", `{"rows": [{"id": 1, "values": "three"}]}`)
	b, _ := openWith(t, llm.OpenAI, llmtest.Script(append(script, unshaped, unshaped, llmtest.Answer{Text: " "})...))
	agent := b.agent("owner")
	for range bad {
		agent.Call("semanticAnalyze", one).Want(502, "not usable").Lacks("ecstatic")
		agent.Call("semanticAnalyze", one).Want(200, `"neutral":1`)
	}
	agent.Call("extractFields", `{"text": "three days", "fields": [{"name": "days", "type": "integer"}]}`).Want(502, "not usable")
	agent.Call("digest", `{"table": "invoices"}`).Want(502, "no text")
	b.WantValue("190", "SELECT sum(input_tokens) FROM remit.actions") // what failed is counted too
}

func impatient(c *core.Config) { c.Patience = time.Millisecond }

func TestSlowModelAnswersRunning(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	b, model := openWith(t, llm.OpenAI, func(request llm.Request) llmtest.Answer {
		<-released
		return forEachRow(judge)(request)
	}, impatient)
	clerk := b.agent("clerk")
	action := clerk.Call("semanticAnalyze", sentiment).Want(202, `"status":"running"`).UID()
	clerk.Call("semanticAnalyze", sentiment).Want(202, action)
	release()
	clerk.Do("GET", "/agent/actions/"+action+"?wait=25", "").Want(200, `"ok":true`, `"positive":2`)
	clerk.Call("semanticAnalyze", sentiment).Want(200, action, `"positive":2`)
	b.WantValue("10", "SELECT sum(input_tokens) FROM remit.actions")
	if asked := len(model.Bodies()); asked != 1 {
		t.Errorf("the model was asked %d times, want once", asked)
	}
}

func TestARunningAnalysisFailsOnlyOnceItsNodeIsGone(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	defer close(released)
	b, _ := openWith(t, llm.OpenAI, func(request llm.Request) llmtest.Answer {
		<-released
		return forEachRow(judge)(request)
	}, impatient)
	clerk, doomed := b.agent("clerk"), b.Node()
	action := clerk.On(doomed).Call("semanticAnalyze", sentiment).Want(202).UID()
	lapse := func() {
		b.Exec("UPDATE remit.actions SET expires_at = expires_at - interval '11 seconds' WHERE status = 'running'")
	}

	lapse()
	for b.Value("SELECT expires_at > now() + interval '10 seconds' FROM remit.actions WHERE status = 'running'") != "true" {
		time.Sleep(50 * time.Millisecond)
	}
	doomed.Stop()
	lapse()
	lapse()
	b.Must(b.Log.FailAbandoned(t.Context()))
	clerk.Do("GET", "/agent/actions/"+action, "").Want(200, `"status":"failed"`, "Call again")
	if again := clerk.Call("semanticAnalyze", sentiment).Want(202).UID(); again == action {
		t.Error("calling again joined the abandoned action")
	}
}

func TestModelIsSetByAnAdmin(t *testing.T) {
	t.Parallel()
	b, model := open(t), llmtest.New(t, llm.Anthropic, forEachRow(judge))
	agent := b.agent("owner")
	unset := func() {
		agent.Call("semanticAnalyze", sentiment).Want(503, "not_configured")
		agent.Call("digest", `{"table": "invoices"}`).Want(503, "not_configured")
		agent.Call("extractFields", `{"text": "x", "fields": [{"name": "a", "type": "text"}]}`).Want(503, "not_configured")
		say(agent, "Hello").Want(503, "REMIT_MODEL")
	}
	unset()

	config := model.Config()
	b.Must(b.Models.Save(t.Context(), audit.Actor{}, config))
	config.Key = "" // left empty, the stored one stays
	b.Must(b.Models.Save(t.Context(), audit.Actor{}, config))
	agent.On(b.Node()).Call("semanticAnalyze", sentiment).Want(200)
	lacks(t, b.Value("SELECT concat(array(SELECT actions FROM "+webtest.Entries+"), array(SELECT s FROM remit.settings s))"), llmtest.Key)

	config.URL = llmtest.New(t, llm.Anthropic, forEachRow(judge)).Config().URL
	if err := b.Models.Test(t.Context(), config); !fault.Is(err, fault.Upstream) || !strings.Contains(err.Error(), "refused the key") {
		t.Errorf("the stored key went to another address: %v", err)
	}
	b.Must(b.Models.Save(t.Context(), audit.Actor{}, llm.Config{}))
	unset()
}
