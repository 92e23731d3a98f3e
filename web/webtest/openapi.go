package webtest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Described is a client that holds every answer to an OpenAPI document. It is stricter than that: an answer may have no
// member that the document does not name.
type Described struct {
	client   *Client
	compiler *jsonschema.Compiler
	// operations are by their ids, and untried are those that have not yet been seen to succeed.
	operations map[string]operation
	untried    map[string]bool
}

type operation struct {
	method, path string
	responses    map[string]any
}

// Described fetches the document at a path, and compiles the schema of every request in it.
func (c *Client) Described(path string) *Described {
	c.Site.T.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(c.Do(http.MethodGet, path, "").Want(http.StatusOK).Body))
	c.Site.Must(err)
	closeObjects(document)
	d := &Described{client: c, compiler: jsonschema.NewCompiler(), operations: map[string]operation{}, untried: map[string]bool{}}
	d.compiler.AssertFormat()
	c.Site.Must(d.compiler.AddResource("openapi.json", document))
	for path, item := range document.(map[string]any)["paths"].(map[string]any) {
		for method, described := range item.(map[string]any) {
			members := described.(map[string]any)
			id, op := members["operationId"].(string), operation{method, path, members["responses"].(map[string]any)}
			if d.operations[id], d.untried[id] = op, true; members["requestBody"] != nil {
				d.compile(op, "requestBody", "content", "application/json", "schema")
			}
		}
	}
	return d
}

func closeObjects(tree any) {
	children, _ := tree.([]any)
	if members, ok := tree.(map[string]any); ok {
		if members["type"] == "object" && members["properties"] != nil {
			members["unevaluatedProperties"] = false
		}
		children = slices.Collect(maps.Values(members))
	}
	for _, child := range children {
		closeObjects(child)
	}
}

func (d *Described) compile(op operation, keys ...string) *jsonschema.Schema {
	d.client.Site.T.Helper()
	pointer := ""
	for _, key := range append([]string{"paths", op.path, op.method}, keys...) {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	schema, err := d.compiler.Compile("openapi.json#" + pointer)
	d.client.Site.Must(err)
	return schema
}

// Do makes the request of an operation, as the document has it. parameters fill those of its path after {app}, in order;
// one more is its query.
func (d *Described) Do(id, body string, parameters ...string) *Response {
	d.client.Site.T.Helper()
	op := d.operations[id]
	segments := strings.Split(strings.Replace(op.path, "{app}", d.client.App, 1), "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i], parameters = parameters[0], parameters[1:]
		}
	}
	return d.Check(id, d.client.Do(strings.ToUpper(op.method), strings.Join(segments, "/")+strings.Join(parameters, ""), body))
}

// Call calls a tool. With values, arguments is a format for them.
func (d *Described) Call(tool, arguments string, values ...any) *Response {
	d.client.Site.T.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	return d.Do(tool, arguments)
}

// Check holds an answer to what an operation says of its status, wherever the answer came from.
func (d *Described) Check(id string, answer *Response) *Response {
	t := d.client.Site.T
	t.Helper()
	op, status := d.operations[id], strconv.Itoa(answer.Status)
	if answer.Status >= http.StatusBadRequest {
		status = "default"
	}
	if op.responses[status] == nil {
		t.Fatalf("%s is not described with the status %s: %s", id, status, answer.Body)
	}
	media, _, _ := strings.Cut(answer.Header.Get("Content-Type"), ";")
	schema := d.compile(op, "responses", status, "content", media, "schema")
	for line := range strings.Lines(answer.Body) {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			t.Errorf("%s answers %.1000s: %v", id, line, err)
		}
	}
	if answer.Status == http.StatusOK {
		delete(d.untried, id)
	}
	return answer
}

// Untried lists the operations that have not yet answered 200.
func (d *Described) Untried() []string { return slices.Sorted(maps.Keys(d.untried)) }
