// Package discovery is findCapability: it finds, among the tools that a caller holds, those that suit an intent.
package discovery

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/capability"
	"remit/internal/org/provider"
	"remit/internal/platform/fault"
	"remit/models"
)

// Advice is what every agent is told about finding its tools.
const Advice = "Before you say that you cannot do something, search for a tool with findCapability. " +
	"If nothing fits, search once more in other words."

const maxQuery = 8000

// Tools offers findCapability to everyone. It must be the last family, since it searches those before it.
func Tools(models *provider.Models, logger *slog.Logger) toolbox.Family {
	meaning := &embeddings{models: models, logger: logger, known: map[[32]byte][]float32{}}
	return func(access *policy.Access, held []*toolbox.Tool) []*toolbox.Tool {
		documents := sync.OnceValue(func() []capability.Document { return describe(access, held) })
		index := sync.OnceValue(func() *capability.Index { return capability.NewIndex(documents()) })
		return []*toolbox.Tool{findTool(func(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
			query := call.Arguments.Get("query").Text
			if strings.TrimSpace(query) == "" || len(query) > maxQuery {
				return outcome, fault.Field("query", "must say what you want to do, within the limit of %d bytes", maxQuery)
			}
			similarity, tokens := meaning.similarity(ctx, query, documents())
			var found []*toolbox.Tool
			for _, i := range index().Search(query, call.Arguments.Get("limit").Int(5), similarity) {
				found = append(found, held[i])
			}
			outcome = toolbox.Outcome{Summary: "search for a tool", InputTokens: tokens}
			outcome.Result, err = render(found, call)
			return outcome, err
		})}
	}
}

func findTool(run func(context.Context, *toolbox.Call) (toolbox.Outcome, error)) *toolbox.Tool {
	return &toolbox.Tool{
		Name: "findCapability", Title: "Find a tool",
		Description: "Say in plain words what you want to do, and get the best matches among your tools, with their schemas, ready to call. " + Advice,
		Risk:        models.Low, Kind: models.KindRead, Run: run, Result: result,
		Input: toolbox.Object(
			toolbox.String("query", `Such as "get rid of a bill".`).Needed(),
			toolbox.Integer("limit", "The most tools to return. Default: 5", 1, 50),
		),
	}
}

func result() *toolbox.Schema {
	definition := toolbox.Object(toolbox.String("name", "").Needed(), toolbox.String("title", "").Needed(), toolbox.String("description", "").Needed(),
		toolbox.Free("inputSchema", "").Needed(), toolbox.Free("outputSchema", ""), toolbox.Free("annotations", "").Needed(), toolbox.Free("_meta", "").Needed())
	return toolbox.Object(toolbox.Many("tools", "The best match first.", definition).Needed(), toolbox.String("tools_cut", "Says that weaker matches had no room."))
}

func describe(access *policy.Access, tools []*toolbox.Tool) []capability.Document {
	documents := make([]capability.Document, len(tools))
	for i, tool := range tools {
		d := capability.Document{Name: tool.Name, Title: tool.Title, Description: tool.Description}
		if tool.Table != nil {
			for _, column := range access.View(tool.Table).Columns {
				if !column.Builtin() {
					d.Fields = append(append(d.Fields, column.Name), column.Values...)
				}
			}
		} else {
			for _, property := range tool.Input.Properties {
				d.Fields = append(append(d.Fields, property.Name), property.Enum...)
			}
		}
		documents[i] = d
	}
	return documents
}

func render(found []*toolbox.Tool, call *toolbox.Call) ([]byte, error) {
	out := []byte(`{"tools":[`)
	for i, tool := range found {
		if call.Compact {
			tool = tool.Folded()
		}
		definition, err := json.Marshal(tool.Definition())
		if err != nil {
			return nil, err
		}
		if i > 0 && len(out)+len(definition) > call.MaxBytes {
			return append(out, `],"tools_cut":"The result reached its size limit, so weaker matches are left out."}`...), nil
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, definition...)
	}
	return append(out, "]}"...), nil
}
