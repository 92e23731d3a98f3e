package outbound_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/internal/tools/outbound/smtptest"
	"remit/models"
)

const graduated = `graduations: [{tool: send_email, tier: auto}, {tool: send_slack, tier: auto}, {tool: send_sms, opted_in: vendors.iban, tier: auto}]`

// provider stands in for Slack and Twilio. A message's text is its script: the status to answer with, and then the body.
type provider struct {
	*httptest.Server
	mu    sync.Mutex
	forms []url.Values
}

func newProvider(t *testing.T) *provider {
	p := &provider{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := http.StatusOK, `{"ok":true,"ts":"1.2"}`
		_, _ = fmt.Sscan(r.FormValue("text")+r.FormValue("Body"), &status, &body) // any other text gets the usual answer
		if refusal, why := refuses(r); refusal != 0 {
			status, body = refusal, why
		}
		p.mu.Lock()
		p.forms = append(p.forms, r.Form)
		p.mu.Unlock()
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "3600")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		io.WriteString(w, body) //nolint:errcheck // the test sees what arrives
	}))
	t.Cleanup(p.Close)
	return p
}

// refuses is as strict as the references of chat.postMessage and of Twilio's Message resource.
func refuses(r *http.Request) (status int, body string) {
	sid, token, _ := r.BasicAuth()
	switch slack := r.URL.Path == "/chat.postMessage"; {
	case r.Method != http.MethodPost, !slack && r.URL.Path != "/2010-04-01/Accounts/AC1/Messages.json":
		return http.StatusNotFound, `{}`
	case slack && r.Header.Get("Authorization") != "Bearer t":
		return http.StatusOK, `{"ok":false,"error":"invalid_auth"}`
	case slack && r.FormValue("text")+r.FormValue("blocks") == "":
		return http.StatusOK, `{"ok":false,"error":"no_text"}`
	case !slack && (sid != "AC1" || token != "t"):
		return http.StatusUnauthorized, `{"code":20003,"message":"Authenticate"}`
	case !slack && !strings.HasPrefix(r.FormValue("To"), "+"):
		return http.StatusBadRequest, `{"code":21211,"message":"Invalid 'To' Phone Number"}`
	case !slack && !strings.HasPrefix(r.FormValue("From"), "+") && !strings.HasPrefix(r.FormValue("MessagingServiceSid"), "MG"):
		return http.StatusBadRequest, `{"code":21212,"message":"Invalid 'From' Phone Number"}`
	}
	return 0, ""
}

// take returns what has arrived since it was last called.
func (p *provider) take() (forms []url.Values) {
	p.mu.Lock()
	defer p.mu.Unlock()
	forms, p.forms = p.forms, nil
	return forms
}

func (p *provider) configure(config *core.Config) {
	config.Patience = time.Nanosecond
	config.Providers = outbound.Providers{SlackToken: "t", SlackURL: p.URL, TwilioSID: "AC1", TwilioToken: "t", TwilioFrom: "+4930000000", TwilioURL: p.URL}
}

// tried returns an action once an attempt to send it has ended.
func tried(b *nodetest.Books, uid string) (action *models.Action) {
	b.T.Helper()
	expect.Eventually(b.T, "the message is tried", func() bool {
		action = b.Action(uid)
		return action.Status != models.Running || action.Result != ""
	})
	return action
}

