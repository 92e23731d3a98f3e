package gate

import (
	"context"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
)

// varyingTrials is how many runs in a row must each give another value for it to count as random. With two, one
// write by someone else in between would pass for that.
const varyingTrials = 3

// passAgain runs a held call, usually once. An attached table's triggers can make a new value on each run, such as a
// random one. So if only such rows keep the trial from agreeing with the card, it runs the call a few more times to
// learn which values vary. The last trial stands.
func (c *call) passAgain(ctx context.Context, tx *database.Tx, shown actionlog.Preview, agrees func(trial) bool) (t trial, err error) {
	var trials []delta.Effect
	for {
		c.shown = tables.ShownIn(shown.Effect)
		if t, _, err = c.pass(ctx, tx); err != nil {
			return t, err
		}
		if trials = append(trials, t.preview.Effect); len(trials) == varyingTrials {
			t.preview.Varied = shown.Effect.VariedIn(trials)
			return t, nil
		}
		atBest := t
		atBest.preview.Varied = func(delta.Change, catalog.ID, int) bool { return true }
		if !slices.ContainsFunc(t.preview.Effect, delta.Change.Attached) || agrees(t) || !agrees(atBest) {
			return t, nil
		}
		if err := takeBack(ctx, tx); err != nil {
			return t, err
		}
	}
}
