// Package convoy lets calls that arrive together share one trip to the database. Under load, a trip costs far more than
// what one call adds to it.
package convoy

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	// enough is a number of items with which a trip departs at once, however many more are on their way.
	enough = 32
	// patience is how long a trip waits for the one before it, which may be stuck on a lock or a silent connection.
	patience = time.Second
	// longest is when a trip is given up. It is more than PostgreSQL allows a statement.
	longest = 20 * time.Second
)

var errPanicked = errors.New("a shared trip to the database panicked")

// Line makes one trip at a time, unless one is stuck. Its zero value is ready to use.
type Line[T any] struct {
	mu sync.Mutex
	// boarding takes new items until the trip before it, which closes away, has ended.
	boarding *convoy[T]
	away     chan struct{}
}

type convoy[T any] struct {
	items []T
	done  chan struct{}
	err   error
}

// Join puts an item on the next trip, and returns that trip's error. A trip begins only after all its items have
// joined, so a read never predates its call. A lone item waits for no other.
//
// The first to join a trip makes it, so every caller's trip must do the same, under the context that it is given.
func (l *Line[T]) Join(item T, trip func(context.Context, []T) error) error {
	l.mu.Lock()
	if c := l.boarding; c != nil {
		c.items = append(c.items, item)
		l.mu.Unlock()
		<-c.done
		return c.err
	}
	c, before := &convoy[T]{items: []T{item}, done: make(chan struct{}), err: errPanicked}, l.away
	l.boarding, l.away = c, c.done
	l.mu.Unlock()
	defer close(c.done)

	if before != nil {
		select {
		case <-before:
		case <-time.After(patience):
		}
	}
	l.depart(c)
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	c.err = trip(ctx, c.items)
	return c.err
}

// depart ends a convoy's boarding. It first yields to the goroutines that are ready to run, for as long as that brings
// more items: they would otherwise miss the trip by microseconds.
func (l *Line[T]) depart(c *convoy[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for seen := 0; seen < len(c.items) && len(c.items) < enough; {
		seen = len(c.items)
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	l.boarding = nil
}
