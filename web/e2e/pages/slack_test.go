package pages

import (
	"net/http"
	"testing"

	"remit/internal/platform/expect"
	"remit/internal/work/slackbot/slacktest"
)

func TestFromSettingSlackUpToApprovingThere(t *testing.T) {
	t.Parallel()
	const email, account, providers = "clerk@example.com", "/settings/account", "/settings/providers"
	slack, b := slacktest.Start(t), open(t)
	admin, clerk := b.admin, b.clerk()
	clerk.Get(account).Lacks("Deciding from Slack")

	admin.Get(providers).Press("Save Slack", "slack_url", slack.Providers().SlackURL, "slack_token", slacktest.BotToken, "slack_app_token", "xapp-wrong")
	admin.Get(providers).Until("Slack refused the app-level token: invalid_auth.").Lacks("xapp-", "xoxb-").Press("Save Slack", "slack_app_token", slacktest.AppToken)
	clerk.Get(account).Press("Decide from Slack").Want(http.StatusOK, "You decide as clerk of Example in Slack.")
	admin.Get(providers).Until("Deciding from Slack: connected. People who have opted in: 1.").Lacks("xapp-", "xoxb-", "invalid_auth")

	action := b.hold(`{"amount": 1}`)
	expect.Eventually(t, "a message", func() bool { return len(slack.Messages(email)) == 1 })
	m := slack.Messages(email)[0]
	expect.Contains(t, m.Text, "Amount: 500 → 1")
	expect.Lacks(t, m.Text, hidden()...)
	slack.Press(email, m, "Approve")
	b.AwaitValue("executed by "+email, "SELECT status || ' by ' || decided_by FROM remit.actions WHERE uid = $1", action)
	clerk.Get(account).Press("Stop deciding from Slack").Want(http.StatusOK, "You no longer decide in Slack.")
}
