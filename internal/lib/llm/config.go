package llm

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"remit/internal/platform/fault"
)

// The wire formats that a provider may speak.
const (
	Anthropic = "anthropic"
	// OpenAI is its own service, through the Responses API, or any server with Chat Completions, such as Ollama.
	OpenAI = "openai"
	// Responses is OpenAI's Responses API at any address.
	Responses = "openai-responses"
)

// The bounds of Config.MaxTokens, and what it is if it is not set.
const (
	DefaultMaxTokens = 8192
	leastMaxTokens   = 256
	mostMaxTokens    = 1_000_000
)

const openAIURL = "https://api.openai.com/v1"

// Config says which model to ask, and where.
type Config struct {
	Provider       string
	Model          string
	URL            string // empty for the provider's own service
	Key            string // a server at URL may need none
	EmbeddingModel string // optional, and OpenAI-compatible only
	MaxTokens      int    // optional: the most that one reply may hold, the model's reasoning included
}

var (
	headerToken = regexp.MustCompile(`^[!-~]*$`)
	apiVersion  = regexp.MustCompile(`/v\d`)
)

// Check reports every field at fault, as provider, model, url, key, embedding_model or max_tokens.
func (c Config) Check() error {
	var problems fault.Problems
	if c.Provider != Anthropic && c.Provider != OpenAI && c.Provider != Responses {
		problems.Add("provider", "must be %s, %s or %s", Anthropic, OpenAI, Responses)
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
	if limit := c.outputLimit(); limit < leastMaxTokens || limit > mostMaxTokens {
		problems.Add("max_tokens", "must be a whole number from 256 to 1,000,000")
	}
	return problems.Err()
}

func (c Config) outputLimit() int { return cmp.Or(c.MaxTokens, DefaultMaxTokens) }

// baseURL is the address up to and including the API's version, for a Config that passed Check.
func (c Config) baseURL() string {
	if c.URL == "" {
		if c.Provider == Anthropic {
			return "https://api.anthropic.com/v1"
		}
		return openAIURL
	}
	base := strings.TrimRight(c.URL, "/")
	if address, err := url.Parse(base); err == nil && apiVersion.MatchString(address.Path) {
		return base
	}
	return base + "/v1"
}
