// Package slackbot lets people decide held calls from Slack. Send keeps one direct message for each person and call as
// it should now read. Listen takes presses by Socket Mode, and a job brings each to the gate.
package slackbot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/internal/platform/oneshot"
	"remit/internal/tools/outbound"
)

const requestTimeout = 10 * time.Second

// Service is the bot on one node.
type Service struct {
	db        *database.DB
	gate      *gate.Gate
	log       *actionlog.Log
	outbound  *outbound.Service
	queue     *jobs.Queue
	publicURL *url.URL
	logger    *slog.Logger

	// dials paces the connections that Listen asks for with the settings in dialed.
	dialed workspace
	dials  *rate.Limiter
}

// New returns a bot that does nothing until both of Slack's tokens are set.
func New(db *database.DB, g *gate.Gate, log *actionlog.Log, out *outbound.Service, queue *jobs.Queue, publicURL *url.URL, logger *slog.Logger) *Service {
	s := &Service{db: db, gate: g, log: log, outbound: out, queue: queue, publicURL: publicURL, logger: logger}
	jobs.Handle(queue, s.decide)
	return s
}

// workspace is how Slack is reached.
type workspace struct{ address, botToken, appToken string }

func (s *Service) workspace(ctx context.Context) (workspace, error) {
	p, err := s.outbound.Providers(ctx, s.db.Pool)
	return workspace{p.SlackAPI(), p.SlackToken, p.SlackAppToken}, err
}

func (w workspace) ready() bool { return w.botToken != "" && w.appToken != "" }

func (w workspace) client(more ...slack.Option) *slack.Client {
	options := []slack.Option{slack.OptionAppLevelToken(w.appToken), slack.OptionAPIURL(w.address), slack.OptionHTTPClient(oneshot.Client(requestTimeout))}
	return slack.New(w.botToken, append(options, more...)...)
}

// refusal is the code with which Slack refused a request. It is empty for any other error.
func refusal(err error) string {
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	return answer.Err
}

func tokenRefused(err error) bool {
	switch refusal(err) {
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type", "missing_scope":
		return true
	}
	return false
}

// retryAfter is how long Slack has asked to be left alone, if it has.
func retryAfter(err error) (pause time.Duration, limited bool) {
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return min(limit.RetryAfter, time.Hour), true
	}
	return 0, false
}

// explain words the failure of a request that was made with a token: "bot" or "app-level". It never holds one.
func (w workspace) explain(err error, token string) string {
	var text string
	answer, refused := errors.AsType[slack.SlackErrorResponse](err)
	switch pause, limited := retryAfter(err); {
	case limited:
		text = fmt.Sprintf("Slack is limiting requests, and has asked for a pause of %s.", pause)
	case answer.Err == "missing_scope":
		text = fmt.Sprintf("The %s token lacks the scope %s.", token, cmp.Or(answer.Needed, "for this"))
	case tokenRefused(err):
		text = fmt.Sprintf("Slack refused the %s token: %s.", token, answer.Err)
	case refused:
		text = fmt.Sprintf("Slack answered %s.", answer.Err)
	default:
		text = fmt.Sprintf("Slack cannot be reached: %v.", err)
	}
	return fault.Shorten(strings.NewReplacer(w.botToken, "[token]", w.appToken, "[token]").Replace(text), 300)
}

// Status is what an admin is told of the bot.
type Status struct {
	// Connected means that some node is taking presses.
	Connected bool
	People    int
	// Problems say what keeps presses from arriving, or messages from leaving.
	Problems []string
}

// Status is nil unless an app-level token is set.
func (s *Service) Status(ctx context.Context) (*Status, error) {
	w, err := s.workspace(ctx)
	if err != nil || w.appToken == "" {
		return nil, err
	}
	if !w.ready() {
		return &Status{Problems: []string{"Deciding from Slack needs the bot token too."}}, nil
	}
	var status Status
	err = s.db.Pool.QueryRow(ctx, `
		SELECT connected, (SELECT count(*) FROM remit.slack_accounts JOIN remit.people ON uid = person_uid WHERE NOT disabled),
			array_remove(ARRAY[CASE WHEN connected THEN '' ELSE listen_problem END, send_problem], '') || ARRAY(
				SELECT DISTINCT 'A message to ' || email || ' waits. ' || problem
				FROM remit.slack_messages JOIN remit.people p ON p.uid = person_uid WHERE problem <> '' ORDER BY 1 LIMIT 5)
		FROM remit.slack_state, LATERAL (SELECT coalesce(heard_at > now() - $1::interval, false) AS connected) c`,
		5*heartbeat).Scan(&status.Connected, &status.People, &status.Problems)
	return &status, err
}
