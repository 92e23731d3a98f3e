package chat

import (
	"context"
	"sync/atomic"
	"time"

	"remit/internal/platform/fault"
	"remit/internal/platform/pace"
	"remit/models"
)

// shareEvery is how often a reply that is streaming in is stored.
const shareEvery = 200 * time.Millisecond

// Partial returns what the model has said so far in a conversation's current step.
func (s *Service) Partial(ctx context.Context, conversation *models.Conversation) (text string, err error) {
	if conversation.Status == models.Working {
		err = s.db.Pool.QueryRow(ctx, "SELECT coalesce(max(text), '') FROM remit.partial_replies WHERE conversation_uid = $1 AND step = $2",
			conversation.UID, conversation.Step).Scan(&text)
	}
	return text, err
}

// share stores the latest text that hear was given, until stop. The model never waits for the database.
func (s *Service) share(ctx context.Context, thread *Thread) (hear func(string), stop func()) {
	var latest atomic.Pointer[string]
	stop = pace.Every(shareEvery, func() {
		if text := latest.Swap(nil); text != nil {
			// The whole reply is stored when it ends, so a failure here loses nothing.
			_, _ = s.db.Pool.Exec(ctx, `INSERT INTO remit.partial_replies SELECT uid, step, $3 FROM remit.conversations WHERE uid = $1 AND step = $2
				ON CONFLICT (conversation_uid) DO UPDATE SET step = excluded.step, text = excluded.text`, thread.UID, thread.Step, fault.Shorten(*text, len(*text)))
		}
	})
	return func(text string) { latest.Store(&text) }, stop
}
