package agentapi

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/openapi"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
)

var labels = []*toolbox.Schema{
	toolbox.String("Idempotency-Key", "For 24 hours, a repeat gets the first action. At most 200 characters."),
	toolbox.String("Remit-Conversation", "Your own label for a series of calls. At most 200 characters."),
	toolbox.String("Remit-Reasoning", "Why you make the call. The approver reads it."),
}

// OpenAPI describes the agent's toolbox as OpenAPI 3.1.
func (h Handler) OpenAPI(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	app, envelope := rights.App, actionlog.Envelope{}
	document := openapi.New(app.Name+": the tools of "+rights.Agent.Name, strconv.FormatInt(app.Version, 10), h.PublicURL, "agentKey")
	root := "/" + app.Slug + "/agent/"
	document.Add(openapi.Operation{
		Method: http.MethodGet, Path: root + "actions", ID: "action.list", Summary: "List your held and written actions, newest first",
		Query: []*toolbox.Schema{openapi.Status(), openapi.Cursor()}, Answer: page[actionlog.Envelope]{},
	})
	document.Add(openapi.Operation{
		Method: http.MethodGet, Path: root + "actions/:uid", ID: "action.get", Summary: "Get the outcome of one of your actions",
		Query: []*toolbox.Schema{openapi.Wait()}, Answer: envelope,
	})
	document.Add(openapi.Operation{Method: http.MethodDelete, Path: root + "actions/:uid", ID: "action.cancel", Summary: "Cancel one of your held actions", Answer: envelope})
	for _, tool := range rights.Tools().Listed {
		input, result := schemasOf(document, tool)
		document.Add(openapi.Operation{
			Method: http.MethodPost, Path: root + "tools/" + tool.Name, ID: tool.Name, Summary: tool.Title, Description: tool.Description, Risk: tool.Risk,
			Headers: labels, Body: input, Answer: openapi.Envelope(result), Accepted: envelope,
		})
	}
	return handlers.JSON(c, document)
}

// schemasOf returns a tool's two, with what a tool server wrote of them made part of the document.
func schemasOf(document *openapi.Document, tool *toolbox.Tool) (input, result *toolbox.Schema) {
	input, result = tool.Input, toolbox.Any("", "What the tool returned.")
	if tool.Result != nil {
		result = tool.Result()
	}
	if input.Foreign != nil {
		input = document.Embed(tool.Name+".input", input.Foreign.JSON)
	}
	if tool.Remote != nil && tool.Remote.OutputSchema != nil {
		result.Property(toolbox.Structured).Foreign = document.Embed(tool.Name+".output", tool.Remote.OutputSchema).Foreign
	}
	return input, result
}
