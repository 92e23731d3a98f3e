package main

import (
	"context"
	"fmt"
	"os"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
)

// pauseScope is every agent, an app's, or one.
type pauseScope struct {
	App   *string `arg:"" optional:"" help:"Only this app's agents."`
	Agent *string `arg:"" optional:"" help:"Only this agent."`
}

type pauseCommand struct{ pauseScope }

func (p *pauseCommand) Run(ctx context.Context, node *core.Core) error { return p.set(ctx, node, true) }

type resumeCommand struct{ pauseScope }

// Run also names the pauses that still hold within the scope.
func (r *resumeCommand) Run(ctx context.Context, node *core.Core) error {
	if err := r.set(ctx, node, false); err != nil {
		return err
	}
	all, err := node.Apps.List(ctx)
	for _, app := range all {
		if r.App == nil || *r.App == app.Slug {
			r.noteRemaining(app)
		}
	}
	return err
}

func (r *resumeCommand) noteRemaining(app *catalog.App) {
	if app.Pause.All {
		fmt.Fprintln(os.Stderr, "note: every agent stays paused until: remit resume")
	}
	if app.Pause.App {
		fmt.Fprintf(os.Stderr, "note: the agents of %s stay paused until: remit resume %[1]s\n", app.Slug)
	}
	for _, agent := range app.Agents {
		if agent.Paused && r.Agent == nil {
			fmt.Fprintf(os.Stderr, "note: %s stays paused until: remit resume %s %[1]s\n", agent.Name, app.Slug)
		}
	}
}

// set tells an argument that is empty from one that is left out, so that a script's unset variable widens nothing.
func (p pauseScope) set(ctx context.Context, node *core.Core, paused bool) error {
	if p.App == nil {
		return node.Apps.PauseAll(ctx, operator(), paused)
	}
	app, err := node.Apps.Get(ctx, *p.App)
	if err != nil {
		return err
	}
	agent := &catalog.Agent{}
	if p.Agent != nil {
		if agent, err = findAgent(app, *p.Agent); err != nil {
			return err
		}
	}
	return node.Apps.Pause(ctx, operator(), app.UID, agent.Name, paused)
}
