// Package remote makes the tools of third-party MCP servers tools of Remit. What a server offers is discovered in the
// background and stored, so a list of tools never waits for one. A call is previewed as its request, and sent by a job.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// ErrNoStdio refuses to start a program on a node whose operator has not allowed that.
var ErrNoStdio = fault.New(fault.NotConfigured, "This tool server is a command, and Remit was not started with --allow-stdio-servers.")

// Options are the operator's choices, and what Remit says of itself.
type Options struct {
	AllowStdio bool
	Version    string
}

// Service holds this node's sessions with tool servers.
type Service struct {
	Options
	db      *database.DB
	apps    *apps.Store
	secrets *secrets.Store
	queue   *jobs.Queue
	links   links
}

// New returns the service, and has queue send its calls.
func New(db *database.DB, store *apps.Store, vault *secrets.Store, queue *jobs.Queue, options Options) *Service {
	s := &Service{Options: options, db: db, apps: store, secrets: vault, queue: queue}
	jobs.Handle(queue, s.deliver)
	return s
}

// Close ends every session, and the programs behind them.
func (s *Service) Close() { s.links.close() }

// Tools is the family of the tools of bound servers that the caller is granted.
func (s *Service) Tools(access *policy.Access, _ []*toolbox.Tool) []*toolbox.Tool {
	var tools []*toolbox.Tool
	for _, bound := range BoundTo(access.App) {
		if decision := access.Decide(bound.Action()); decision.Allowed && bound.Accepted.Flaw == "" {
			tool := s.tool(bound)
			tool.Roles = decision.Roles
			tools = append(tools, tool)
		}
	}
	return tools
}

func (s *Service) tool(bound Bound) *toolbox.Tool {
	definition, risk := bound.Accepted, bound.Risk()
	remote := &toolbox.Remote{ReadsOnly: definition.ReadOnly && risk == models.Low, Withheld: !bound.Offered()}
	remote.Aliases = []string{portable(bound.Name), portable(bound.Binding.Name + "_" + bound.Name)}
	if definition.OutputSchema != "" {
		remote.OutputSchema = json.RawMessage(definition.OutputSchema)
	}
	return &toolbox.Tool{
		Name: bound.As, Title: cmp.Or(definition.Title, catalog.Words(bound.Name)), Description: definition.Description,
		Risk: risk, Input: inputOf(definition.InputSchema), Remote: remote, Result: toolbox.RemoteResult,
		Destructive: definition.Destructive || risk == models.High, Idempotent: definition.Idempotent, Kind: models.KindRemote,
		Answers: models.FromServer.Named(bound.Binding.Name),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			return s.enqueue(ctx, bound, call)
		},
	}
}

// enqueue sends nothing. Its job goes with the savepoint unless the gate keeps the call.
func (s *Service) enqueue(ctx context.Context, bound Bound, call *toolbox.Call) (toolbox.Outcome, error) {
	server := bound.Binding.Server
	if _, err := s.resolve(ctx, call.State, server.Connection); err != nil {
		return toolbox.Outcome{}, err
	}
	job := callJob{
		Action: call.Action.UID, Server: server.Name, Tool: bound.Name, Arguments: call.Arguments.String(),
		Basis: basis(server, bound.RemoteTool), Confirm: bound.Risk() != models.Low, Decided: time.Now(),
	}
	facts := []actionlog.Fact{{Label: "Tool", Text: bound.Name + " on the tool server " + server.Name}}
	if about := bound.Accepted.Description; about != "" {
		facts = append(facts, actionlog.Fact{Label: "What its server says of it", Text: fault.Shorten(about, 1000)})
	}
	facts = append(facts, actionlog.Fact{Label: "Input", Text: job.Arguments})
	if !bound.Offered() {
		facts = append(facts, actionlog.Fact{Label: "Withheld", Text: "The server has changed this tool. It cannot run until an admin accepts the difference."})
	}
	outcome := toolbox.Outcome{Summary: "call " + bound.As + " on " + server.Name, Facts: facts, Basis: job.Basis}
	return outcome, s.queue.Enqueue(ctx, call.State, job)
}

// basis stands for where a call goes, and for what the tool there says that it does.
func basis(server *catalog.ToolServer, tool *catalog.RemoteTool) string {
	return server.Digest() + tool.Latest().Digest()
}
