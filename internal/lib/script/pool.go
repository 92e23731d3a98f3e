package script

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"remit/internal/platform/fault"
)

// Pool runs scripts in a bounded number of children, which it starts when needed and keeps warm. It is safe for
// concurrent use.
type Pool struct {
	timeLimit time.Duration
	slots     chan struct{}
	// open ends when the pool is closed.
	open  context.Context
	close context.CancelFunc

	mu   sync.Mutex
	idle []*process
	busy sync.WaitGroup
}

// NewPool returns a pool that has started no process yet.
func NewPool() *Pool {
	p := &Pool{timeLimit: TimeLimit, slots: make(chan struct{}, min(max(runtime.GOMAXPROCS(0), 4), 8))}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

// Close ends the runs under way, and returns when every child is gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.close()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, child := range idle {
		_ = child.Stop() // reports the kill
	}
	p.busy.Wait()
}

// Run calls the script's handle(input) and returns its result as JSON. After any error the caller must roll back what
// host wrote. An error of host or of ctx is returned as it is; a failure of the script is a *fault.Error that is safe
// to show, caused by an *Error that is not.
func (p *Pool) Run(ctx context.Context, request Request, host Host) ([]byte, error) {
	if err := p.enter(ctx); err != nil {
		return nil, err
	}
	defer p.leave()
	work := job{
		Source: request.Source, Input: request.Input.wire(), Caller: request.Caller,
		NowMicros: request.Now.UnixMicro(), Zone: request.Location.String(),
	}
	// A child may have been killed while idle. It has run nothing, so another takes the job.
	for child := p.takeIdle(); child != nil; child = p.takeIdle() {
		if result, err := p.runIn(ctx, child, work, host); !errors.Is(err, errUnreached) {
			return result, err
		}
	}
	child, err := startProcess()
	if err != nil {
		return nil, fmt.Errorf("starting a process for a script: %w", err)
	}
	result, err := p.runIn(ctx, child, work, host)
	if errors.Is(err, errUnreached) {
		err = child.autopsy()
	}
	return result, err
}

func (p *Pool) runIn(ctx context.Context, child *process, work job, host Host) ([]byte, error) {
	// The host keeps the caller's ctx: a deadline that cut a query short would cost the caller its transaction.
	limited, cancel := context.WithTimeout(ctx, p.timeLimit)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()
	spare := context.AfterFunc(limited, func() { _ = child.Stop() })
	reusable := false
	defer func() { p.release(child, reusable) }() // also if host panics

	end, err := child.converse(ctx, work, host)
	reusable = spare() && end != nil && !end.Bloated
	switch {
	case err != nil:
		return nil, err
	case end != nil:
		return end.Result, end.err()
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case p.open.Err() != nil:
		return nil, shuttingDown()
	case limited.Err() != nil:
		return nil, pastLimit(fmt.Sprintf("%g s", p.timeLimit.Seconds()))
	}
	return nil, child.autopsy()
}

func shuttingDown() error { return fault.New(fault.Unavailable, "The server is shutting down.") }

// enter takes a slot. It waits long enough for any script that holds one to be stopped.
func (p *Pool) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(2 * p.timeLimit):
		return fault.New(fault.Unavailable, "Too many scripts are running. Try again shortly.")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() != nil {
		<-p.slots
		return shuttingDown()
	}
	p.busy.Add(1)
	return nil
}

func (p *Pool) leave() {
	<-p.slots
	p.busy.Done()
}

func (p *Pool) takeIdle() (child *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		child, p.idle = p.idle[last], p.idle[:last]
	}
	return child
}

func (p *Pool) release(child *process, reusable bool) {
	p.mu.Lock()
	keep := reusable && p.open.Err() == nil
	if keep {
		p.idle = append(p.idle, child)
	}
	p.mu.Unlock()
	if !keep {
		_ = child.Stop() // reports the kill
	}
}
