package llm

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Ollama cuts a prompt that passes its context and answers as if it had read it all. Its compatible API can neither set
// the context nor report the cut, so the context is looked up, and such an answer is refused.

const (
	ollamaFingerprint = "fp_ollama"
	bytesPerToken     = 4
)

// ollamaContext returns how many tokens the loaded model reads, or 0 if the server does not say.
func (c *Client) ollamaContext(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var loaded struct {
		Models []struct {
			Name    string
			Context int `json:"context_length"`
		}
	}
	address := strings.TrimSuffix(c.config.baseURL(), "/v1") + "/api/ps"
	// A proxy need not pass this route on.
	_ = c.transport.send(ctx, http.MethodGet, address, nil, func(response *http.Response) error { return readJSON(response, &loaded) })
	for _, model := range loaded.Models {
		if strings.EqualFold(strings.TrimSuffix(model.Name, ":latest"), strings.TrimSuffix(c.config.Model, ":latest")) {
			return model.Context
		}
	}
	return 0
}

// checkContext refuses a reply for whose prompt the server had no room.
func checkContext(request Request, reply Reply) error {
	size := len(request.System)
	for _, tool := range request.Tools {
		size += len(tool.Description) + len(tool.Schema)
	}
	for _, message := range request.Messages {
		size += len(message.Text)
		for _, call := range message.Calls {
			size += len(call.Arguments)
		}
		for _, result := range message.Results {
			size += len(result.Content)
		}
	}
	if need := max(size/bytesPerToken, reply.Usage.Input) + reply.Usage.Output; reply.context > 0 && need >= reply.context {
		return shortContext(reply.context, need)
	}
	return nil
}

func shortContext(has, need int) error {
	return fmt.Errorf("it reads only %d tokens where about %d are needed, and drops the rest. Start Ollama with OLLAMA_CONTEXT_LENGTH=%d or more", has, need, max(64000, 2*need))
}
