package chat

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/gate"
	"remit/internal/lib/llm"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// A provider's cache, and its reasoning in earlier turns, last only while the prompt grows at its end. So a new day is
// told there, and old results leave in rare, large steps.

const (
	// maxResults is how many bytes of tools' results a prompt holds.
	maxResults = 200 << 10
	// An image counts as imageWeight of them, or as its size over imageScale if that is more.
	imageWeight = 10 << 10
	imageScale  = 64
)

// filter reports whether the model may be told a call's outcome.
type filter func(llm.ToolCall, Outcome) bool

// within admits what was read under the same sight, by a tool that is still held. A sight covers only the tables.
func within(rights *gate.Rights) filter {
	tools := rights.Tools()
	holds := func(call llm.ToolCall) bool {
		name, arguments, err := tools.Unwrap(call.Name, []byte(call.Arguments))
		if err == nil {
			name, _, err = tools.Unfold(name, arguments)
		}
		return err == nil && tools.Get(name) != nil
	}
	return func(call llm.ToolCall, outcome Outcome) bool {
		return outcome.Sight == rights.Sight() && (outcome.Status == models.Refused || holds(call))
	}
}

// history is the thread as a provider takes it. It leaves out results that are old, or that shown refuses.
// newDay, if set, is told at the end.
func history(turns []Turn, shown filter, newDay string) (messages []llm.Message) {
	results := make([][]llm.ToolResult, len(turns))
	sizes := make([]int, len(turns))
	oldest, size := 0, 0
	for i, turn := range turns {
		results[i], sizes[i] = turn.results(shown)
		if size += sizes[i]; size <= maxResults || sizes[i] == 0 {
			continue
		}
		for ; oldest < i && size > maxResults/2; oldest++ {
			size -= sizes[oldest]
			results[oldest], _ = turns[oldest].results(func(llm.ToolCall, Outcome) bool { return false })
		}
	}
	tell := func(day string) {
		if day != "" {
			last := &messages[len(messages)-1]
			last.Text = strings.TrimSpace(last.Text + "\n\n(From Remit: today is now " + day + ".)")
		}
	}
	for i, turn := range turns {
		tell(turn.NewDay)
		messages = append(messages, turn.Message)
		if len(results[i]) > 0 {
			messages = append(messages, llm.Message{Role: llm.User, Results: results[i]})
		}
	}
	tell(newDay)
	return messages
}

// results returns what the model is told of a turn's calls, and its size. Together they fit in a prompt: the small
// ones stay whole, and the others share the rest.
func (t Turn) results(shown filter) (results []llm.ToolResult, size int) {
	var bySize []int
	for i, outcome := range t.Outcomes {
		result := llm.ToolResult{CallID: t.Calls[i].ID, IsError: outcome.Status != models.Executed}
		if outcome.Sight == "" || shown(t.Calls[i], outcome) {
			result.Content, result.Images = liftImages(outcome.Content, &size)
			bySize = append(bySize, i)
		} else {
			result.Content = fmt.Sprintf(`{"status":%q,"message":"The result is no longer at hand. Read again what you need."}`, outcome.Status)
		}
		results = append(results, result)
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return len(results[a].Content) - len(results[b].Content) })
	for done, i := range bySize {
		content, share := results[i].Content, (maxResults-size)/(len(bySize)-done)
		if size += min(len(content), share); len(content) > share {
			results[i].Content = fmt.Sprintf("%s\n(Cut here: this is only the first %d of the result's %d bytes. Do not take it for the whole. For the rest, ask for less at once.)",
				strings.ToValidUTF8(content[:share], ""), share, len(content))
		}
	}
	return results, size
}

// liftImages takes the pictures out of a tool server's result, and adds their weight to size. No other binary data is
// of use to a model as text, so that is left out.
func liftImages(content string, size *int) (_ string, images []llm.Image) {
	if !strings.Contains(content, `"mimeType"`) && !strings.Contains(content, `"blob"`) {
		return content, nil
	}
	envelope, _ := exactjson.Parse([]byte(content)) // what cannot be read has no blocks
	blocks, lifted := envelope.At("result", "content").Items, false
	for i, block := range blocks {
		path := map[string][]string{"image": {"data"}, "audio": {"data"}, "resource": {"resource", "blob"}}[block.Get("type").Text]
		if path == nil || !block.At(path...).Given() {
			continue
		}
		image, readable := llm.ReadImage(block.At(path...).Text)
		note := "(Left out: it is not a picture that a model takes, or there are too many.)"
		if weight := max(imageWeight, len(image.Base64)/imageScale); readable && *size+weight <= maxResults/2 {
			images, note = append(images, image), "(The picture is attached.)"
			*size += weight
		}
		blocks[i], lifted = block.WithAt(path, exactjson.Text(note)), true
	}
	if !lifted {
		return content, nil
	}
	return envelope.String(), images
}
