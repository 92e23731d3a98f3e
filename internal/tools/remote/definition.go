package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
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
