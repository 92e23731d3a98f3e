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
	// most is how many items a trip takes. It bounds the trip's memory, and the time for which it holds locks.
	most = 64
	// patience is how long a trip waits for the one before it, which may be stuck on a lock or a silent connection.
	patience = time.Second
	// longest is when a trip is given up. It is more than PostgreSQL allows a statement.
	longest = 20 * time.Second
)

var errPanicked = errors.New("a shared trip to the database panicked")

// Line makes one trip at a time, unless one is stuck or makes way. Its zero value is ready to use.
type Line[T any] struct {
	mu sync.Mutex
	// boarding takes new items until the trip before it is out of the way. last is the latest trip to have been begun.
	boarding, last *Trip[T]
}

// Trip is the items that travel together.
type Trip[T any] struct {
	Items []T

	// clear is closed when the next trip may leave, and done when this one has ended with err.
	clear, done chan struct{}
	cleared     bool
	err         error
}

// MakeWay lets the next trip leave before this one has ended.
func (t *Trip[T]) MakeWay() {
	if !t.cleared {
		t.cleared = true
		close(t.clear)
	}
}

// Join puts an item on the next trip, and returns that trip's error. A trip begins only after all its items have
// joined, so a read never predates its call. A lone item waits for no other.
//
// The first to join a trip makes it, so every caller's travel must do the same, under the context that it is given.
func (l *Line[T]) Join(item T, travel func(context.Context, *Trip[T]) error) error {
	l.mu.Lock()
	if t := l.boarding; t != nil && len(t.Items) < most {
		t.Items = append(t.Items, item)
		l.mu.Unlock()
		<-t.done
		return t.err
	}
	t := &Trip[T]{Items: []T{item}, clear: make(chan struct{}), done: make(chan struct{}), err: errPanicked}
	var before <-chan struct{}
	if l.last != nil {
		before = l.last.clear
	}
	l.boarding, l.last = t, t
	l.mu.Unlock()
	defer func() {
		t.Items = nil // the line must not keep them alive
		close(t.done)
		t.MakeWay()
	}()

	if before != nil {
		select {
		case <-before:
		case <-time.After(patience):
		}
	}
	l.depart(t)
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	t.err = travel(ctx, t)
	return t.err
}

// depart ends a trip's boarding. It first yields to the goroutines that are ready to run, for as long as that brings
// more items: they would otherwise miss the trip by microseconds.
func (l *Line[T]) depart(t *Trip[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for seen := 0; seen < len(t.Items) && len(t.Items) < enough; {
		seen = len(t.Items)
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	if l.boarding == t {
		l.boarding = nil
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
