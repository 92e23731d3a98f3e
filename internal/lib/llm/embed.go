package llm

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"remit/internal/platform/fault"
)

// embedBatch keeps a reply of long vectors well within maxReplyBytes.
const embedBatch = 64

type embedding struct {
	Index  int
	Vector []float32 `json:"embedding"`
}

// Embed returns one vector for each text, in order and all of one length. No text may be empty.
func (c *Client) Embed(ctx context.Context, texts []string) (vectors [][]float32, usage Usage, err error) {
	if c.config.EmbeddingModel == "" {
		return nil, usage, fault.New(fault.NotConfigured, "No embedding model is set.")
	}
	for batch := range slices.Chunk(texts, embedBatch) {
		var answer struct {
			Data  []embedding
			Usage struct {
				Input int `json:"prompt_tokens"`
			}
		}
		request := object{"model": c.config.EmbeddingModel, "input": batch}
		err := c.transport.post(ctx, c.config.baseURL()+"/embeddings", request, func(response *http.Response) error {
			if err := readJSON(response, &answer); err != nil || answer.Data != nil {
				return err
			}
			return errNoReply
		})
		usage.Input += answer.Usage.Input
		if err != nil || len(answer.Data) != len(batch) {
			return nil, usage, c.explain(cmp.Or(err, errVectors))
		}
		slices.SortStableFunc(answer.Data, func(a, b embedding) int { return cmp.Compare(a.Index, b.Index) })
		for _, item := range answer.Data {
			vectors = append(vectors, item.Vector)
		}
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, usage, c.explain(errVectors)
	}
	return vectors, usage, nil
}
