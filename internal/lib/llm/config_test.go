package llm

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"remit/internal/platform/fault"
)

func TestCheck(t *testing.T) {
	for config, want := range map[Config]string{
		{Provider: Anthropic, Model: "m", Key: "k"}:                           "",
		{Provider: OpenAI, Model: "m", URL: "http://localhost:11434"}:         "",
		{Provider: "other", Model: " "}:                                       "key model provider",
		{Provider: OpenAI, Model: "m", URL: "localhost:11434"}:                "url",
		{Provider: OpenAI, Model: "m", URL: "http://"}:                        "url",
		{Provider: OpenAI, Model: "m", URL: "http://me:secret@localhost"}:     "url",
		{Provider: OpenAI, Model: "m", URL: "http://localhost/v1?key=secret"}: "url",
		{Provider: OpenAI, Model: "m", Key: "secret\n"}:                       "key",
		{Provider: Anthropic, Model: "m", Key: "k", EmbeddingModel: "e"}:      "embedding_model",
	} {
		got := ""
		if _, err := New(config); err != nil {
			got = strings.Join(slices.Sorted(maps.Keys(fault.From(err).Fields)), " ")
			if strings.Contains(err.Error(), "secret") {
				t.Errorf("%v repeats a secret", err)
			}
		}
		if got != want {
			t.Errorf("%+v: fields at fault are %q, want %q", config, got, want)
		}
	}
}

func TestBaseURL(t *testing.T) {
	for config, want := range map[Config]string{
		{Provider: Anthropic}:                    "https://api.anthropic.com/v1",
		{Provider: OpenAI}:                       "https://api.openai.com/v1",
		{URL: "http://localhost:8080"}:           "http://localhost:8080/v1",
		{URL: "http://localhost:8080/"}:          "http://localhost:8080/v1",
		{URL: "http://localhost:8080/v1/"}:       "http://localhost:8080/v1",
		{URL: "http://v100.test/proxy"}:          "http://v100.test/proxy/v1",
		{URL: "https://llm.test/v1beta/openai/"}: "https://llm.test/v1beta/openai",
	} {
		if got := config.baseURL(); got != want {
			t.Errorf("%+v: got %s, want %s", config, got, want)
		}
	}
}
