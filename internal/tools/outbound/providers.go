package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/mail"
	"net/url"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// providersSecret holds what admins have set, encrypted as a whole since most of it is credentials.
const providersSecret = "outbound.providers"

// Providers says how messages leave, and in whose name. Its JSON is a stored format.
type Providers struct {
	SMTPURL       string `json:"smtp_url,omitempty"`
	MailFrom      string `json:"mail_from,omitempty"`
	SlackToken    string `json:"slack_token,omitempty"`
	SlackAppToken string `json:"slack_app_token,omitempty"`
	SlackURL      string `json:"slack_url,omitempty"`
	TwilioSID     string `json:"twilio_sid,omitempty"`
	TwilioToken   string `json:"twilio_token,omitempty"`
	TwilioFrom    string `json:"twilio_from,omitempty"`
	TwilioURL     string `json:"twilio_url,omitempty"`
	OrgName       string `json:"org_name,omitempty"`
	OrgDomain     string `json:"org_domain,omitempty"`

	// With SMTPTokenURL, mail is sent by XOAUTH2, with tokens that these client credentials get there.
	SMTPTokenURL     string `json:"smtp_token_url,omitempty"`
	SMTPClientID     string `json:"smtp_client_id,omitempty"`
	SMTPClientSecret string `json:"smtp_client_secret,omitempty"`
	SMTPScope        string `json:"smtp_scope,omitempty"`
}

// Fields gives each setting by its name.
func (p *Providers) Fields() map[string]*string {
	return map[string]*string{
		"smtp_url": &p.SMTPURL, "mail_from": &p.MailFrom, "slack_token": &p.SlackToken, "slack_url": &p.SlackURL, "twilio_sid": &p.TwilioSID,
		"twilio_token": &p.TwilioToken, "twilio_from": &p.TwilioFrom, "twilio_url": &p.TwilioURL, "org_name": &p.OrgName, "org_domain": &p.OrgDomain,
		"slack_app_token": &p.SlackAppToken, "smtp_token_url": &p.SMTPTokenURL, "smtp_client_id": &p.SMTPClientID,
		"smtp_client_secret": &p.SMTPClientSecret, "smtp_scope": &p.SMTPScope,
	}
}

// SlackAPI is the address to which the name of one of Slack's methods is added.
func (p Providers) SlackAPI() string {
	return strings.TrimSuffix(cmp.Or(p.SlackURL, "https://slack.com/api"), "/") + "/"
}

// Check refuses settings that cannot work.
func (p Providers) Check() error {
	var problems fault.Problems
	p.checkMail(&problems)
	if _, err := mail.ParseAddress(p.MailFrom); err != nil && p.MailFrom != "" {
		problems.Add("mail_from", "must be an email address")
	}
	for name, address := range map[string]string{"slack_url": p.SlackURL, "twilio_url": p.TwilioURL} {
		if parsed, err := url.Parse(address); address != "" && (err != nil || parsed.Host == "") {
			problems.Add(name, "must be an address such as https://example.com")
		}
	}
	if p.TwilioSID != "" && (p.TwilioToken == "" || p.TwilioFrom == "") {
		problems.Add("twilio_sid", "needs its token, and the number to send from")
	}
	return problems.Err()
}

// Fixed returns what the server's variables set, which overrides what admins do.
func (s *Service) Fixed() Providers { return s.fixed }

func (s *Service) stored(ctx context.Context, db database.Querier) (stored Providers, err error) {
	text, err := s.secrets.Get(ctx, db, providersSecret)
	if errors.Is(err, secrets.ErrNotSet) {
		return stored, nil
	} else if err != nil {
		return stored, err
	}
	err = json.Unmarshal([]byte(text), &stored)
	return stored, err
}

// Providers returns the settings in force.
func (s *Service) Providers(ctx context.Context, db database.Querier) (Providers, error) {
	providers, err := s.stored(ctx, db)
	return s.inForce(providers), err
}

func (s *Service) inForce(providers Providers) Providers {
	fields := providers.Fields()
	for name, fixed := range s.fixed.Fields() {
		if *fixed != "" {
			*fields[name] = *fixed
		}
	}
	return providers
}

// changed returns the stored settings with the named ones changed, unless that cannot work or is unsafe.
func (s *Service) changed(ctx context.Context, db database.Querier, values map[string]string) (Providers, error) {
	before, err := s.stored(ctx, db)
	after := before
	for name, value := range values {
		*after.Fields()[name] = value
	}
	return after, cmp.Or(err, s.inForce(after).Check(), s.checkMoves(s.inForce(before), s.inForce(after), values))
}

// Test sends a message with the settings that SetProviders would leave, and stores nothing.
func (s *Service) Test(ctx context.Context, values map[string]string, tool, to string) error {
	providers, err := s.changed(ctx, s.db.Pool, values)
	if err != nil {
		return err
	}
	return s.sendBy(ctx, s.inForce(providers), tool, to, "A test from Remit", "This is a test from Remit. The settings work.")
}

// SetProviders changes the named settings. An empty value removes one.
func (s *Service) SetProviders(ctx context.Context, actor audit.Actor, what string, values map[string]string) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		providers, err := s.changed(ctx, tx, values)
		if err != nil {
			return err
		}
		text, _ := json.Marshal(providers) // strings cannot fail
		if err := s.secrets.Put(ctx, tx, providersSecret, string(text)); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "provider.set", Summary: "change the settings for " + what})
	})
}