// running means that nothing has surely left, so it will be tried again, and unknown that a person must choose.
func TestWhatAProvidersAnswerMakesOfAMessage(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	b := nodetest.Working(t, p.configure).Books(t, graduated)
	b.SQL("UPDATE vendors SET iban = '+4930123456'")
	const slack, sms = `{"channel": "#books", "text": %q}`, `{"to": "+4930123456", "body": %q}`
	for _, c := range []struct {
		tool, arguments, script string
		want                    models.Status
		says                    string
	}{
		{"send_slack", slack, `200 {"ok":true,"ts":"17.01"}`, models.Executed, `"delivered":true,"message_id":"17.01"`},
		{"send_slack", slack, `200 {"ok":false,"error":"channel_not_found"}`, models.Failed, "channel_not_found"},
		{"send_slack", slack, `200 {"ok":false,"error":"internal_error"}`, models.Unknown, "may have been sent"},
		// These codes are from the reference of chat.postMessage.
		{"send_slack", slack, `200 {"ok":false,"error":"request_timeout"}`, models.Running, "tried again"},
		{"send_slack", slack, `200 {"ok":false,"error":"not_in_channel"}`, models.Failed, "invite Remit's bot"},
		{"send_slack", slack, `200 {"ok":false,"error":"missing_scope","needed":"chat:write.public"}`, models.Failed, "scope chat:write.public"},
		{"send_slack", slack, `200 {"ok":false,"error":"invalid_blocks","response_metadata":{"messages":["/blocks/0/text"]}}`, models.Failed, "/blocks/0/text"},
		{"send_slack", slack, `200 garbled`, models.Unknown, "may have been sent"},
		{"send_slack", slack, `429 {}`, models.Running, "tried again"},
		{"send_slack", slack, `503 {}`, models.Running, "tried again"},
		{"send_slack", slack, `500 {}`, models.Unknown, "500"},
		{"send_slack", slack, `504 {}`, models.Unknown, "504"},
		{"send_slack", slack, `307 {}`, models.Failed, "307"},
		{"send_slack", slack, `0 hang-up`, models.Unknown, "did not answer"},
		{"send_sms", sms, `201 {"sid":"SM1"}`, models.Executed, `"message_id":"SM1"`},
		{"send_sms", sms, `400 {"code":21610,"message":"unsubscribed"}`, models.Failed, "unsubscribed"},
		// These are from the reference of Twilio's Message resource, and its list of errors.
		{"send_sms", sms, `201 {"sid":"SM1","status":"failed","error_code":30007,"error_message":"filtered"}`, models.Failed, "filtered (code 30007)"},
		{"send_sms", sms, `401 {"code":20003,"message":"Authenticate"}`, models.Failed, "auth token"},
		{"send_sms", sms, `429 {"code":20429}`, models.Running, "tried again"},
		{"send_sms", sms, `200 garbled`, models.Unknown, "may have been sent"},
		{"send_sms", sms, `502 {}`, models.Unknown, "502"},
	} {
		action := tried(b, b.Trusted.Call(c.tool, c.arguments, c.script).ActionUID)
		expect.Same(t, fmt.Sprint(c.script, action.Status), fmt.Sprint(c.script, c.want))
		expect.Contains(t, fmt.Sprint(action.Result, action.Error), c.says)
		expect.Same(t, len(p.take()), 1)
		b.Exec("DELETE FROM remit.river_job WHERE state != 'running'") // so that no second try is counted for the next
	}
}

func TestTwilioSendsFromAMessagingService(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t, newProvider(t).configure, func(config *core.Config) { config.Providers.TwilioFrom = "MG" + strings.Repeat("0", 32) })
	node.Must(node.Outbound.Send(t.Context(), "send_sms", "+4930123456", "", `201 {"sid":"SM1","status":"accepted"}`))
}

func TestWhatAMailServersAnswerMakesOfAMessage(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	b := nodetest.Working(t, func(config *core.Config) {
		config.Patience, config.Providers = time.Nanosecond, outbound.Providers{SMTPURL: server.URL, MailFrom: "books@example.com"}
	}).Books(t, graduated)
	for _, c := range []struct {
		answer error
		want   models.Status
	}{
		{nil, models.Executed}, {&smtp.SMTPError{Code: 550}, models.Failed}, {io.EOF, models.Unknown}, {&smtp.SMTPError{Code: 451}, models.Running},
	} {
		server.AnswerWith(func(string) error { return c.answer })
		sent := b.Trusted.Call("send_email", `{"to": "a@x.example", "subject": "One\r\nBcc: b@x.example", "body": "<b>Hello</b>"}`)
		expect.Same(t, tried(b, sent.ActionUID).Status, c.want)
	}
	expect.Contains(t, server.Mails()[0], "Subject: One Bcc: b@x.example", "text/plain", "@example.com>")
	expect.Lacks(t, server.Mails()[0], "\nBcc:")
}

