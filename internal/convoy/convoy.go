// Package convoy lets calls that arrive together share one trip to the database. Under load, a trip costs far more than
// what one call adds to it.
package convoy

import (
	"errors"
	"sync"
)

var errPanicked = errors.New("a shared trip to the database panicked")

// Line makes one trip at a time. Its zero value is ready to use.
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
// The first to join a trip makes it, so every caller's trip must do the same, and must not end with its caller's context.
func (l *Line[T]) Join(item T, trip func([]T) error) error {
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
		<-before
	}
	l.mu.Lock()
	l.boarding = nil
	l.mu.Unlock()
	c.err = trip(c.items)
	return c.err
}
