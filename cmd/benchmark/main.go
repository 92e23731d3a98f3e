// Command benchmark measures Remit beside Google's MCP Toolbox and pgbench, on one PostgreSQL of its own, and prints
// the figures as Markdown. `make speed` runs it, and docs/reference/speed.md gives its method. It reads /proc, so it needs Linux.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"remit/internal/platform/postgres"
)

type options struct {
	Remit   string        `required:"" type:"existingfile" help:"Remit's binary."`
	Toolbox string        `required:"" type:"existingfile" help:"MCP Toolbox's binary."`
	Parts   []string      `default:"calls,tools,growth,features" enum:"calls,tools,growth,features" help:"What to measure."`
	Rounds  int           `default:"5" help:"How often each rate is measured. The median counts."`
	Round   time.Duration `default:"4s" help:"How long a round lasts."`
	Rows    int           `default:"100000" help:"How many invoices there are. The grown installation has ten times as many."`
	Entries int           `default:"5000000" help:"How many entries the grown installation's log has."`
}

func main() {
	postgres.WatchIfAsked()
	var chosen options
	kong.Parse(&chosen, kong.Name("benchmark"))
	if err := run(chosen); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(chosen options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := newRig(ctx, chosen)
	if err != nil {
		return err
	}
	defer r.close()
	parts := map[string]func(context.Context) error{"calls": r.compareCalls, "tools": r.listTools, "growth": r.compareGrowth, "features": r.timeFeatures}
	for _, name := range chosen.Parts {
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
