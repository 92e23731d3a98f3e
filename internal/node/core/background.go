package core

import (
	"context"
	"sync"
	"time"

	"remit/internal/actions/rules"
	"remit/internal/actions/spending"
	"remit/internal/gate/budget"
	"remit/internal/platform/pace"
	"remit/internal/work/slackbot"
)

// task is background work that is done again after each pause. Its name is in the log and the metrics.
type task struct {
	pause time.Duration
	name  string
	work  func(context.Context) error
}

func (c *Core) tasks() []task {
	tasks := []task{
		{time.Second, "work on jobs", c.queue.Run},
		{time.Second, "resume conversations", c.Chat.Resume},
		{time.Second, "discover tools", c.Remote.Sweep},
		{time.Second, "settle writes to sources", c.Gate.SettleAttempts},
		{time.Second, "follow sources", c.Sources.Refresh},
		{5 * time.Second, "look for drift", c.Apps.NoticeAll},
		{5 * time.Second, "log drift", c.Apps.LogDrift(c.Logger)},
		{5 * time.Second, "spread the pause", c.Apps.SpreadPause},
		{time.Minute, "expire idempotency keys", c.Log.Sweep},
		{time.Minute, "expire scoped keys", c.Auth.SweepScopedKeys},
		{time.Second, "seal the log", c.Metrics.Sealing(c.Chain.Extend)},
		{2 * time.Second, "count calls", c.Log.CountCalls},
		{time.Hour, "prune the log", c.Retention.Sweep},
		{time.Hour, "expire sign-ins", c.Auth.Sweep},
		{time.Hour, "expire connections", c.OAuth.Sweep},
		{time.Hour, "expire uploads", c.Uploads.Sweep},
		{time.Second, "expire actions", c.Log.Expire},
		{10 * time.Second, "fail abandoned reads", c.Log.FailAbandoned},
		{5 * time.Second, "free abandoned jobs", c.queue.Rescue},
		{time.Minute, "tell deciders what waits", c.Notices.Tell},
		{10 * time.Second, "tell of lapsed sign-ins", c.Notices.TellOfLapses},
		{slackbot.Pace, "send to Slack", c.Slack.Send},
		{time.Second, "listen to Slack", c.Slack.Listen},
		{time.Second, "fire schedules", func(ctx context.Context) error { return c.Playbooks.FireSchedules(ctx, time.Now()) }},
		{time.Second, "escalate held calls", c.Notices.Escalate},
		{time.Hour, "expire rules' totals", rules.Sweeper(c.DB)},
		{time.Second, "open budgets' ledgers", budget.Opener(c.DB, c.Apps)},
		{time.Hour, "expire budgets' charges", spending.Sweeper(c.DB)},
		{time.Second, "fetch sources' changes", c.Playbooks.FollowSources},
		{time.Second, "resume runs on sources", c.Playbooks.RejoinSources},
		{time.Second, "unblock runs", c.Playbooks.Unblock},
		{time.Second, "deliver webhooks", c.Webhooks.Dispatch},
		{time.Hour, "expire deliveries", c.Webhooks.Sweep},
	}
	for range playbookWorkers {
		tasks = append(tasks, task{time.Second, "run playbooks", c.Playbooks.Work})
	}
	return tasks
}

// Run does the node's background work until ctx ends.
func (c *Core) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.Signals.Run(ctx) })
	for _, t := range c.tasks() {
		running.Go(func() { c.repeat(ctx, t) })
	}
	running.Wait()
}

// repeat does a task now, and again after each pause. Every failure is counted, but only the first of a row is logged.
func (c *Core) repeat(ctx context.Context, t task) {
	failures := c.Metrics.Failures(t.name)
	for failing := false; ; {
		err := t.work(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			failures.Inc()
		}
		if err != nil && !failing {
			c.Logger.Error("background work failed", "task", t.name, "error", err)
		} else if err == nil && failing {
			c.Logger.Info("background work recovered", "task", t.name)
		}
		failing = err != nil
		if pace.Sleep(ctx, t.pause) != nil {
			return
		}
	}
}
