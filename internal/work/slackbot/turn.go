package slackbot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/memory"
	"remit/models"
)

var errUnreadable = errors.New("its answer cannot be read")

// turn is one node's spell of sending.
type turn struct {
	*Service
	workspace       workspace
	api             *slack.Client
	updated, looked bool
	// stopped is a failure of Slack's that any other message would meet too.
	stopped error
}

// tend brings a message a step nearer to how it should read.
func (t *turn) tend(ctx context.Context, due *dueMessage) error {
	ctx, release := memory.Claim(ctx)
	defer release()
	m := &due.SlackMessage
	if m.TS == "" && m.PostedAt != nil {
		return t.find(ctx, m)
	}
	r, err := t.reader(ctx, m)
	if err != nil {
		return errors.Join(err, t.putOff(ctx, m, "Remit cannot read its call. The server's log says why."))
	}
	if m.Version == m.ShownVersion && m.Stamp != due.Current {
		m.Outcome = "" // it was told, and the call has moved on
	}
	c := t.content(m, r)
	switch {
	case m.TS == "" && (!r.optedIn || !r.waits):
		return t.forget(ctx, m, !r.optedIn)
	case m.TS == "" && !r.asked(): // it may yet be theirs again
	case m.TS == "":
		if posted, err := t.post(ctx, m, c); !posted {
			return err
		}
	case bytes.Equal(c.digest(), m.Digest):
	case t.updated:
		return nil
	default:
		t.updated = true
		_, ts, _, err := t.api.UpdateMessageContext(ctx, m.Channel, m.TS, c.option())
		// A message that was deleted in Slack is posted again, and one that is out of reach need not tell its end.
		if refusal(err) == "message_not_found" || (r.over && outOfReach(err)) {
			return t.db.Gorm(ctx).Delete(m).Error
		} else if err != nil || ts == "" {
			return t.failed(ctx, m, err)
		}
	}
	if r.over && !m.Deciding {
		return t.db.Gorm(ctx).Where("version = ?", m.Version).Delete(m).Error
	}
	_, err = t.db.Pool.Exec(ctx, `
		UPDATE remit.slack_messages SET ts = $2, shown_version = $3, stamp = $4, digest = $5, checked_at = now(), problem = '',
			outcome = CASE WHEN version = $3 THEN $6 ELSE outcome END
		WHERE uid = $1`, m.UID, m.TS, m.Version, due.Current, c.digest(), m.Outcome)
	return err
}

// forget drops a conversation's unposted messages: all, or those whose calls were settled before their turn.
func (t *turn) forget(ctx context.Context, m *models.SlackMessage, all bool) error {
	_, err := t.db.Pool.Exec(ctx, "DELETE FROM remit.slack_messages WHERE person_uid = $1 AND channel = $2 AND posted_at IS NULL AND ($3 OR "+
		actionlog.StampSQL("slack_messages.action_uid")+" NOT LIKE 'pending %')", m.PersonUID, m.Channel, all)
	return err
}

// post commits a mark before it sends, so that a message whose fate is lost is looked for and not repeated.
func (t *turn) post(ctx context.Context, m *models.SlackMessage, c content) (posted bool, err error) {
	marked, err := t.db.Pool.Exec(ctx, "UPDATE remit.slack_messages SET posted_at = now() WHERE uid = $1 AND posted_at IS NULL", m.UID)
	if err != nil || marked.RowsAffected() == 0 {
		return false, err
	}
	_, m.TS, err = t.api.PostMessageContext(ctx, m.Channel, c.option())
	if err == nil && m.TS != "" {
		return true, nil
	}
	var unsaved error
	if surelyUnsent(err) {
		unsaved = t.unmark(ctx, m)
	}
	return false, errors.Join(t.failed(ctx, m, err), unsaved)
}

func (t *turn) unmark(ctx context.Context, m *models.SlackMessage) error {
	return t.db.Gorm(ctx).Model(m).Update("posted_at", nil).Error
}

// find settles the doubt over a post by the conversation's history. Nothing else is posted there until it has.
func (t *turn) find(ctx context.Context, m *models.SlackMessage) error {
	if t.looked {
		return nil
	}
	t.looked = true
	const skew = 5 * time.Minute // between Slack's clock and the database's
	history, err := t.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
		ChannelID: m.Channel, Oldest: strconv.FormatInt(m.PostedAt.Add(-skew).Unix(), 10), Limit: 999,
	})
	if refusal(err) == "channel_not_found" {
		return t.unmark(ctx, m)
	} else if err != nil || !history.Ok {
		return t.failed(ctx, m, err)
	}
	for _, message := range history.Messages {
		if message.BotID != "" && slices.ContainsFunc(message.Blocks.BlockSet, func(b slack.Block) bool { return strings.HasPrefix(b.ID(), marker(m)) }) {
			return t.db.Gorm(ctx).Model(m).Update("ts", message.Timestamp).Error
		}
	}
	return t.unmark(ctx, m)
}

// failed puts a message off if the failure is its own, and otherwise ends the turn. err is nil if Slack's answer was empty.
func (t *turn) failed(ctx context.Context, m *models.SlackMessage, err error) error {
	if ownFailure(err) {
		return t.putOff(ctx, m, t.workspace.explain(err, "bot"))
	}
	t.stopped = cmp.Or(err, errUnreadable)
	return nil
}

func (t *turn) putOff(ctx context.Context, m *models.SlackMessage, problem string) error {
	if problem != m.Problem {
		t.logger.Warn("a Slack message waits", "person", m.PersonUID, "action", m.ActionUID, "error", problem)
	}
	_, err := t.db.Pool.Exec(ctx, "UPDATE remit.slack_messages SET problem = $2, checked_at = now() WHERE uid = $1", m.UID, problem)
	return err
}

// ownFailure reports whether Slack has refused one message, and would take others.
func ownFailure(err error) bool {
	switch refusal(err) {
	case "", "internal_error", "fatal_error", "request_timeout", "service_unavailable", "ratelimited", "rate_limited":
		return false
	}
	return !tokenRefused(err)
}

// outOfReach reports whether a message can never be updated again.
func outOfReach(err error) bool {
	return slices.Contains([]string{"channel_not_found", "is_inactive", "cant_update_message", "edit_window_closed"}, refusal(err))
}

func surelyUnsent(err error) bool {
	_, limited := retryAfter(err)
	network, _ := errors.AsType[*net.OpError](err)
	return limited || tokenRefused(err) || ownFailure(err) || (network != nil && network.Op == "dial")
}
