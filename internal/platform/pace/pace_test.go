package pace

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"remit/internal/platform/expect"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		expect.NoError(t, Sleep(ctx, time.Second))
		expect.Same(t, time.Since(began), time.Second)
		expect.Same(t, Sleep(ctx, time.Hour), context.DeadlineExceeded)
		expect.Same(t, time.Since(began), 3*time.Second)
	})
}

func TestStopWaitsForTheCallUnderWayAndNoneFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := 0
		stop := Every(time.Minute, func() {
			time.Sleep(10 * time.Second)
			finished++
		})
		time.Sleep(135 * time.Second) // halfway through the second call
		stop()
		expect.Same(t, finished, 2)
		time.Sleep(time.Hour)
		expect.Same(t, finished, 2)
	})
}
