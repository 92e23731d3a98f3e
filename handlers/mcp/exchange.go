package mcp

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
)

// exchange is one HTTP request, which may carry several messages. A revoked key is noticed only inside the gate,
// when the SDK is already running. So the SDK writes through the exchange, which drops its answer to leave room for a 401.
type exchange struct {
	http.ResponseWriter
	caller  gate.Caller
	recheck func(context.Context) (gate.Caller, error)
	header  http.Header
	body    []byte
	compact bool
	// endStream ends a subscriptions/listen.
	endStream context.CancelFunc

	// answered counts the bytes of its results so far. answering guards it.
	answering sync.Mutex
	answered  int

	// status, if set, is the answer's, for an error to which the SDK would give none.
	status            atomic.Int32
	badKey            atomic.Pointer[fault.Error]
	started, withheld bool
}

type exchangeKey struct{}

func (h *Handler) exchange(c echo.Context) (*exchange, error) {
	if err := checkOrigin(c.Request(), h.PublicURL); err != nil {
		return nil, err
	}
	tools := c.QueryParam("tools")
	if tools != "" && tools != "compact" {
		return nil, fault.Field("tools", "must be compact, or left out")
	}
	return &exchange{ResponseWriter: c.Response(), caller: handlers.Who(c).Caller, recheck: handlers.Who(c).Recheck, header: c.Request().Header, compact: tools == "compact"}, nil
}

// tools are a caller's, in the form that the client asked for.
func (e *exchange) tools(rights *gate.Rights) *toolbox.Set {
	if e.compact {
		return rights.Tools().Compact()
	}
	return rights.Tools()
}

func (e *exchange) version() string { return e.header.Get(versionHeader) }

// sessionless reports whether the client speaks the revision that has no handshake, or a later one.
func (e *exchange) sessionless() bool { return e.version() >= "2026-07-28" }

// Flush lets the SDK stream.
func (e *exchange) Flush() {
	if e.mayAnswer() {
		_ = http.NewResponseController(e.ResponseWriter).Flush() // a client that has gone ends the request
	}
}

func (e *exchange) mayAnswer() bool {
	if !e.started {
		e.started, e.withheld = true, e.badKey.Load() != nil
		if status := e.status.Load(); status != 0 {
			e.ResponseWriter.WriteHeader(int(status))
		}
	}
	return !e.withheld
}

func (e *exchange) WriteHeader(status int) {
	if e.mayAnswer() && e.status.Load() == 0 {
		e.ResponseWriter.WriteHeader(status)
	}
}

func (e *exchange) Write(data []byte) (int, error) {
	if e.mayAnswer() {
		return e.ResponseWriter.Write(data)
	}
	return len(data), nil
}

// checkOrigin refuses what another site's page sends, and what reaches a loopback address under a foreign name, as
// it would after DNS rebinding.
func checkOrigin(request *http.Request, public *url.URL) error {
	ours := func(host string) bool {
		name := (&url.URL{Host: host}).Hostname()
		return strings.EqualFold(name, public.Hostname()) || netguard.Loopback(name)
	}
	if header := request.Header.Get("Origin"); header != "" {
		if origin, err := url.Parse(header); err != nil || !ours(origin.Host) {
			return fault.New(fault.Forbidden, "Requests from the origin %s are refused.", fault.Quote(header))
		}
	}
	if local, ok := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.IsLoopback() && !ours(request.Host) {
		return fault.New(fault.Forbidden, "This server is not known as %s. If it should be, start it with --public-url.", fault.Quote(request.Host))
	}
	return nil
}
