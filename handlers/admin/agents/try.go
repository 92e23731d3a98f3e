package agents

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/models"
	views "remit/views/admin"
)

func (h Handler) agentTool(c echo.Context) (*gate.Rights, *toolbox.Tool, error) {
	rights, err := h.rights(c)
	if err != nil {
		return nil, nil, err
	}
	tool, err := appedit.Named(c, "tool", rights.Tools().Get)
	return rights, tool, err
}

func (h Handler) Tool(c echo.Context) error { return h.tool(c, views.Trial{}) }

func (h Handler) tool(c echo.Context, trial views.Trial) error {
	rights, tool, err := h.agentTool(c)
	if err != nil {
		return err
	}
	form := page.Form(c, agentPath(c, "tools", tool.Name), nil)
	fields, err := h.Inputs(c, handlers.Who(c).Viewer, form, page.Arguments{Schema: tool.Input})
	if err != nil {
		return err
	}
	schema, err := tool.Input.MarshalJSON()
	if err != nil {
		return err
	}
	facts := views.ToolFacts{Name: tool.Name, Description: tool.Description, Schema: string(schema), Risk: tool.Risk}
	return h.Show(c, views.Tool(rights.Agent, facts, form, fields, trial))
}

// TryTool calls a tool with the agent's rights: as a dry run, unless the admin asks for the real thing.
func (h Handler) TryTool(c echo.Context) error {
	rights, tool, err := h.agentTool(c)
	if err != nil {
		return err
	}
	arguments, err := page.Arguments{Schema: tool.Input}.Read(c, exactjson.Value{})
	if err != nil {
		return page.Again(c, err, h.Tool)
	}
	ctx, admin := c.Request().Context(), handlers.Who(c).Person
	request := gate.Request{
		Caller: gate.Caller{App: rights.App.UID, Agent: rights.Agent.UID}, Via: models.ViaBrowser, Tool: tool.Name,
		Arguments: arguments.Append(nil), Reasoning: admin.Email + " made this call from the agent's page.",
	}
	if !page.Ticked(c, "really") {
		rehearsal, err := h.Gate.Rehearse(ctx, admin, request)
		if err != nil {
			return page.Again(c, page.WithScriptDetail(err), h.Tool)
		}
		return h.tool(c, views.Trial{Verdict: &rehearsal.Verdict, Card: rehearsal.Card, Result: string(rehearsal.Result)})
	}
	envelope, err := h.Gate.Call(ctx, request)
	if err != nil {
		return page.Again(c, err, h.Tool)
	}
	page.Made(c, agentPath(c, "tools", tool.Name))
	return h.tool(c, views.Trial{Answer: string(envelope.JSON()), Action: "/autopilot/actions/" + envelope.ActionUID})
}
