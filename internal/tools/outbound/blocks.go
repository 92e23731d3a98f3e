package outbound

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// asText keeps Slack from reading <!channel> as a mention, or <a|b> as a link in disguise.
func asText(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

// plainBlocks does the same for Block Kit: a mention becomes text, and a link shows where it leads.
func plainBlocks(value exactjson.Value) exactjson.Value {
	text, address := value.Get("text"), value.Get("url").Text
	switch kind := value.Get("type").Text; {
	case kind == "mrkdwn":
		return value.With("text", exactjson.Text(asText(text.Text))).With("verbatim", exactjson.Boolean(true))
	case kind == "markdown":
		return value.With("text", exactjson.Text(strings.NewReplacer("](", "] (", "]:", "] :").Replace(asText(text.Text))))
	case kind == "broadcast", kind == "user", kind == "usergroup":
		whom := cmp.Or(value.Get("range").Text, value.Get("user_id").Text, value.Get("usergroup_id").Text)
		plain := exactjson.Value{Key: value.Key}
		return plain.With("type", exactjson.Text("text")).With("text", exactjson.Text("@"+whom))
	case address != "" && text.Kind == exactjson.String && text.Text != address:
		return value.With("text", exactjson.Text(text.Text+" ("+address+")"))
	case address != "" && text.Kind == exactjson.Object:
		// A button has no room for more than the host.
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			address = parsed.Host
		}
		value = value.With("text", text.With("text", exactjson.Text(text.Get("text").Text+" ("+address+")")))
	}
	value.Items = slices.Clone(value.Items)
	for i, item := range value.Items {
		value.Items[i] = plainBlocks(item)
	}
	return value
}

// checkBlocks holds blocks to the limits of Block Kit that a row's text can pass, so that nobody approves what Slack
// would refuse. All else about them is for Slack to judge.
func checkBlocks(blocks exactjson.Value) error {
	var problems fault.Problems
	limit := func(what string, count, most int) {
		if count > most {
			problems.Add("blocks", "Slack takes up to %d %s, not %d", most, what, count)
		}
	}
	length := func(object exactjson.Value) int { return utf8.RuneCountInString(object.Get("text").Text) }
	var markdown int
	var walk func(exactjson.Value)
	walk = func(value exactjson.Value) {
		switch value.Get("type").Text {
		case "mrkdwn", "plain_text":
			limit("characters in a text", length(value), 3000)
		case "header":
			limit("characters in a header", length(value.Get("text")), 150)
		case "button":
			limit("characters on a button, with the host that it leads to", length(value.Get("text")), 75)
		case "markdown":
			markdown += length(value)
		case "section":
			limit("fields in a section", len(value.Get("fields").Items), 10)
			for _, field := range value.Get("fields").Items {
				limit("characters in a field", length(field), 2000)
			}
		}
		for _, item := range value.Items {
			walk(item)
		}
	}
	walk(blocks)
	limit("blocks", len(blocks.Items), 50)
	limit("characters in markdown blocks", markdown, 12_000)
	return problems.Err()
}
