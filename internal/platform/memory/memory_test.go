package memory

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

// impatient is a claim that fails where it would wait.
func impatient(t *testing.T) (context.Context, func()) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return Claim(ctx)
}

func TestWhoWaits(t *testing.T) {
	const huge = 10 * poolBytes
	for name, c := range map[string]struct {
		others []int64
		wants  int64
		waits  bool
	}{
		"a small call, behind any":        {[]int64{poolBytes, huge}, small, false},
		"a middling call, behind a huge":  {[]int64{huge}, poolBytes, false},
		"a huge call, behind middling":    {[]int64{poolBytes / 2, poolBytes / 2}, huge, false},
		"a huge call, behind a huge":      {[]int64{huge}, huge, true},
		"a middling call, with no room":   {[]int64{poolBytes, huge}, small + 1, true},
		"any call, once the others ended": {nil, huge, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, bytes := range c.others {
				ctx, release := Claim(t.Context())
				defer release()
				if err := Take(ctx, bytes); err != nil {
					t.Fatal(err)
				}
			}
			ctx, release := Claim(t.Context())
			if c.waits || c.wants <= poolBytes {
				ctx, release = impatient(t)
			}
			defer release()
			if err := Take(ctx, c.wants); (err != nil) != c.waits {
				t.Errorf("Take returned %v", err)
			}
		})
	}
}

func TestWorkThatHoldsALockLetsGoBeforeItWaits(t *testing.T) {
	first, rest := Claim(t.Context())
	defer rest()
	if err := Take(first, 2*poolBytes); err != nil {
		t.Fatal(err)
	}
	ctx, release := Claim(t.Context())
	defer release()
	var tries []error
	err := WhileBlocking(ctx, func() error {
		err := WhileBlocking(ctx, func() error { return Take(ctx, 2*poolBytes) })
		tries = append(tries, err)
		Rest(first)
		return err
	})
	if err != nil || len(tries) != 2 || !errors.Is(tries[0], errShort) {
		t.Errorf("the tries gave %v, and WhileBlocking %v", tries, err)
	}
}

func TestCallsThatGrowAtOnceAllEndWithinTheBound(t *testing.T) {
	const step, steps = poolBytes / 4, 6
	var held atomic.Int64
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			ctx, release := Claim(t.Context())
			defer release()
			for range steps {
				if err := Take(ctx, step); err != nil {
					t.Error(err)
				}
				if now := held.Add(step); now > poolBytes+step*steps {
					t.Errorf("%d bytes are held at once", now)
				}
			}
			held.Add(-step * steps)
		})
	}
	calls.Wait()
}
