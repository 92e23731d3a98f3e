// Package outbound sends what has been cleared to leave: email by SMTP, Slack by its Web API, SMS by Twilio, and
// requests by HTTP. Each is a job, sends at most once, and says so when it cannot know whether it did.
package outbound

import (
	"context"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Message is the arguments of an outbound tool, understood.
type Message interface {
	// Recipients are written as package policy wants them.
	Recipients() []string
	// Facts show the message as it would be sent.
	Facts() []actionlog.Fact
	send(ctx context.Context, s *Service, providers Providers) delivery
}

// Read checks what a tool's schema cannot. action gives the tool, and the bindings that count.
func Read(app *catalog.App, action *models.Action, arguments exactjson.Value) (Message, error) {
	switch action.Tool {
	case catalog.SendEmail:
		return readEmail(arguments)
	case catalog.SendSlack:
		return readSlack(arguments)
	case catalog.SendSMS:
		return readSMS(arguments)
	}
	return readRequest(app, action, arguments)
}

// CheckRecipients refuses a message to someone whom the app, or the playbook that makes it, bars.
func CheckRecipients(ctx context.Context, session tables.Session, access *policy.Access, recipients []string) error {
	all := []catalog.Bars{access.App.Outbound.Bars}
	if access.Playbook != nil {
		all = append(all, access.Playbook.Guardrails.Bars)
	}
	var spellings []string
	for _, recipient := range recipients {
		spellings = append(spellings, policy.Spellings(recipient)...)
	}
	for _, bars := range all {
		for _, recipient := range recipients {
			if len(bars.AllowedRecipients) > 0 && !policy.Matches(bars.AllowedRecipients, recipient) {
				return fault.New(fault.Forbidden, "%s is not among the allowed recipients. Nothing was sent.", recipient)
			}
		}
		for _, column := range bars.ExcludeRecipientsIn {
			barred, err := session.Listed(ctx, access.Authority(), column, spellings)
			if err != nil {
				return err
			}
			if len(barred) > 0 {
				return fault.New(fault.Forbidden, "%s must not be contacted. Nothing was sent.", barred[0])
			}
		}
	}
	return nil
}

func facts(pairs ...string) (all []actionlog.Fact) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all = append(all, actionlog.Fact{Label: pair[0], Text: pair[1]})
		}
	}
	return all
}
