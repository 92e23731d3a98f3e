package llmtest

import (
	"errors"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
)

const maxEmbeddingInputs = 2048

// EmbedWith replaces the default embedding, in which texts are near when they share words. A nil vector fails the
// request.
func (s *Server) EmbedWith(embed func(text string) []float32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.embed = embed
}

// embeddings counts one token for each text.
func (s *Server) embeddings(w http.ResponseWriter, _ http.Header, body []byte) error {
	var request struct {
		Model string
		Input []string
	}
	if decodeStrictly(body, &request) != nil || len(request.Input) == 0 || len(request.Input) > maxEmbeddingInputs || slices.Contains(request.Input, "") {
		return errors.New("input: must be 1 to 2048 texts, none of them empty")
	}
	s.mu.Lock()
	embed := s.embed
	s.mu.Unlock()
	var data []object
	for i, text := range request.Input {
		vector := embed(text)
		if vector == nil {
			return errors.New("input: cannot be embedded")
		}
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
	}
	usage := object{"prompt_tokens": len(data), "total_tokens": len(data)}
	respond(w, http.StatusOK, object{"object": "list", "model": EmbeddingModel, "data": data, "usage": usage})
	return nil
}

func wordVector(text string) []float32 {
	const dimensions = 64
	vector := make([]float32, dimensions)
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
	}
	return vector
}
