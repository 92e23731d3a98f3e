package secrets

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"remit/internal/platform/exactjson"
)

const maxReply = 1 << 20

// LeftOut is the member of a reply that says why it has no body.
const LeftOut = "body_left_out"

// ReadReply reads what a service has answered: its status, and its body as JSON or else as a string, without the secrets
// that it was sent.
func ReadReply(response *http.Response, used []string) exactjson.Value {
	result := exactjson.Value{}.With("status", exactjson.Integer(response.StatusCode))
	raw, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil || len(raw) > maxReply {
		// Part of a reply could end in part of a secret.
		return result.With("body", exactjson.Value{}).With(LeftOut, exactjson.Text("The reply broke off or passed the limit of 1 MiB, so it is left out."))
	}
	reply, err := exactjson.Parse(raw)
	if err != nil {
		reply = exactjson.Text(string(raw))
	}
	return result.With("body", Scrub(reply, used))
}

// Scrubber replaces each of the values, however a reply is likely to spell them.
func Scrubber(values []string) *strings.Replacer {
	var spellings []string
	for _, value := range values {
		plain := exactjson.Text(value).String()
		guarded, _ := json.Marshal(value) // a string cannot fail
		spellings = append(spellings, value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
			InURL(value), base64.RawStdEncoding.EncodeToString([]byte(value)),
			base64.StdEncoding.EncodeToString([]byte(value)),
			plain[1:len(plain)-1], string(guarded[1:len(guarded)-1]))
	}
	// A short secret inside a longer one must not be replaced first, or the rest of the longer would show.
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "[secret]")
	}
	return strings.NewReplacer(pairs...)
}

// Scrub takes the used values out of a reply. It works on parsed JSON, so that no escape can hide a secret.
func Scrub(value exactjson.Value, used []string) exactjson.Value {
	if len(used) == 0 {
		return value
	}
	clean := Scrubber(used)
	var walk func(*exactjson.Value)
	walk = func(v *exactjson.Value) {
		if text := clean.Replace(v.Text); text != v.Text {
			v.Kind, v.Text = exactjson.String, text
		}
		v.Key = clean.Replace(v.Key)
		for i := range v.Items {
			walk(&v.Items[i])
		}
	}
	walk(&value)
	return value
}
