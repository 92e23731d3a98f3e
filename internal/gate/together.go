package gate

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/convoy"
	"remit/internal/platform/database"
	"remit/models"
)

// together is where agents' small calls that come at the same time wait for a trip to the database that they share.
// A trip, with its flush to disk, costs far more than a row does. Each app has a line for gets and one for writes.
//
// A trip only ever does the plain case. A call that meets anything else goes its usual way alone, so none is refused
// or held for another's sake.
type together struct {
	db        *database.DB
	log       *actionlog.Log
	traffic   *traffic
	gets      convoy.Lines[uuid.UUID, sharedGet]
	writes    convoy.Lines[uuid.UUID, *sharedWrite]
	triggered tables.Triggered
}

// impatient opens each trip. It ends a wait for a lock soon, since the other calls wait too. It also has each statement
// planned once, and in a way that still serves when a table that was nearly empty has grown.
const impatient = "SELECT set_config('lock_timeout', '100ms', true), set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_seqscan', 'off', true)"

// sharedGet is a get with the entry that it has if it finds its row.
type sharedGet struct {
	wanted *tables.Wanted
	entry  *actionlog.Entry
}

// sharesGet reports whether a prepared call is a get whose entry is known before it runs.
func (c *call) sharesGet() bool {
	return c.tool.Op == catalog.Get && c.confined() && c.rights.Agent != nil && !c.keepsResult()
}

// getTogether makes and logs such a call, or returns tables.ErrAlone.
func (c *call) getTogether(ctx context.Context) (toolbox.Outcome, error) {
	c.share = func(wanted *tables.Wanted) error {
		if err := c.describeRead(toolbox.Outcome{}); err != nil {
			return err
		}
		entry := c.readEntry()
		err := c.together.gets.For(c.rights.App.UID).Join(sharedGet{wanted, entry}, c.together.get)
		if c.logged = err == nil && entry.Logged(); err != nil {
			c.action.UID = models.NewUID() // a server that was stopped may have committed the entry first
		}
		return err
	}
	defer func() { c.share = nil }()
	return c.run(ctx, nil)
}

// get reads the rows and logs the calls in one round trip. If any row is not found, it logs none of them.
func (t *together) get(ctx context.Context, gets []sharedGet) error {
	leave, err := t.traffic.enterTogether(ctx)
	if err != nil {
		return err
	}
	defer leave()
	wanted, entries := make([]*tables.Wanted, len(gets)), make([]*actionlog.Entry, len(gets))
	for i, get := range gets {
		wanted[i], entries[i] = get.wanted, get.entry
	}
	var batch pgx.Batch
	batch.Queue(impatient)
	tables.QueueGets(ctx, &batch, wanted, actionlog.ForgoSQL)
	if err = t.log.AppendAfter(ctx, &batch, entries); database.State(err) != "" {
		return tables.ErrAlone // the cause may be another call's
	}
	return err
}
