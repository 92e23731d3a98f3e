package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// client is one connection to an MCP route. It shares the cores with what it measures, so it parses nothing.
type client struct {
	url, key string
	http     *http.Client
	answer   bytes.Buffer
}

func newClient(url, key string) *client {
	return &client{url: url, key: key, http: &http.Client{Transport: &http.Transport{DisableCompression: true}}}
}

// ask sends one request. The answer is good until the next.
func (c *client) ask(method, params string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, c.url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"},
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.answer.Reset()
	if _, err := c.answer.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %s", c.url, response.Status, &c.answer)
	}
	return c.answer.Bytes(), nil
}

// call runs a tool, and checks that its result names exactly the invoices that it should, in order.
func (c *client) call(call call) error {
	answer, err := c.ask("tools/call", `{"name":"`+call.tool+`","arguments":`+call.arguments+`}`)
	if err != nil {
		return err
	}
	// Quotes are escaped in a result's text, which tells it from the structured copy.
	const marker = `\"invoice_number\":\"`
	rest := answer
	for _, number := range call.invoices {
		_, rest, _ = bytes.Cut(rest, []byte(marker))
		if !bytes.HasPrefix(rest, []byte(number+`\"`)) {
			return fmt.Errorf("%s %s: invoice %s is not in its place in %s", call.tool, call.arguments, number, answer)
		}
	}
	if bytes.Contains(rest, []byte(marker)) {
		return fmt.Errorf("%s %s: there are invoices too many in %s", call.tool, call.arguments, answer)
	}
	return nil
}

// fetch returns the page at an address.
func fetch(client *http.Client, url string) ([]byte, error) {
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
