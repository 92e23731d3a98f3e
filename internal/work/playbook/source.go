package playbook

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"remit/internal/access/catalog"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// fetchPace is how often a source is asked for its changes.
	fetchPace = 250 * time.Millisecond
	// stallFor is how long a table's events wait, once judging one has met a source that does not answer.
	stallFor = 2 * time.Second
	// awaitSource, with a source's name, is the obstacle of a run that waits for it.
	awaitSource = "source:"
)

// FollowSources takes the changes to watched tables home from their sources. A source that takes long goes on by
// itself, and is passed over until it is done.
func (s *Service) FollowSources(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	for ticks := time.Tick(fetchPace); ; {
		watchers, err := s.watchers(ctx)
		if err != nil {
			return err
		}
		for source, apps := range watchers {
			if _, still := busy.LoadOrStore(source, true); !still {
				running.Go(func() {
					defer busy.Delete(source)
					s.follow(ctx, source, apps)
				})
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

// follow is fetch, with the first failure of a row logged.
func (s *Service) follow(ctx context.Context, source string, apps []*catalog.App) {
	err := s.fetch(ctx, source, apps)
	if err == nil || ctx.Err() != nil {
		s.failing.Delete(source)
	} else if _, known := s.failing.LoadOrStore(source, true); !known {
		s.Logger.Warn("a source's changes cannot be fetched", "source", source, "error", err)
	}
}

// watchers lists, for each source that may have events, the apps that watch it now.
func (s *Service) watchers(ctx context.Context) (map[string][]*catalog.App, error) {
	expected, err := journal.Expected(ctx, s.DB.Pool)
	if err != nil {
		return nil, err
	}
	watchers := map[string][]*catalog.App{}
	for _, source := range expected {
		watchers[source] = nil
	}
	all, err := s.Apps.List(ctx)
	for _, app := range all {
		for _, source := range app.WatchedSources() {
			watchers[source] = append(watchers[source], app)
		}
	}
	return watchers, err
}

func (s *Service) fetch(ctx context.Context, source string, apps []*catalog.App) error {
	if len(apps) == 0 { // what was written while it was watched must not stay there
		err := journal.TakeEvents(ctx, s.DB.Pool, source)
		if fault.Is(err, fault.NotFound) || database.State(err) == database.UndefinedTable {
			_, err = s.DB.Pool.Exec(ctx, "DELETE FROM remit.fetches WHERE source = $1", source)
		}
		if err != nil {
			return err
		}
		return journal.ExpectNone(ctx, s.DB.Pool, source)
	}
	uids := make(database.UIDs, len(apps))
	for i, app := range apps {
		uids[i] = app.UID
	}
	if err := journal.Expect(ctx, s.DB.Pool, source, uids); err != nil {
		return err
	}
	if err := journal.TakeEvents(ctx, s.DB.Pool, source); err != nil {
		return err
	}
	return journal.MakeRoom(ctx, s.DB.Pool.At(source), func(lost int64) error { return s.reportLost(ctx, source, apps, lost) })
}

// reportLost gives each playbook that watches a source a failed run, for the changes that found no room there.
func (s *Service) reportLost(ctx context.Context, source string, apps []*catalog.App, lost int64) error {
	why := fmt.Sprintf("The source %s had a million changes waiting for Remit, and kept no more. Up to %s fired no playbook.", source, catalog.Count(int(lost), "change"))
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		for _, app := range apps {
			for _, playbook := range app.Playbooks {
				if table := app.Table(playbook.Trigger.Collection); table.Database() == source && playbook.Watches(table) {
					if err := startBroken(ctx, tx, app, playbook, &models.Run{Cause: models.Cause{Text: "Rows of " + table.Name + " were written."}}, why); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

// stall is the error of an event that cannot be judged until a source answers.
type stall struct {
	error
	// table is the event's app and table, as nextEvents spells them.
	table string
}

// stalledTables lists those whose events are to wait.
func (s *Service) stalledTables() []string {
	tables := []string{}
	for table, until := range s.stalled.Range {
		if time.Now().Before(until.(time.Time)) {
			tables = append(tables, table.(string))
		} else {
			s.stalled.CompareAndDelete(table, until)
		}
	}
	return tables
}

// RejoinSources takes up again the runs that wait for a source which now answers.
func (s *Service) RejoinSources(ctx context.Context) error {
	rows, _ := s.DB.Pool.Query(ctx, "SELECT DISTINCT obstacle FROM remit.runs WHERE status = 'waiting' AND obstacle <> '' AND starts_with(obstacle, $1)", awaitSource) // CollectRows reports the error
	obstacles, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, obstacle := range obstacles {
		group.Go(func() error {
			if database.Silent(database.Glance(ctx, s.DB.Pool, strings.TrimPrefix(obstacle, awaitSource))) != "" {
				return nil
			}
			_, err := s.DB.Pool.Exec(ctx, `
				WITH woken AS (UPDATE remit.runs SET status = 'running' WHERE status = 'waiting' AND obstacle <> '' AND obstacle = $1 RETURNING uid)
				SELECT pg_notify('remit', $2) FROM woken LIMIT 1`, obstacle, topic)
			return err
		})
	}
	return group.Wait()
}
