package convoy_test

import (
	"context"
	"errors"
	"slices"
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
				errs[item] = line.Join(item, func(_ context.Context, trip *convoy.Trip[int]) error {
					trips = append(trips, trip.Items)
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
				errs[item] = line.Join(item, func(_ context.Context, trip *convoy.Trip[int]) error {
					if len(trip.Items) > 1 {
						panic("two")
					}
					return <-away
				})
			}()
			synctest.Wait()
		}
		close(away)
		synctest.Wait()
		if later := line.Join(3, func(context.Context, *convoy.Trip[int]) error { return nil }); errs[0] != nil || errs[2] == nil || later != nil {
			t.Fatal(errs, later)
		}
	})
}

func TestAStuckTripHoldsTheNextForASecondAndIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		began, stuck := time.Now(), make(chan error)
		go func() {
			stuck <- line.Join(0, func(ctx context.Context, _ *convoy.Trip[int]) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		synctest.Wait()
		for item := 1; item <= 2; item++ {
			if err := line.Join(item, func(ctx context.Context, _ *convoy.Trip[int]) error { return ctx.Err() }); err != nil || time.Since(began) != time.Second {
				t.Fatal(item, err, time.Since(began))
			}
		}
		if err := <-stuck; !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 20*time.Second {
			t.Fatal(err, time.Since(began))
		}
	})
}

func TestATripTakesOnlySoManyAndMayMakeWayForTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line convoy.Line[int]
		var sizes []int
		makeWay, end := make(chan struct{}), make(chan error)
		for item := range 70 {
			go func() {
				_ = line.Join(item, func(_ context.Context, trip *convoy.Trip[int]) error {
					sizes = append(sizes, len(trip.Items))
					<-makeWay
					trip.MakeWay()
					return <-end
				})
			}()
			synctest.Wait()
		}
		for _, want := range [][]int{{1}, {1, 64}, {1, 64, 5}} {
			if !slices.Equal(sizes, want) {
				t.Errorf("got %v, want %v", sizes, want)
			}
			makeWay <- struct{}{}
			synctest.Wait()
		}
		close(end)
	})
}
