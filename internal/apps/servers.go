package apps

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Tool servers belong to the organization, but an app is loaded with those that it binds. So every change to one
// raises the version of those apps.

// ErrNoServer answers for a tool server that does not exist.
var ErrNoServer = fault.New(fault.NotFound, "There is no such tool server.")

// Servers lists the organization's tool servers by name.
func (s *Store) Servers(ctx context.Context) ([]*catalog.ToolServer, error) {
	rows, _ := s.db.Pool.Query(ctx, selectServers+"ORDER BY name") // CollectRows reports the error
	return pgx.CollectRows(rows, scanServer)
}

// Server returns a tool server as it stands.
func (s *Store) Server(ctx context.Context, name string) (*catalog.ToolServer, error) {
	return readServer(ctx, s.db.Pool, name)
}

const selectServers = "SELECT name, connection, tools FROM remit.tool_servers "

func readServer(ctx context.Context, db database.Querier, name string) (*catalog.ToolServer, error) {
	rows, _ := db.Query(ctx, selectServers+"WHERE name = $1", fault.Shorten(name, 64)) // CollectOneRow reports the error
	server, err := pgx.CollectOneRow(rows, scanServer)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNoServer
	}
	return server, err
}

func scanServer(row pgx.CollectableRow) (*catalog.ToolServer, error) {
	var server catalog.ToolServer
	var connection, tools []byte
	if err := row.Scan(&server.Name, &connection, &tools); err != nil {
		return nil, err
	}
	return &server, errors.Join(json.Unmarshal(connection, &server.Connection), json.Unmarshal(tools, &server.Tools))
}

// saveServer also makes a server whose connection is new due for discovery, and ends the sign-in to one that has moved.
func saveServer(ctx context.Context, tx *database.Tx, server *catalog.ToolServer) error {
	if old, err := lockServer(ctx, tx, server.Name); err != nil {
		return err
	} else if old != nil && old.URL != server.URL {
		if err := ForgetSignIn(ctx, tx, server.Name); err != nil {
			return err
		}
	}
	connection, _ := json.Marshal(server.Connection) // plain data cannot fail
	tools, _ := json.Marshal(server.Tools)
	_, err := tx.Exec(ctx, `
		INSERT INTO remit.tool_servers AS s (name, connection, tools, stdio) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET connection = $2, tools = $3, stdio = $4,
			due_at = CASE WHEN s.connection = $2 THEN s.due_at ELSE now() END`,
		server.Name, string(connection), string(tools), server.Stdio())
	return err
}

// lockServer returns a server, or nil if there is none, and keeps its name to tx.
func lockServer(ctx context.Context, tx *database.Tx, name string) (*catalog.ToolServer, error) {
	if err := tx.Lock(ctx, "remit.server"+fault.Shorten(name, 64)); err != nil {
		return nil, err
	}
	server, err := readServer(ctx, tx, name)
	if errors.Is(err, ErrNoServer) {
		return nil, nil
	}
	return server, err
}

const whereBound = `definition->'tool_servers' @> jsonb_build_array(jsonb_build_object('name', $1::text))`

// boundTo lists the slugs of the apps that bind a server, but for one.
func boundTo(ctx context.Context, tx *database.Tx, name string, except uuid.UUID) (slugs []string, err error) {
	err = tx.QueryRow(ctx, "SELECT array(SELECT slug FROM remit.apps WHERE "+whereBound+" AND uid <> $2 ORDER BY slug)", name, except).Scan(&slugs)
	return slugs, err
}

// ConnectServer adds a tool server to the organization.
func (s *Store) ConnectServer(ctx context.Context, actor audit.Actor, name string, connection catalog.Connection) error {
	if err := checkServer(name, connection); err != nil {
		return err
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if taken, err := lockServer(ctx, tx, name); err != nil {
			return err
		} else if taken != nil {
			return fault.New(fault.Conflict, "there is already a tool server called %s", name).At(serverPath(name))
		}
		if err := saveServer(ctx, tx, &catalog.ToolServer{Name: name, Connection: connection}); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "tool_server.connect", Summary: connectStep(name, connection)})
	})
}

