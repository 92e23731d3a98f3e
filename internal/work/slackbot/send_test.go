package slackbot_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/slackbot"
	"remit/internal/work/slackbot/slacktest"
	"remit/models"
)

// The mock fails the test if Slack's limits are passed.
func TestAFloodOnThreeNodesGivesOneMessageEach(t *testing.T) {
	o := open(t)
	people := []string{ada}
	for i := range 6 {
		person := &models.Person{UID: models.NewUID(), Email: fmt.Sprintf("admin%d@example.com", i), Admin: true}
		o.Must(o.DB.Gorm(t.Context()).Create(person).Error)
		o.Must(o.bot.OptIn(t.Context(), person))
		people = append(people, person.Email)
	}
	var actions []string
	for i := range 12 {
		actions = append(actions, o.hold(i))
	}
	second, _ := o.node()
	third, _ := o.node()
	turns := func(n int) {
		for range n {
			o.pass(slackbot.Pace)
			var nodes sync.WaitGroup
			for _, bot := range []*slackbot.Service{o.bot, second, third} {
				nodes.Go(func() { expect.Error(t, bot.Send(t.Context()), "") })
			}
			nodes.Wait()
		}
	}
	turns(2)
	for _, email := range people {
		expect.Contains(t, o.slack.Messages(email)[0].Markup, actions[0])
	}
	for _, action := range append(actions[2:11:11], actions[0]) {
		o.Admin.Skip(action).Want("skipped")
	}
	turns(9)
	for _, email := range people {
		messages := o.slack.Messages(email)
		expect.Same(t, len(messages), 3)
		o.want(messages[0], 0, "Skipped")
		o.want(messages[1], 2, "100 → 1\n")
		o.want(messages[2], 2, "100 → 11\n")
	}
}

func TestSlackGoingWrongLosesAndRepeatsNothing(t *testing.T) {
	o := open(t)
	for i, c := range []struct {
		fault slacktest.Fault
		told  string
		// pause is a time within which Slack must not be asked again.
		pause time.Duration
	}{
		{slacktest.Fault{Status: http.StatusTooManyRequests}, "a pause of 1m0s", 30 * time.Second},
		{slacktest.Fault{Status: http.StatusServiceUnavailable}, "503", slackbot.Pace},
		{slacktest.Fault{Status: http.StatusGatewayTimeout, Done: true}, "504", slackbot.Pace},
		{slacktest.Fault{Code: "internal_error", Done: true}, "internal_error", slackbot.Pace},
		{slacktest.Fault{Code: "token_revoked"}, "Slack refused the bot token: token_revoked.", slackbot.Pace},
		{slacktest.Fault{Code: "missing_scope"}, "The bot token lacks the scope", slackbot.Pace},
		{slacktest.Fault{Code: "restricted_action " + slacktest.BotToken}, "A message to ada@example.com waits. Slack answered restricted_action [token].", slackbot.Pace},
	} {
		through := func(method string) {
			o.slack.Fail(method, c.fault)
			err := o.turn(slackbot.Pace)
			expect.Lacks(t, fmt.Sprint(err), slacktest.BotToken)
			calls := o.slack.Calls(method)
			expect.Same(t, fmt.Sprint(o.turn(c.pause)), fmt.Sprint(err))
			expect.Same(t, o.slack.Calls(method), calls)
			expect.Contains(t, strings.Join(o.status().Problems, " "), c.told)
			o.slack.Fail(method, slacktest.Fault{})
			o.Must(o.turn(time.Minute))
		}
		action := o.hold(i)
		through("chat.postMessage")
		o.want(o.latest(ada), 2, fmt.Sprintf("100 → %d\n", i))
		o.Admin.Skip(action)
		through("chat.update")
		o.want(o.latest(ada), 0, "Skipped")
		expect.Same(t, len(o.slack.Messages(ada)), i+1)
		expect.SameList(t, o.status().Problems)
	}
}

func TestOptingInTakesOnlyTheAccountWithThePersonsEmail(t *testing.T) {
	o := open(t)
	stranger := &models.Person{UID: models.NewUID(), Email: "ada@elsewhere.example"}
	o.Must(o.DB.Gorm(t.Context()).Create(stranger).Error)
	expect.Error(t, o.bot.OptIn(t.Context(), stranger), "Nobody in the Slack workspace has the email ada@elsewhere.example")
	stranger.Email = ada // as if her Slack account had been given that email
	expect.Error(t, o.bot.OptIn(t.Context(), stranger), "already decides for someone else")
	o.slack.Fail("conversations.open", slacktest.Fault{Code: "missing_scope"})
	expect.Error(t, o.bot.OptIn(t.Context(), o.Bob.Person), "The bot token lacks the scope")
	o.WantValue("UADA", "SELECT string_agg(user_id, ' ') FROM remit.slack_accounts")
	o.WantValue("decide in Slack as UADA", "SELECT string_agg(summary, ' ') FROM remit.actions WHERE tool = $1", audit.Prefix+"slack.opt_in")
}

func TestWithoutBothTokensSlackIsLeftAlone(t *testing.T) {
	t.Parallel()
	b, slack := nodetest.Idle(t).Books(t), slacktest.Start(t)
	b.Must(b.Outbound.SetProviders(t.Context(), audit.Actor{}, "Slack", map[string]string{"slack_url": slack.Providers().SlackURL, "slack_app_token": slacktest.AppToken}))
	o := office{Books: b}
	o.bot, _ = o.node()
	expect.Error(t, o.bot.OptIn(t.Context(), b.Ada.Person), "An admin must first")
	b.Must(o.bot.Send(t.Context()))
	b.Must(o.bot.Listen(t.Context()))
	expect.SameList(t, o.status().Problems, "Deciding from Slack needs the bot token too.")
	expect.Same(t, slack.Calls("apps.connections.open")+slack.Calls("users.lookupByEmail"), 0)
}
