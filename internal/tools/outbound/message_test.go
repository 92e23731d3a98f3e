package outbound_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// read understands a message, which sends nothing.
func read(t *testing.T, action *models.Action, arguments string) (outbound.Message, error) {
	t.Helper()
	parsed, err := exactjson.ParseObject([]byte(arguments))
	expect.NoError(t, err)
	return outbound.Read(&catalog.App{}, action, parsed)
}

func mail(fields string) string { return `{"subject": "Hello", "body": "Hello.", ` + fields + `}` }

func TestRecipientsHaveOneSpelling(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, arguments, want string }{
		{"send_email", mail(`"to": "Ann <ANN@Acme.example>"`), "ann@acme.example"},
		{"send_email", mail(`"to": "b@x.example; a@x.example;", "cc": "B@x.example, c@y.example"`), "a@x.example b@x.example c@y.example"},
		{"send_email", mail(`"to": "\"Lee, Ann; boss@acme.example\" <ann@other.example>"`), "ann@other.example"},
		{"send_email", mail(`"to": "a@x.example", "from": "me@y.example"`), "a@x.example"},
		{"send_slack", `{"channel": " #Wins ", "text": "x"}`, "#wins"},
		{"send_slack", `{"channel": "U012AB", "blocks": [{"type": "divider"}]}`, "u012ab"},
		{"send_sms", `{"to": "+49 (0)30 / 123-456", "body": "x"}`, "+4930123456"},
		{"send_sms", `{"to": "001 (415) 555.0100", "body": "x"}`, "+14155550100"},
		{"call_external", `{"url": " https://API.example:443/a?b=other.example "}`, "api.example"},
		{"call_external", `{"url": "http://api.example:443"}`, "api.example:443"},
		{"call_external", `{"url": "https://api.example./"}`, "api.example"},
		{"call_external", `{"url": "https://api.example#@other.example"}`, "api.example"},
	} {
		message, err := read(t, &models.Action{Tool: c.tool}, c.arguments)
		expect.NoError(t, err)
		expect.SameList(t, message.Recipients(), strings.Fields(c.want)...)
	}
}

func TestAMessageThatCouldBeMisreadIsRefused(t *testing.T) {
	t.Parallel()
	many := func(n int) string { return strings.Repeat("a@x.example,", n) }
	for _, c := range []struct{ tool, arguments, want string }{
		{"send_email", mail(`"to": " ; "`), "to:"},
		{"send_email", mail(`"to": "ann"`), "to:"},
		{"send_email", mail(`"to": "a@x.example\r\nBcc: b@y.example"`), "to:"},
		{"send_email", mail(`"to": "a@x.example", "cc": "b@x.example,\u2028c@x.example"`), "cc:"},
		{"send_email", mail(`"to": "\"a@acme.example\"@other.example"`), "to:"},
		{"send_email", mail(`"to": "a%other.example@acme.example"`), "to:"},
		{"send_email", mail(`"to": "=?utf-8?q?Ann=0ABcc=3A?= <a@x.example>"`), "to:"},
		{"send_email", mail(`"to": "` + many(25) + `", "cc": "` + many(25) + `"`), ""},
		{"send_email", mail(`"to": "` + many(25) + `", "cc": "` + many(26) + `"`), "1 to 50"},
		{"send_email", mail(`"to": "a@x.example", "from": "a@x.example, b@x.example"`), "from:"},
		{"send_email", `{"to": "a@x.example", "subject": "\r\n", "body": "x"}`, "subject:"},
		{"send_email", `{"to": "a@x.example", "subject": "x", "body": " \n"}`, "body:"},

		{"send_slack", `{"channel": "#a,#b", "text": "x"}`, "channel:"},
		{"send_slack", `{"channel": "<!channel>", "text": "x"}`, "channel:"},
		{"send_slack", `{"channel": "#a", "text": " "}`, "text:"},
		// The limits are those of the references of chat.postMessage and Block Kit.
		{"send_slack", `{"channel": "#a", "blocks": []}`, "text:"},
		{"send_slack", `{"channel": "#a", "text": "` + strings.Repeat("é", 40_000) + `"}`, ""},
		{"send_slack", `{"channel": "#a", "text": "` + strings.Repeat("&", 8001) + `"}`, "40,000"},
		{"send_slack", `{"channel": "#a", "blocks": [` + strings.Repeat(`{"type": "divider"},`, 50) + `{"type": "divider"}]}`, "50 blocks"},
		{"send_slack", `{"channel": "#a", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "` + strings.Repeat("é", 3000) + `"}}]}`, ""},
		{"send_slack", `{"channel": "#a", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "` + strings.Repeat("<", 751) + `"}}]}`, "3000 characters"},
		{"send_slack", `{"channel": "#a", "blocks": [{"type": "header", "text": {"type": "plain_text", "text": "` + strings.Repeat("a", 151) + `"}}]}`, "in a header"},
		{"send_sms", `{"to": "+4930123456", "body": "` + strings.Repeat("😀", 801) + `"}`, "body:"}, // Twilio's error 21617
		{"send_sms", `{"to": "030 123456", "body": "x"}`, "country code"},
		{"send_sms", `{"to": "+4930123456,+4930123457", "body": "x"}`, "to:"},
		{"send_sms", `{"to": "+4930123456", "body": "` + strings.Repeat("é", 1600) + `"}`, ""},
		{"send_sms", `{"to": "+4930123456", "body": "` + strings.Repeat("é", 1601) + `"}`, "body:"},

		{"call_external", `{"url": "ftp://api.example"}`, "url:"},
		{"call_external", `{"url": "api.example/path"}`, "url:"},
		{"call_external", `{"url": "https://api.example@other.example"}`, "no user"},
		{"call_external", `{"url": "https://api.example", "headers": {"host": "other.example"}}`, "headers:"},
		{"call_external", `{"url": "https://api.example", "headers": {"A": "b\r\nC: d"}}`, "headers:"},
		{"call_external", `{"url": "https://api.example", "headers": {"A b": "c"}}`, "headers:"},
		{"call_external", `{"url": "https://api.example", "headers": {"A": ["b"]}}`, "headers:"},
	} {
		t.Run(fmt.Sprintf("%.70s", c.arguments), func(t *testing.T) {
			_, err := read(t, &models.Action{Tool: c.tool}, c.arguments)
			expect.Error(t, err, c.want)
		})
	}
}

