// Package playbooks tests playbooks, graduations and what they send, through a running server.
package playbooks

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"remit/internal/node/core"
	"remit/internal/tools/outbound"
	"remit/internal/tools/outbound/smtptest"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const base = `
app: crm
timezone: Europe/Berlin
tables:
  contacts:
    columns: {name: text, email: text, phone: text, pin: text}
  deals:
    columns:
      name: text
      stage: {type: enum, values: [lead, proposal, won], default: lead}
      amount: decimal
      nudges: {type: integer, default: 0}
      nudged_on: date
      contact_uid: {type: reference, table: contacts}
  lists:
    columns: {barred: text, opted_in: text}
roles:
  ops:
    grants: ["deals:*", contacts:list, contacts:get, "tools:*"]
    redact: {contacts: [pin]}
    rows: {deals: "name != 'hidden'"}
  seller: {grants: [deals:list, deals:get]}
  decider: {grants: [approvals:decide]}
agents:
  auto: {roles: [ops], auto_approve: true}
  careful: {roles: [ops]}
members:
  seller@example.com: {roles: [seller]}
  decider@example.com: {roles: [decider]}
`

// world is a site whose providers are loopback servers that speak SMTP, Slack's API and Twilio's.
type world struct {
	*webtest.Site
	admin, auto *webtest.Client
	api         *httptest.Server
	mail        *smtptest.Server

	mu    sync.Mutex
	posts []post
	// onPost, if set, answers in place of a success.
	onPost http.HandlerFunc
}

type post struct {
	path   string
	header http.Header
	body   string
}

func (p post) form() url.Values {
	values, _ := url.ParseQuery(p.body)
	return values
}

// start applies base and more, in which $API is the address of the world's HTTP server and $HOST its host.
func start(t testing.TB, more string) *world {
	t.Helper()
	w := &world{mail: smtptest.Start(t)}
	w.api = httptest.NewServer(http.HandlerFunc(w.serve))
	t.Cleanup(w.api.Close)
	w.Site = webtest.New(t, func(c *core.Config) {
		c.Providers = outbound.Providers{
			SMTPURL: w.mail.URL, MailFrom: "remit@example.com", SlackToken: "xoxb-1", SlackURL: w.api.URL,
			TwilioSID: "AC1", TwilioToken: "t", TwilioFrom: "+15550100", TwilioURL: w.api.URL, OrgName: "Acme",
		}
	})
	w.apply(more)
	w.admin, w.auto = w.Admin("crm"), w.Agent("crm", "auto")
	return w
}

func (w *world) apply(more string) {
	w.T.Helper()
	w.Apply(base + strings.NewReplacer("$API", w.api.URL, "$HOST", w.api.Listener.Addr().String()).Replace(more))
}

func (w *world) serve(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.mu.Lock()
	w.posts = append(w.posts, post{r.URL.RequestURI(), r.Header, string(body)})
	answer := w.onPost
	w.mu.Unlock()
	if answer != nil {
		answer(out, r)
		return
	}
	fmt.Fprintf(out, `{"ok":true,"ts":"1.2","sid":"SM1","echo":%q}`, r.Header.Get("Authorization"))
}

func (w *world) answerWith(onMail func(string) error, onPost http.HandlerFunc) {
	w.mail.AnswerWith(onMail)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onPost = onPost
}

func (w *world) sent() ([]string, []post) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.mail.Mails(), w.posts
}

func (w *world) wantSent(mails, posts int) ([]string, []post) {
	w.T.Helper()
	m, p := w.sent()
	if len(m) != mails || len(p) != posts {
		w.T.Fatalf("%d emails and %d requests were sent, want %d and %d", len(m), len(p), mails, posts)
	}
	return m, p
}

// settled waits until playbooks have nothing left to do, and the runs' statuses are as given, oldest first.
func (w *world) settled(statuses string) {
	w.T.Helper()
	w.AwaitValue(statuses, "SELECT coalesce(string_agg(status, ' ' ORDER BY uid), '') || repeat('!', (SELECT count(*) FROM remit.events)::int) FROM remit.runs")
}

func (w *world) fire(playbook, body string) string {
	w.T.Helper()
	return w.admin.Do(http.MethodPost, "/api/apps/crm/playbooks/"+playbook+"/run", body).Want(200).Text("run_uid")
}

func (w *world) run(uid string) *webtest.Response {
	w.T.Helper()
	return w.admin.Do(http.MethodGet, "/api/apps/crm/runs/"+uid, "").Want(200)
}

// held returns the oldest action that waits.
func (w *world) held() string {
	w.T.Helper()
	return w.Value("SELECT uid FROM remit.actions WHERE status = 'pending' ORDER BY uid LIMIT 1")
}

func (w *world) deal(name, contactEmail string) string {
	w.T.Helper()
	w.Exec(`WITH c AS (INSERT INTO app_crm.contacts (name, email, pin) VALUES ('Contact of ' || $1, $2, 'MARKER') RETURNING uid)
		INSERT INTO app_crm.deals (name, amount, contact_uid) SELECT $1, 1200.50, uid FROM c`, name, contactEmail)
	return w.Value("SELECT uid FROM app_crm.deals WHERE name = $1", name)
}

const hello = `{"to":"ann@acme.example","subject":"Hello","body":"Text"}`
