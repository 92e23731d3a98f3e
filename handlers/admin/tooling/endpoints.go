package tooling

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
)

const starterScript = `def handle(input):
    # Read and write with db.get, db.list, db.create and db.update.
    # fail("why") refuses the call, and nothing is written.
    return {"ok": True}
`

func (h Handler) EndpointList(c echo.Context) error { return h.Show(c, views.Endpoints()) }

// routeEndpoint is the endpoint that the address names, or a new one with no name.
func routeEndpoint(c echo.Context) (*catalog.Endpoint, error) {
	if c.Param("endpoint") == appedit.NewName {
		return &catalog.Endpoint{Script: starterScript}, nil
	}
	return appedit.Named(c, "endpoint", appedit.App(c).Endpoint)
}

func tryArguments(tool *toolbox.Tool) page.Arguments {
	return page.Arguments{Schema: tool.Input, Prefix: "try."}
}

func (h Handler) Endpoint(c echo.Context) error { return h.endpoint(c, views.Trial{}) }

func (h Handler) endpoint(c echo.Context, trial views.Trial) error {
	shown, err := routeEndpoint(c)
	if err != nil {
		return err
	}
	p := views.EndpointPage{Name: shown.Name, Trial: trial, Form: page.Editor(c, page.Here(c, "endpoints", c.Param("endpoint")), endpointValues(shown))}
	p.Inputs = max(2, len(shown.Input)+1)
	if page.Posted(c).Has("action") {
		shown, p.Inputs = readEndpoint(c, shown), inputRows(c)
	}
	if page.Text(c, "do") == "more" {
		p.Inputs += 3
	}
	if _, err := fmt.Sscanf(p.Form.Errors["script"], "line %d:", &p.Line); err == nil {
		lines := strings.Split(shown.Script, "\n")
		p.Source = strings.TrimSpace(lines[max(0, min(p.Line, len(lines))-1)])
	}
	if p.Warnings, err = h.warnings(c, shown); err != nil {
		return err
	}
	if p.Try, err = h.Inputs(c, handlers.Who(c).Viewer, p.Form, tryArguments(h.Endpoints.Tool(shown))); err != nil {
		return err
	}
	// They share a form with the editor, which must be savable without them.
	for i := range p.Try {
		p.Try[i].Required = false
	}
	if page.Partial(c) {
		return page.Fragment(c, views.TryFields(p.Try))
	}
	return h.Show(c, views.Endpoint(p))
}

func (h Handler) warnings(c echo.Context, endpoint *catalog.Endpoint) (warnings []string, err error) {
	if warning := endpoint.Warning(); warning != "" {
		warnings = append(warnings, warning)
	}
	missing, err := h.Secrets.Missing(c.Request().Context(), endpoint)
	for _, name := range missing {
		warnings = append(warnings, "The secret "+name+" is not set. Set it under Settings, Secrets.")
	}
	return warnings, err
}

// SaveEndpoint answers the editor's buttons. What it sends while its inputs are typed gets the fields of a dry run.
func (h Handler) SaveEndpoint(c echo.Context) error {
	if page.Partial(c) {
		return h.Endpoint(c)
	}
	for i := range inputRows(c) {
		if page.Text(c, inputField(i, "name")) == "" {
			page.Posted(c).Del(inputField(i, "type")) // a spare row sends one too
		}
	}
	stored := func(*catalog.App) (url.Values, error) {
		endpoint, err := routeEndpoint(c)
		if err != nil {
			return nil, err
		}
		return endpointValues(endpoint), nil
	}
	return h.Merged(c, stored, h.Endpoint, h.saveEndpoint)
}

func (h Handler) saveEndpoint(c echo.Context) error {
	stored, err := routeEndpoint(c)
	if err != nil {
		return err
	}
	typed := readEndpoint(c, stored)
	draft, path := appedit.App(c).Clone(), "endpoints."+typed.Name
	apps.PutEndpoint(draft, stored.Name, typed)
	if page.Text(c, "do") == "more" {
		return h.Endpoint(c)
	}
	if err := apps.Check(draft); err != nil {
		return page.AgainAt(c, inInputRows(c, err, path), path, h.Endpoint)
	}
	if page.Text(c, "do") == "try" {
		return h.dryRun(c, typed)
	}
	return h.Apply(c, appedit.Change{Path: path, Form: h.Endpoint, Next: page.Here(c, "endpoints", typed.Name), Edit: func(app *catalog.App) error {
		apps.PutEndpoint(app, stored.Name, readEndpoint(c, stored))
		return nil
	}})
}

func (h Handler) dryRun(c echo.Context, endpoint *catalog.Endpoint) error {
	who, tool := handlers.Who(c), h.Endpoints.Tool(endpoint)
	arguments, err := tryArguments(tool).Read(c, exactjson.Value{})
	if err != nil {
		return page.Again(c, err, h.Endpoint)
	}
	rehearsal, err := h.Gate.RehearseUnsaved(c.Request().Context(), who.Person, gate.Request{
		Caller: who.Caller, Via: models.ViaBrowser, Tool: tool.Name, Arguments: arguments.Append(nil),
	}, tool)
	if err == nil {
		// It ran as the admin, whose own call is never held. What matters to them is an agent's.
		rehearsal.Verdict = policy.For(appedit.App(c), policy.Caller{Agent: &catalog.Agent{Name: "an agent without auto_approve"}}).RunOrHold(tool.Risk, len(rehearsal.Card.Changes))
		return h.endpoint(c, views.Trial{Verdict: &rehearsal.Verdict, Card: rehearsal.Card, Result: string(rehearsal.Result)})
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && len(refusal.Fields) > 0 {
		var problems fault.Problems
		problems.Take("try", refusal)
		err = problems.Err()
	}
	return page.Again(c, page.WithScriptDetail(err), h.Endpoint)
}

func (h Handler) DropEndpoint(c echo.Context) error {
	name := c.Param("endpoint")
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Endpoint, Next: page.Here(c, "endpoints"), Back: page.Here(c, "endpoints", name), Edit: func(app *catalog.App) error {
		_, err := appedit.Named(c, "endpoint", app.Endpoint)
		apps.PutEndpoint(app, name, nil)
		return err
	}})
}
