package core

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// WatchApp calls look now, whenever the app changes on any node, and every few seconds. It returns once look fails,
// ctx ends or the node stops.
func (c *Core) WatchApp(ctx context.Context, app uuid.UUID, look func() error) error {
	const forever = 100 * 365 * 24 * time.Hour
	return c.signals.Wait(ctx, app.String(), forever, func() (bool, error) { return false, look() })
}
