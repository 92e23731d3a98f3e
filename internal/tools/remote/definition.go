package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/org/secrets"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// maxDefinition is the most bytes of text and schemas that one tool may have.
const maxDefinition = 64 << 10

// definitionsOf reads a server's list. A tool that cannot be used gets a flaw, and costs the others nothing.
func definitionsOf(listed listing, used []string) map[string]catalog.ToolDefinition {
	definitions, clean := map[string]catalog.ToolDefinition{}, secrets.Scrubber(used)
	for _, tool := range listed.tools {
		name, definition := fault.Shorten(tool.Name, 128), definitionOf(tool, used)
		if _, twice := definitions[name]; twice {
			definition = catalog.ToolDefinition{Flaw: "The server lists two tools of this name."}
		} else if !apps.RemoteToolName(name) {
			definition = catalog.ToolDefinition{Flaw: "Its name must be 1 to 128 letters, digits, spaces and _ - . / :"}
		} else if slices.Contains(listed.tasksOnly, tool.Name) {
			definition.Flaw = "It can be called only as a task, and Remit makes only plain calls."
		}
		definition.Title = clean.Replace(definition.Title)
		definition.Description = clean.Replace(definition.Description)
		definitions[name] = definition
	}
	return definitions
}

func definitionOf(tool *sdk.Tool, used []string) catalog.ToolDefinition {
	d := catalog.ToolDefinition{Title: tool.Title, Description: tool.Description}
	if hints := tool.Annotations; hints != nil {
		d.Title = cmp.Or(d.Title, hints.Title)
		d.ReadOnly = hints.ReadOnlyHint
		d.Writes = !hints.ReadOnlyHint
		d.Destructive = hints.DestructiveHint != nil && *hints.DestructiveHint
		d.Idempotent = hints.IdempotentHint
	}
	input, _ := json.Marshal(tool.InputSchema) // both were JSON a moment ago
	output, _ := json.Marshal(tool.OutputSchema)
	if len(d.Title)+len(d.Description)+len(input)+len(output) > maxDefinition {
		return catalog.ToolDefinition{Flaw: "Its definition passes the limit of 64 KiB."}
	}
	var err error
	if d.InputSchema, err = soundSchema(input, used); err != nil {
		d.Flaw = "Its input schema cannot be used: " + fault.Shorten(err.Error(), 400)
	}
	// Clients drop a whole list for one output schema that they cannot read, and the tool works without.
	if schema, err := soundSchema(output, used); err == nil {
		d.OutputSchema = schema
	}
	return d
}

// soundSchema returns a schema as it is stored, even with an error if it could be read at all.
func soundSchema(raw []byte, used []string) (string, error) {
	schema, err := exactjson.Parse(raw)
	if err != nil {
		return "", err
	}
	text := secrets.Scrub(schema, used).String()
	if schema.Get("type").Text != "object" {
		return text, errors.New(`its type must be "object"`)
	}
	_, err = compile(text)
	return text, err
}

// merge brings a server's tools up to date with its list, and says what that changed.
func merge(server *catalog.ToolServer, listed map[string]catalog.ToolDefinition) (changes []string) {
	first := len(server.Tools) == 0
	for _, tool := range server.Tools {
		if _, stays := listed[tool.Name]; !stays && !tool.Gone {
			tool.Gone, changes = true, append(changes, tool.Name+" is gone")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		tool, now := server.Tool(name), listed[name]
		switch {
		case tool == nil:
			server.Tools = append(server.Tools, &catalog.RemoteTool{Name: name, Accepted: now, Late: !first && catalog.Yields(name)})
			changes = append(changes, name+" is new")
		case now == tool.Latest() && !tool.Gone:
		case now == tool.Accepted:
			tool.Changed, tool.Gone = nil, false
			changes = append(changes, name+" is back as it was accepted")
		default:
			tool.Changed, tool.Gone = &now, false
			changes = append(changes, name+" has changed, and is withheld")
		}
	}
	slices.SortFunc(server.Tools, func(a, b *catalog.RemoteTool) int { return strings.Compare(a.Name, b.Name) })
	return changes
}

// Accept takes a tool's changed definition, if it is still the one whose digest the admin was shown. Where an
// app has set its level below the one at which it would now start, it starts there again, unreviewed.
func (s *Service) Accept(ctx context.Context, actor audit.Actor, server, name, digest string) error {
	review := func(binding *catalog.Binding) (line string) {
		level, starting := binding.Risk[name], StartingRisk(name, binding.Server.Tool(name).Accepted)
		if level == "" || level.AtLeast(starting) == level {
			return ""
		}
		delete(binding.Risk, name)
		return fmt.Sprintf("its level goes from %s to %s, until it is reviewed", level, starting)
	}
	return s.apps.ReviseServer(ctx, actor, server, review, func(stored *catalog.ToolServer) (*audit.Entry, error) {
		tool := stored.Tool(name)
		switch {
		case tool == nil:
			return nil, fault.New(fault.NotFound, "The tool server has no tool %s.", fault.Quote(name))
		case tool.Latest().Digest() != digest:
			return nil, fault.New(fault.Stale, "%s has changed again. Read the new difference first.", name)
		case tool.Changed == nil:
			return nil, nil
		}
		entry := &audit.Entry{Act: "tool_server.accept", Summary: fmt.Sprintf("accept the change to %s on %s", name, server)}
		for _, part := range Differences(tool) {
			entry.Details = append(entry.Details, fmt.Sprintf("%s: %s", part.Name, fault.Shorten(part.After, 2000)))
		}
		tool.Accepted, tool.Changed = *tool.Changed, nil
		return entry, nil
	})
}

// Difference is one part of a definition, as it was accepted and as it is now.
type Difference struct{ Name, Before, After string }

// Differences lists the parts in which a tool has changed.
func Differences(tool *catalog.RemoteTool) []Difference {
	before, after := tool.Accepted, tool.Latest()
	return slices.DeleteFunc([]Difference{
		{"Title", before.Title, after.Title},
		{"Description", before.Description, after.Description},
		{"Input schema", before.InputSchema, after.InputSchema},
		{"Output schema", before.OutputSchema, after.OutputSchema},
		{"Hints", Hints(before), Hints(after)},
		{"Flaw", before.Flaw, after.Flaw},
	}, func(d Difference) bool { return d.Before == d.After })
}

// Hints words what a server says of a tool's effects.
func Hints(d catalog.ToolDefinition) string {
	var hints []string
	for hint, given := range map[string]bool{"read-only": d.ReadOnly, "not read-only": d.Writes, "destructive": d.Destructive, "idempotent": d.Idempotent} {
		if given {
			hints = append(hints, hint)
		}
	}
	slices.Sort(hints)
	return strings.Join(hints, ", ")
}
