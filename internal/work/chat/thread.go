package chat

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/actions/actionlog"
	"remit/internal/lib/llm"
	"remit/internal/platform/database"
	"remit/models"
)

// Thread is a conversation with its turns.
type Thread struct {
	*models.Conversation
	Turns []Turn

	// stored is how many turns were read.
	stored int
}

// Turn is what a person said, or what the model said along with the outcomes of its calls. Its JSON is a stored format.
type Turn struct {
	llm.Message
	// Outcomes answer the first of Calls, in order.
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// NewDay is the date that the model was told just before this turn, if that had changed.
	NewDay string `json:"new_day,omitempty"`
	// Sight stands for what the agent could see when the model took this turn.
	Sight string `json:"sight,omitempty"`
}

// thought returns the turn's thinking, unless that may rest on more than the agent sees now.
func (t *Turn) thought(sight string) string {
	if t.Sight != sight {
		return ""
	}
	return t.Thought
}

// Outcome is how a call ended.
type Outcome struct {
	Status models.Status `json:"status"`
	// Action is empty for a call that was refused.
	Action string `json:"action,omitempty"`
	// Content is what the model is told, and Sight stands for what the agent could see at the time.
	Content string `json:"content"`
	Sight   string `json:"sight,omitempty"`
}

// Reply is the last that the model has said since the last message.
func (t *Thread) Reply() string {
	for i := len(t.Turns) - 1; i >= 0 && t.Turns[i].Role == llm.Assistant; i-- {
		if t.Turns[i].Text != "" {
			return t.Turns[i].Text
		}
	}
	return ""
}

func (t *Thread) last() *Turn { return &t.Turns[len(t.Turns)-1] }

// openCall returns the next call that has no outcome yet, or nil.
func (t *Thread) openCall() *llm.ToolCall {
	if len(t.Turns) == 0 || len(t.last().Outcomes) == len(t.last().Calls) {
		return nil
	}
	return &t.last().Calls[len(t.last().Outcomes)]
}

// callKey is the idempotency key of the open call.
func (t *Thread) callKey() string {
	return fmt.Sprintf("chat %s %d %d", t.UID, len(t.Turns), len(t.last().Outcomes))
}

// answer gives the open call its outcome.
func (t *Thread) answer(envelope actionlog.Envelope, sight string) {
	t.last().Outcomes = append(t.last().Outcomes, Outcome{envelope.Status, envelope.ActionUID, string(envelope.JSON()), sight})
}

// answerOpenCalls gives up on the calls that are left, since a provider wants an answer to each.
func (t *Thread) answerOpenCalls(why string) {
	for t.openCall() != nil {
		t.answer(actionlog.Envelope{Status: models.Cancelled, Message: why}, "")
	}
}

// steps counts the model's turns since the last message.
func (t *Thread) steps() (n int) {
	for n < len(t.Turns) && t.Turns[len(t.Turns)-1-n].Role == llm.Assistant {
		n++
	}
	return n
}

func (s *Service) load(ctx context.Context, uid uuid.UUID) (*Thread, error) {
	thread, err := s.find(ctx, uid)
	if err != nil {
		return nil, err
	}
	return s.withTurns(ctx, thread)
}

// find returns a thread without its turns.
func (s *Service) find(ctx context.Context, uid uuid.UUID) (*Thread, error) {
	thread := &Thread{Conversation: &models.Conversation{}}
	if err := s.db.Gorm(ctx).Limit(1).Find(thread.Conversation, "uid = ?", uid).Error; err != nil {
		return nil, err
	}
	if thread.UID == uuid.Nil {
		return nil, ErrNoConversation
	}
	return thread, nil
}

func (s *Service) withTurns(ctx context.Context, thread *Thread) (*Thread, error) {
	var turns []models.Turn
	if err := s.db.Gorm(ctx).Order("position").Find(&turns, "conversation_uid = ?", thread.UID).Error; err != nil {
		return nil, err
	}
	thread.Turns, thread.stored = make([]Turn, len(turns)), len(turns)
	for i, turn := range turns {
		if err := json.Unmarshal([]byte(turn.Content), &thread.Turns[i]); err != nil {
			return nil, err
		}
	}
	return thread, nil
}

// save stores a thread unless it has changed since it was read, and enqueues its next step if it is working.
func (s *Service) save(ctx context.Context, thread *Thread) error {
	thread.Step++
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		saved := tx.Gorm(ctx)
		if thread.stored == 0 {
			saved = saved.Create(thread.Conversation)
		} else {
			saved = saved.Select("*").Where("step = ?", thread.Step-1).Updates(thread.Conversation)
		}
		if saved.Error != nil {
			return saved.Error
		}
		if saved.RowsAffected == 0 {
			return errBusy
		}
		// Only the last turn that was read can have gained outcomes.
		for i := max(0, thread.stored-1); i < len(thread.Turns); i++ {
			content, _ := json.Marshal(thread.Turns[i]) // strings cannot fail
			turn := models.Turn{ConversationUID: thread.UID, Position: i, Content: string(content)}
			if err := tx.Gorm(ctx).Clauses(clause.OnConflict{UpdateAll: true}).Create(&turn).Error; err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, "DELETE FROM remit.partial_replies WHERE conversation_uid = $1", thread.UID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "SELECT pg_notify('remit', $1)", thread.UID.String()); err != nil || thread.Status != models.Working {
			return err
		}
		return s.queue.Enqueue(ctx, tx, stepJob{thread.UID, thread.Step})
	})
}
