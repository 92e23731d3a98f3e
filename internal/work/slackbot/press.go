package slackbot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/slack-go/slack"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// button is what a button carries: its message, the revision that was shown, and how many presses came before.
type button struct {
	Message  uuid.UUID `json:"message"`
	Revision int       `json:"revision"`
	Presses  int       `json:"presses"`
}

func (b button) String() string { return fmt.Sprintf("%s %d %d", b.Message, b.Revision, b.Presses) }

func readButton(value string) (b button, ok bool) {
	var uid string
	var revision, presses uint16
	if _, err := fmt.Sscan(value, &uid, &revision, &presses); err != nil {
		return b, false
	}
	message, err := uuid.Parse(uid)
	return button{message, int(revision), int(presses)}, err == nil
}

// press is the job that brings one to the gate. Its JSON is a stored format.
type press struct {
	button
	Verb models.Verb `json:"verb"`
	At   time.Time   `json:"at"`
}

func (press) Kind() string { return "slack_press" }

// take stores a press, if it is the first on its buttons and comes from the account to which they were sent.
func (s *Service) take(ctx context.Context, callback *slack.InteractionCallback) error {
	actions := callback.ActionCallback.BlockActions
	if callback.Type != slack.InteractionTypeBlockActions || len(actions) != 1 {
		return nil
	}
	b, ok := readButton(actions[0].Value)
	verb := models.Verb(actions[0].ActionID)
	if !ok || (verb != models.Approve && verb != models.Skip) {
		return nil
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		p := press{button: b, Verb: verb}
		// After a restore, a button can have counted more presses than its row.
		err := tx.QueryRow(ctx, `
			UPDATE remit.slack_messages SET presses = $4 + 1, deciding = true, version = version + 1
			WHERE uid = $1 AND user_id = $2 AND channel = $3 AND presses <= $4 AND NOT deciding RETURNING now()`,
			b.Message, callback.User.ID, callback.Container.ChannelID, b.Presses).Scan(&p.At)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		return s.queue.Enqueue(ctx, tx, p)
	})
}

// decide brings a press to the gate, and leaves what came of it for the message.
func (s *Service) decide(ctx context.Context, p press) error {
	var m models.SlackMessage
	found := s.db.Gorm(ctx).Limit(1).Find(&m, "uid = ? AND deciding AND presses = ?", p.Message, p.Presses+1)
	if found.RowsAffected == 0 {
		return found.Error
	}
	outcome, err := s.outcome(ctx, p, &m)
	if err != nil {
		return err
	}
	_, err = s.db.Pool.Exec(ctx, "UPDATE remit.slack_messages SET deciding = false, outcome = $2, version = version + 1 WHERE uid = $1",
		m.UID, oneLine(fault.Shorten(outcome, 400)))
	return err
}

const nothing = "Your press decided nothing. "

// outcome decides, and words what the call's own state does not tell.
func (s *Service) outcome(ctx context.Context, p press, m *models.SlackMessage) (string, error) {
	r, err := s.reader(ctx, m)
	if err != nil {
		return "", err
	}
	var restored bool
	err = s.db.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.settings WHERE CASE WHEN name = 'restored_at' THEN value::timestamptz > $1 END)", p.At).Scan(&restored)
	switch {
	case err != nil:
		return "", err
	case r.did(p.Verb):
		return "", nil // this job was cut off after the gate had answered, or they used the page too
	case restored:
		return nothing + "Remit has since been restored from a backup.", nil
	case !r.offered():
		return strings.TrimSpace(nothing), nil
	}
	verb := s.gate.Approve
	if p.Verb == models.Skip {
		verb = s.gate.Skip
	}
	envelope, err := verb(ctx, gate.Decision{Person: r.person, Via: models.ViaSlack, Action: m.ActionUID.String(), Revision: p.Revision, Pinned: true})
	if err != nil && ctx.Err() != nil {
		return "", err
	}
	return told(p.Revision, envelope, err), nil
}

// did reports whether the reader's word on the call is already that of a press.
func (r reader) did(verb models.Verb) bool {
	if verb == models.Approve && r.approved() {
		return true
	}
	return r.card != nil && r.card.Action.DecidedBy == r.person.Email && (verb == models.Skip) == (r.card.Action.Status == models.Skipped)
}

func told(revision int, envelope actionlog.Envelope, err error) string {
	switch {
	case fault.Is(err, fault.Internal), fault.Is(err, fault.Unavailable):
		return "Remit could not finish with your press. If the call still waits, press again."
	case fault.Is(err, fault.Stale), envelope.Error != nil && envelope.Error.Code == fault.Stale && envelope.Revision != revision:
		return nothing + "The call has changed since you were shown it."
	case err != nil:
		return nothing + fault.From(err).Message
	case envelope.Status == models.Pending && envelope.Error != nil:
		return nothing + envelope.Error.Message
	}
	return ""
}
