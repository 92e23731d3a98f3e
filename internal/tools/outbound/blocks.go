package outbound

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"remit/internal/platform/exactjson"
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
