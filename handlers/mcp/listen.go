package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	listChanged = "notifications/tools/list_changed"
	// heartbeat keeps proxies from closing a stream on which nothing happens.
	heartbeat = 25 * time.Second
)

// watcher tells whether a caller's list has changed. A change to the app that leaves the list alone is none of the
// caller's business.
type watcher struct {
	*Handler
	e    *exchange
	list json.RawMessage
}

func (h *Handler) watch(ctx context.Context, e *exchange) (*watcher, error) {
	w := &watcher{Handler: h, e: e}
	_, err := w.changed(ctx)
	return w, err
}

// changed fails once the caller's key or token no longer works.
func (w *watcher) changed(ctx context.Context) (_ bool, err error) {
	caller := w.e.caller
	if w.e.recheck != nil {
		if caller, err = w.e.recheck(ctx); err != nil {
			return false, err
		}
	}
	rights, err := w.Gate.Rights(ctx, caller)
	if err != nil {
		return false, err
	}
	before := w.list
	w.list, err = w.e.tools(rights).JSON()
	return !bytes.Equal(before, w.list), err
}

// run calls tell now, after each change to the app, and now and then, until something fails or the node stops.
// Either way the stream just ends, and the client learns the cause from its next request.
func (w *watcher) run(ctx context.Context, tell func(changed bool) error) {
	const forever = 100 * 365 * 24 * time.Hour
	_ = w.Signals.Wait(ctx, w.e.caller.App.String(), forever, func() (done bool, err error) {
		changed, err := w.changed(ctx)
		if err != nil {
			return false, err
		}
		return false, tell(changed)
	})
}

// announce feeds a subscriptions/listen once the SDK has acknowledged it. The SDK itself could only tell every client at once.
func (h *Handler) announce(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		ack, ok := request.GetParams().(*sdk.SubscriptionsAcknowledgedParams)
		if !ok || !ack.Notifications.ToolsListChanged {
			return next(ctx, method, request)
		}
		e := ctx.Value(exchangeKey{}).(*exchange)
		w, err := h.watch(ctx, e)
		if err != nil {
			return nil, h.protocolError(ctx, e, err)
		}
		result, err := next(ctx, method, request)
		notice := &sdk.ServerRequest[*sdk.ToolListChangedParams]{
			Session: request.GetSession().(*sdk.ServerSession), Params: &sdk.ToolListChangedParams{Meta: ack.Meta},
		}
		go func() {
			defer e.endStream()
			w.run(ctx, func(changed bool) (err error) {
				if changed {
					_, err = next(ctx, listChanged, notice)
				}
				return err
			})
		}()
		return result, err
	}
}

// Listen is the stream that a client of the older handshake opens with GET.
func (h *Handler) Listen(c echo.Context) error {
	e, err := h.exchange(c)
	if err != nil {
		return err
	}
	if !strings.Contains(e.header.Get("Accept"), "text/event-stream") {
		return echo.ErrMethodNotAllowed
	}
	w, err := h.watch(c.Request().Context(), e)
	if err != nil {
		return err
	}
	e.Header().Set("Content-Type", "text/event-stream")
	e.Header().Set("X-Accel-Buffering", "no")
	var written time.Time
	w.run(c.Request().Context(), func(changed bool) error {
		event := ": listening\n\n"
		if changed {
			event = `data: {"jsonrpc":"2.0","method":"` + listChanged + `"}` + "\n\n"
		} else if time.Since(written) < heartbeat {
			return nil
		}
		written = time.Now()
		defer e.Flush()
		_, err := io.WriteString(e, event)
		return err
	})
	return nil
}
