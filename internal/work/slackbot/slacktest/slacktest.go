// Package slacktest is a Slack workspace on loopback: the methods of the Web API that Remit calls, and Socket Mode.
// It refuses what Slack would, and fails the test for a request that breaks one of Slack's documented limits.
package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"remit/internal/tools/outbound"
)

// The tokens that the workspace takes.
const (
	BotToken = "xoxb-test-bot"
	AppToken = "xapp-test-app"
)

// User is the id of the member with an email. Everyone at example.com is one.
func User(email string) string {
	name, _, _ := strings.Cut(email, "@")
	return "U" + strings.ToUpper(name)
}

func channelOf(user string) string { return "D" + user[1:] }

// Fault is how a method goes wrong.
type Fault struct {
	// Code is Slack's error, and Status an HTTP status in place of an answer. A 429 asks for a pause of a minute.
	Code   string
	Status int
	// Done means that the method has had its effect all the same.
	Done bool
}

// Workspace is the mock.
type Workspace struct {
	t      testing.TB
	server *httptest.Server

	mu       sync.Mutex
	ahead    time.Duration
	limits   map[string]*rate.Limiter
	faults   map[string]Fault
	calls    map[string]int
	messages []*Message
	tickets  map[string]bool
	sockets  []*socket
	acks     map[string]bool
}

// Start serves a workspace until the test ends.
func Start(t testing.TB) *Workspace {
	w := &Workspace{t: t, limits: map[string]*rate.Limiter{}, faults: map[string]Fault{}, calls: map[string]int{}, tickets: map[string]bool{}, acks: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", w.serveAPI)
	mux.HandleFunc("GET /link", w.serveSocket)
	w.server = httptest.NewServer(mux)
	t.Cleanup(w.server.Close)
	return w
}

// Providers are the settings that lead to the workspace.
func (w *Workspace) Providers() outbound.Providers {
	return outbound.Providers{SlackURL: w.server.URL + "/api", SlackToken: BotToken, SlackAppToken: AppToken}
}

// Fail has a method go wrong from now on. The zero Fault mends it.
func (w *Workspace) Fail(method string, fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults[method] = fault
}

// Calls counts the requests for a method.
func (w *Workspace) Calls(method string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls[method]
}

// Pass moves on the clock by which rates are limited.
func (w *Workspace) Pass(span time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ahead += span
}

// Messages returns the direct messages of the member with an email as they now read, oldest first.
func (w *Workspace) Messages(email string) (list []Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.messages {
		if m.Channel == channelOf(User(email)) {
			list = append(list, *m)
		}
	}
	return list
}

type object = map[string]any

func refuse(code string) object { return object{"ok": false, "error": code} }

func (w *Workspace) serveAPI(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	method := r.PathValue("method")
	w.calls[method]++
	fault, answer := w.faults[method], object(nil)
	if !w.withinLimits(method, r.PostFormValue("channel")) {
		w.t.Errorf("%s was called faster than Slack allows", method)
		fault = Fault{Status: http.StatusTooManyRequests}
	}
	if fault == (Fault{}) || fault.Done {
		answer = w.answer(method, r)
	}
	if fault.Status == http.StatusTooManyRequests {
		out.Header().Set("Retry-After", "60")
	}
	if fault.Status != 0 {
		out.WriteHeader(fault.Status)
		return
	} else if fault.Code != "" {
		answer = refuse(fault.Code)
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(answer) // the client may have gone
}

// withinLimits allows none of the bursts that Slack tolerates but does not promise.
func (w *Workspace) withinLimits(method, channel string) bool {
	allow := func(key string, perMinute, burst int) bool {
		if w.limits[key] == nil {
			w.limits[key] = rate.NewLimiter(rate.Limit(perMinute)/60, burst)
		}
		return w.limits[key].AllowN(time.Now().Add(w.ahead), 1)
	}
	switch method {
	case "chat.postMessage":
		return allow(channel, 60, 1) && allow(method, 300, 5)
	case "chat.update", "conversations.history":
		return allow(method, 50, 1)
	}
	return true
}

func (w *Workspace) answer(method string, r *http.Request) object {
	want, other := BotToken, AppToken
	if method == "apps.connections.open" {
		want, other = other, want
	}
	switch cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostFormValue("token")) {
	case want:
	case "":
		return refuse("not_authed")
	case other:
		return refuse("not_allowed_token_type")
	default:
		return refuse("invalid_auth")
	}
	switch method {
	case "apps.connections.open":
		ticket := strconv.Itoa(w.calls[method])
		w.tickets[ticket] = true
		return object{"ok": true, "url": "ws" + strings.TrimPrefix(w.server.URL, "http") + "/link?ticket=" + ticket}
	case "users.lookupByEmail":
		email := r.PostFormValue("email")
		name, found := strings.CutSuffix(email, "@example.com")
		if !found {
			return refuse("users_not_found")
		}
		return object{"ok": true, "user": object{"id": User(email), "team_id": "T1", "name": name, "real_name": name + " of Example"}}
	case "conversations.open":
		if user := r.PostFormValue("users"); strings.HasPrefix(user, "U") {
			return object{"ok": true, "channel": object{"id": channelOf(user)}}
		}
		return refuse("user_not_found")
	case "conversations.history":
		oldest, _ := strconv.ParseFloat(r.PostFormValue("oldest"), 64) // by default, all
		messages := []object{}
		for _, m := range slices.Backward(w.messages) {
			if at, _ := strconv.ParseFloat(m.TS, 64); m.Channel == r.PostFormValue("channel") && at > oldest {
				messages = append(messages, m.object())
			}
		}
		return object{"ok": true, "messages": messages}
	case "chat.postMessage", "chat.update":
		return w.write(method, r)
	}
	w.t.Errorf("there is no method %s", method)
	return refuse("unknown_method")
}

func (w *Workspace) write(method string, r *http.Request) object {
	m := &Message{Channel: r.PostFormValue("channel"), TS: r.PostFormValue("ts"), Preview: r.PostFormValue("text"), blocks: r.PostFormValue("blocks")}
	if !strings.HasPrefix(m.Channel, "D") {
		return refuse("channel_not_found")
	}
	if err := m.read(); err != nil {
		w.t.Errorf("%s: invalid blocks: %v", method, err)
		return refuse("invalid_blocks")
	}
	if method == "chat.postMessage" {
		m.TS = fmt.Sprintf("%d.%06d", time.Now().Unix(), w.calls[method])
		w.messages = append(w.messages, m)
	} else if i := slices.IndexFunc(w.messages, func(old *Message) bool { return old.Channel == m.Channel && old.TS == m.TS }); i >= 0 {
		w.messages[i] = m
	} else {
		return refuse("message_not_found")
	}
	return object{"ok": true, "channel": m.Channel, "ts": m.TS}
}
