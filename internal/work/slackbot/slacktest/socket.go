package slacktest

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"remit/internal/platform/expect"
)

const maxSockets = 10

type socket = websocket.Conn

// serveSocket is Socket Mode. An address is good for one connection.
func (w *Workspace) serveSocket(out http.ResponseWriter, r *http.Request) {
	conn := w.greet(out, r)
	if conn == nil {
		return
	}
	defer conn.Close()
	done := make(chan struct{})
	defer close(done)
	go ping(conn, done)
	for {
		var ack struct {
			EnvelopeID string `json:"envelope_id"`
		}
		err := conn.ReadJSON(&ack)
		w.mu.Lock()
		if err != nil {
			w.sockets = slices.DeleteFunc(w.sockets, func(other *socket) bool { return other == conn })
			w.mu.Unlock()
			return
		}
		if _, sent := w.acks[ack.EnvelopeID]; !sent {
			w.t.Errorf("the envelope %q was acknowledged, but never sent", ack.EnvelopeID)
		}
		w.acks[ack.EnvelopeID] = true
		w.mu.Unlock()
	}
}

func (w *Workspace) greet(out http.ResponseWriter, r *http.Request) *socket {
	w.mu.Lock()
	defer w.mu.Unlock()
	ticket := r.FormValue("ticket")
	if !w.tickets[ticket] {
		out.WriteHeader(http.StatusUnauthorized)
		return nil
	}
	delete(w.tickets, ticket)
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(out, r, nil)
	if err != nil {
		return nil
	}
	greeting := object{"type": "disconnect", "reason": "too_many_websockets"}
	if len(w.sockets) < maxSockets {
		w.sockets = append(w.sockets, conn)
		greeting = object{"type": "hello", "num_connections": len(w.sockets), "connection_info": object{"app_id": "A1"}}
	}
	_ = conn.WriteJSON(greeting) // the next read fails too
	return conn
}

func ping(conn *socket, done <-chan struct{}) {
	for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second)) == nil {
		select {
		case <-done:
			return
		case <-time.After(10 * time.Second):
		}
	}
}

// Connections counts those that are open.
func (w *Workspace) Connections() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.sockets)
}

// Disconnect ends every connection: with a reason such as refresh_requested, or with none as a network would.
func (w *Workspace) Disconnect(reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.sockets {
		if reason == "" {
			conn.Close()
		} else {
			_ = conn.WriteJSON(object{"type": "disconnect", "reason": reason}) // a closed one is as good
		}
	}
	w.sockets = nil
}

// Press presses a button of a message, as it read when it was fetched, as the member with an email. It waits for the
// acknowledgement. Connections take turns to get presses.
func (w *Workspace) Press(email string, m Message, label string) {
	w.t.Helper()
	button, found := m.Buttons[label]
	if !found {
		w.t.Fatalf("there is no button %s in: %s", label, m.Text)
	}
	expect.Eventually(w.t, "a connection", func() bool { return w.Connections() > 0 })
	w.mu.Lock()
	id := "envelope-" + strconv.Itoa(len(w.acks))
	w.acks[id] = false
	err := w.sockets[len(w.acks)%len(w.sockets)].WriteJSON(object{
		"type": "interactive", "envelope_id": id, "accepts_response_payload": false,
		"payload": object{
			"type": "block_actions", "api_app_id": "A1", "team": object{"id": "T1"}, "user": object{"id": User(email), "team_id": "T1"},
			"channel": object{"id": m.Channel}, "message": m.object(),
			"container": object{"type": "message", "channel_id": m.Channel, "message_ts": m.TS},
			"actions":   []object{{"type": "button", "block_id": "b", "action_id": button.ActionID, "value": button.Value}},
		},
	})
	w.mu.Unlock()
	expect.NoError(w.t, err)
	expect.Eventually(w.t, "an acknowledgement", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.acks[id]
	})
}
