package outbound

import (
	"strings"

	"remit/internal/platform/fault"
)

// checkMoves refuses a change by which a credential would go to a new address, unless it is entered again with it. An
// admin cannot read a credential, and must not get one by pointing Remit at a server of their own. The mail password
// is part of its server's address, so it never outlasts that.
func (s *Service) checkMoves(before, after Providers, entered map[string]string) error {
	var problems fault.Problems
	for _, route := range []struct{ credential, address string }{
		{"smtp_client_secret", "smtp_token_url"},
		{"smtp_client_secret", "smtp_url"}, // which gets the secret's tokens
		{"slack_token", "slack_url"},
		{"slack_app_token", "slack_url"},
		{"twilio_token", "twilio_url"},
	} {
		switch to := after.destination(route.address); {
		case to == "" || to == before.destination(route.address) || *after.Fields()[route.credential] == "":
		case *s.fixed.Fields()[route.credential] != "":
			problems.Add(route.address, "must be set by REMIT_%s, since REMIT_%s would be sent there", strings.ToUpper(route.address), strings.ToUpper(route.credential))
		case entered[route.credential] == "":
			problems.Add(route.credential, "must be entered again, since the address has changed")
		}
	}
	return problems.Err()
}

// destination is where a setting has a credential sent. It is empty for nowhere, and for the provider's own address.
func (p Providers) destination(name string) string {
	if name != "smtp_url" {
		return *p.Fields()[name]
	} else if server, err := readSMTPURL(p.SMTPURL); err == nil && p.SMTPTokenURL != "" {
		return server.Host
	}
	return ""
}
