package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"remit/internal/platform/exactjson"
)

// anyNode sends each try of a request to a node chosen by chance.
const anyNode = -1

// hidden marks the values that the agent reader must never see.
const hidden = "HIDDEN"

// record is what the clients know, kept apart from what Remit says of itself. A ref names one call in its arguments.
type record struct {
	sync.Mutex
	// answers holds the uid of every action that an answer named.
	answers []string
	// actions holds the action with which each write, held call or message was acknowledged, by its ref.
	actions map[string]string
	// approved holds the cards on which Approve was pressed, by ref and revision, from before the request left.
	approved map[string]map[string]exactjson.Value
	// wins counts the approvals of each action that were answered as the one that ran it.
	wins map[string]int
	// tries counts requests by their status, which is 0 if none came.
	tries   map[int]int
	changes int
	slowest time.Duration
}

func (r *record) note(change func()) {
	r.Lock()
	defer r.Unlock()
	change()
}

// ask repeats a request until it gets an answer other than that the database is away. It returns 0 if the test ends first.
func (l *load) ask(node int, try func(*server) (int, exactjson.Value, error)) (int, exactjson.Value) {
	for ; l.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		chosen := node
		if node == anyNode {
			chosen = rand.IntN(len(l.nodes))
		}
		remit := l.nodes[chosen].Load()
		if remit == nil && l.alone.Load() {
			remit = l.nodes[1-chosen].Load()
		}
		if remit == nil {
			continue
		}
		started := time.Now()
		status, answer, err := try(remit)
		if err != nil {
			status = 0
		}
		l.note(func() {
			l.tries[status]++
			if uid := answer.Get("action_uid"); uid.Given() {
				l.answers = append(l.answers, uid.Text)
			}
			if status == http.StatusServiceUnavailable {
				l.slowest = max(l.slowest, time.Since(started))
			}
		})
		switch {
		case os.IsTimeout(err):
			l.Errorf("a request hung: %v", err)
		case status == http.StatusInternalServerError:
			l.Errorf("a request got 500: %s", answer)
			time.Sleep(time.Second) // which keeps the report short
		case status != 0 && status != http.StatusServiceUnavailable:
			return status, answer
		}
	}
	return 0, exactjson.Value{}
}

func (l *load) rest(node int, method, path, secret, body string, headers ...string) (int, exactjson.Value) {
	return l.ask(node, func(remit *server) (int, exactjson.Value, error) {
		return remit.send(method, path, secret, body, headers...)
	})
}

// tool returns the envelope of a call, of which each try goes over REST or MCP by chance. key may be empty.
func (l *load) tool(agent, name, key, arguments string) exactjson.Value {
	_, envelope := l.ask(anyNode, func(remit *server) (int, exactjson.Value, error) {
		if rand.IntN(2) == 0 {
			return remit.send(http.MethodPost, "/agent/tools/"+name, l.keys[agent], arguments, "Idempotency-Key", key)
		}
		message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"remit/idempotencyKey":%q}}}`, name, arguments, key)
		status, answer, err := remit.send(http.MethodPost, "/mcp", l.keys[agent], message, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		content := answer.At("result", "content").Items
		if len(content) == 0 {
			return status, answer, err
		}
		envelope, err := exactjson.Parse([]byte(content[0].Get("text").Text))
		switch envelope.At("error", "code").Text {
		case "unavailable":
			status = http.StatusServiceUnavailable
		case "internal":
			status = http.StatusInternalServerError
		}
		return status, envelope, err
	})
	if agent == "reader" && strings.Contains(envelope.String(), hidden) {
		l.Errorf("promise 4: %s %s answered %s", name, arguments, envelope)
	}
	return envelope
}

// write calls a tool under the idempotency key ref until it is acknowledged. The answer is the action as it then stands.
func (l *load) write(agent, name, ref, arguments string) exactjson.Value {
	envelope := l.tool(agent, name, ref, strings.ReplaceAll(arguments, "$REF", ref))
	if uid := envelope.Get("action_uid").Text; uid != "" {
		l.note(func() { l.actions[ref] = uid })
	} else {
		l.unexpected(name+" of "+ref, envelope)
	}
	return envelope
}

func (l *load) unexpected(what string, answer exactjson.Value) {
	if l.Context().Err() == nil {
		l.Errorf("%s answered %s", what, answer)
	}
}
