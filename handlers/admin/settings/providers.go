package settings

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/internal/work/slackbot"
	views "remit/views/admin"
	"remit/views/ui"
)

const providersPath = "/settings/providers"

// providerForm is one form of the page. A setting's kind is Password if it is never shown again.
type providerForm struct {
	name, title, tool, testTo string
	settings                  []ui.Field
}

func providerForms() []providerForm {
	return []providerForm{
		{"email", "Email", catalog.SendEmail, "Address for a test", []ui.Field{
			{Kind: ui.Password, Name: "smtp_url", Label: "SMTP server", Hint: "smtp://user:password@host:587, or smtps://… TLS is required, except on loopback."},
			{Kind: ui.Text, Name: "mail_from", Label: "Sender"},
			{Kind: ui.Text, Name: "smtp_token_url", Label: "OAuth token address", Hint: "Only for XOAUTH2, which Microsoft 365 needs. The SMTP server's user is then the mailbox, with no password."},
			{Kind: ui.Text, Name: "smtp_client_id", Label: "OAuth client id"},
			{Kind: ui.Password, Name: "smtp_client_secret", Label: "OAuth client secret"},
			{Kind: ui.Text, Name: "smtp_scope", Label: "OAuth scope", Hint: "Leave it empty for Microsoft 365's."},
		}},
		{"slack", "Slack", catalog.SendSlack, "Channel for a test", []ui.Field{
			{Kind: ui.Password, Name: "slack_token", Label: "Bot token", Hint: "It needs the scope chat:write and, for deciding from Slack, im:write, im:history, users:read and users:read.email."},
			{Kind: ui.Password, Name: "slack_app_token", Label: "App-level token", Hint: "With the scope connections:write, it lets people decide from Slack."},
			{Kind: ui.Text, Name: "slack_url", Label: "API address", Hint: "Leave it empty for Slack's own."},
		}},
		{"sms", "SMS", catalog.SendSMS, "Number for a test", []ui.Field{
			{Kind: ui.Text, Name: "twilio_sid", Label: "Twilio account SID"},
			{Kind: ui.Password, Name: "twilio_token", Label: "Auth token"},
			{Kind: ui.Text, Name: "twilio_from", Label: "Number to send from", Hint: "Or the SID of a Messaging Service."},
			{Kind: ui.Text, Name: "twilio_url", Label: "API address", Hint: "Leave it empty for Twilio's own."},
		}},
		{"organization", "Organization", "", "", []ui.Field{
			{Kind: ui.Text, Name: "org_name", Label: "Name", Hint: "org.name in playbooks."},
			{Kind: ui.Text, Name: "org_domain", Label: "Domain", Hint: "org.domain in playbooks."},
		}},
	}
}

// values are those that the form may show.
func (f providerForm) values(providers outbound.Providers) url.Values {
	values := url.Values{}
	for _, setting := range f.settings {
		if setting.Kind != ui.Password {
			values.Set(setting.Name, *providers.Fields()[setting.Name])
		}
	}
	return values
}

func (h Handler) ProviderList(c echo.Context) error {
	providers, err := h.Outbound.Providers(c.Request().Context(), h.DB.Pool)
	if err != nil {
		return err
	}
	slack, err := h.Slack.Status(c.Request().Context())
	if err != nil {
		return err
	}
	current := providers.Fields()
	fixed := new(h.Outbound.Fixed()).Fields()
	var forms []views.ProviderForm
	for _, spec := range providerForms() {
		form := views.ProviderForm{Form: page.Editor(c, providersPath+"/"+spec.name, spec.values(providers)), Title: spec.title, TestTo: spec.testTo}
		if spec.tool == catalog.SendSlack && slack != nil {
			form.State, form.Problems = slackState(slack), slack.Problems
		}
		for _, setting := range spec.settings {
			field := form.Field(setting.Kind, setting.Name, setting.Label)
			field.Hint = setting.Hint
			if setting.Kind == ui.Password && *current[setting.Name] != "" {
				field.Hint += " One is stored; left empty, it stays."
			}
			if *fixed[setting.Name] != "" {
				form.Fixed = append(form.Fixed, "REMIT_"+strings.ToUpper(setting.Name))
			} else {
				form.Fields = append(form.Fields, field)
			}
		}
		forms = append(forms, form)
	}
	return h.Show(c, views.Providers(forms))
}

func slackState(status *slackbot.Status) string {
	state := "not connected"
	if status.Connected {
		state = "connected"
	}
	return fmt.Sprintf("Deciding from Slack: %s. People who have opted in: %d.", state, status.People)
}

func (h Handler) SaveProvider(c echo.Context) error {
	i := slices.IndexFunc(providerForms(), func(form providerForm) bool { return form.name == c.Param("provider") })
	if i < 0 {
		return fault.New(fault.NotFound, "There is no such provider.")
	}
	ctx, spec, values := c.Request().Context(), providerForms()[i], map[string]string{}
	stored, err := h.Outbound.Providers(ctx, h.DB.Pool)
	if err == nil {
		err = page.Merge(c, spec.values(stored))
	}
	if err != nil {
		return page.Again(c, err, h.ProviderList)
	}
	for _, setting := range spec.settings {
		if typed := page.Text(c, setting.Name); page.Ticked(c, "clear") {
			values[setting.Name] = ""
		} else if typed != "" || setting.Kind != ui.Password {
			values[setting.Name] = typed
		}
	}
	save := func(done string) error {
		if err := h.Outbound.SetProviders(ctx, handlers.Who(c).Actor(), spec.title, values); err != nil {
			return page.Again(c, err, h.ProviderList)
		}
		return h.Done(c, providersPath, done)
	}
	switch {
	case spec.tool == "":
	case page.Ticked(c, "clear") && *stored.Fields()[spec.settings[0].Name] != "":
		senders, err := h.senders(c, spec.tool)
		if err != nil {
			return err
		}
		return h.Remove(c, ui.Removal{
			Question: ui.Question{Button: "Clear the settings", Back: providersPath, Sent: url.Values{"clear": {"true"}}}, Thing: "the provider for " + spec.title,
			Dependents: senders, Then: "With no provider, a message stays in the Outbox. The stored credentials cannot be shown or brought back.",
		}, func() error { return save("Cleared.") })
	case page.Ticked(c, "test"):
		if err := h.Outbound.Test(ctx, values, spec.tool, page.Text(c, "to")); err != nil {
			return page.Again(c, untested(err), h.ProviderList)
		}
		return save("Saved, and the provider took the test message.")
	}
	return save("Saved.")
}

// untested says of a failed test that the settings are as they were.
func untested(err error) error {
	failure := fault.From(err)
	switch {
	case failure.Code == fault.Internal:
		return err
	case failure.Fields["channel"] != "":
		return fault.Field("to", "%s", failure.Fields["channel"])
	case len(failure.Fields) > 0:
		return err
	}
	return fault.New(failure.Code, "%s Nothing was saved, so a new password or token must be entered again.", failure.Message)
}
