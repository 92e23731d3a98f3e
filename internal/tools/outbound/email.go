package outbound

import (
	"context"
	"crypto/rand"
	"errors"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

const maxRecipients = 50

type email struct {
	from, to, cc  []*mail.Address
	subject, body string
}

func readEmail(arguments exactjson.Value) (*email, error) {
	m := &email{subject: strings.TrimSpace(lineBreaks.ReplaceAllString(arguments.Get("subject").Text, " ")), body: arguments.Get("body").Text}
	for field, list := range map[string]*[]*mail.Address{"from": &m.from, "to": &m.to, "cc": &m.cc} {
		var err error
		if *list, err = addresses(field, arguments.Get(field).Text); err != nil {
			return nil, err
		}
	}
	switch {
	case len(m.to) == 0 || len(m.to)+len(m.cc) > maxRecipients:
		return nil, fault.Field("to", "must name from 1 to %d recipients, cc among them", maxRecipients)
	case len(m.from) > 1:
		return nil, fault.Field("from", "must be one address")
	case m.subject == "" || len(m.subject) > 900:
		return nil, fault.Field("subject", "must be text of 1 to 900 bytes")
	case strings.TrimSpace(m.body) == "":
		return nil, fault.Field("body", "must not be empty")
	}
	return m, nil
}

func (m *email) Recipients() (all []string) {
	for _, address := range slices.Concat(m.to, m.cc) {
		all = append(all, strings.ToLower(address.Address))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (m *email) Facts() []actionlog.Fact {
	return facts("From", written(m.from), "To", written(m.to), "Cc", written(m.cc), "Subject", m.subject, actionlog.BodyFact, m.body)
}

func (m *email) send(ctx context.Context, s *Service, providers Providers) delivery {
	if providers.SMTPURL == "" {
		return noProvider("email")
	}
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := message.From(providers.MailFrom); len(m.from) > 0 {
		message.FromMailAddress(m.from[0])
	} else if err != nil {
		return failed("No sender's address is set. An admin can set one under Settings, Providers.")
	}
	message.ToMailAddress(m.to...)
	message.CcMailAddress(m.cc...)
	message.Subject(m.subject)
	message.SetBodyString(gomail.TypeTextPlain, m.body)
	// The library's own id would end in this machine's name, which is no business of the recipient's.
	sender := message.GetFrom()[0].Address
	message.SetMessageIDWithValue(rand.Text() + sender[strings.LastIndex(sender, "@"):])
	client, ended := s.mailer.dial(ctx, providers)
	if ended != nil {
		return *ended
	}
	defer client.Close()
	err := client.Send(message)
	refusal, _ := errors.AsType[*gomail.SendError](err)
	switch {
	case err == nil || message.IsDelivered():
		return delivered(message.GetMessageID())
	case refusal == nil, refusal.ErrorCode() == 0 && refusal.Reason == gomail.ErrSMTPDataClose:
		return inDoubt("The mail server took the message and did not confirm it.")
	case refusal.ErrorCode() >= 500:
		return failed("The mail server refused the message: %v", err)
	}
	return retry("The mail server did not take the message: %v", err)
}

var lineBreaks = regexp.MustCompile(`\s*[\r\n\v\f\x{85}\x{2028}\x{2029}]\s*`)

// addresses reads a list of email addresses, with commas or semicolons between them.
func addresses(field, text string) ([]*mail.Address, error) {
	if text = strings.Trim(text, " ,;"); text == "" {
		return nil, nil
	}
	list, err := mail.ParseAddressList(text)
	if err != nil {
		list, err = mail.ParseAddressList(strings.ReplaceAll(text, ";", ","))
	}
	// An address that needs quotes could hide another inside, where a person would misread it.
	odd := func(a *mail.Address) bool {
		return strings.Count(a.Address, "@") != 1 || strings.ContainsAny(a.Address, ` "<>,;%!`) || lineBreaks.MatchString(a.Name)
	}
	if err != nil || lineBreaks.MatchString(text) || slices.ContainsFunc(list, odd) {
		return nil, fault.Field(field, "must be email addresses on one line, with commas between them, not %s", fault.Quote(text))
	}
	return list, nil
}

func written(list []*mail.Address) string {
	texts := make([]string, len(list))
	for i, address := range list {
		texts[i] = address.Address
		if address.Name != "" {
			texts[i] = address.Name + " <" + address.Address + ">"
		}
	}
	return strings.Join(texts, ", ")
}
