package peopleapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/openapi"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
)

// Route is one of the API's, with its description. The server and the OpenAPI document are both made from these.
type Route struct {
	openapi.Operation
	Handle echo.HandlerFunc
}

func get(path, id, summary string, handle echo.HandlerFunc, answer any, query ...*toolbox.Schema) Route {
	return Route{openapi.Operation{Method: http.MethodGet, Path: "/api/apps/:app/" + path, ID: id, Summary: summary, Query: query, Answer: answer}, handle}
}

// post checks a request's body against the properties that the document gives it, and hands that on.
func post(path, id, summary string, handle func(echo.Context, body) error, answer any, properties ...*toolbox.Schema) Route {
	op := openapi.Operation{Method: http.MethodPost, Path: "/api/apps/:app/" + path, ID: id, Summary: summary, Body: toolbox.Object(properties...), Answer: answer}
	return Route{op, func(c echo.Context) error {
		checked, err := handlers.Checked(c, properties...)
		if err != nil {
			return err
		}
		return handle(c, checked)
	}}
}

// orLater is for a route that may answer 202.
func (r Route) orLater() Route {
	r.Accepted = r.Answer
	return r
}

// Routes is all of the API.
func (h Handler) Routes() []Route {
	envelope, note := actionlog.Envelope{}, toolbox.String("note", "For the agent.")
	revision := toolbox.Integer("revision", "The one that you read. Default: 1", 1, 1<<30)
	agent, tool := toolbox.String("agent", "Only this agent's."), toolbox.String("tool", "Only the calls of this tool.")
	export := get("log", "exportLog", "Export the log, one action a line, newest first", h.ExportLog, action{}, openapi.Status(), agent, tool,
		toolbox.String("playbook", "Only this playbook's."), toolbox.String("person", "Only what the person with this email asked for or decided."),
		toolbox.String("table", "Only what wrote to this table."), toolbox.String("row", "Only what wrote the row with this uid."),
		toolbox.String("since", "RFC 3339. A held action goes by the time of its decision."), toolbox.String("until", "RFC 3339, not included."))
	export.Lines = true
	return []Route{
		get("actions", "listActions", "List the actions that you may see, newest first", h.List, listing[action]{},
			openapi.Status(), agent, tool, toolbox.Integer("limit", "Default: 50", 1, maxLimit), openapi.Cursor()),
		get("actions/:uid", "getAction", "Get an action, with its changes", h.Get, oneAction{}, openapi.Cursor()),
		post("actions/:uid/approve", "approveAction", "Approve a held action", h.approve, envelope,
			toolbox.Any("arguments", "An object that replaces all of the call's arguments."), note, revision).orLater(),
		post("actions/:uid/skip", "skipAction", "Decide against a held action", h.skip, envelope, note, revision),
		post("actions/:uid/withdraw", "withdrawAction", "Withdraw a held action that you asked for", h.withdraw, envelope, note, revision),
		post("actions/:uid/answer", "answerQuestion", "Answer a question", h.answer, envelope, toolbox.Any("answer", "One of its options, if it has any.").Needed(), note),
		post("actions/:uid/undo", "undoAction", "Undo an action", h.undo, envelope).orLater(),
		export,

		post("agents/:agent/rewind", "rewindAgent", "Undo all that an agent did since a time", h.rewind, rewound{}, rewindBody()...).orLater(),
		get("rewinds/:uid", "getRewind", "Get a rewind's progress or report", h.RewindReport, rewound{}, openapi.Wait()).orLater(),
		post("agents/:agent/pause", "pauseAgent", "Pause an agent", h.pause(true), pauseState{}),
		post("agents/:agent/resume", "resumeAgent", "Resume an agent", h.pause(false), pauseState{}),
		post("pause", "pauseApp", "Pause all of an app's agents", h.pause(true), pauseState{}),
		post("resume", "resumeApp", "Lift an app's pause", h.pause(false), pauseState{}),

		post("playbooks/:name/run", "runPlaybook", "Start a playbook", h.start, started{}, toolbox.UID("record_uid", "The row, if it runs on one.")),
		get("runs/:uid", "getRun", "Get a run, step by step", h.RunStatus, oneRun{}),
	}
}

// OpenAPI describes the API as OpenAPI 3.1.
func (h Handler) OpenAPI(c echo.Context) error {
	document := openapi.New("Remit: the people's API", "1", h.PublicURL, "personToken")
	document.Name("Change", change{}, map[string]string{
		"before": "The row's visible columns, or null for a new row.", "after": "The same, or null for a deleted row.",
		"changed_since": "The values that have changed since a held action was previewed, as they were then.",
	})
	document.Name("Action", action{}, map[string]string{
		"arguments": "Null where they could give away what is hidden from you.", "undoable": "Whether you can undo it; of a held action, whether it could be undone.",
		"cut": "The parts that are not given whole.", "messages": "Those of a changeset that has committed, each an action of its own.",
	})
	document.Name("Run", run{}, nil)
	document.Name("Rewind", rewound{}, nil)
	for _, route := range h.Routes() {
		document.Add(route.Operation)
	}
	return handlers.JSON(c, document)
}
