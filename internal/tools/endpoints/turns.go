package endpoints

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

const (
	// callsAtOnce is fewer than a node's script processes and database connections, so one endpoint cannot take them all.
	callsAtOnce = 3
	// callsInASource is half of the fewest processes, so a source that stalls cannot take them all.
	callsInASource = 2
	turnWait       = 10 * time.Second
)

// lines bounds how many calls of each script endpoint are under way on this node, in each source, and in all. Each
// holds a connection while it runs or waits for a table, so scripts must leave most of those to other calls.
type lines struct {
	places sync.Map
	all    chan struct{}
}

func newLines(connections int) *lines {
	return &lines{all: make(chan struct{}, max(1, connections*35/100))}
}

type lineID struct {
	app      uuid.UUID
	endpoint string
}

// join waits for a place, which leave gives up.
func (l *lines) join(ctx context.Context, id lineID, source string) (leave func(), err error) {
	var taken []chan struct{}
	leave = func() {
		for _, places := range taken {
			<-places
		}
	}
	late := time.After(turnWait)
	take := func(places chan struct{}, busy string) error {
		select {
		case places <- struct{}{}:
			taken = append(taken, places)
			return nil
		case <-late:
			return fault.New(fault.Unavailable, "%s Nothing was written; try again.", busy)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err = take(l.line(id, callsAtOnce), "The endpoint is busy with other calls.")
	if err == nil && source != "" {
		err = take(l.line(source, callsInASource), "Too many scripts are waiting for the source "+source+".")
	}
	if err == nil {
		err = take(l.all, "Too many scripts are running.")
	}
	if err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

// line returns the places of a lineID, or of a source's name.
func (l *lines) line(of any, size int) chan struct{} {
	stored, _ := l.places.LoadOrStore(of, make(chan struct{}, size))
	return stored.(chan struct{})
}

// claims are the tables on which a script has its turn. Scripts that share a table run one at a time, on every node,
// so two cannot both pass a check over rows that neither has written yet.
type claims struct {
	tx   *database.Tx
	app  *catalog.App
	held []catalog.ID
}

// takeNamed claims, in a fixed order, the tables that a source names. That keeps the wait off the script's own clock,
// and leaves a deadlock, after which the call starts over, to scripts that reach a table without naming it.
func (c *claims) takeNamed(ctx context.Context, source string) error {
	for _, table := range c.app.Tables {
		if strings.Contains(source, `"`+table.Name+`"`) || strings.Contains(source, "'"+table.Name+"'") {
			if err := c.take(ctx, table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *claims) take(ctx context.Context, table *catalog.Table) error {
	if slices.Contains(c.held, table.ID) {
		return nil
	}
	c.held = append(c.held, table.ID)
	// The wait may pass the usual limit, since the script ahead may use all of its own.
	_, err := c.tx.Exec(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = '14s';
		SELECT pg_advisory_xact_lock(hashtextextended('remit.scripts %s %d', 0));
		SET LOCAL lock_timeout = '5s'`, c.app.UID, table.ID))
	return err
}

// takeFollowed claims the tables that fields reach through references.
func (c *claims) takeFollowed(ctx context.Context, fields ...policy.Field) error {
	for _, field := range fields {
		for _, via := range field.Via {
			if err := c.take(ctx, c.app.Table(via.Table)); err != nil {
				return err
			}
		}
	}
	return nil
}
