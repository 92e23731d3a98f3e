package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/platform/fault"
)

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
