package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// copyKey, in the context of a request, holds where its answer is copied to.
type copyKey struct{}

func copyBody(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	to, wanted := ctx.Value(copyKey{}).(*prefix)
	if !wanted {
		return body
	}
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, to), body}
}

// copyingTransport does for a program what copyBody does for HTTP.
type copyingTransport struct{ sdk.Transport }

func (t copyingTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	return &copyingConnection{Connection: connection}, err
}

type copyingConnection struct {
	sdk.Connection
	// Pages are asked for one at a time, so only the latest request is remembered.
	mu sync.Mutex
	id jsonrpc.ID
	to *prefix
}

func (c *copyingConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	to, wanted := ctx.Value(copyKey{}).(*prefix)
	if request, ok := message.(*jsonrpc.Request); ok && wanted && request.IsCall() {
		c.mu.Lock()
		c.id, c.to = request.ID, to
		c.mu.Unlock()
	}
	return c.Connection.Write(ctx, message)
}

func (c *copyingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if response, ok := message.(*jsonrpc.Response); ok && c.to != nil && response.ID == c.id {
		fmt.Fprintf(c.to, `{"result":%s}`, response.Result)
		c.to = nil
	}
	return message, err
}

// prefix keeps the first of what is written to it.
type prefix struct {
	most int
	mu   sync.Mutex
	text []byte
}

func (p *prefix) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = append(p.text, data[:min(len(data), p.most-len(p.text))]...)
	return len(data), nil
}

func (p *prefix) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(bytes.TrimSpace(p.text))
}