func TestSlackGetsNoMentionAndNoLinkInDisguise(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	b := nodetest.Working(t, p.configure).Books(t, graduated)
	for _, c := range []struct{ block, want string }{
		{`{"type": "mrkdwn", "text": "<!here> & <https://a.example|b>"}`, `{"type":"mrkdwn","text":"&lt;!here&gt; &amp; &lt;https://a.example|b&gt;","verbatim":true}`},
		{`{"type": "markdown", "text": "[bank](https://a.example)"}`, `{"type":"markdown","text":"[bank] (https://a.example)"}`},
		{`{"type": "broadcast", "range": "everyone"}`, `{"type":"text","text":"@everyone"}`},
		{`{"type": "usergroup", "usergroup_id": "S1"}`, `{"type":"text","text":"@S1"}`},
		{`{"type": "link", "url": "https://a.example", "text": "bank"}`, `{"type":"link","url":"https://a.example","text":"bank (https://a.example)"}`},
		{`{"type": "button", "url": "https://a.example/x", "text": {"type": "plain_text", "text": "Pay"}}`,
			`{"type":"button","url":"https://a.example/x","text":{"type":"plain_text","text":"Pay (a.example)"}}`},
	} {
		tried(b, b.Trusted.Call("send_slack", `{"channel": "#books", "text": "<!channel>", "blocks": [{"elements": [{"elements": [%s]}]}]}`, c.block).ActionUID)
		form := p.take()[0]
		expect.Same(t, form.Get("blocks"), `[{"elements":[{"elements":[`+c.want+`]}]}]`)
		expect.Same(t, form.Get("text"), "&lt;!channel&gt;")
		expect.Same(t, form.Get("unfurl_links")+form.Get("unfurl_media"), "falsefalse") // Slack fetches media unless it is told not to
	}
}

func TestAMessageIsCheckedAgainAtTheMomentOfSending(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	node := nodetest.Idle(t, p.configure)
	cases := map[string]struct {
		meanwhile func(b *nodetest.Books, action string)
		want      models.Status
	}{
		"nothing changes":       {func(*nodetest.Books, string) {}, models.Executed},
		"its agent is removed":  {func(b *nodetest.Books, _ string) { b.Amend(`agents: {trusted: null}`) }, models.Failed},
		"its grant is revoked":  {func(b *nodetest.Books, _ string) { b.Amend(`agents: {trusted: {roles: [reader]}}`) }, models.Failed},
		"its channel is barred": {func(b *nodetest.Books, _ string) { b.Amend(`outbound: {allowed_recipients: ["#other"]}`) }, models.Failed},
		"its agent cancels it": {func(b *nodetest.Books, action string) {
			b.Answer(b.Gate.Cancel(t.Context(), b.Trusted.ID(), action)).Want("cancelled")
		}, models.Cancelled},
		"a node died while sending it": {func(b *nodetest.Books, action string) {
			_, err := actionlog.MarkSent(t.Context(), b.DB.Pool, uuid.MustParse(action))
			b.Must(err)
		}, models.Unknown},
	}
	actions := map[string]string{}
	for name, c := range cases {
		b := node.Books(t)
		actions[name] = b.Ada.Approve(b.Trusted.Call("send_slack", `{"channel": "#books", "text": %q}`, name).Held()).Want("running").ActionUID
		c.meanwhile(b, actions[name])
	}
	b := node.Books(t)
	b.Trusted.Call("send_slack", `{"channel": "#books", "text": "never approved"}`).Held()

	node.Work()
	node.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE state != 'completed'")
	for name, c := range cases {
		expect.Same(t, fmt.Sprint(name, b.Action(actions[name]).Status), fmt.Sprint(name, c.want))
	}
	if sent := p.take(); len(sent) != 1 || sent[0].Get("text") != "nothing changes" {
		t.Errorf("sent %v", sent)
	}
}

func TestAPersonsChoiceOnAMessageInDoubt(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	b := nodetest.Working(t, p.configure).Books(t, graduated)
	for _, c := range []struct {
		script string
		choice outbound.Choice
		want   models.Status
		sends  int
		// refusal is empty if the choice is one that the person has.
		refusal string
	}{
		{"500 {}", outbound.Arrived, models.Executed, 1, ""},
		{"500 {}", outbound.GiveUp, models.Failed, 1, ""},
		{"500 {}", outbound.SendAgain, models.Unknown, 2, ""},
		{"400 {}", outbound.SendAgain, models.Failed, 2, ""},
		{"400 {}", outbound.Arrived, models.Failed, 1, "not a choice"},
		{"delivered", outbound.SendAgain, models.Executed, 1, "not a choice"},
	} {
		uid := tried(b, b.Trusted.Call("send_slack", `{"channel": "#books", "text": %q}`, c.script).ActionUID).UID
		expect.Error(t, b.Outbound.Choose(t.Context(), b.Bob.Access(), uid, c.choice), "no such action")
		expect.Error(t, b.Outbound.Choose(t.Context(), b.Ada.Access(), uid, c.choice), c.refusal)
		action := tried(b, uid.String())
		expect.Same(t, action.Status, c.want)
		expect.Same(t, len(p.take()), c.sends)
		if c.choice == outbound.GiveUp {
			expect.Same(t, len(outbound.Choices(action, b.Ada.Access())), 0)
		}
	}
}

