package outbound_test

import (
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestAStoredCredentialDoesNotGoToANewAddress(t *testing.T) {
	t.Parallel()
	type values = map[string]string
	const again, here, there = ": must be entered again", "http://127.0.0.1:1", "http://127.0.0.1:2"
	node := nodetest.Idle(t, func(config *core.Config) { config.Providers.TwilioToken = "fixed" })
	for _, c := range []struct {
		set     values
		refusal string
	}{
		{values{"smtp_url": "smtp://ann@127.0.0.1:1", "smtp_token_url": here, "smtp_client_id": "app", "smtp_client_secret": "s", "slack_token": "t", "slack_app_token": "a"}, ""},
		{values{"smtp_token_url": there}, "smtp_client_secret" + again},
		{values{"smtp_url": "smtp://ann@127.0.0.1:2"}, "smtp_client_secret" + again},
		{values{"smtp_url": "smtp://bob@127.0.0.1:1", "smtp_token_url": here}, ""},
		{values{"smtp_token_url": "", "smtp_url": "smtp://ann@127.0.0.1:2"}, ""},
		{values{"smtp_token_url": there}, "smtp_client_secret" + again},
		{values{"smtp_token_url": there, "smtp_client_secret": "s"}, ""},
		{values{"slack_url": there, "slack_app_token": "a"}, "slack_token" + again},
		{values{"slack_url": there, "slack_token": "t"}, "slack_app_token" + again},
		{values{"slack_url": there, "slack_token": "t", "slack_app_token": "a"}, ""},
		{values{"twilio_url": there, "twilio_token": "any"}, "must be set by REMIT_TWILIO_URL"},
	} {
		expect.Error(t, node.Outbound.SetProviders(t.Context(), audit.Actor{}, "all", c.set), c.refusal)
		if c.refusal != "" {
			expect.Error(t, node.Outbound.Test(t.Context(), c.set, "send_email", "ann@example.com"), c.refusal)
		}
	}
}
