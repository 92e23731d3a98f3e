// Package llm asks a language model for the next turn of a conversation, or for embeddings, in Anthropic's wire
// format or OpenAI's.
package llm

import (
	"context"
	"slices"

	"remit/internal/platform/fault"
)

// embedBatch keeps a reply of long vectors well within maxReplyBytes.
const embedBatch = 64

// Client talks to one provider. It is safe for concurrent use. A provider's failure is a fault.Upstream error that
// never holds the key.
type Client struct {
	config    Config
	transport *transport
	chat      interface {
		complete(context.Context, Request) (Reply, error)
	}
	embedder *openAI // nil without an embedding model
}

// New returns a client, or what Check finds wrong. It sends nothing.
func New(config Config) (*Client, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	c := &Client{config: config, transport: newTransport()}
	if config.Provider == Anthropic {
		c.chat = &anthropic{config: config, transport: c.transport}
		return c, nil
	}
	provider := newOpenAI(config, c.transport)
	c.chat = provider
	if config.EmbeddingModel != "" {
		c.embedder = provider
	}
	return c, nil
}

// Complete returns the model's next turn.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	request, err := request.sendable()
	if err != nil {
		return Reply{}, err
	}
	reply, err := c.chat.complete(ctx, request)
	if err != nil {
		return Reply{}, c.explain(err)
	}
	reply.settle(request)
	return reply, nil
}

// Embed returns one vector for each text, in order and all of one length. No text may be empty.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, Usage, error) {
	if c.embedder == nil {
		return nil, Usage{}, fault.New(fault.NotConfigured, "No embedding model is set.")
	}
	var vectors [][]float32
	var usage Usage
	for batch := range slices.Chunk(texts, embedBatch) {
		more, tokens, err := c.embedder.embed(ctx, batch)
		usage.Input += tokens
		if err != nil {
			return nil, usage, c.explain(err)
		}
		vectors = append(vectors, more...)
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, usage, c.explain(errVectors)
	}
	return vectors, usage, nil
}
