// Package talk is the pages on which a person chats with an agent.
package talk

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/org/provider"
	"remit/internal/platform/fault"
	"remit/internal/work/chat"
	"remit/models"
	views "remit/views/talk"
	"remit/views/ui"
)

// Handler serves the pages.
type Handler struct {
	*page.Pages
	Chat   *chat.Service
	Models *provider.Models
}

var errNoAgent = fault.New(fault.Forbidden, "Your roles do not let you chat with such an agent.")

func (h Handler) List(c echo.Context) error {
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	if len(ui.ChatAgents(viewer)) == 0 {
		return fault.New(fault.Forbidden, "There is no agent here that you may chat with. That takes a role which grants agents:NAME.")
	}
	list, err := h.Chat.List(ctx, viewer, 50)
	if err != nil {
		return err
	}
	choice, err := h.Models.Choice(ctx)
	if err != nil {
		return err
	}
	return h.Show(c, views.Chats(list, choice.Provider != "", page.Form(c, page.Here(c, "chat"), nil)))
}

func (h Handler) Start(c echo.Context) error {
	who := handlers.Who(c)
	agent, caller := who.Viewer.App.Agent(page.Text(c, "agent")), who.Caller
	if agent == nil {
		return page.Again(c, errNoAgent, h.List)
	}
	caller.Agent = agent.UID
	thread, err := h.Chat.Send(c.Request().Context(), caller, "", page.Lines(c, "message"))
	if err != nil {
		return page.Again(c, err, h.List)
	}
	return h.Done(c, page.Here(c, "chat", thread.UID.String()), "")
}

// Conversation is the page. For htmx it is the reply that is streaming in, or the thread once that has moved on.
func (h Handler) Conversation(c echo.Context) error {
	thread, err := h.Chat.Peek(c.Request().Context(), handlers.Who(c).Caller, c.Param("uid"))
	if err != nil {
		return err
	}
	if !page.Partial(c) || c.QueryParam("after") != strconv.Itoa(thread.Step) {
		return h.thread(c)
	}
	text, err := h.Chat.Partial(c.Request().Context(), thread.Conversation)
	if err != nil {
		return err
	}
	if text == "" {
		return c.NoContent(http.StatusNoContent)
	}
	c.Response().Header().Set("HX-Retarget", "#partial")
	return page.Fragment(c, views.Partial(text))
}

func (h Handler) thread(c echo.Context) error {
	who := handlers.Who(c)
	thread, err := h.Chat.Get(c.Request().Context(), who.Caller, c.Param("uid"))
	if err != nil {
		return err
	}
	talk := views.Talk{Conversation: thread.Conversation, Turns: turnsOf(thread), Agent: "a deleted agent", Form: page.Form(c, page.Here(c, "chat", thread.UID.String()), nil)}
	if talk.Partial, err = h.Chat.Partial(c.Request().Context(), thread.Conversation); err != nil {
		return err
	}
	if agent := who.Viewer.App.AgentByUID(thread.AgentUID); agent != nil {
		talk.Agent = agent.Name
	}
	if thread.Status == models.Waiting {
		card, err := h.Card(c, thread.AwaitingUID.String())
		if err != nil {
			return err
		}
		card.Next = talk.Form.Action
		if err := h.AddBackground(c, card); err != nil {
			return err
		}
		if card.Action.Status == models.Pending || actionlog.Recallable(&card.Action, card.App) {
			talk.Card = card
		}
	}
	if page.Partial(c) {
		return page.Fragment(c, views.Thread(talk))
	}
	return h.Show(c, views.Chat(talk))
}

func (h Handler) Send(c echo.Context) error {
	ctx, caller := c.Request().Context(), handlers.Who(c).Caller
	thread, err := h.Chat.Get(ctx, caller, c.Param("uid"))
	if err != nil {
		return err
	}
	caller.Agent = thread.AgentUID
	if _, err := h.Chat.Send(ctx, caller, c.Param("uid"), page.Lines(c, "message")); err != nil {
		return page.Again(c, err, h.Conversation)
	}
	return h.Done(c, page.Here(c, "chat", c.Param("uid")), "")
}

func (h Handler) Stop(c echo.Context) error {
	if err := h.Chat.Stop(c.Request().Context(), handlers.Who(c).Caller, c.Param("uid")); err != nil {
		return page.Again(c, err, h.Conversation)
	}
	return h.Done(c, page.Here(c, "chat", c.Param("uid")), "")
}
