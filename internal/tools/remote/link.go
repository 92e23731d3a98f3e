package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/org/secrets"
)

// maxCalls is how many calls one node has under way at one server, so that a slow one cannot take every worker.
const maxCalls = 8

// links are a node's links, by server. The zero value is ready.
type links struct {
	mu     sync.Mutex
	byName map[string]*link
	// background is the discoveries under way and the sessions being closed.
	background sync.WaitGroup
}

// link is the one session that a node keeps with a server.
type link struct {
	*links
	calls chan struct{}
	// turn is held while connecting or discovering, so that an older list is never stored over a newer one.
	turn    chan struct{}
	current atomic.Pointer[session]
	// announced means that the server has said that its tools changed.
	announced atomic.Bool
}

type session struct {
	*sdk.ClientSession
	// digest is that of the target, so another address or a new secret or token makes a new session.
	digest string
}

func (all *links) to(name string) *link {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName == nil {
		all.byName = map[string]*link{}
	}
	if all.byName[name] == nil {
		all.byName[name] = &link{links: all, calls: make(chan struct{}, maxCalls), turn: make(chan struct{}, 1)}
	}
	return all.byName[name]
}

// keep ends the sessions with all servers but the named ones.
func (all *links) keep(names []string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, l := range all.byName {
		if !slices.Contains(names, name) {
			l.drop(l.current.Load())
		}
	}
}

func (all *links) close() {
	all.background.Wait()
	all.keep(nil)
	all.background.Wait()
}

// open returns the session with a target, or nil if there is none.
func (l *link) open(t *target) *session {
	if current := l.current.Load(); current != nil && current.digest == t.digest() {
		return current
	}
	return nil
}

// drop ends a session once the calls that are under way in it have.
func (l *link) drop(old *session) {
	if old != nil && l.current.CompareAndSwap(old, nil) {
		l.background.Go(func() { old.Close() })
	}
}

// connect replaces the link's session. The caller holds the turn.
func (l *link) connect(ctx context.Context, t *target, version string) (*session, error) {
	l.drop(l.current.Load())
	// No capability is declared: a server can ask nothing of Remit, its model or its people.
	client := sdk.NewClient(&sdk.Implementation{Name: "remit", Title: "Remit", Version: version}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{}, MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { l.announced.Store(true) },
	})
	client.AddSendingMiddleware(fresh)

	type outcome struct {
		session *sdk.ClientSession
		err     error
	}
	// Connect can outlast its context, as when a server accepts the stream for notifications and never answers.
	// Far more is kept than is shown, so that what is shown cannot end in part of a secret.
	complaints := &prefix{most: 2 * secrets.MaxSize}
	transport := t.transport(complaints)
	done := make(chan outcome)
	go func() {
		connected, err := client.Connect(ctx, transport, nil)
		select {
		case done <- outcome{connected, err}:
		case <-ctx.Done():
			if err == nil {
				connected.Close()
			}
		}
	}()
	var got outcome
	select {
	case got = <-done:
	case <-ctx.Done():
		got.err = errors.New("it did not answer in time")
	}
	if said := complaints.String(); got.err != nil && said != "" {
		return nil, fmt.Errorf("%w; the program said: %s", got.err, said)
	} else if got.err != nil {
		return nil, got.err
	}

	opened := &session{got.session, t.digest()}
	l.current.Store(opened)
	go func() {
		_ = opened.Wait() // why it ended is for the next call to find out
		l.current.CompareAndSwap(opened, nil)
		opened.Close()
	}()
	return opened, nil
}
