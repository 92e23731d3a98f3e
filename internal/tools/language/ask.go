package language

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"remit/internal/gate/toolbox"
	"remit/internal/lib/llm"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

func (r *reader) complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	reply, err := r.client.Complete(ctx, request)
	r.usage.Input += reply.Usage.Input
	r.usage.Output += reply.Usage.Output
	return reply, err
}

// ask has the model answer for each row of a batch, with the given properties. It returns the answers by id. A model
// whose answer accept refuses is told why, once.
func (r *reader) ask(ctx context.Context, task string, rows batch, properties []*toolbox.Schema, accept func(exactjson.Value) error) (map[int]exactjson.Value, error) {
	if r.cuts > 0 {
		if err := r.call.MayShorten("A text passes the limit of 4,000 characters that a model is shown."); err != nil {
			return nil, err
		}
	}
	each := toolbox.Object(append([]*toolbox.Schema{toolbox.Integer("id", "The row's id.", 1, maxRows).Needed()}, properties...)...)
	schema, _ := toolbox.Object(toolbox.List("rows", "One answer for each row.", each, batchRows).Needed()).MarshalJSON() // it cannot fail
	request := llm.Request{
		System:   task + " Each line is one row, as JSON. Answer by calling report, with one answer for each id." + dataWarning,
		Messages: []llm.Message{{Role: llm.User, Text: rows.String()}},
		Tools:    []llm.Tool{{Name: "report", Description: "Report the answer for every row.", Schema: schema}}, ForceTool: "report",
	}
	for attempt := 1; ; attempt++ {
		reply, err := r.complete(ctx, request)
		if err != nil {
			return nil, err
		}
		answers, err := readAnswers(reply, rows, accept)
		if err == nil {
			return answers, nil
		}
		if attempt == 2 {
			return nil, fault.New(fault.Upstream, "The model's answer was not usable, twice: %s.", fault.Shorten(err.Error(), 300))
		}
		request.System += " An earlier answer was refused: " + fault.Shorten(err.Error(), 300)
	}
}

func readAnswers(reply llm.Reply, rows batch, accept func(exactjson.Value) error) (map[int]exactjson.Value, error) {
	if reply.Truncated {
		return nil, errors.New("it was cut off at the limit of tokens")
	}
	// A server that cannot force a call may give the same JSON as text.
	raw := strings.TrimPrefix(strings.Trim(reply.Text, "` \n"), "json")
	if len(reply.Calls) > 0 {
		raw = reply.Calls[0].Arguments
	}
	parsed, err := exactjson.ParseObject([]byte(raw))
	if err != nil {
		return nil, errors.New("it is not a JSON object")
	}
	given := map[int]exactjson.Value{}
	for _, answer := range parsed.Get("rows").Items {
		given[answer.Get("id").Int(0)] = answer
	}
	answers := make(map[int]exactjson.Value, len(rows))
	for _, row := range rows {
		answer, found := given[row.id]
		if !found {
			return nil, fmt.Errorf("it has no answer for the id %d", row.id)
		}
		if err := accept(answer); err != nil {
			return nil, fmt.Errorf("for the id %d, %w", row.id, err)
		}
		answers[row.id] = answer
	}
	return answers, nil
}