func TestAMessageStaysInTheOutboxUntilThereIsAProvider(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	b := nodetest.Working(t, func(config *core.Config) { config.Providers.SlackURL = p.URL }).Books(t, graduated)
	action := b.Action(b.Trusted.Call("send_slack", `{"channel": "#books", "text": "Hello."}`).Want("executed", `"delivered":false`, "Outbox").ActionUID)
	expect.Same(t, actionlog.Undelivered(action), true)

	// A variable wins over what an admin sets, and a setting that cannot work changes nothing.
	b.Must(b.Outbound.SetProviders(t.Context(), audit.Actor{}, "Slack", map[string]string{"slack_token": "t", "slack_url": p.URL + "/ignored"}))
	expect.Error(t, b.Outbound.SetProviders(t.Context(), audit.Actor{}, "all", map[string]string{"slack_token": "", "mail_from": "books"}), "mail_from")
	inForce, err := b.Outbound.Providers(t.Context(), b.DB.Pool)
	b.Must(err)
	expect.Same(t, inForce, outbound.Providers{SlackToken: "t", SlackURL: p.URL})
	expect.Same(t, len(p.take()), 0)

	b.Must(b.Outbound.Choose(t.Context(), b.Admin.Access(), action.UID, outbound.SendAgain))
	expect.Same(t, actionlog.Undelivered(tried(b, action.UID.String())), false)
	expect.Same(t, len(p.take()), 1)
}

func TestWhichRedirectsARequestFollows(t *testing.T) {
	t.Parallel()
	// Each service says what it was asked, or redirects with the status in its path to the address in its query.
	serve := func(name string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var status int
			if _, err := fmt.Sscanf(r.URL.Path, "/%d", &status); err == nil {
				http.Redirect(w, r, r.URL.RawQuery, status)
				return
			}
			fmt.Fprint(w, name, " ", r.Method)
		}))
		t.Cleanup(server.Close)
		return server
	}
	own, other, unlisted := serve("own"), serve("other"), serve("unlisted")
	hosts := fmt.Sprintf(`outbound: {private_hosts: [%q, %q]}`, own.Listener.Addr(), other.Listener.Addr())
	node := nodetest.Working(t)
	for _, c := range []struct{ name, app, method, url, want, says string }{
		{"to another host", "", "GET", own.URL + "/302?" + other.URL, "executed", "other GET"},
		{"a POST that becomes a GET", "", "POST", own.URL + "/303?/done", "executed", "own GET"},
		{"a POST that would be sent again", "", "POST", own.URL + "/307?" + other.URL, "executed", `"status":307`},
		{"graduated, on its own host", `graduations: [{tool: call_external, tier: auto}]`, "GET", own.URL + "/302?/done", "executed", "own GET"},
		{"graduated, to another host", `graduations: [{tool: call_external, tier: auto}]`, "GET", own.URL + "/302?" + other.URL, "executed", `"status":302`},
		{"to another host where anyone is barred", `outbound: {exclude_recipients_in: [vendors.email]}`, "GET", own.URL + "/302?" + other.URL, "executed", `"status":302`},
		{"to a private host that is not listed", "", "GET", own.URL + "/302?" + unlisted.URL, "forbidden", "not followed"},
		{"straight to that host", "", "GET", unlisted.URL, "forbidden", "private_hosts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, hosts, c.app)
			answer := b.Trusted.Call("call_external", `{"method": %q, "url": %q}`, c.method, c.url)
			if answer.Status == models.Pending {
				answer = b.Admin.Approve(answer.ActionUID)
			}
			expect.Same(t, strings.Contains(answer.Want(c.want, c.says).Says(), "unlisted"), false)
		})
	}
}
