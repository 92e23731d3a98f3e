package llm

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// quirks are ways in which a server differs from the rest. They are learned from its refusals, never from a model's name.
type quirks uint32

const (
	onlyResponses quirks = 1 << iota
	// The old max_tokens is tried first, because a server that knows only that one ignores the other, while one that
	// wants the new name says so.
	renamedLimit
	noForcing
	noStreamOptions
	noStream
	noSummary
	noEncryption
	noCacheMarks
	wantsSignatures
	wantsReasoning
	noImages
	noOriginals

	// passing quirks may be the fault of one conversation, so they are not kept for others.
	passing = noImages | noOriginals
)

func (q quirks) has(quirk quirks) bool { return q&quirk != 0 }

// objections are the words, in lower case, by which a refusal shows a quirk.
var objections = []struct {
	quirk quirks
	words []string
}{
	{onlyResponses, []string{"v1/responses"}},
	{renamedLimit, []string{"use 'max_completion_tokens'"}},
	{noForcing, []string{"tool_choice"}},
	{noStreamOptions, []string{"stream_options"}},
	{noStream, []string{"verified to stream", "tools with stream"}},
	{noSummary, []string{"adaptive", "not support thinking", "reasoning summaries", "parameter: 'reasoning"}},
	{noEncryption, []string{"encrypted content is not supported"}},
	{noCacheMarks, []string{"cache_control", "prompt_cache_key"}},
	{wantsSignatures, []string{"missing a thought_signature", "missing a `thought_signature"}},
	{wantsReasoning, []string{"must be passed back", "missing `reasoning_content", "reasoning_content is missing"}},
	{noImages, []string{"image", "multimodal"}},
}

// remedyFor returns a quirk with which a refused request is worth sending again, or 0.
func remedyFor(err error, sent Request, known quirks) quirks {
	refusal, ok := errors.AsType[*statusError](err)
	// llama.cpp answers 500 to what it does not support.
	if !ok || !refusal.invalid() && refusal.status != http.StatusInternalServerError {
		return 0
	}
	for _, objection := range objections {
		if !known.has(objection.quirk) && refusal.mentions(objection.words...) {
			return objection.quirk
		}
	}
	// Reasoning may be bound to an account, or have expired, and some servers refuse fields that they sent themselves.
	if refusal.invalid() && slices.ContainsFunc(sent.Messages, func(m Message) bool { return m.Original != nil }) {
		return noOriginals
	}
	return 0
}

func (e *statusError) invalid() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusNotFound || e.status == http.StatusUnprocessableEntity
}

func (e *statusError) mentions(words ...string) bool {
	message := strings.ToLower(e.message)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
}
