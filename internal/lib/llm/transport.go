package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"remit/internal/platform/oneshot"
	"remit/internal/platform/pace"
)

const (
	attemptTimeout = 5 * time.Minute // a local model on a CPU is slow
	maxAttempts    = 4
	firstBackoff   = 500 * time.Millisecond
	maxRetryAfter  = time.Minute
	maxReplyBytes  = 16 << 20
	maxErrorBytes  = 64 << 10
)

// transport sends a request until it succeeds or is not worth repeating. Any status but 200 is a *statusError.
type transport struct {
	client *http.Client
	header http.Header
	sleep  func(context.Context, time.Duration) error
}

func newTransport(header http.Header) *transport {
	// A redirect would carry the key and the prompt to an address that nobody chose.
	return &transport{client: &http.Client{Timeout: attemptTimeout, CheckRedirect: oneshot.NoRedirects}, header: header, sleep: pace.Sleep}
}

// post has read take the answer. An attempt fails if read does, so a stream that breaks is asked for again.
func (t *transport) post(ctx context.Context, address string, request object, read func(*http.Response) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := t.send(ctx, http.MethodPost, address, body, read)
		if err == nil {
			return nil
		}
		wait, retry := retryDelay(err, attempt)
		deadline, bounded := ctx.Deadline()
		if !retry || attempt == maxAttempts || bounded && time.Until(deadline) < wait {
			return err
		}
		if err := t.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (t *transport) send(ctx context.Context, method, address string, body []byte, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = t.header.Clone()
	response, err := t.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		words, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough without them
		return newStatusError(response, words)
	}
	if streamed(response) {
		return read(response)
	}
	var seen bytes.Buffer
	response.Body = io.NopCloser(io.TeeReader(response.Body, &seen))
	if err = read(response); unreadable(err) {
		return strangeError(excerpt(seen.Next(maxErrorBytes)))
	}
	return err
}

func streamed(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

func readBody(response *http.Response) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, errTooLarge
	}
	return body, err
}

func readJSON(response *http.Response, into any) error {
	body, err := readBody(response)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// retryDelay says whether a failed attempt is worth another, and after how long.
func retryDelay(err error, attempt int) (time.Duration, bool) {
	backoff := firstBackoff << (attempt - 1)
	backoff += rand.N(backoff / 4)
	refusal, answered := errors.AsType[*statusError](err)
	switch {
	case !answered:
		return backoff, hungUp(err)
	case refusal.status != http.StatusRequestTimeout && refusal.status != http.StatusTooManyRequests && refusal.status < 500:
		return 0, false
	case refusal.hasRetryAfter:
		return refusal.retryAfter, refusal.retryAfter <= maxRetryAfter
	}
	return backoff, true
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// parseRetryAfter reads a Retry-After header: seconds, or a date.
func parseRetryAfter(header string) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(header)
	return max(time.Until(date), 0), err == nil
}
