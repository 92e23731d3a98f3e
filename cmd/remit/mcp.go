package main

import (
	"context"
	"errors"
	"os"

	"remit/internal/lib/bridge"
)

type mcpCommand struct {
	URL string `required:"" placeholder:"URL" help:"The MCP route, such as https://remit.example.com/billing/mcp."`
}

func (m *mcpCommand) Run(ctx context.Context) error {
	// It is no flag, since anyone on the machine can read a command line.
	key := os.Getenv("REMIT_KEY")
	if key == "" {
		return errors.New("put the agent's key in REMIT_KEY")
	}
	return bridge.Run(ctx, m.URL, key, os.Stdin, os.Stdout)
}
