// Package openapi writes OpenAPI 3.1 documents. Bodies are described by the schemas that check them, and answers by the
// types that are sent, so neither is written down twice.
package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/models"
)

type object = map[string]any

// Operation is one route.
type Operation struct {
	// Path has its parameters as the router wants them: /actions/:uid.
	Method, Path             string
	ID, Summary, Description string
	// Risk is set on a tool's.
	Risk           models.Risk
	Query, Headers []*toolbox.Schema
	Body           *toolbox.Schema
	// Answer is a value of the type that is sent with 200, or a *toolbox.Schema. Lines means one of those a line.
	Answer any
	Lines  bool
	// Accepted, if set, is the same for 202.
	Accepted any
}

// Document is one that is being written.
type Document struct {
	head                       object
	paths, schemas, parameters object
	types                      types
	err                        error
}

// New starts a document whose every route takes a bearer's secret, whose scheme has a name.
func New(title, version string, server *url.URL, scheme string) *Document {
	d := &Document{paths: object{}, schemas: object{}, parameters: object{}, types: plainTypes()}
	d.head = object{
		"openapi": "3.1.0", "info": object{"title": title, "version": version}, "servers": []object{{"url": server.String()}},
		"security": []object{{scheme: []string{}}}, "paths": d.paths,
		"components": object{
			"schemas": d.schemas, "parameters": d.parameters,
			"securitySchemes": object{scheme: object{"type": "http", "scheme": "bearer"}},
		},
	}
	d.Name("Envelope", actionlog.Envelope{}, map[string]string{
		"ok": "True only if the call ran.", "result": "What the tool returned.", "url": "Where a person decides.", "note": "The decider's note.",
		"arguments": "The final arguments, if a decider edited them.", "rules": "The rules that hold the call.",
	})
	return d
}

var pathParameter = regexp.MustCompile(`:(\w+)`)

// Path writes a route's path as OpenAPI does.
func Path(route string) string { return pathParameter.ReplaceAllString(route, "{$1}") }

// Add describes a route.
func (d *Document) Add(op Operation) {
	parameters := []object{}
	for _, match := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		parameters = append(parameters, parameter("path", toolbox.String(match[1], "").Needed()))
	}
	for _, query := range op.Query {
		parameters = append(parameters, parameter("query", query))
	}
	for _, header := range op.Headers { // many routes take the same
		d.parameters[header.Name] = parameter("header", header)
		parameters = append(parameters, object{"$ref": "#/components/parameters/" + header.Name})
	}
	media := "application/json"
	if op.Lines {
		media = "application/x-ndjson"
	}
	responses := object{
		"200":     d.response("Done.", media, op.Answer),
		"default": d.response("Refused or failed. error says why.", "application/json", actionlog.Envelope{}),
	}
	if op.Accepted != nil {
		responses["202"] = d.response("It waits for a person, or is under way.", media, op.Accepted)
	}
	out := object{"operationId": op.ID, "summary": op.Summary, "parameters": parameters, "responses": responses}
	if op.Description != "" {
		out["description"] = op.Description
	}
	if op.Risk != "" {
		out["x-remit-risk"] = op.Risk
	}
	if op.Body != nil {
		out["requestBody"] = object{"required": true, "content": object{"application/json": object{"schema": op.Body}}}
	}
	item, known := d.paths[Path(op.Path)].(object)
	if !known {
		item = object{}
		d.paths[Path(op.Path)] = item
	}
	item[strings.ToLower(op.Method)] = out
}

func parameter(in string, schema *toolbox.Schema) object {
	return object{"name": schema.Name, "in": in, "required": schema.Required, "description": schema.Description, "schema": schema}
}

func (d *Document) response(description, media string, answer any) object {
	if _, described := answer.(*toolbox.Schema); !described {
		answer = d.schemaOf(answer)
	}
	return object{"description": description, "content": object{media: object{"schema": answer}}}
}

// Envelope describes the envelope that has a result.
func Envelope(result *toolbox.Schema) *toolbox.Schema {
	return raw(object{"type": "object", "allOf": []object{{"$ref": schemas + "Envelope"}}, "properties": object{"result": result}})
}

func raw(schema object) *toolbox.Schema {
	text, _ := json.Marshal(schema) // plain data cannot fail
	return &toolbox.Schema{Foreign: &toolbox.Foreign{JSON: text}}
}

// Embed takes in a schema that someone else wrote. Its references start from its own root, so one that has any becomes
// a component, and they are made to start from there.
func (d *Document) Embed(name string, schema json.RawMessage) *toolbox.Schema {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	d.err = errors.Join(d.err, decoder.Decode(&tree))
	if root, ok := tree.(object); ok && root["$schema"] != nil && root["$id"] == nil {
		root["$id"] = "urn:remit:" + name // only a resource of its own may be in another dialect
		return raw(root)
	}
	if !rebase(tree, schemas+name) {
		return &toolbox.Schema{Foreign: &toolbox.Foreign{JSON: schema}}
	}
	d.schemas[name] = tree
	return raw(object{"$ref": schemas + name})
}

// rebase moves the local references in a tree below a root, and reports whether there were any.
func rebase(tree any, root string) (found bool) {
	children, _ := tree.([]any)
	if members, ok := tree.(object); ok {
		if _, own := members["$id"].(string); own {
			return false // its references start from that
		}
		if to, _ := members["$ref"].(string); to == "#" || strings.HasPrefix(to, "#/") {
			members["$ref"], found = root+to[1:], true
		}
		children = slices.Collect(maps.Values(members))
	}
	for _, child := range children {
		found = rebase(child, root) || found
	}
	return found
}

// MarshalJSON writes the document.
func (d *Document) MarshalJSON() ([]byte, error) {
	if d.err != nil {
		return nil, d.err
	}
	return json.Marshal(d.head)
}

// Wait describes the query by which a request is held until something ends.
func Wait() *toolbox.Schema {
	return toolbox.Integer("wait", "How many seconds to wait for it to end.", 0, int(actionlog.MaxWait.Seconds()))
}

// Cursor describes the query for a later page.
func Cursor() *toolbox.Schema { return toolbox.String("cursor", "The next_cursor of the page before.") }

// Status describes the query that keeps the actions of one status.
func Status() *toolbox.Schema { return toolbox.Status("status", "Only those that have this status.") }
