// Package endpoints runs an app's named operations as tools: a script inside the action's transaction, or a request
// to an HTTP service after it.
package endpoints

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/script"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/jobs"
	"remit/internal/tools/outbound"
	"remit/models"
)

// Service holds what endpoints run on.
type Service struct {
	db      *database.DB
	scripts *script.Pool
	secrets *secrets.Store
	queue   *jobs.Queue
	lines   *lines
}

// New returns the service, and has queue send its forwards.
func New(db *database.DB, scripts *script.Pool, store *secrets.Store, queue *jobs.Queue) *Service {
	s := &Service{db: db, scripts: scripts, secrets: store, queue: queue, lines: newLines(int(db.Pool.Config().MaxConns))}
	jobs.Handle(queue, s.deliver)
	return s
}

// Tools is the family of endpoints whose actions the caller is granted. One that is not exposed is only for people.
func (s *Service) Tools(access *policy.Access, _ []*toolbox.Tool) []*toolbox.Tool {
	var tools []*toolbox.Tool
	for _, endpoint := range access.App.Endpoints {
		if decision := access.Decide(endpoint.Action); decision.Allowed {
			tool := s.Tool(endpoint)
			tool.Roles = decision.Roles
			tools = append(tools, tool)
		}
	}
	return tools
}

// Tool makes a tool of an endpoint, with no regard to who may call it.
func (s *Service) Tool(endpoint *catalog.Endpoint) *toolbox.Tool {
	tool := &toolbox.Tool{
		Name: endpoint.Name, Title: catalog.Words(endpoint.Name), Risk: models.Moderate, Input: toolbox.Object(),
		Result: outbound.Reply, Kind: models.KindForward, Endpoint: endpoint.Name, PeopleOnly: endpoint.Expose == nil, Destructive: true, OwnAuthority: true,
	}
	if expose := endpoint.Expose; expose != nil {
		tool.Name, tool.Description, tool.Risk = expose.Tool, expose.Description, expose.Risk
	}
	for _, input := range endpoint.Input {
		tool.Input.Properties = append(tool.Input.Properties, toolbox.ForColumn(input))
	}
	if endpoint.Forward == nil {
		tool.Kind, tool.Result = models.KindScript, func() *toolbox.Schema { return toolbox.Any("", "What its script returns.") }
		tool.Queue = func(ctx context.Context, app *catalog.App, source string) (func(), error) {
			return s.lines.join(ctx, lineID{app.UID, endpoint.Name}, source)
		}
	} else {
		tool.Answers = models.FromEndpoint.Named(endpoint.Name)
	}
	handler, _ := json.Marshal(catalog.Endpoint{Script: endpoint.Script, Forward: endpoint.Forward, Input: endpoint.Input}) // plain data cannot fail
	basis := sha256.Sum256(handler)
	tool.Run = func(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
		input, err := readInput(ctx, endpoint, call)
		if err != nil {
			return outcome, err
		}
		if endpoint.Forward != nil {
			outcome, err = s.forward(ctx, endpoint.Forward, input, call)
		} else {
			outcome.Result, err = s.runScript(ctx, endpoint, input, call)
		}
		outcome.Summary = "run " + tool.Name
		outcome.Basis = hex.EncodeToString(basis[:])
		return outcome, err
	}
	return tool
}

// readInput gives every input its value or default, and checks that the caller may name the rows that it refers to.
func readInput(ctx context.Context, endpoint *catalog.Endpoint, call *toolbox.Call) (script.Row, error) {
	input := make(script.Row, len(endpoint.Input))
	for i, column := range endpoint.Input {
		cell, err := column.FromJSON(call.Arguments.Get(column.Name))
		if err != nil {
			return nil, err
		}
		if cell == nil {
			cell = column.Default
		}
		input[i] = script.Field{Name: column.Name, Type: column.Type, Cell: cell}
		// Inputs have no ids, so each is checked as a row of its own.
		path := func(int, string) string { return column.Name }
		if err := call.CheckReferences(ctx, call.Access, []*catalog.Column{column}, []catalog.Row{{column.ID: cell}}, path); err != nil {
			return nil, err
		}
	}
	return input, nil
}

// inputJSON is the inputs that have a value, as an object.
func inputJSON(input script.Row) string {
	out := []byte{'{'}
	for _, field := range input {
		if field.Cell == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = field.Type.AppendJSON(append(exactjson.AppendString(out, field.Name), ':'), field.Cell)
	}
	return string(append(out, '}'))
}
