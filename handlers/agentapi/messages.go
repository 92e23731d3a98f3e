package agentapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/internal/work/chat"
	"remit/models"
)

type reply struct {
	Reply           string          `json:"reply"`
	ConversationUID string          `json:"conversation_uid"`
	Status          models.Progress `json:"status"`
	// ActionUID and URL name the action for which the conversation waits.
	ActionUID string          `json:"action_uid,omitempty"`
	URL       string          `json:"url,omitempty"`
	Error     *models.Failure `json:"error,omitempty"`
}

func (h Handler) replyOf(thread *chat.Thread) reply {
	r := reply{Reply: thread.Reply(), ConversationUID: thread.UID.String(), Status: thread.Status, Error: thread.Failure}
	if thread.Status == models.Waiting {
		r.ActionUID = thread.AwaitingUID.String()
		r.URL = h.PublicURL.JoinPath(actionlog.Path(*thread.AwaitingUID)).String()
	}
	return r
}

// Message runs the agent's own loop on a message. With only a conversation's uid, it gives that one's latest reply.
func (h Handler) Message(c echo.Context) error {
	ctx, caller := c.Request().Context(), handlers.Who(c).Caller
	if _, err := h.rights(c); err != nil {
		return err
	}
	body, err := handlers.Checked(c, toolbox.String("message", ""), toolbox.String("conversation_uid", ""), scopeSchema(), personSchema(), untrustedSchema())
	if err != nil {
		return err
	}
	uid := body.Get("conversation_uid").Text
	if message := body.Get("message"); message.Given() || uid == "" {
		thread, err := h.Chat.SendUnder(ctx, caller, uid, message.Text, termsOf(body))
		if err != nil {
			return err
		}
		uid = thread.UID.String()
	}
	thread, err := h.Chat.Await(ctx, caller, uid, h.Patience, func(thread *chat.Thread) bool { return thread.Status != models.Working })
	if err != nil {
		return err
	}
	status := http.StatusOK
	if thread.Busy() {
		status = http.StatusAccepted
	} else if failure := thread.Failure; failure != nil && fault.Code(failure.Code) != fault.TooLarge {
		status = handlers.Status(&fault.Error{Code: fault.Code(failure.Code)})
	}
	return c.JSON(status, h.replyOf(thread))
}

// Conversation gives a conversation's latest reply, after waiting for its loop to end if asked to.
func (h Handler) Conversation(c echo.Context) error {
	if _, err := h.rights(c); err != nil {
		return err
	}
	patience, err := handlers.Wait(c)
	if err != nil {
		return err
	}
	thread, err := h.Chat.Await(c.Request().Context(), handlers.Who(c).Caller, c.Param("uid"), patience, func(thread *chat.Thread) bool { return !thread.Busy() })
	if err != nil {
		return err
	}
	return handlers.JSON(c, h.replyOf(thread))
}
