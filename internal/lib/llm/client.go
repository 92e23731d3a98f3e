// Package llm asks a language model for the next turn of a conversation, or for embeddings. It speaks Anthropic's
// Messages API, and OpenAI's Responses and Chat Completions APIs.
package llm

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
)

// Client talks to one provider. It is safe for concurrent use. A provider's failure is a fault.Upstream error that
// never holds the key.
type Client struct {
	config    Config
	transport *transport
	// learned holds the quirks that the provider has shown.
	learned atomic.Uint32
}

// object is a JSON object on its way to or from a provider.
type object = map[string]any

// format is one API's way to write a request and to read its answer.
type format struct {
	path   string
	encode func(Config, Request, quirks) object
	reader func() reader
}

// reader puts a reply together.
type reader interface {
	// whole takes an answer that was not streamed, and event each part of one that is.
	whole(data []byte) error
	event(data []byte) error
	// text is what the model has said so far.
	text() string
	// reply returns the turn and its parts as they came. Each call's id has gone through unique.
	reply(unique func(id string) string) (Reply, []json.RawMessage, error)
}

// New returns a client, or what Check finds wrong. It sends nothing.
func New(config Config) (*Client, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	switch {
	case config.Provider == Anthropic:
		header.Set("Anthropic-Version", "2023-06-01")
		header.Set("X-Api-Key", config.Key)
	case config.Key != "":
		header.Set("Authorization", "Bearer "+config.Key)
	}
	return &Client{config: config, transport: newTransport(header)}, nil
}

// Complete returns the model's next turn. Even with an error, the reply has the tokens that are known to be spent.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	request, names, err := request.withPortableTools()
	if err != nil {
		return Reply{}, err
	}
	known := quirks(c.learned.Load())
	for {
		wire := c.format(known)
		sent, after := request.sendable(c.config.Model+" at "+c.config.baseURL()+wire.path, known)
		reply, parts, err := c.ask(ctx, wire, sent, known)
		if remedy := remedyFor(err, sent, known); remedy != 0 {
			known |= remedy
			continue
		}
		if err != nil {
			return Reply{Usage: reply.Usage}, c.explain(err)
		}
		c.learned.Or(uint32(known &^ passing))
		if original, err := json.Marshal(parts); err == nil && len(parts) > 0 && !reply.Truncated {
			reply.Original = &Original{JSON: string(original), After: after, Anew: known.has(noOriginals)}
		}
		reply.settle(request.ForceTool, names)
		return reply, nil
	}
}

func (c *Client) format(known quirks) format {
	switch {
	case c.config.Provider == Anthropic:
		return messagesAPI
	case c.config.Provider == Responses, c.config.baseURL() == openAIURL, known.has(onlyResponses):
		return responsesAPI
	}
	return completionsAPI
}

func (c *Client) ask(ctx context.Context, wire format, request Request, known quirks) (Reply, []json.RawMessage, error) {
	body := wire.encode(c.config, request, known)
	body["model"], body["stream"] = c.config.Model, !known.has(noStream)
	var reply Reply
	var parts []json.RawMessage
	var answer reader
	err := c.transport.post(ctx, c.config.baseURL()+wire.path, body, func(response *http.Response) (err error) {
		answer = wire.reader()
		if err = readAnswer(response, answer, request.Hear); err == nil {
			reply, parts, err = answer.reply(request.uniqueIDs())
		}
		return err
	})
	if chat, ok := answer.(*completionsReader); err == nil && ok && chat.fingerprint == ollamaFingerprint {
		reply.context = c.ollamaContext(ctx)
		err = checkContext(request, reply)
	}
	return reply, parts, err
}
