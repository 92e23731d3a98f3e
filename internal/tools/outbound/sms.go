package outbound

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf16"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

var (
	phoneNumber      = regexp.MustCompile(`^\+[1-9]\d{6,14}$`)
	messagingService = regexp.MustCompile(`^MG[0-9a-fA-F]{32}$`)
)

type sms struct{ to, body string }

func readSMS(arguments exactjson.Value) (*sms, error) {
	given := arguments.Get("to").Text
	m := &sms{strings.NewReplacer("(0)", "", " ", "", "-", "", "(", "", ")", "", ".", "", "/", "").Replace(given), arguments.Get("body").Text}
	if rest, found := strings.CutPrefix(m.to, "00"); found {
		m.to = "+" + rest
	}
	switch {
	case !phoneNumber.MatchString(m.to):
		return nil, fault.Field("to", "must be a phone number with its country code, such as +4930123456, not %s", fault.Quote(given))
	case strings.TrimSpace(m.body) == "" || len(utf16.Encode([]rune(m.body))) > 1600:
		return nil, fault.Field("body", "must be text of 1 to 1,600 characters, of which an emoji takes two")
	}
	return m, nil
}

func (m *sms) Recipients() []string    { return []string{m.to} }
func (m *sms) Facts() []actionlog.Fact { return facts("To", m.to, actionlog.BodyFact, m.body) }

func (m *sms) send(ctx context.Context, _ *Service, providers Providers) delivery {
	if providers.TwilioSID == "" {
		return noProvider("SMS")
	}
	address := strings.TrimSuffix(cmp.Or(providers.TwilioURL, "https://api.twilio.com"), "/") + "/2010-04-01/Accounts/" + url.PathEscape(providers.TwilioSID) + "/Messages.json"
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte(providers.TwilioSID+":"+providers.TwilioToken))
	sender := "From"
	if messagingService.MatchString(providers.TwilioFrom) {
		sender = "MessagingServiceSid"
	}
	status, body, ended := postForm(ctx, "Twilio", address, login, url.Values{"To": {m.to}, sender: {providers.TwilioFrom}, "Body": {m.body}})
	switch state := body.Get("status").Text; {
	case ended != nil:
		return *ended
	case status == http.StatusUnauthorized:
		return failed("Twilio refused Remit's sign-in: %s. Check the account SID and the auth token under Settings, Providers.", fault.Shorten(body.Get("message").Text, 300))
	case status >= 300:
		return failed("Twilio refused the message: %s (status %d, code %s).", fault.Shorten(body.Get("message").Text, 300), status, body.Get("code").Text)
	case body.Get("sid").Text == "":
		return inDoubt("Twilio answered in a way that cannot be read.")
	case state == "failed", state == "undelivered":
		return failed("Twilio could not send the message: %s (code %s).", fault.Shorten(cmp.Or(body.Get("error_message").Text, state), 300), body.Get("error_code").Text)
	}
	return delivered(body.Get("sid").Text)
}