func TestTheCardShowsAMessageAsItWouldBeSent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, arguments string
		want            []string
	}{
		{"send_email", `{"to": "Ann <a@x.example>", "cc": "b@x.example", "subject": "One\r\n Bcc: two", "body": "1\n2"}`,
			[]string{"To: Ann <a@x.example>", "Cc: b@x.example", "Subject: One Bcc: two", "Message: 1\n2"}},
		{"send_sms", `{"to": "0049 30 123456", "body": "x"}`, []string{"To: +4930123456", "Message: x"}},
		{"call_external", `{"url": "https://api.example/a", "headers": {"A": 1}, "body": {"n": 9007199254740993}}`,
			[]string{"Request: GET https://api.example/a", "Headers: A: 1", `Body: {"n":9007199254740993}`}},
	} {
		message, err := read(t, &models.Action{Tool: c.tool}, c.arguments)
		expect.NoError(t, err)
		var facts []string
		for _, fact := range message.Facts() {
			facts = append(facts, fact.Label+": "+fact.Text)
		}
		expect.SameList(t, facts, c.want...)
	}
}

func TestNoEditTakesASecretToAnotherHost(t *testing.T) {
	t.Parallel()
	action := &models.Action{
		Tool: "call_external", OriginalArguments: `{"url": "https://api.example/a", "body": "{{ secrets.key }}"}`,
		Bindings: []models.Binding{{Path: []string{"body"}, Parts: []models.Part{{Secret: "key"}}}},
	}
	for _, c := range []struct {
		url, body string
		refused   bool
		filled    bool
	}{
		{"https://API.example/b?c", "{{ secrets.key }}", false, true},
		{"https://other.example/a", "{{ secrets.key }}", true, false},
		{"https://api.example:8443/a", "{{ secrets.key }}", true, false},
		{"http://api.example/a", "{{ secrets.key }}", true, false},
		{"https://other.example/a", "now text: {{ secrets.key }}", false, false},
		{"https://api.example/a", "{{ secrets.other }}", false, false},
	} {
		message, err := read(t, action, fmt.Sprintf(`{"url": %q, "body": %q}`, c.url, c.body))
		if (err != nil) != c.refused || (err == nil && strings.Contains(fmt.Sprint(message.Facts()), "Secrets filled") != c.filled) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestProvidersThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		providers outbound.Providers
		want      string
	}{
		{outbound.Providers{}, ""},
		{outbound.Providers{SMTPURL: "smtps://user:hunter2@mail.example", MailFrom: "Books <books@example.com>"}, ""},
		{outbound.Providers{SMTPURL: "https://user:hunter2@mail.example"}, "smtp_url"},
		{outbound.Providers{SMTPURL: "smtp://user:hunter2@mail.example:port"}, "smtp_url"},
		{outbound.Providers{SMTPURL: "smtp://user:hunter2/x@mail.example"}, "write / as %2F"},
		{outbound.Providers{SMTPURL: "smtp://user:25/hunter2@mail.example"}, "write / as %2F"}, // it would read as the host user
		{outbound.Providers{SMTPURL: "smtp://user:#hunter2@mail.example"}, "# as %23"},
		{outbound.Providers{SMTPURL: "smtp://a@b.example@mail.example", SMTPTokenURL: "https://id.example", SMTPClientID: "a", SMTPClientSecret: "hunter2"}, ""},
		{outbound.Providers{SMTPURL: "smtp://a@mail.example", SMTPTokenURL: "http://id.example", SMTPClientID: "a", SMTPClientSecret: "hunter2"}, "https"},
		{outbound.Providers{SMTPURL: "smtp://mail.example", SMTPTokenURL: "https://id.example", SMTPClientID: "a", SMTPClientSecret: "hunter2"}, "mailbox"},
		{outbound.Providers{MailFrom: "books"}, "mail_from"},
		{outbound.Providers{SlackURL: "slack.example"}, "slack_url"},
		{outbound.Providers{TwilioSID: "AC1", TwilioToken: "hunter2"}, "twilio_sid"},
	} {
		err := c.providers.Check()
		expect.Error(t, err, c.want)
		expect.Lacks(t, fmt.Sprint(err), "hunter2")
	}
}

