package llmtest

import (
	"net/http"
	"sync/atomic"

	"remit/internal/lib/llm"
)

// Answer is what the model says next.
type Answer struct {
	Text string
	// Thought is its reasoning, which a service that has any shows, hides or signs in its own way.
	Thought string
	// Calls with no ID are given one. Arguments may be malformed.
	Calls []llm.ToolCall
	// Truncated ends the answer at the limit of tokens, and Filtered at the filter of content.
	Truncated, Filtered bool
	Usage               llm.Usage // if zero, 10 in and 5 out
	// Midway, if set, is called when half of Text has been streamed.
	Midway func()

	// Status, if set, fails the request, with Text as the provider's message.
	Status int
	// RetryAfter is the header sent with Status. "0" makes the client retry at once.
	RetryAfter string
}

// Call returns an answer that calls one tool.
func Call(name, arguments string) Answer {
	return Answer{Calls: []llm.ToolCall{{Name: name, Arguments: arguments}}}
}

// Script returns a model that gives the answers in turn, and refuses any request after the last.
func Script(answers ...Answer) func(llm.Request) Answer {
	var asked atomic.Int64
	return func(llm.Request) Answer {
		if n := int(asked.Add(1)); n <= len(answers) {
			return answers[n-1]
		}
		return Answer{Status: http.StatusBadRequest, Text: "the script has no more answers"}
	}
}

// Fit is a model that passes llm.Client.Probe.
func Fit(request llm.Request) Answer {
	if results := request.Messages[len(request.Messages)-1].Results; len(results) > 0 {
		return Answer{Text: "It is " + results[0].Content}
	}
	return Call(request.Tools[0].Name, `{"values": {"desk": "front"}}`)
}

// ending picks a format's word for how an answer ends.
func (a Answer) ending(whole, calling, truncated, filtered string) string {
	switch {
	case a.Filtered:
		return filtered
	case a.Truncated:
		return truncated
	case len(a.Calls) > 0:
		return calling
	}
	return whole
}

// halves splits a text in two, as a stream might.
func halves(text string) (first, second string) {
	runes := []rune(text)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}
