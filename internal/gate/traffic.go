package gate

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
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

// enterTogether waits until a trip that calls share may use the database. It counts toward no agent's share.
func (t *traffic) enterTogether(ctx context.Context) (leave func(), err error) {
	return func() { <-t.shared }, take(ctx, t.shared)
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

// sourceWriters is how many of agents' writes may be in one source at once. Each also holds a connection at home, which a
// source that stalls keeps from others.
const sourceWriters = 4

// sourceLane is a source's reads, or its writes.
type sourceLane struct {
	source string
	reads  bool
}

// trafficIn lists what a call waits in, in order. A read of a source needs no connection at home.
func (c *call) trafficIn() []*traffic {
	if c.source == "" {
		return []*traffic{c.traffic}
	}
	key := sourceLane{c.source, c.tool.Kind.Is().ReadOnly}
	there, known := c.sourceTraffic.Load(key)
	if !known {
		made := newTraffic(database.SourceConnections)
		if !key.reads {
			made.shared = make(chan struct{}, sourceWriters)
		}
		there, _ = c.sourceTraffic.LoadOrStore(key, made)
	}
	if key.reads {
		return []*traffic{there.(*traffic)}
	}
	return []*traffic{there.(*traffic), c.traffic}
}

// withConnection runs work once the caller may use the database. People never wait for it.
func withConnection[T any](ctx context.Context, c *call, work func() (T, error)) (result T, err error) {
	if agent := c.rights.Agent; agent != nil && c.tool.Kind != models.KindWait {
		for _, traffic := range c.trafficIn() {
			waiting, cancel := ctx, func() {}
			if traffic != c.traffic {
				waiting, cancel = database.Briefly(ctx)
			}
			leave, err := traffic.enter(waiting, agent)
			if cancel(); err != nil {
				return result, c.db.Stalled(ctx, c.source, err)
			}
			defer leave()
		}
	}
	result, err = work()
	return result, c.db.Stalled(ctx, c.source, err)
}
