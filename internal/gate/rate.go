package gate

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
)

// charge counts a request once against its agent's rate_limit, however often it starts over under the same limit, or
// refuses it. A playbook has guardrails of its own.
func (c *call) charge(ctx context.Context) error {
	agent := c.rights.Agent
	if agent == nil || agent.RateLimit == "" || c.rights.Playbook != nil || c.charged == agent.RateLimit {
		return nil
	}
	limit, err := agent.Rate()
	if err != nil {
		return err
	}
	var wait float64
	if limit.Period < time.Hour {
		wait = c.traffic.spend(agent, limit)
	} else if wait, err = withConnection(ctx, c, func() (float64, error) { return c.spendStored(ctx, limit) }); err != nil {
		return err
	}
	if wait == 0 {
		c.charged = agent.RateLimit
		return nil
	}
	seconds := int(math.Ceil(wait))
	return &fault.Error{Code: fault.RateLimited, RetryAfter: seconds,
		Message: fmt.Sprintf("This would pass the agent's rate_limit of %s. Nothing was done; wait %d s, then call again.", limit, seconds)}
}

// spend counts a call on this node, and returns 0, or else in how many seconds there is room for one.
func (t *traffic) spend(agent *catalog.Agent, limit catalog.Rate) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lane(agent)
	if l.limit != agent.RateLimit {
		l.limit, l.limiter = agent.RateLimit, rate.NewLimiter(rate.Limit(float64(limit.Count)/limit.Period.Seconds()), limit.Count)
	}
	if l.limiter.Allow() {
		return 0
	}
	return max(1, (1-l.limiter.Tokens())/float64(l.limiter.Limit()))
}

// spendStored is spend for all nodes together, and across restarts. A node that remembers an older app counts nothing:
// its call starts over, and must not replace the count of the newer limit.
func (c *call) spendStored(ctx context.Context, limit catalog.Rate) (wait float64, err error) {
	app, agent, share := c.rights.App, c.rights.Agent, limit.Period/time.Duration(limit.Count)
	var current, counted bool
	err = c.db.Pool.QueryRow(ctx, `
		WITH app AS (SELECT uid FROM remit.apps WHERE uid = $1 AND version = $2),
		counted AS (
			INSERT INTO remit.rate_limits AS r SELECT $3, uid, $4, now() + $5 FROM app
			ON CONFLICT (agent_uid) DO UPDATE SET rate = $4, refilled_at = $5 + CASE WHEN r.rate = $4 THEN greatest(r.refilled_at, now()) ELSE now() END
			WHERE r.rate <> $4 OR r.refilled_at + $5 <= clock_timestamp() + $6 RETURNING 1)
		SELECT EXISTS (TABLE app), EXISTS (TABLE counted)`, app.UID, app.Version, agent.UID, limit.String(), share, limit.Period).Scan(&current, &counted)
	if err != nil || counted {
		return 0, err
	} else if !current {
		return 0, actionlog.ErrOutdated
	}
	err = c.db.Pool.QueryRow(ctx, "SELECT extract(epoch FROM refilled_at + $2 - now())::float8 FROM remit.rate_limits WHERE agent_uid = $1",
		agent.UID, share-limit.Period).Scan(&wait)
	return max(1, wait), err
}
