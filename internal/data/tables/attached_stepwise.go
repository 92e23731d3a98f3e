package tables

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
)

// errClash is in the chain of the refusal of a value that another row of an attached table holds.
var errClash = errors.New("a unique value is taken")

// revertAttached takes writes back in one go, which fires the tables' triggers least. If the writes passed a unique value
// from one row to another, that may clash on the way, so it then goes back through the states that they went through.
func (s Session) revertAttached(ctx context.Context, viewer *policy.Access, writes []delta.Change) error {
	if len(writes) == 1 {
		return s.revertAtOnce(ctx, viewer, writes)
	}
	if _, err := s.DB.Exec(ctx, "SAVEPOINT at_once"); err != nil {
		return err
	}
	if err := s.revertAtOnce(ctx, viewer, writes); err == nil {
		_, err = s.DB.Exec(ctx, "RELEASE SAVEPOINT at_once")
		return err
	} else if !errors.Is(err, errClash) {
		return err
	}
	if _, err := s.DB.Exec(ctx, "ROLLBACK TO SAVEPOINT at_once; RELEASE SAVEPOINT at_once"); err != nil {
		return err
	}
	for _, step := range slices.Backward(steps(writes)) {
		if err := s.revertAtOnce(ctx, viewer, step); err != nil {
			return err
		}
	}
	return s.revertAtOnce(ctx, viewer, writes) // for what the triggers have changed again
}

// steps parts writes into single updates, and runs of creates or of deletes, whose rows may refer to one another. In a row
// that stays, it leaves out the columns that ended as they began, which others may have written since.
func steps(writes []delta.Change) (all [][]delta.Change) {
	net := map[uuid.UUID]delta.Change{}
	for _, change := range delta.Net(writes) {
		net[change.UID] = change
	}
	for _, write := range writes {
		whole, lasted := net[write.UID]
		switch last := len(all) - 1; {
		case !lasted:
		case whole.Op() == catalog.Update:
			all = append(all, []delta.Change{only(write, whole.Changed(), whole.Before)})
		case last >= 0 && write.Op() != catalog.Update && write.Op() == all[last][0].Op():
			all[last] = append(all[last], write)
		default:
			all = append(all, []delta.Change{write})
		}
	}
	return all
}
