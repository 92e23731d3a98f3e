// Package pace waits, and repeats work at intervals.
package pace

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for a time. If ctx ends first, it returns that error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Every calls work in the background, with a pause before each call, until stop. stop waits for a call that is under way.
func Every(pause time.Duration, work func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for Sleep(ctx, pause) == nil {
			work()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
