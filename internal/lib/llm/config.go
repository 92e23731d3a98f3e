package llm

import (
	"net/url"
	"regexp"
	"strings"

	"remit/internal/platform/fault"
)

// The wire formats that a provider may speak.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai" // and any server compatible with it, such as Ollama or llama.cpp
)

// Config says which model to ask, and where.
type Config struct {
	Provider       string
	Model          string
	URL            string // empty for the provider's own service
	Key            string // a server at URL may need none
	EmbeddingModel string // optional, and OpenAI-compatible only
}

var (
	headerToken = regexp.MustCompile(`^[!-~]*$`)
	apiVersion  = regexp.MustCompile(`/v\d`)
)

// Check reports every field at fault, as provider, model, url, key or embedding_model.
func (c Config) Check() error {
	var problems fault.Problems
	if c.Provider != Anthropic && c.Provider != OpenAI {
		problems.Add("provider", "must be %s or %s", Anthropic, OpenAI)
	}
	if strings.TrimSpace(c.Model) == "" {
		problems.Add("model", "is required")
	}
	switch address, err := url.Parse(c.URL); {
	case c.URL == "":
		if c.Key == "" {
			problems.Add("key", "is required for the provider's own service")
		}
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		problems.Add("url", "must be an http or https address, such as http://localhost:11434/v1")
	case address.User != nil || strings.ContainsAny(c.URL, "?#"):
		problems.Add("url", "must have no user name, password, query or fragment")
	}
	if !headerToken.MatchString(c.Key) {
		problems.Add("key", "must be ASCII with no spaces or line breaks")
	}
	if c.Provider == Anthropic && c.EmbeddingModel != "" {
		problems.Add("embedding_model", "needs an OpenAI-compatible provider")
	}
	return problems.Err()
}

// baseURL is the address up to and including the API's version, for a Config that passed Check.
func (c Config) baseURL() string {
	if c.URL == "" {
		if c.Provider == Anthropic {
			return "https://api.anthropic.com/v1"
		}
		return "https://api.openai.com/v1"
	}
	base := strings.TrimRight(c.URL, "/")
	if address, err := url.Parse(base); err == nil && apiVersion.MatchString(address.Path) {
		return base
	}
	return base + "/v1"
}
