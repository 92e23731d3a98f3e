package llm

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// maxStreamBytes is more than maxReplyBytes because each token comes in an envelope of its own.
const maxStreamBytes = 4 * maxReplyBytes

// readAnswer gives a response to a reader. Some servers answer whole though they were asked to stream.
func readAnswer(response *http.Response, into reader, hear func(string)) error {
	if !streamed(response) {
		body, err := readBody(response)
		if err != nil {
			return err
		}
		if failure := failureIn(body); failure != nil {
			return failure
		}
		return into.whole(body)
	}
	heard := 0
	return eachEvent(response.Body, func(data []byte) error {
		if failure := failureIn(data); failure != nil {
			return failure
		}
		err := into.event(data)
		if text := into.text(); hear != nil && len(text) > heard {
			heard = len(text)
			hear(text)
		}
		return err
	})
}

// errEnd is how a reader says that an event was the last.
var errEnd = errors.New("the end of the stream")

// eachEvent passes on the data of each server-sent event, until the last.
func eachEvent(body io.Reader, take func(data []byte) error) error {
	limited := &io.LimitedReader{R: body, N: maxStreamBytes}
	// The line breaks end an event that the server did not.
	lines := bufio.NewScanner(io.MultiReader(limited, strings.NewReader("\n\n")))
	lines.Buffer(nil, maxReplyBytes)
	var data []byte
	for lines.Scan() {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, more...), '\n')
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		if limited.N == 0 {
			return errTooLarge
		}
		if data = bytes.TrimSpace(data); len(data) > 0 {
			if err := take(data); errors.Is(err, errEnd) {
				return nil
			} else if err != nil {
				return err
			}
		}
		data = nil
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return lines.Err()
}

// decode is json.Unmarshal that leaves numbers as they came.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// pieces is a text that a stream sends bit by bit.
type pieces struct{ strings.Builder }

func (p *pieces) MarshalJSON() ([]byte, error) { return json.Marshal(p.String()) }

// textOf returns a member of an object as text, or "" if it is none.
func textOf(member any) string {
	if grown, ok := member.(*pieces); ok {
		return grown.String()
	}
	text, _ := member.(string)
	return text
}

// growing names the texts that come in pieces. Any other is sent whole, perhaps again and again.
var growing = []string{"content", "refusal", "arguments", "text", "summary", "thinking", "partial_json", "reasoning", "reasoning_content", "reasoning_text"}

// merge adds a stream's delta to what has come so far. It keeps fields that it does not know.
func merge(sum, delta object) {
	for key, value := range delta {
		switch value := value.(type) {
		case string:
			if slices.Contains(growing, key) {
				grown, ok := sum[key].(*pieces)
				if !ok {
					grown = &pieces{}
					sum[key] = grown
				}
				grown.WriteString(value)
			} else if value != "" || sum[key] == nil {
				sum[key] = value
			}
		case object:
			inner, ok := sum[key].(object)
			if !ok {
				inner = object{}
				sum[key] = inner
			}
			merge(inner, value)
		case []any:
			list, _ := sum[key].([]any)
			sum[key] = mergeList(list, value)
		default:
			if value != nil || sum[key] == nil {
				sum[key] = value
			}
		}
	}
}

// mergeList adds each delta to the item that it continues, or else as a new one. Gemini sends each call whole, with no
// index or with the same for all.
func mergeList(list, deltas []any) []any {
	if list == nil {
		list = []any{}
	}
	for _, item := range deltas {
		delta, ok := item.(object)
		if !ok {
			list = append(list, item)
			continue
		}
		var sum object
		index, indexed := delta["index"].(json.Number)
		for i := len(list) - 1; indexed && i >= 0 && sum == nil; i-- {
			if earlier, _ := list[i].(object); earlier["index"] == index {
				sum = earlier
			}
		}
		differs := func(key string) bool {
			return textOf(delta[key]) != "" && textOf(sum[key]) != "" && textOf(delta[key]) != textOf(sum[key])
		}
		if sum == nil || differs("id") || differs("type") {
			sum = object{}
			list = append(list, sum)
		}
		merge(sum, delta)
	}
	return list
}
