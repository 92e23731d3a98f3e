package endpoints

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/web/webtest"
)

const secret = `s3cr3t/MARKER "key"`

// ledger is the service behind a forward.
type ledger struct {
	*httptest.Server

	mu       sync.Mutex
	requests []string
}

func newLedger(t testing.TB, answer http.HandlerFunc) *ledger {
	l := &ledger{}
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.mu.Lock()
		l.requests = append(l.requests, fmt.Sprintf("%s %s | %s | %s", r.Method, r.URL.Query(), r.Header.Get("Authorization"), body))
		l.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(l.Close)
	return l
}

func accept(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"entry": 9007199254740993}`) }

// got fails the test unless these are all the requests that have arrived.
func (l *ledger) got(t *testing.T, want ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.requests, want) {
		t.Errorf("the service got %q, want %q", l.requests, want)
	}
}

// emptyPost is how a call of post with no input arrives.
const emptyPost = "POST map[] | Bearer " + secret + " | {}"

// forward exposes the tool post, which sends a memo to address with the secret.
func (s shop) forward(method, address string) {
	s.T.Helper()
	s.Must(s.Secrets.Set(s.T.Context(), audit.Actor{}, "ledger_key", secret))
	s.expose(catalog.Endpoint{Name: "post", Input: []*catalog.Column{{Name: "memo", Type: catalog.TypeText}, {Name: "key", Type: catalog.TypeText}},
		Forward: &catalog.Forward{Method: method, URL: address, Headers: map[string]string{"Authorization": "Bearer {{ secrets.ledger_key }}"}}})
}

// nowhereStored fails the test if a table of Remit's own holds text.
func (s shop) nowhereStored(text string) {
	s.T.Helper()
	for table := range strings.SplitSeq(s.Value("SELECT string_agg(tablename, ',') FROM pg_tables WHERE schemaname = 'remit'"), ",") {
		s.WantValue("0", "SELECT count(*) FROM remit."+table+" t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0", text)
	}
}

func TestForwardIsSentOnceAndOnlyWhenApproved(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	agent, admin := s.agent("careful"), s.Admin("shop")

	s.rehearse("post", "{}")
	admin.Decide("skip", agent.Call("post", `{"memo": "skipped"}`).Want(202).UID(), "").Want(200)
	held := agent.Call("post", `{"memo": "{{ secrets.ledger_key }}"}`).Want(202).UID()
	admin.Action(held).Want(200, "POST "+service.URL, `"undoable":false`).Lacks("MARKER")
	s.WantValue("0", "SELECT count(*) FROM remit.river_job")
	service.got(t)

	nodes := []*webtest.Client{admin, admin.On(s.Node())}
	if got := atOnce(20, func(i int) *webtest.Response { return nodes[i%2].Decide("approve", held, "") }); got[200] != 1 || got[409] != 19 {
		t.Errorf("the answers were %v, want one that ran and 19 conflicts", got)
	}
	agent.Outcome(held).Want(200, `"result":{"status":200,"body":{"entry":9007199254740993}}`)
	admin.Decide("undo", held, "").Want(409, "nothing that Remit can take back")
	service.got(t, "POST map[] | Bearer "+secret+` | {"memo":"{{ secrets.ledger_key }}"}`)
}

func TestChangedForwardReturnsTheCard(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	held := s.agent("careful").Call("post", "{}").Want(202).UID()
	s.Change("shop", func(app *catalog.App) { app.Endpoint("post").Forward.URL += "/elsewhere" })
	s.Admin("shop").Decide("approve", held, "").Want(409, `"stale"`)
	s.WantValue("0", "SELECT count(*) FROM remit.river_job")
	service.got(t)
}

func TestSecretIsFilledAndScrubbed(t *testing.T) {
	t.Parallel()
	s := open(t)
	service := newLedger(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("memo") {
		case "json":
			fmt.Fprintf(w, `{%q: %q, "url": %q}`, secret, r.Header.Get("Authorization"), r.URL.RawQuery)
		case "text":
			fmt.Fprint(w, "\x00\xff you sent ", r.Header.Get("Authorization"))
		default:
			http.Error(w, "\x00\xff bad key "+secret, http.StatusUnauthorized)
		}
	})
	s.forward("GET", service.URL+"/?key={{ secrets.ledger_key }}")
	agent := s.agent("trusted")
	agent.Call("post", `{"memo": "json", "key": "mine"}`).Want(200, `"Bearer [secret]"`).Lacks("MARKER")
	service.got(t, "GET map[key:["+secret+"] memo:[json]] | Bearer "+secret+" | ")
	agent.Call("post", `{"memo": "text"}`).Want(200, "you sent Bearer [secret]").Lacks("MARKER")
	agent.Call("post", `{"memo": "error"}`).Want(502, `"status":"failed"`, "401", "bad key [secret]").Lacks("MARKER")
	service.Close()
	agent.Call("post", "{}").Want(502, `"status":"failed"`, "Nothing was sent").Lacks("MARKER")
	s.nowhereStored("MARKER")
}

func TestPasswordInTheAddressIsScrubbed(t *testing.T) {
	t.Parallel()
	s := open(t)
	service := newLedger(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, password == secret, " ", r.Header.Get("Authorization"))
	})
	s.forward("POST", strings.Replace(service.URL, "//", "//api:{{ secrets.ledger_key }}@", 1))
	s.Change("shop", func(app *catalog.App) { app.Endpoint("post").Forward.Headers = nil })
	s.agent("trusted").Call("post", "{}").Want(200, `"true Basic [secret]"`)
}

func TestForwardFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	s, other := open(t), newLedger(t, accept)
	service := newLedger(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	s.forward("POST", service.URL)
	s.agent("trusted").Call("post", "{}").Want(502, "307")
	service.got(t, emptyPost)
	other.got(t)
}

func TestUnansweredForwardIsUnknownAndNotRepeated(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s.forward("POST", service.URL)
	agent := s.agent("trusted").With("Idempotency-Key", "one")
	first := agent.Call("post", "{}").Want(502, `"status":"unknown"`, "may have arrived")
	agent.Call("post", "{}").Want(502, first.UID())
	service.got(t, emptyPost)
}

func TestInterruptedForwardIsUnknownAndNotRepeated(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	held := s.agent("careful").Call("post", "{}").Want(202).UID()
	s.Exec("INSERT INTO remit.sends (action_uid) VALUES ($1)", held) // as a node leaves it that dies while sending
	s.Admin("shop").Decide("approve", held, "").Want(502, `"status":"unknown"`)
	service.got(t)
}

func TestSlowForwardAnswersRunning(t *testing.T) {
	t.Parallel()
	s := shop{webtest.New(t, func(c *core.Config) { c.Patience = time.Millisecond })}
	s.Apply(shopFile)
	released, release := make(chan struct{}), sync.Once{}
	service := newLedger(t, func(w http.ResponseWriter, r *http.Request) { <-released; accept(w, r) })
	defer release.Do(func() { close(released) })
	s.forward("POST", service.URL)
	agent := s.agent("careful")
	held := agent.Call("post", "{}").Want(202).UID()
	s.Admin("shop").Decide("approve", held, "").Want(202, `"status":"running"`)
	release.Do(func() { close(released) })
	agent.Call("awaitApproval", `{"action_uid": %q, "wait": 25}`, held).Want(200, "9007199254740993")
	service.got(t, emptyPost)
}

func TestForwardNeedsItsSecret(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	s.Must(s.Secrets.Remove(t.Context(), audit.Actor{}, "ledger_key"))
	s.agent("careful").Call("post", "{}").Want(503, "not_configured", "ledger_key")
	if missing, err := s.Secrets.Missing(t.Context(), s.App("shop").Endpoints...); err != nil || !slices.Equal(missing, []string{"ledger_key"}) {
		t.Errorf("missing are %v, %v", missing, err)
	}
	service.got(t)
}

func TestAForwardThatIsAnsweredWhileTheDatabaseIsAwayIsNotInDoubt(t *testing.T) {
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	wasAway := s.GoAwayOnSuccess()
	s.agent("trusted").Call("post", "{}").Want(200, "9007199254740993")
	wasAway()
	service.got(t, emptyPost)
}
