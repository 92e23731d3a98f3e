package tooling

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

func inputField(row int, name string) string { return "input." + strconv.Itoa(row) + "." + name }

func endpointValues(endpoint *catalog.Endpoint) url.Values {
	values := url.Values{"name": {endpoint.Name}, "action": {endpoint.Action}, "script": {endpoint.Script}}
	maps.Copy(values, url.Values{"handler": {"script"}, "forward.method": catalog.ForwardMethods()[:1], "expose.risk": {string(models.Moderate)}})
	for i, input := range endpoint.Input {
		for name, text := range map[string]string{
			"name": input.Name, "type": string(input.Type), "default": page.OrEmpty(input.Default), "description": input.Description,
			"of": cmp.Or(input.Table, strings.Join(input.Values, ", ")),
		} {
			values.Set(inputField(i, name), text)
		}
		values[inputField(i, "required")] = page.Flag(input.Required)
	}
	if expose := endpoint.Expose; expose != nil {
		maps.Copy(values, url.Values{"expose": page.Flag(true), "expose.tool": {expose.Tool}, "expose.description": {expose.Description}, "expose.risk": {string(expose.Risk)}})
	}
	if forward := endpoint.Forward; forward != nil {
		maps.Copy(values, url.Values{"handler": {"forward"}, "forward.method": {forward.Method}, "forward.url": {forward.URL}, "forward.headers": {page.PairLines(forward.Headers, ": ")}})
		maps.Copy(values, answerValues("forward.", forward.Answers))
	}
	return values
}

// inputRows counts the rows for inputs that the form had.
func inputRows(c echo.Context) (n int) {
	for page.Posted(c).Has(inputField(n, "name")) {
		n++
	}
	return n
}

// readEndpoint reads the editor of stored.
func readEndpoint(c echo.Context, stored *catalog.Endpoint) *catalog.Endpoint {
	endpoint := &catalog.Endpoint{Name: page.Identifier(c, "name"), Action: page.Text(c, "action")}
	for i := range inputRows(c) {
		text := func(name string) string { return page.Text(c, inputField(i, name)) }
		input := &catalog.Column{
			Name: text("name"), Type: catalog.Type(text("type")), Default: page.Optional(text("default")), Description: text("description"), Required: text("required") != "",
		}
		switch input.Type {
		case catalog.TypeReference:
			input.Table = text("of")
		case catalog.TypeEnum:
			input.Values = page.SplitList(text("of"), ",")
		default: // no other type has settings
		}
		if input.Name != "" {
			appedit.KeepUntouched(input, catalog.Named(stored.Input, input.Name), ",")
			endpoint.Input = append(endpoint.Input, input)
		}
	}
	if page.Ticked(c, "expose") {
		endpoint.Expose = &catalog.Exposure{
			Tool: cmp.Or(page.Text(c, "expose.tool"), endpoint.Name), Description: page.Lines(c, "expose.description"), Risk: models.Risk(page.Text(c, "expose.risk")),
		}
	}
	if page.Text(c, "handler") != "forward" {
		endpoint.Script = page.Lines(c, "script")
		return endpoint
	}
	endpoint.Forward = &catalog.Forward{Method: page.Text(c, "forward.method"), URL: page.Text(c, "forward.url"), Answers: readAnswers(c, "forward.")}
	endpoint.Forward.Headers = page.ReadPairs(c, "forward.headers", ":")
	return endpoint
}

// inInputRows moves errors about inputs, which the app file knows by name, to the rows of the form.
func inInputRows(c echo.Context, err error, path string) error {
	var problems fault.Problems
	for field, text := range fault.From(err).Fields {
		for i := range inputRows(c) {
			name := page.Text(c, inputField(i, "name"))
			if part, found := strings.CutPrefix(field+".", path+".input."+name+"."); found && name != "" {
				part = strings.NewReplacer("table", "of", "values", "of").Replace(strings.TrimSuffix(part, "."))
				field = inputField(i, cmp.Or(part, "name"))
			}
		}
		problems.Add(field, "%s", text)
	}
	return cmp.Or(problems.Err(), err)
}
