package discovery

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"remit/internal/lib/capability"
	"remit/internal/org/provider"
	"remit/internal/platform/fault"
)

const (
	embedTimeout = 10 * time.Second
	embedBatch   = 64
	// maxKnown bounds the memory that old descriptions can hold.
	maxKnown = 10_000
)

// embeddings remembers the vectors of tools' descriptions.
type embeddings struct {
	models *provider.Models
	logger *slog.Logger

	mu    sync.Mutex
	known map[[sha256.Size]byte][]float32
}

// similarity returns each document's cosine to the query, and the tokens that took. It is nil with no embeddings model,
// or one that fails: the search by words needs neither.
func (e *embeddings) similarity(ctx context.Context, query string, documents []capability.Document) (cosines []float32, tokens int) {
	choice, err := e.models.Choice(ctx)
	if err == nil && choice.EmbeddingModel != "" && len(documents) > 0 {
		ctx, cancel := context.WithTimeout(ctx, embedTimeout)
		defer cancel()
		cosines, tokens, err = e.compare(ctx, choice.URL+" "+choice.EmbeddingModel, query, documents)
	}
	if err != nil {
		e.logger.WarnContext(ctx, "searching for tools without embeddings", "error", err)
	}
	return cosines, tokens
}

func (e *embeddings) compare(ctx context.Context, model, query string, documents []capability.Document) (_ []float32, tokens int, _ error) {
	client, err := e.models.Client(ctx)
	if err != nil {
		return nil, 0, err
	}
	texts := []string{query}
	for _, document := range documents {
		texts = append(texts, fault.Shorten(document.Title+". "+document.Description, 2000))
	}
	key := func(i int) [sha256.Size]byte { return sha256.Sum256([]byte(model + "\n" + texts[i])) }
	vectors := make([][]float32, len(texts))
	var missing []int
	e.mu.Lock()
	for i := range texts {
		if vectors[i] = e.known[key(i)]; vectors[i] == nil {
			missing = append(missing, i)
		}
	}
	e.mu.Unlock()
	for batch := range slices.Chunk(missing, embedBatch) {
		var asked []string
		for _, i := range batch {
			asked = append(asked, texts[i])
		}
		answered, usage, err := client.Embed(ctx, asked)
		tokens += usage.Input
		if err != nil {
			return nil, tokens, err
		}
		for j, i := range batch {
			vectors[i] = answered[j]
			if i > 0 {
				e.remember(key(i), answered[j])
			}
		}
	}
	cosines := make([]float32, len(documents))
	for i := range documents {
		cosines[i] = cosine(vectors[0], vectors[i+1])
	}
	return cosines, tokens, nil
}

func (e *embeddings) remember(key [sha256.Size]byte, vector []float32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.known) == maxKnown {
		clear(e.known)
	}
	e.known[key] = vector
}

func cosine(a, b []float32) float32 {
	var dot, aa, bb float32
	for i := range min(len(a), len(b)) {
		dot, aa, bb = dot+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
	}
	if aa == 0 || bb == 0 {
		return 0
	}
	return dot / float32(math.Sqrt(float64(aa)*float64(bb)))
}
