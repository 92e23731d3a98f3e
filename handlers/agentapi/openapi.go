package agentapi

import (
	_ "embed"
	"encoding/json"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/gate/toolbox"
)

// skeleton is the part of the document that is the same for every agent.
//
//go:embed openapi.json
var skeleton []byte

type object = map[string]any

// OpenAPI describes the agent's toolbox as OpenAPI 3.1.
func (h Handler) OpenAPI(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	var document object
	if err := json.Unmarshal(skeleton, &document); err != nil {
		return err
	}
	document["info"] = object{"title": rights.App.Name + ": the tools of " + rights.Agent.Name, "version": strconv.FormatInt(rights.App.Version, 10)}
	document["servers"] = []object{{"url": h.PublicURL.String()}}
	prefix, paths := "/"+rights.App.Slug, object{}
	for path, item := range document["paths"].(object) {
		paths[prefix+path] = item
	}
	for _, tool := range rights.Tools().Listed {
		paths[prefix+"/agent/tools/"+tool.Name] = object{"post": operation(tool)}
	}
	document["paths"] = paths
	return handlers.JSON(c, document)
}

func operation(tool *toolbox.Tool) object {
	ref := func(to string) object { return object{"$ref": "#/components/" + to} }
	return object{
		"operationId": tool.Name, "summary": tool.Title, "description": tool.Description, "x-remit-risk": tool.Risk,
		"parameters":  []object{ref("parameters/IdempotencyKey"), ref("parameters/Conversation"), ref("parameters/Reasoning")},
		"requestBody": object{"required": true, "content": object{"application/json": object{"schema": tool.Input}}},
		"responses":   object{"200": ref("responses/Action"), "202": ref("responses/Waiting"), "default": ref("responses/Refused")},
	}
}