// ReconnectServer changes how a tool server is reached. Its tools are still compared with those that were accepted.
func (s *Store) ReconnectServer(ctx context.Context, actor audit.Actor, name string, connection catalog.Connection) error {
	if err := checkServer(name, connection); err != nil {
		return err
	}
	return s.ChangeServer(ctx, actor, name, func(server *catalog.ToolServer) (*audit.Entry, error) {
		if server.Digest() == connection.Digest() {
			return nil, nil
		}
		server.Connection = connection
		return &audit.Entry{Act: "tool_server.connect", Summary: connectStep(name, connection)}, nil
	})
}

// ChangeServer applies edit to a tool server as it stands. edit returns what to log, or nil if it changed nothing.
func (s *Store) ChangeServer(ctx context.Context, actor audit.Actor, name string, edit func(*catalog.ToolServer) (*audit.Entry, error)) error {
	return s.ReviseServer(ctx, actor, name, nil, edit)
}

// ReviseServer is ChangeServer for a change that bears on how apps bind the server. rebind is given each app's binding
// of the changed server, and says what it has changed in it, if anything.
func (s *Store) ReviseServer(ctx context.Context, actor audit.Actor, name string, rebind func(*catalog.Binding) string, edit func(*catalog.ToolServer) (*audit.Entry, error)) error {
	const lockApps = "SELECT remit.lock_policy(uid) FROM remit.apps WHERE " + whereBound + " ORDER BY uid"
	name = fault.Shorten(name, 64)
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if _, err := tx.Exec(ctx, lockApps, name); err != nil {
			return err
		}
		server, err := lockServer(ctx, tx, name)
		if err != nil {
			return err
		} else if server == nil {
			return ErrNoServer
		}
		entry, err := edit(server)
		if entry == nil || err != nil {
			return err
		}
		// Policy locks come first, but only now can no further app bind the server.
		for _, sql := range []string{lockApps, "UPDATE remit.apps SET version = version + 1 WHERE " + whereBound} {
			if _, err := tx.Exec(ctx, sql, name); err != nil {
				return err
			}
		}
		if err := saveServer(ctx, tx, server); err != nil {
			return err
		}
		if rebind != nil {
			if err := rebindAll(ctx, tx, server, rebind, entry); err != nil {
				return err
			}
		}
		return actionlog.Audit(ctx, tx, actor, *entry)
	})
}

func rebindAll(ctx context.Context, tx *database.Tx, server *catalog.ToolServer, rebind func(*catalog.Binding) string, entry *audit.Entry) error {
	rows, _ := tx.Query(ctx, "SELECT uid, slug, definition::text, version, created_at FROM remit.apps WHERE "+whereBound, server.Name) // CollectRows reports the error
	bound, err := pgx.CollectRows(rows, pgx.RowToStructByPos[models.App])
	if err != nil {
		return err
	}
	for _, stored := range bound {
		app, err := catalog.Decode(stored)
		if err != nil {
			return err
		}
		binding := app.Binding(server.Name)
		binding.Server = server
		if line := rebind(binding); line != "" {
			entry.Details = append(entry.Details, "In "+app.Slug+", "+line)
			if err := tx.Gorm(ctx).Model(&stored).Update("definition", app.Encode()).Error; err != nil {
				return err
			}
		}
	}
	return nil
}

// RemoveServer forgets a tool server that no app binds.
func (s *Store) RemoveServer(ctx context.Context, actor audit.Actor, name string) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if server, err := lockServer(ctx, tx, name); err != nil {
			return err
		} else if server == nil {
			return ErrNoServer
		}
		if bound, err := boundTo(ctx, tx, name, uuid.Nil); err != nil {
			return err
		} else if len(bound) > 0 {
			return fault.New(fault.Conflict, "%s is bound to %s. Unbind it there first.", name, strings.Join(bound, ", "))
		}
		if err := ForgetSignIn(ctx, tx, name); err != nil {
			return err
		} else if _, err := tx.Exec(ctx, "DELETE FROM remit.tool_servers WHERE name = $1", name); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "tool_server.remove", Summary: "remove the tool server " + name})
	})
}
