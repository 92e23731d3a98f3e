package gate_test

import (
	"testing"

	"remit/internal/data/journal"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

// A node may ask about an attempt that another has already settled and forgotten, and then be cut off.
func TestAskingForAReceiptLeavesNoneBehind(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.Idle(t))
	written, err := journal.Written(t.Context(), s.DB.Pool.At(s.source.Name), models.NewUID())
	s.Must(err)
	expect.Same(t, written, false)
	s.sweep()
}
