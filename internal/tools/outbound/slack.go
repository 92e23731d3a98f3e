package outbound

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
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
	case strings.TrimSpace(m.text) == "" && len(m.blocks.Items) == 0:
		return nil, fault.Field("text", "give text, blocks or both")
	case utf8.RuneCountInString(asText(m.text)) > 40_000: // Slack would cut it short, and say that all is well
		return nil, fault.Field("text", "passes Slack's limit of 40,000 characters, counting <, > and & as they are escaped")
	}
	return m, checkBlocks(plainBlocks(m.blocks))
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
	form := url.Values{"channel": {m.channel}, "text": {asText(m.text)}, "unfurl_links": {"false"}, "unfurl_media": {"false"}}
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
	case slices.Contains([]string{"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required"}, code):
		return retry("Slack answered %s.", code)
	case code == "internal_error", code == "fatal_error", code == "" && status < 300:
		return inDoubt("Slack answered " + cmp.Or(code, "in a way that cannot be read") + ".")
	default:
		return failed("Slack refused the message: %s (status %d).%s", fault.Shorten(code, 200), status, slackAdvice(body))
	}
}

// slackAdvice says what to do about a refusal, or what more Slack has said of it.
func slackAdvice(refusal exactjson.Value) string {
	switch refusal.Get("error").Text {
	case "not_in_channel", "channel_not_found":
		return " Check the channel's name, and invite Remit's bot to it."
	case "missing_scope":
		return " Give the Slack app the scope " + fault.Shorten(cmp.Or(refusal.Get("needed").Text, "chat:write"), 100) + ", and install it again."
	case "not_authed", "invalid_auth", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return " Set a working bot token under Settings, Providers."
	}
	if details := refusal.Get("response_metadata").Get("messages").Strings(); len(details) > 0 {
		return " " + fault.Shorten(strings.Join(details, " "), 400)
	}
	return ""
}
