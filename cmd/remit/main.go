// Command remit serves, and administers, an installation of Remit.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // apps name time zones, which the machine may not have

	"github.com/alecthomas/kong"

	"remit/internal/node/core"
	"remit/internal/platform/postgres"
)

type commands struct {
	installation

	Serve   serveCommand   `cmd:"" help:"Migrate the database and serve."`
	Apply   applyCommand   `cmd:"" help:"Make an app match its file, all or nothing."`
	Export  exportCommand  `cmd:"" help:"Print an app's file."`
	Import  importCommand  `cmd:"" help:"Load a CSV or XLSX file into a table, all or nothing."`
	Source  sourceCommands `cmd:"" help:"Connect other PostgreSQL databases."`
	Attach  attachCommand  `cmd:"" help:"Govern tables that are already in the database, or in a source."`
	Detach  detachCommand  `cmd:"" help:"Stop governing attached tables, and leave them as they were."`
	Pause   pauseCommand   `cmd:"" help:"Stop every agent, an app's, or one. Nothing is lost."`
	Resume  resumeCommand  `cmd:"" help:"Lift a pause. Other pauses stay."`
	User    userCommands   `cmd:"" help:"Manage people."`
	Token   tokenCommands  `cmd:"" help:"Manage people's API tokens."`
	Key     keyCommands    `cmd:"" help:"Manage agents' keys."`
	Secret  secretCommands `cmd:"" help:"Manage secrets, and the key that encrypts them."`
	Log     logCommands    `cmd:"" help:"Verify, export and prune the sealed log."`
	Backup  backupCommand  `cmd:"" help:"Save the database to a file, while it stays in use."`
	Restore restoreCommand `cmd:"" help:"Load a backup into a new data folder or an empty database."`
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Bridge standard input and output to a server's MCP route. The key is in REMIT_KEY."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	postgres.WatchIfAsked()
	core.ServeIfChild()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "remit:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	dropEmptyVariables()
	var cli commands
	parser, err := kong.New(&cli, kong.Name("remit"), kong.DefaultEnvars("REMIT"), kong.Vars{"listen": defaultListen}, kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Description("Remit lets AI agents work on a company's data safely."), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if err != nil {
		return err
	}
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = append(args[1:], "--help")
	}
	chosen, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see remit --help)", err)
	}
	defer cli.close()
	cli.mayMake = setsUp(chosen.Command())
	// A command that asks for a node gets the installation opened for it.
	if err := chosen.BindToProvider(func() (*core.Core, error) { return cli.open(ctx, core.Config{}) }); err != nil {
		return err
	}
	return chosen.Run(&cli.installation)
}

// dropEmptyVariables makes REMIT_X= mean "not set", as it does in a compose file or a service's environment file.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "REMIT_") {
			os.Unsetenv(name)
		}
	}
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("remit", core.Version())
	return err
}
