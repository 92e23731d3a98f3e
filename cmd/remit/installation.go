package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"remit/internal/node/core"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/logs"
	"remit/internal/platform/postgres"
)

// installation is where a command finds its data.
type installation struct {
	Data        string `placeholder:"DIR" help:"Folder of the embedded database and the generated secret key. Default: ~/.local/share/remit."`
	DatabaseURL string `placeholder:"URL" help:"Your own PostgreSQL, in place of the embedded one."`
	SecretKey   string `placeholder:"KEY" help:"The key that encrypts secrets, in place of the generated one."`
	PublicURL   string `placeholder:"URL" help:"Where people and agents reach the server, for links. Default: the address that it listens on."`

	AllowStdioServers bool `help:"Let admins connect tool servers that are commands, which run on this machine as Remit's user."`

	LogFormat logs.Format `enum:"text,json" default:"text" help:"How to write the log, which goes to standard error: text or json."`
	LogLevel  slog.Level  `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. At debug, every request is logged."`

	// mayMake is set for a command that sets something up. To any other, a mistyped --data must not look like an
	// installation that has lost everything.
	mayMake bool
	closers []func()
}

// setsUp reports whether a command, as kong names it, may make an installation where there is none.
func setsUp(command string) bool {
	return slices.ContainsFunc([]string{"serve", "apply", "user create", "secret set", "source add", "restore"}, func(name string) bool { return strings.HasPrefix(command, name) })
}

const howToMake = "To make one, run remit serve, apply, user create or restore"

// open starts or joins the database, migrates it, and returns a node on it.
func (i *installation) open(ctx context.Context, config core.Config) (node *core.Core, err error) {
	if i.PublicURL != "" {
		if config.PublicURL, err = parsePublicURL(i.PublicURL); err != nil {
			return nil, err
		}
	}
	db, err := i.connect(ctx)
	if err != nil {
		return nil, err
	}
	if config.PublicURL == nil {
		if config.PublicURL, err = recallPublicURL(ctx, db); err != nil {
			return nil, err
		}
	}
	config.Keys = secrets.KeySource{Given: i.SecretKey, Dir: i.Data}
	config.Logger = logs.New(os.Stderr, i.LogFormat, i.LogLevel)
	config.AllowStdioServers = i.AllowStdioServers
	if node, err = core.New(db, config); err == nil {
		i.closers = append(i.closers, node.Close)
	}
	return node, err
}

func (i *installation) connect(ctx context.Context) (*database.DB, error) {
	address, err := i.address(ctx)
	if err != nil {
		return nil, err
	}
	if !i.mayMake {
		if installed, err := database.Installed(ctx, address); err != nil {
			return nil, err
		} else if !installed {
			return nil, fmt.Errorf("this database holds no installation; check --data or --database-url. %s", howToMake)
		}
	}
	db, err := database.Open(ctx, address)
	if err == nil {
		i.closers = append(i.closers, db.Close)
	}
	return db, err
}

// address returns the database's URL, having started or joined it if it is the embedded one.
func (i *installation) address(ctx context.Context) (string, error) {
	if i.Data == "" {
		home, err := os.UserHomeDir()
		if err != nil && i.DatabaseURL == "" {
			return "", fmt.Errorf("say where to keep the data with --data: %w", err)
		}
		i.Data = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "remit")
	}
	i.Data = kong.ExpandPath(i.Data)
	if i.DatabaseURL != "" {
		return i.DatabaseURL, nil
	}
	if postgres.IsNew(i.Data) {
		if !i.mayMake {
			return "", fmt.Errorf("there is no installation in %s; check --data. %s", i.Data, howToMake)
		}
		fmt.Fprintln(os.Stderr, "note: making a new database in", i.Data)
	}
	embedded, err := postgres.Start(ctx, i.Data)
	if err != nil {
		return "", err
	}
	i.closers = append(i.closers, embedded.Close)
	return embedded.URL("postgres"), nil
}

func (i *installation) close() {
	for _, closer := range slices.Backward(i.closers) {
		closer()
	}
}
