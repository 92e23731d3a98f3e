package webtest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"remit/internal/platform/exactjson"
)

// Client calls the JSON routes with a key or a token. It may be used from several goroutines.
type Client struct {
	Site        *Site
	App, Secret string

	header http.Header
}

// On returns the client as it would call another node.
func (c Client) On(site *Site) *Client {
	c.Site = site
	return &c
}

// With returns the client with one more header.
func (c Client) With(name, value string) *Client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return &c
}

// OverMCP returns the client with the headers that the MCP route asks for.
func (c Client) OverMCP() *Client {
	return c.With("Content-Type", "application/json").With("Accept", "application/json, text/event-stream")
}

// Do makes a request. One that gets no answer fails the test, and has status 0.
func (c *Client) Do(method, path, body string) *Response {
	t := c.Site.T
	t.Helper()
	answer := &Response{t: t}
	request, err := http.NewRequest(method, c.Site.URL+path, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return answer
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	for name, values := range c.header {
		request.Header[name] = values
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return answer
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		t.Error(err)
	}
	answer.Status = response.StatusCode
	answer.Header = response.Header
	answer.Body = string(raw)
	return answer
}

// Call calls a tool. With values, arguments is a format for them.
func (c *Client) Call(tool, arguments string, values ...any) *Response {
	c.Site.T.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	return c.Do(http.MethodPost, "/"+c.App+"/agent/tools/"+tool, arguments)
}

// Outcome gets one of an agent's own actions.
func (c *Client) Outcome(uid string) *Response {
	c.Site.T.Helper()
	return c.Do(http.MethodGet, "/"+c.App+"/agent/actions/"+uid, "")
}

// Action gets an action as a person.
func (c *Client) Action(uid string) *Response {
	c.Site.T.Helper()
	return c.Do(http.MethodGet, "/api/apps/"+c.App+"/actions/"+uid, "")
}

// Decide approves, skips or undoes an action as a person.
func (c *Client) Decide(verb, uid, body string) *Response {
	c.Site.T.Helper()
	return c.Do(http.MethodPost, "/api/apps/"+c.App+"/actions/"+uid+"/"+verb, body)
}

// AtOnce makes n requests at the same time, and returns their answers in order.
func AtOnce(n int, request func(i int) *Response) []*Response {
	answers := make([]*Response, n)
	var running sync.WaitGroup
	for i := range answers {
		running.Go(func() { answers[i] = request(i) })
	}
	running.Wait()
	return answers
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t testing.TB
}

// Want ends the test unless the answer has the status and holds each of the texts.
func (r *Response) Want(status int, texts ...string) *Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("the answer lacks %q: %.4000s", text, r.Body)
		}
	}
	return r
}

// Lacks fails the test if the answer holds one of the texts.
func (r *Response) Lacks(texts ...string) *Response {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.t.Errorf("the answer holds %q: %.4000s", text, r.Body)
		}
	}
	return r
}

// At returns the JSON value at a path such as "result.rows.0.uid", or null.
func (r *Response) At(path string) exactjson.Value {
	value, _ := exactjson.Parse([]byte(r.Body)) // what is not JSON has nothing at any path
	return value.At(strings.Split(path, ".")...)
}

// Text returns the string or the digits at a path.
func (r *Response) Text(path string) string { return r.At(path).Text }

// UID is the uid of the action that an envelope is about.
func (r *Response) UID() string { return r.Text("action_uid") }