func TestBarredRecipients(t *testing.T) {
	t.Parallel()
	const (
		allowed  = `allowed_recipients: [acme.example, boss@globex.example, "#wins", "+49"]`
		excluded = `exclude_recipients_in: [vendors.email]`
	)
	node := nodetest.Idle(t)
	books := map[string]*nodetest.Books{allowed: node.Books(t, `outbound: {`+allowed+`}`), excluded: node.Books(t, `outbound: {`+excluded+`}`)}
	// The list is read though the agent can see none of it.
	books[excluded].Amend(`roles: {clerk: {grants: ["tools:*"]}}`)
	books[excluded].SQL(`INSERT INTO vendors (uid, name, email) VALUES ('<3>', 'a', 'Ann Lee <Ann@Initech.example>'), ('<4>', 'b', '+1 (415) 555-0100')`)
	for _, c := range []struct{ bars, tool, arguments, want string }{
		{allowed, "send_email", mail(`"to": "anyone@ACME.example, boss@globex.example"`), "pending"},
		{allowed, "send_email", mail(`"to": "clerk@globex.example"`), "forbidden"},
		{allowed, "send_email", mail(`"to": "a@eu.acme.example"`), "forbidden"},
		{allowed, "send_email", mail(`"to": "a@acme.example", "cc": "a@acme.example.org"`), "forbidden"},
		{allowed, "send_slack", `{"channel": "#WINS", "text": "x"}`, "pending"},
		{allowed, "send_slack", `{"channel": "#wins-2", "text": "x"}`, "forbidden"},
		{allowed, "send_slack", `{"channel": "C0123", "text": "x"}`, "forbidden"},
		{allowed, "send_sms", `{"to": "0049 30 123456", "body": "x"}`, "pending"},
		{allowed, "send_sms", `{"to": "+14930123456", "body": "x"}`, "forbidden"},
		{allowed, "draft_for_approval", `{"underlying": "send_sms", "payload": {"to": "+14930123456", "body": "x"}}`, "forbidden"},

		{excluded, "send_email", mail(`"to": "other@acme.example"`), "pending"},
		{excluded, "send_email", mail(`"to": "other@acme.example", "cc": "AP@acme.example"`), "forbidden"},
		{excluded, "send_email", mail(`"to": "ap+bills@acme.example"`), "forbidden"},
		{excluded, "send_email", mail(`"to": "ann@initech.example"`), "forbidden"},
		{excluded, "send_email", mail(`"to": "joann@initech.example"`), "pending"},
		{excluded, "send_sms", `{"to": "+14155550100", "body": "x"}`, "forbidden"},
	} {
		expect.Same(t, c.arguments+" "+books[c.bars].Trusted.Call(c.tool, c.arguments).Outcome(), c.arguments+" "+c.want)
	}
}

func TestWhoseEmailItIs(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t, func(config *core.Config) { config.Providers.MailFrom = "Books <books@example.com>" }).Books(t, `graduations: [{tool: send_email}]`)
	for from, want := range map[string]string{
		"": "running", "BOOKS@example.com": "running", "Books <books@example.com>": "running",
		"The CEO <books@example.com>": "pending", "books+ceo@example.com": "pending", "Books <ceo@example.com>": "pending",
	} {
		expect.Same(t, from+" "+b.Trusted.Call("send_email", mail(`"to": "a@x.example", "from": "`+from+`"`)).Outcome(), from+" "+want)
	}
}
