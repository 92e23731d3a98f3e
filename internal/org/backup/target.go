package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/postgres"
)

// target is a database as PostgreSQL's own programs reach it.
type target struct {
	conn *pgx.Conn
	// name is the argument that names it. The password is kept out of that, since other users can read arguments.
	name, password string
	major          string
	// An installation is empty while it has no app and no person.
	installed, empty bool
}

// inspect connects. Its caller closes the connection.
func inspect(ctx context.Context, databaseURL string) (*target, error) {
	address, err := url.Parse(databaseURL)
	if err != nil || address.Scheme == "" {
		return nil, errors.New("--database-url must be a URL such as postgres://remit@db.example.com/remit")
	}
	query := address.Query()
	maps.DeleteFunc(query, func(key string, _ []string) bool { return strings.HasPrefix(key, "pool_") })
	conn, err := database.Connect(ctx, withQuery(address, query))
	if err != nil {
		return nil, err
	}

	query.Del("password")
	if address.User != nil {
		address.User = url.User(address.User.Username())
	}
	t := &target{conn: conn, name: "--dbname=" + withQuery(address, query), password: conn.Config().Password}
	err = conn.QueryRow(ctx, "SELECT (current_setting('server_version_num')::int / 10000)::text, "+database.InstalledSQL).Scan(&t.major, &t.installed)
	if err == nil && t.installed {
		err = conn.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM remit.apps) AND NOT EXISTS (SELECT FROM remit.people)").Scan(&t.empty)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return t, nil
}

// withQuery spells a URL as libpq reads it, to which a plus sign is no space.
func withQuery(address *url.URL, query url.Values) string {
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return address.String()
}

func (t *target) run(ctx context.Context, in io.Reader, out io.Writer, program string, args ...string) error {
	var said strings.Builder
	cmd := exec.CommandContext(ctx, postgres.Program(ctx, t.major, program), args...)
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = &said
	cmd.Env = append(os.Environ(), "PGPASSWORD="+t.password)
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not installed; it comes with PostgreSQL's client programs, of version %s or later", program, t.major)
	case err != nil:
		return fmt.Errorf("%s failed (%w): %s", program, err, strings.TrimSpace(said.String()))
	}
	return nil
}
