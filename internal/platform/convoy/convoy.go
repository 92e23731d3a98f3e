// Package convoy lets calls that arrive together share one trip to the database. Under load, a trip costs far more than
// what one call adds to it.
package convoy

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// most is how many items a trip takes. It bounds the trip's memory, and the time for which it holds locks.
	most = 64
	// patience is how long a trip waits for the one before it, which may be stuck on a lock or a silent connection.
	patience = time.Second
	// longest is when a trip is given up. It is more than PostgreSQL allows a statement.
	longest = 20 * time.Second
)

var errPanicked = errors.New("a shared trip to the database panicked")

// Line makes one trip at a time, unless one is stuck. Its zero value is ready to use.
type Line[T any] struct {
	mu sync.Mutex
	// boarding takes new items until it departs. last is the latest trip to have been begun.
	boarding, last *trip[T]
	crowd          crowd
}

// trip is the items that travel together.
type trip[T any] struct {
	items []T
	// full is closed once it has as many items as it awaits, and done when it has ended with err.
	awaits     int
	full, done chan struct{}
	err        error
}

// Join puts an item on the next trip, and returns that trip's error. A trip begins only after all its items have
// joined, so a read never predates its call. A lone caller waits for no other.
//
// The first to join a trip makes it, so every caller's travel must do the same, under the context that it is given.
func (l *Line[T]) Join(item T, travel func(context.Context, []T) error) error {
	l.mu.Lock()
	if t := l.boarding; t != nil && len(t.items) < most {
		if t.items = append(t.items, item); len(t.items) == t.awaits {
			close(t.full)
		}
		l.mu.Unlock()
		<-t.done
		return t.err
	}
	t, before := &trip[T]{items: []T{item}, full: make(chan struct{}), done: make(chan struct{}), err: errPanicked}, l.last
	l.boarding, l.last = t, t
	l.mu.Unlock()
	if before != nil {
		await(before.done, patience)
	}
	l.depart(t)
	defer l.arrive(t, time.Now())
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	t.err = travel(ctx, t.items)
	return t.err
}

// depart ends a trip's boarding, after a short wait for the callers that are likely to be on their way.
func (l *Line[T]) depart(t *trip[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if count, wait := l.crowd.expect(time.Now()); len(t.items) < count && l.boarding == t {
		t.awaits = count
		l.mu.Unlock()
		await(t.full, wait)
		l.mu.Lock()
		l.crowd.waited(len(t.items), time.Now())
	}
	if l.boarding == t {
		l.boarding = nil
	}
}

// arrive ends a trip, and answers its callers.
func (l *Line[T]) arrive(t *trip[T], departed time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := 0
	if l.boarding != nil {
		waiting = len(l.boarding.items)
	}
	l.crowd.served(len(t.items), waiting, departed, time.Now())
	t.items = nil // the line must not keep them alive
	close(t.done)
}

// await returns once a channel is closed, or after some time.
func await(closed <-chan struct{}, limit time.Duration) {
	select {
	case <-closed:
		return
	default: // often no timer is needed
	}
	select {
	case <-closed:
	case <-time.After(limit):
	}
}

// Lines has a line for each key. Its zero value is ready to use.
type Lines[K comparable, T any] struct{ lines sync.Map }

// For returns a key's line.
func (l *Lines[K, T]) For(key K) *Line[T] {
	line, known := l.lines.Load(key)
	if !known {
		line, _ = l.lines.LoadOrStore(key, new(Line[T]))
	}
	return line.(*Line[T])
}
