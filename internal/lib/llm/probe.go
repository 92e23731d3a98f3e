package llm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"remit/internal/platform/fault"
)

// leastContext holds a conversation's instructions and tools, and a few results.
const leastContext = 16_000

// Probe checks what a conversation needs: that the model calls a tool, takes its own turn back, and reads the result.
// If there is an embeddings model, it asks that for one vector.
func (c *Client) Probe(ctx context.Context) error {
	request := Request{
		System:       "You are testing a connection. Use the tool, and be brief.",
		Messages:     []Message{{Role: User, Text: `Call getTicket with the values {"desk": "front"}, and then tell me the ticket's number.`}},
		Conversation: "probe",
		Tools: []Tool{{
			Name: "getTicket", Description: "Returns the number of a desk's ticket.",
			Schema: json.RawMessage(`{"type":"object","required":["values"],"properties":{"values":{"type":"object"}}}`),
		}},
	}
	reply, err := c.Complete(ctx, request)
	switch {
	case err != nil:
		return err
	case reply.context > 0 && reply.context < leastContext:
		return c.explain(shortContext(reply.context, leastContext))
	case reply.Truncated || len(reply.Calls) == 0:
		return c.unfit(reply, "did not call the tool that it was asked to")
	}
	ticket, results := rand.Text()[:6], Message{Role: User}
	for _, call := range reply.Calls {
		var arguments struct{ Values json.RawMessage }
		if json.Unmarshal([]byte(call.Arguments), &arguments) != nil || call.Name != "getTicket" || !strings.Contains(string(arguments.Values), "front") {
			reply.Text = call.Name + " " + call.Arguments
			return c.unfit(reply, "did not make the call as it was asked to")
		}
		results.Results = append(results.Results, ToolResult{CallID: call.ID, Content: `{"number":"` + ticket + `"}`})
	}
	request.Messages = append(request.Messages, reply.Message, results)
	if reply, err = c.Complete(ctx, request); err != nil {
		return err
	}
	if !strings.Contains(strings.ToUpper(reply.Text), ticket) {
		return c.unfit(reply, "called the tool, but did not repeat its result")
	}
	if c.config.EmbeddingModel != "" {
		_, _, err = c.Embed(ctx, []string{"ready"})
	}
	return err
}

func (c *Client) unfit(reply Reply, what string) error {
	if reply.Truncated {
		return fault.New(fault.Upstream, "The model's reply was cut off at the output limit of %d tokens. Raise it.", c.config.outputLimit())
	}
	return fault.New(fault.Upstream, "The model %s. It answered %s. Choose a model that supports tools; llama.cpp needs --jinja for them.", what, fault.Quote(c.scrub(reply.Text)))
}
