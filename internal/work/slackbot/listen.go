package slackbot

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/time/rate"

	"remit/internal/platform/oneshot"
)

const (
	// heartbeat is how often a node says that it is connected, and looks for new tokens.
	heartbeat = 2 * time.Second
	// ackTime is how long Slack waits for an envelope to be acknowledged.
	ackTime     = 3 * time.Second
	maxEnvelope = 1 << 20
	// After a burst, a node asks for a connection this often at most.
	dialBurst, dialPause = 5, 15 * time.Second

	connectionLost = "The connection to Slack was lost, and is being made again. If this lasts, check that the Slack app has Socket Mode on, and at most ten connections."
)

// paced spaces requests out. The library would ask for a new connection at once, however often Slack closed the last.
type paced struct {
	*http.Client
	limiter *rate.Limiter
}

func (p paced) Do(request *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return p.Client.Do(request)
}

// listener is one node's connection, made again whenever it ends.
type listener struct {
	*Service
	workspace workspace
	client    *socketmode.Client
	connected bool
	// problem is the last that was reported since it was connected.
	problem string
}

// Listen takes presses until the tokens change or Slack refuses them. Every node listens, and Slack gives each press to
// one of them. Only one call may run at a time.
func (s *Service) Listen(ctx context.Context) error {
	w, err := s.workspace(ctx)
	if err != nil || !w.ready() {
		return err
	}
	if s.dialed != w {
		s.dialed, s.dials = w, rate.NewLimiter(rate.Every(dialPause), dialBurst)
	}
	api := w.client(slack.OptionHTTPClient(paced{oneshot.Client(requestTimeout), s.dials}))
	l := &listener{Service: s, workspace: w, client: socketmode.New(api, socketmode.OptionReadLimit(maxEnvelope))}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, beats := make(chan error, 1), time.Tick(heartbeat)
	running.Go(func() { ended <- l.client.RunContext(ctx) })
	for {
		select {
		case event := <-l.client.Events:
			l.handle(ctx, event)
		case <-beats:
			if now, err := s.workspace(ctx); err == nil && now != w {
				l.report(ctx, "")
				return nil
			}
			l.beat(ctx)
		case err := <-ended:
			l.report(ctx, w.explain(err, "app-level"))
			return errors.New(l.problem)
		}
	}
}

func (l *listener) handle(ctx context.Context, event socketmode.Event) {
	switch data := event.Data.(type) {
	case *slack.ConnectingEvent:
		if data.ConnectionCount > 0 && data.Attempt == 1 {
			l.report(ctx, connectionLost)
		}
	case *slack.ConnectionErrorEvent:
		problem := l.workspace.explain(data.ErrorObj, "app-level")
		if problem != l.problem && ctx.Err() == nil {
			l.logger.Error("cannot take presses from Slack", "error", problem)
		}
		l.report(ctx, problem)
	}
	if event.Type == socketmode.EventTypeHello {
		l.connected, l.problem = true, ""
		l.beat(ctx)
	} else if event.Request != nil && event.Request.EnvelopeID != "" {
		l.acknowledge(ctx, event)
	}
}

// acknowledge answers an envelope once its press is stored. Without an answer, Slack tells the person that it failed.
func (l *listener) acknowledge(ctx context.Context, event socketmode.Event) {
	ctx, cancel := context.WithTimeout(ctx, ackTime)
	defer cancel()
	var err error
	if callback, ok := event.Data.(slack.InteractionCallback); ok {
		err = l.take(ctx, &callback)
	}
	if err == nil {
		err = l.client.AckCtx(ctx, event.Request.EnvelopeID, nil)
	}
	if err != nil {
		l.logger.Error("cannot take a press from Slack", "error", err)
	}
}

func (l *listener) beat(ctx context.Context) {
	if l.connected {
		_, _ = l.db.Pool.Exec(ctx, "UPDATE remit.slack_state SET heard_at = now(), listen_problem = ''") // a lost beat is made up by the next
	}
}

// report tells admins why the node is not connected. Another that is says so with its next beat.
func (l *listener) report(ctx context.Context, problem string) {
	_, _ = l.db.Pool.Exec(ctx, "UPDATE remit.slack_state SET listen_problem = $1, heard_at = CASE WHEN NOT $2 THEN heard_at END", problem, l.connected) // the next try reports again
	l.connected, l.problem = false, problem
}
