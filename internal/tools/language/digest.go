package language

import (
	"context"
	"strings"

	"remit/internal/gate/toolbox"
	"remit/internal/lib/llm"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
)

const (
	maxFocus  = 2000
	maxDigest = 8000
)

func digestTool(table *toolbox.Schema) *toolbox.Tool {
	columns := toolbox.List("columns", "The columns to read. Default: all but references.", toolbox.String("", ""), 100)
	columns.Min = 0
	return &toolbox.Tool{
		Name: "digest", Title: "Describe rows in prose",
		Description: "Have a model read a set of rows and write a short summary, recap or briefing of them in prose. For exact figures, use aggregateRecords.",
		Input:       toolbox.Object(table, columns, toolbox.String("focus", "What the reader wants to know."), records.FilterSchema("Which rows to read")),
		Result:      returns(toolbox.String("text", "").Needed()),
	}
}

func digest(ctx context.Context, r *reader) (result exactjson.Value, err error) {
	focus := r.call.Arguments.Get("focus")
	if len(focus.Text) > maxFocus {
		return result, fault.Field("focus", "passes the limit of %d bytes", maxFocus)
	}
	if err := r.load(ctx, "columns", r.call.Arguments.Get("columns").Strings()...); err != nil {
		return result, err
	}
	write := func(task, input string) (string, error) {
		if focus.Text != "" {
			task += " The reader wants to know: " + focus.String() + "."
		}
		reply, err := r.complete(ctx, llm.Request{
			System:   task + " Write at most 200 words of plain prose, and state nothing that is not there." + dataWarning,
			Messages: []llm.Message{{Role: llm.User, Text: input}},
		})
		if err == nil && strings.TrimSpace(reply.Text) == "" {
			err = fault.New(fault.Upstream, "The model answered with no text.")
		}
		if reply.Truncated {
			reply.Text += " (Cut off at the model's limit.)"
		}
		return fault.Shorten(strings.TrimSpace(reply.Text), maxDigest), err
	}
	var parts []string
	for _, rows := range r.batches() {
		part, err := write("Describe these rows of "+r.view.Table.Name+", one on each line as JSON.", rows.String())
		if err != nil {
			return result, err
		}
		parts = append(parts, part)
	}
	text := "There is nothing to describe."
	if len(parts) == 1 {
		text = parts[0]
	} else if len(parts) > 1 {
		text, err = write("Each of these texts describes some rows of "+r.view.Table.Name+". Describe all the rows together.", exactjson.Texts(parts).String())
	}
	return result.With("text", exactjson.Text(text)), err
}
