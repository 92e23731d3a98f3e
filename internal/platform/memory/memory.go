// Package memory bounds what the calls in flight hold between them. Before a call loads something that can be large,
// it says about how much that will take. A small call is never counted, and calls of middling size share a pool. One
// that finds no room there waits for the turn to go beyond it, which one call has at a time.
//
// Whoever has the turn waits for no more memory, so calls that each want more cannot wait for each other.
package memory

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"remit/internal/platform/fault"
)

const (
	// small is how much a call may hold uncounted, and poolBytes how much the others share.
	small     = 512 << 10
	poolBytes = 48 << 20
	// Patience is the longest that a call waits for memory.
	Patience = 30 * time.Second
)

// Memory is the process's, so these are too.
var (
	pool = semaphore.NewWeighted(poolBytes)
	turn = semaphore.NewWeighted(1)
)

var (
	// ErrBusy refuses a call that has waited in vain.
	ErrBusy = &fault.Error{Code: fault.Unavailable, RetryAfter: 5,
		Message: "The call waited 30 seconds for memory, behind other large calls. Nothing was done; try again, with fewer at once."}
	errShort = &fault.Error{Code: fault.Unavailable, RetryAfter: 5, Message: "Other large calls hold the memory that this one needs. Nothing was done; try again."}
)

// claim is what one request, or one piece of background work, holds.
type claim struct {
	mu sync.Mutex
	// used is what has been asked for. It is covered by pooled, unless it is small or the claim has the turn.
	used, pooled int64
	hasTurn      bool
	// holding counts the calls of WhileBlocking that are under way.
	holding int
	ended   bool
}

type claimKey struct{}

// lock returns the claim in ctx, locked, or nil if there is none that still counts.
func lock(ctx context.Context) *claim {
	c, _ := ctx.Value(claimKey{}).(*claim)
	if c == nil {
		return nil
	}
	if c.mu.Lock(); c.ended {
		c.mu.Unlock()
		return nil
	}
	return c
}

// Claim returns a context under which Take counts. release gives back what was taken since.
func Claim(ctx context.Context) (_ context.Context, release func()) {
	if c := lock(ctx); c != nil {
		defer c.mu.Unlock()
		before := c.used
		return ctx, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.shrink(before)
		}
	}
	c := &claim{}
	return context.WithValue(ctx, claimKey{}, c), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ended, c.holding = true, 0
		c.shrink(0)
	}
}

// Take asks for more bytes, and waits for them if it must. Its error is to be passed on as it is.
func Take(ctx context.Context, bytes int64) error {
	c := lock(ctx)
	if c == nil {
		return nil
	}
	defer c.mu.Unlock()
	if want := c.used + bytes; !c.hasTurn && !c.cover(want) {
		if err := c.awaitTurn(ctx); err != nil {
			return err
		}
	}
	c.used += bytes
	return nil
}

// WhileBlocking runs work that holds something for which others may wait, such as a connection or a lock. Take does not wait
// there, but fails. Once work has let go and the turn has come, work is run again.
func WhileBlocking(ctx context.Context, work func() error) error {
	c := lock(ctx)
	if c == nil {
		return work()
	}
	defer c.mu.Unlock()
	before := c.used
	run := func() error {
		c.holding++
		c.mu.Unlock()
		defer func() { c.mu.Lock(); c.holding-- }()
		return work()
	}
	if err := run(); !errors.Is(err, errShort) || c.holding > 0 || c.ended {
		return err
	}
	c.shrink(before)
	if err := c.awaitTurn(ctx); err != nil {
		return err
	}
	return run()
}

// Rest gives back all that a call holds. It is for one that is about to wait long, and has let go of what it loaded.
func Rest(ctx context.Context) {
	if c := lock(ctx); c != nil {
		defer c.mu.Unlock()
		c.shrink(0)
	}
}

// Counted reports whether a call holds more than a small one may.
func Counted(ctx context.Context) bool {
	c := lock(ctx)
	if c == nil {
		return false
	}
	defer c.mu.Unlock()
	return c.used > small
}

// cover makes the claim's part of the pool fit some bytes, and reports whether there was room.
func (c *claim) cover(bytes int64) bool {
	if bytes <= small {
		bytes = 0
	}
	if bytes > c.pooled && !pool.TryAcquire(bytes-c.pooled) {
		return false
	} else if bytes < c.pooled {
		pool.Release(c.pooled - bytes)
	}
	c.pooled = bytes
	return true
}

func (c *claim) awaitTurn(ctx context.Context) error {
	if !c.hasTurn && !turn.TryAcquire(1) {
		if c.holding > 0 {
			return errShort
		}
		if err := Await(ctx, turn, 1); err != nil {
			return err
		}
	}
	c.hasTurn = true
	c.cover(0)
	return nil
}

func (c *claim) shrink(bytes int64) {
	dropped := c.used - bytes
	if c.used = min(c.used, bytes); !c.hasTurn {
		c.cover(c.used)
	} else if c.holding == 0 && c.cover(c.used) {
		if c.hasTurn = false; dropped < poolBytes {
			turn.Release(1)
			return
		}
		// The collector takes this call's memory for live until its next cycle, and would let the next call's come on top.
		go func() { runtime.GC(); turn.Release(1) }()
	}
}

// Await acquires part of a semaphore, or gives up after Patience.
func Await(ctx context.Context, room *semaphore.Weighted, n int64) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, ErrBusy)
	defer cancel()
	if room.Acquire(ctx, n) != nil {
		return context.Cause(ctx)
	}
	return nil
}
