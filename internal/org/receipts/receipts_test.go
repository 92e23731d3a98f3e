package receipts_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"remit/internal/org/receipts"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestAFormThatIsSentManyTimesAtOnceMakesOneThing(t *testing.T) {
	db, ctx := pgtest.Open(t), t.Context()
	// Each form fails so many times before it makes its thing.
	for _, failures := range []int32{0, 1, 3} {
		digest, made := fmt.Append(nil, failures), receipts.Receipt{Path: fmt.Sprint("/things/", failures), Message: "Made."}
		var acted, told atomic.Int32
		var senders sync.WaitGroup
		for range 6 {
			senders.Go(func() {
				receipt, err := receipts.Claim(ctx, db.Pool, digest)
				switch {
				case err != nil:
				case receipt != nil:
					expect.Same(t, *receipt, made)
					told.Add(1)
				case acted.Add(1) <= failures:
					err = receipts.Release(ctx, db.Pool, digest)
				default:
					err = receipts.Keep(ctx, db.Pool, digest, made)
				}
				expect.Error(t, err, "")
			})
		}
		senders.Wait()
		expect.Same(t, acted.Load(), failures+1)
		expect.Same(t, told.Load(), 5-failures)
	}
}
