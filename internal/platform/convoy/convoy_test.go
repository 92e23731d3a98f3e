package convoy_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"remit/internal/platform/convoy"
)

func TestItemsThatArriveDuringATripShareTheNextAndItsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		var trips [][]int
		ends, errs, errLost := make(chan error), make([]error, 4), errors.New("lost")
		join := func(item int) {
			go func() {
				errs[item] = line.Join(item, func(_ context.Context, items []int) error {
					trips = append(trips, items)
					return <-ends
				})
			}()
			synctest.Wait()
		}
		end := func(err error) {
			ends <- err
			synctest.Wait()
		}
		join(0)
		join(1)
		join(2)
		end(nil)
		join(3)
		end(errLost)
		end(nil)
		if !slices.EqualFunc(trips, [][]int{{0}, {1, 2}, {3}}, slices.Equal) || !slices.Equal(errs, []error{nil, errLost, errLost, nil}) {
			t.Fatal(trips, errs)
		}
	})
}

func TestAPanicFailsItsWholeTripAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		away, errs := make(chan error), make([]error, 3)
		for item := range errs {
			go func() {
				defer func() { _ = recover() }()
				errs[item] = line.Join(item, func(_ context.Context, items []int) error {
					if len(items) > 1 {
						panic("two")
					}
					return <-away
				})
			}()
			synctest.Wait()
		}
		close(away)
		synctest.Wait()
		if later := line.Join(3, func(context.Context, []int) error { return nil }); errs[0] != nil || errs[2] == nil || later != nil {
			t.Fatal(errs, later)
		}
	})
}

func TestAStuckTripHoldsTheNextForASecondAndIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		began, stuck := time.Now(), make(chan error)
		go func() {
			stuck <- line.Join(0, func(ctx context.Context, _ []int) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		synctest.Wait()
		for item := 1; item <= 2; item++ {
			if err := line.Join(item, func(ctx context.Context, _ []int) error { return ctx.Err() }); err != nil || time.Since(began) != time.Second {
				t.Fatal(item, err, time.Since(began))
			}
		}
		if err := <-stuck; !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 20*time.Second {
			t.Fatal(err, time.Since(began))
		}
	})
}

func TestATripTakesOnlySoMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		var sizes []int
		end := make(chan error)
		for item := range 70 {
			go func() {
				_ = line.Join(item, func(_ context.Context, items []int) error {
					sizes = append(sizes, len(items))
					return <-end
				})
			}()
			synctest.Wait()
		}
		close(end)
		if synctest.Wait(); !slices.Equal(sizes, []int{1, 64, 5}) {
			t.Error(sizes)
		}
	})
}

// Each caller makes 200 calls, with a pause after each, and a trip takes a millisecond. The time is synctest's.
func TestATripWaitsOnlyForCallersWhoComeBackAtOnce(t *testing.T) {
	const trip, calls = time.Millisecond, 200
	for name, c := range map[string]struct {
		callers int
		pause   time.Duration
		// A call may take so long on average, and the line may make so many trips.
		slowest time.Duration
		trips   int
	}{
		"a lone caller":               {1, 0, trip, calls},
		"a lone caller who pauses":    {1, trip / 10, trip, calls},
		"busy callers":                {16, trip / 2, trip * 14 / 10, calls * 11 / 10},
		"callers who take their time": {16, 10 * trip, trip * 16 / 10, calls * 16},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var line convoy.Line[int]
				var trips, spent atomic.Int64
				var all sync.WaitGroup
				for caller := range c.callers {
					all.Go(func() {
						random := rand.New(rand.NewPCG(1, uint64(caller)))
						for range calls {
							time.Sleep(time.Duration(random.Int64N(int64(c.pause) + 1)))
							began := time.Now()
							_ = line.Join(caller, func(context.Context, []int) error {
								trips.Add(1)
								time.Sleep(trip)
								return nil
							})
							spent.Add(int64(time.Since(began)))
						}
					})
				}
				all.Wait()
				if took := time.Duration(spent.Load() / int64(c.callers*calls)); took > c.slowest || int(trips.Load()) > c.trips {
					t.Errorf("a call took %s, and there were %d trips", took, trips.Load())
				}
			})
		})
	}
}
