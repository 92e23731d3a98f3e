package gate

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"remit/internal/catalog"
	"remit/internal/fault"
)

// maxQueueing is the longest that an agent's call waits for its turn at the database.
const maxQueueing = 15 * time.Second

// traffic keeps one agent from crowding out the others, and all of them from crowding out people. It is one node's.
type traffic struct {
	// shared has a place for each connection that agents' calls may hold at once, and perAgent is one agent's share.
	shared   chan struct{}
	perAgent int

	mu    sync.Mutex
	lanes map[uuid.UUID]*lane
}

type lane struct {
	places chan struct{}
	// limiter counts calls against limit, which is the agent's rate_limit as of its last call.
	limit   string
	limiter *rate.Limiter
}

func newTraffic(connections int) *traffic {
	return &traffic{shared: make(chan struct{}, max(1, connections*7/10)), perAgent: max(1, connections*4/10), lanes: map[uuid.UUID]*lane{}}
}

// lane must be called with mu held.
func (t *traffic) lane(agent *catalog.Agent) *lane {
	if t.lanes[agent.UID] == nil {
		t.lanes[agent.UID] = &lane{places: make(chan struct{}, t.perAgent)}
	}
	return t.lanes[agent.UID]
}

// charge counts a call against the agent's rate_limit, or refuses it.
func (t *traffic) charge(agent *catalog.Agent) error {
	limit, err := agent.Rate()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lane(agent)
	if l.limit != agent.RateLimit {
		l.limit, l.limiter = agent.RateLimit, rate.NewLimiter(rate.Limit(float64(limit.Count)/limit.Period.Seconds()), limit.Count)
	}
	if l.limiter.Allow() {
		return nil
	}
	seconds := max(1, int(math.Ceil((1-l.limiter.Tokens())/float64(l.limiter.Limit()))))
	return &fault.Error{Code: fault.RateLimited, RetryAfter: seconds,
		Message: fmt.Sprintf("This would pass the agent's rate_limit of %s. Nothing was done; wait %d s, then call again.", limit, seconds)}
}

// enter waits until one of the agent's calls may use the database.
func (t *traffic) enter(ctx context.Context, agent *catalog.Agent) (leave func(), err error) {
	t.mu.Lock()
	own := t.lane(agent).places
	t.mu.Unlock()
	if err := take(ctx, own); err != nil {
		return nil, err
	}
	if err := take(ctx, t.shared); err != nil {
		<-own
		return nil, err
	}
	return func() { <-t.shared; <-own }, nil
}

func take(ctx context.Context, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	default: // most calls need no timer
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(maxQueueing):
		return &fault.Error{Code: fault.Unavailable, RetryAfter: 5,
			Message: "The call waited 15 seconds behind others that are under way. Nothing was done; try again, with fewer calls at once."}
	}
}

// charge counts a request once, however often it starts over under the same limit. A playbook has guardrails of its own.
func (c *call) charge() error {
	agent := c.holding.Agent
	if agent == nil || agent.RateLimit == "" || c.holding.Playbook != nil || c.charged == agent.RateLimit {
		return nil
	}
	err := c.traffic.charge(agent)
	if err == nil {
		c.charged = agent.RateLimit
	}
	return err
}

// inTurn runs work once the caller may use the database. People never wait for it.
func inTurn[T any](ctx context.Context, c *call, work func() (T, error)) (result T, err error) {
	if agent := c.holding.Agent; agent != nil && !c.tool.Waits {
		leave, err := c.traffic.enter(ctx, agent)
		if err != nil {
			return result, err
		}
		defer leave()
	}
	return work()
}
