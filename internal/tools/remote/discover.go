package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/platform/fault"
)

const (
	// discoverTimeout leaves room for a package manager to fetch the server first.
	discoverTimeout = 45 * time.Second
	// A server is asked again after discoverEvery or, if it failed, after retryEvery.
	discoverEvery = 5 * time.Minute
	retryEvery    = 30 * time.Second
	maxTools      = 1000
)

// Health is how a server's latest discovery went.
type Health struct {
	// CheckedAt is nil before the first.
	CheckedAt *time.Time
	Failure   string
	// Lapsed means that an admin must sign in to it again. Failure then says so.
	Lapsed bool
}

// Health returns that of every server, by name.
func (s *Service) Health(ctx context.Context) (map[string]Health, error) {
	all := map[string]Health{}
	var name, lapsed string
	var health Health
	rows, _ := s.db.Pool.Query(ctx, `
		SELECT name, checked_at, failure, coalesce(lapsed, '') FROM remit.tool_servers LEFT JOIN remit.tool_server_sign_ins ON server = name`) // ForEachRow reports the error
	_, err := pgx.ForEachRow(rows, []any{&name, &health.CheckedAt, &health.Failure, &lapsed}, func() error {
		if health.Lapsed = lapsed != ""; health.Lapsed {
			health.Failure = errLapsed(name, lapsed).Message
		}
		all[name] = health
		return nil
	})
	return all, err
}

// Sweep starts the discoveries that are due or that a server has asked for, and waits for none of them. It also ends
// the sessions with servers that were removed.
func (s *Service) Sweep(ctx context.Context) error {
	var all, due []string
	err := s.db.Pool.QueryRow(ctx, `
		WITH due AS (UPDATE remit.tool_servers SET due_at = $1 WHERE due_at <= now() AND ($2 OR NOT stdio) RETURNING name)
		SELECT array(SELECT name FROM remit.tool_servers), array(SELECT name FROM due)`,
		time.Now().Add(discoverTimeout+retryEvery), s.AllowStdio).Scan(&all, &due)
	if err != nil {
		return err
	}
	s.links.keep(all)
	for _, name := range all {
		if l := s.links.to(name); len(l.turn) == 0 && l.announced.Swap(false) {
			due = append(due, name)
		}
	}
	for _, name := range due {
		s.links.background.Go(func() { _ = s.Discover(ctx, name) }) // a failure is stored with the server
	}
	return nil
}

// Discover asks a server for its tools, and stores what is new or different. If it fails, the tools stay as they were.
func (s *Service) Discover(ctx context.Context, name string) error {
	server, err := s.apps.Server(ctx, name)
	if err != nil {
		return err
	}
	t, err := s.reach(ctx, server)
	if errors.Is(err, ErrNoStdio) {
		return err // which says nothing of the server: another node may be allowed to run it
	} else if err != nil {
		return s.noteHealth(ctx, name, err)
	}
	_, err = s.discover(ctx, server, t)
	return err
}

// discover also returns the session that has just been seen to work.
func (s *Service) discover(ctx context.Context, server *catalog.ToolServer, t *target) (*session, error) {
	limited, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	l := s.links.to(server.Name)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-limited.Done():
		return nil, fault.New(fault.Upstream, "The tool server %s did not answer in time.", server.Name)
	}
	open, listed, err := s.list(limited, server.Name, t)
	if err != nil {
		return nil, s.noteHealth(ctx, server.Name, err)
	}
	return open, s.noteHealth(ctx, server.Name, s.store(ctx, server, definitionsOf(listed, t.used)))
}

// list asks a server for its tools. If that refuses the target's token, the target gets a new one, once.
func (s *Service) list(ctx context.Context, name string, t *target) (*session, listing, error) {
	if err := s.catchUp(ctx, name, t); err != nil {
		return nil, listing{}, err
	}
	for renewed := false; ; renewed = true {
		var denied denial
		open, listed, err := s.links.to(name).list(denied.watch(ctx), t, s.Version)
		if err == nil {
			return open, listed, nil
		} else if !denied.concerns(t) {
			return nil, listing{}, fault.New(fault.Upstream, "The tool server %s cannot be asked for its tools: %s.", name, t.explain(err))
		} else if err := s.overcome(ctx, name, t, &denied, renewed); err != nil {
			return nil, listing{}, err
		}
	}
}

// list connects anew if there is no session, or if the one that there is has stopped working.
func (l *link) list(ctx context.Context, t *target, version string) (*session, listing, error) {
	if open := l.open(t); open != nil {
		if listed, err := open.list(ctx); err == nil {
			return open, listed, nil
		}
	}
	open, err := l.connect(ctx, t, version)
	if err != nil {
		return nil, listing{}, err
	}
	listed, err := open.list(ctx)
	return open, listed, err
}

// store takes no lock, and raises no version, if the list is as it was.
func (s *Service) store(ctx context.Context, asked *catalog.ToolServer, listed map[string]catalog.ToolDefinition) error {
	edit := func(server *catalog.ToolServer) (*audit.Entry, error) {
		if server.Digest() != asked.Digest() {
			return nil, nil // the list is another server's
		}
		changes := merge(server, listed)
		if len(changes) == 0 {
			return nil, nil
		}
		summary := fmt.Sprintf("note %s to the tools of %s", catalog.Count(len(changes), "change"), server.Name)
		return &audit.Entry{Act: "tool_server.discover", Summary: summary, Details: changes}, nil
	}
	server, err := s.apps.Server(ctx, asked.Name)
	if err != nil {
		return err
	}
	if entry, err := edit(server); entry == nil {
		return err
	}
	return s.apps.ChangeServer(ctx, audit.Actor{Itself: true}, asked.Name, edit)
}

// noteHealth records how a discovery ended, and returns its failure.
func (s *Service) noteHealth(ctx context.Context, name string, failure error) error {
	text, pause := "", discoverEvery
	if failure != nil {
		text, pause = fault.From(failure).Message, retryEvery
	}
	_, err := s.db.Pool.Exec(ctx, "UPDATE remit.tool_servers SET failure = $2, checked_at = now(), due_at = $3 WHERE name = $1", name, text, time.Now().Add(pause))
	if failure != nil {
		return failure
	}
	return err
}
