package actionlog

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// A changeset may end with messages. While it waits they are only steps of it. When it commits, each becomes an action
// of its own in the same transaction, and from then on is sent, retried, recalled and sealed as any other message is.

// HasMessages reports whether an action is a changeset that ends with messages.
func HasMessages(action *models.Action) bool {
	return action.Kind == models.KindChangeset && action.Recipients != nil
}

// Release logs the messages of a changeset that is being kept, as cleared to leave on its approval.
func Release(ctx context.Context, tx *database.Tx, changeset *models.Action, messages []*models.Action) error {
	for _, m := range messages {
		m.ChangesetUID, m.Status, m.Reason = &changeset.UID, models.Running, "It is a step of a changeset, and was approved with it."
		m.OwnerUID, m.Ruling, m.Sight = changeset.OwnerUID, changeset.Ruling, changeset.Sight
		m.DecidedByUID, m.DecidedBy, m.DecidedAt = changeset.DecidedByUID, changeset.DecidedBy, changeset.DecidedAt
		if m.Named = []int32{}; m.Playbook != "" {
			m.Named = changeset.Named // its templates may quote any of those
		}
		if err := tx.Gorm(ctx).Create(m).Error; err != nil {
			return err
		}
	}
	return nil
}

// messageColumns has the results of a changeset's messages as far as all fit in one answer.
var messageColumns = database.Columns[models.Action](map[string]string{
	"arguments": "''", "preview": "NULL", "result": "CASE WHEN octet_length(result) * count(*) OVER () <= 32768 THEN result ELSE '' END"})

// addMessages gives a changeset that has committed its messages, as they now stand.
func addMessages(db *gorm.DB, action *models.Action) error {
	if !HasMessages(action) || action.Status == models.Pending {
		return nil
	}
	return db.Select(messageColumns).Order("uid").Find(&action.Messages, "changeset_uid = ?", action.UID).Error
}

// awaitMessages gives a changeset's messages until a deadline to leave, and returns it as it then stands.
func (l *Log) awaitMessages(ctx context.Context, changeset *models.Action, deadline time.Time) (*models.Action, error) {
	for _, message := range changeset.Messages {
		if message.Status.Settled() || time.Now().After(deadline) {
			continue
		}
		settled, err := l.Settled(ctx, message.UID.String(), time.Until(deadline), func(*models.Action) bool { return true })
		if err != nil || !settled.Status.Settled() {
			break // how they stand is read next
		}
	}
	return l.Answered(ctx, changeset.UID.String())
}

// tellMessages puts in a changeset's envelope, in place of its last results, what has become of each message.
func (l *Log) tellMessages(e *Envelope, changeset *models.Action, reader *policy.Access) {
	result, _ := exactjson.Parse(e.Result) // it was made of parsed results
	results := result.Get("results")
	first, open := len(results.Items)-len(changeset.Messages), 0
	if first < 0 {
		return
	}
	for i, message := range changeset.Messages {
		own := l.Envelope(message, reader)
		told, _ := exactjson.Parse(own.Result) // it has none until it has left
		told = told.With("action_uid", exactjson.Text(own.ActionUID)).With("action_status", exactjson.Text(string(own.Status)))
		if own.Error != nil {
			text, _ := json.Marshal(own.Error) // plain data cannot fail
			failure, _ := exactjson.Parse(text)
			told = told.With("error", failure)
		}
		if results.Items[first+i] = told; !own.OK || Undelivered(message) {
			open++
		}
	}
	e.Result = result.With("results", results).Append(nil)
	if open > 0 {
		e.Message = "The writes have committed, so do not repeat the call. Not known to be delivered: " + catalog.Count(open, "message") + ". Each has its own action_uid in the results."
	}
}

// WithMessages adds to what a changeset does to rows the messages that its facts show.
func WithMessages(phrase string, facts []Fact) string {
	count := len(Letters(facts))
	switch {
	case count == 0:
		return phrase
	case phrase == "":
		return "send " + catalog.Count(count, "message")
	}
	return phrase + ", then send " + catalog.Count(count, "message")
}

// Letters groups the facts of a changeset's messages, one list for each.
func Letters(facts []Fact) (letters [][]Fact) {
	for _, fact := range facts {
		if last := len(letters) - 1; last >= 0 && letters[last][0].Step == fact.Step {
			letters[last] = append(letters[last], fact)
		} else if fact.Step > 0 {
			letters = append(letters, []Fact{fact})
		}
	}
	return letters
}

// RecallMessages cancels those messages of a locked changeset that have not left, and counts those that may have.
func RecallMessages(ctx context.Context, tx *database.Tx, changeset *models.Action) (gone int, err error) {
	if err := addMessages(tx.Gorm(ctx), changeset); err != nil {
		return 0, err
	}
	for _, listed := range changeset.Messages {
		message, err := Lock(ctx, tx, listed.UID)
		if err != nil {
			return 0, err
		}
		from, unsent := message.Status, Undelivered(message)
		if from == models.Running {
			// Whoever sets this mark first decides: a job that finds it sends nothing.
			if unsent, err = MarkSent(ctx, tx, message.UID); err != nil {
				return 0, err
			}
		}
		if unsent {
			message.Status = models.Cancelled
			if err := Transition(ctx, tx, message, from); err != nil {
				return 0, err
			}
		} else if slices.Contains([]models.Status{models.Running, models.Executed, models.Unknown}, from) {
			gone++
		}
	}
	return gone, nil
}

// ChangesetStands refuses to send a changeset's message once the writes that it tells of have been undone.
func ChangesetStands(ctx context.Context, db database.Querier, message *models.Action) error {
	if message.ChangesetUID == nil {
		return nil
	}
	var status models.Status
	if err := db.QueryRow(ctx, "SELECT status FROM remit.actions WHERE uid = $1", message.ChangesetUID).Scan(&status); err != nil || status == models.Executed {
		return err
	}
	return fault.New(fault.Conflict, "The changeset that this message was part of has been undone, so it is not sent.")
}
