package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
)

const (
	// smallBody is the largest body that does not count against the bound of bodies.
	smallBody = 64 << 10
	// transferTime is how long a client may take to send a larger one, or to read an answer for which memory is held.
	transferTime = time.Minute
)

// bodies bounds the memory that large request bodies take, from their first byte until they are answered.
// Unauthenticated callers have a separate allowance, so that they cannot keep the others waiting.
type bodies struct{ known, strangers *semaphore.Weighted }

func newBodies() bodies {
	return bodies{semaphore.NewWeighted(6 * maxBody), semaphore.NewWeighted(2 * maxBody)}
}

// receive reads a body that may be large, once there is room for it. release must be called even after an error.
func (b bodies) receive(c echo.Context, guard Guard) (release func(), err error) {
	request, room, release := c.Request(), b.known, func() {}
	if guard == Anyone || guard == Visitor {
		room = b.strangers
	}
	var body bytes.Buffer
	_, err = io.CopyN(&body, request.Body, smallBody)
	if err == nil {
		size := request.ContentLength
		if size < 0 {
			size = maxBody
		}
		if err := memory.Await(request.Context(), room, size); err != nil {
			return release, err
		}
		release = func() { room.Release(size) }
		body.Grow(int(size))
		control := http.NewResponseController(c.Response())
		_ = control.SetReadDeadline(time.Now().Add(transferTime)) // every connection of the server takes one
		if _, err = body.ReadFrom(request.Body); errors.Is(err, os.ErrDeadlineExceeded) {
			return release, fault.New(fault.Invalid, "The request's body did not arrive within a minute.")
		}
		_ = control.SetReadDeadline(time.Time{})
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	request.Body = io.NopCloser(&body)
	return release, err
}

// deadlineWriter keeps a client that does not read its answer from holding on to the memory that the answer takes.
type deadlineWriter struct {
	http.ResponseWriter
	request *http.Request
}

func (h deadlineWriter) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h deadlineWriter) Write(data []byte) (int, error) {
	if memory.Counted(h.request.Context()) {
		control := http.NewResponseController(h.ResponseWriter)
		_ = control.SetWriteDeadline(time.Now().Add(transferTime)) // every connection of the server takes one
		defer control.SetWriteDeadline(time.Time{})                //nolint:errcheck // as above
	}
	return h.ResponseWriter.Write(data)
}
