package outbound

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

var slackChannel = regexp.MustCompile(`^[#@]?[\pL\d][\pL\d._-]*$`)

type slackMessage struct {
	channel, text, thread string
	blocks                exactjson.Value
}

func readSlack(arguments exactjson.Value) (*slackMessage, error) {
	m := &slackMessage{strings.TrimSpace(arguments.Get("channel").Text), arguments.Get("text").Text, arguments.Get("thread_ts").Text, arguments.Get("blocks")}
	switch {
	case !slackChannel.MatchString(m.channel) || utf8.RuneCountInString(strings.TrimLeft(m.channel, "#@")) > 80:
		return nil, fault.Field("channel", "must be a channel such as #wins, or the id of a channel or a user, not %s", fault.Quote(m.channel))
	case strings.TrimSpace(m.text) == "" && !m.blocks.Given():
		return nil, fault.Field("text", "give text, blocks or both")
	case len(m.text) > 40_000:
		return nil, fault.Field("text", "passes Slack's limit of 40,000 characters")
	}
	return m, nil
}

func (m *slackMessage) Recipients() []string { return []string{strings.ToLower(m.channel)} }

func (m *slackMessage) Facts() []actionlog.Fact {
	blocks := ""
	if m.blocks.Given() {
		blocks = m.blocks.String()
	}
	return facts("To", m.channel, "In the thread", m.thread, actionlog.BodyFact, m.text, "Blocks", blocks)
}

func (m *slackMessage) send(ctx context.Context, _ *Service, providers Providers) delivery {
	if providers.SlackToken == "" {
		return noProvider("Slack")
	}
	form := url.Values{"channel": {m.channel}, "text": {asText(m.text)}, "unfurl_links": {"false"}}
	if m.blocks.Given() {
		form.Set("blocks", plainBlocks(m.blocks).String())
	}
	if m.thread != "" {
		form.Set("thread_ts", m.thread)
	}
	status, body, ended := postForm(ctx, "Slack", providers.SlackAPI()+"chat.postMessage", "Bearer "+providers.SlackToken, form)
	if ended != nil {
		return *ended
	}
	// Slack answers its errors with status 200.
	switch code := body.Get("error").Text; {
	case body.Get("ok").Text == "true":
		return delivered(body.Get("ts").Text)
	case code == "ratelimited", code == "rate_limited", code == "service_unavailable":
		return retry("Slack answered %s.", code)
	case code == "internal_error", code == "fatal_error", code == "" && status < 300:
		return inDoubt("Slack answered " + cmp.Or(code, "in a way that cannot be read") + ".")
	default:
		return failed("Slack refused the message: %s (status %d).", fault.Shorten(code, 200), status)
	}
}
