package llm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"remit/internal/platform/oneshot"
)

const (
	attemptTimeout = 5 * time.Minute // a local model on a CPU is slow
	maxAttempts    = 4
	firstBackoff   = 500 * time.Millisecond
	maxRetryAfter  = time.Minute
	maxReplyBytes  = 16 << 20
)

// transport sends a request until it succeeds or is not worth repeating. Any status but 200 is a *statusError.
type transport struct {
	client *http.Client
	sleep  func(context.Context, time.Duration) error
}

func newTransport() *transport {
	// A redirect would carry the key and the prompt to an address that nobody chose.
	return &transport{client: &http.Client{Timeout: attemptTimeout, CheckRedirect: oneshot.NoRedirects}, sleep: sleep}
}

// Do returns a response whose body is already in memory.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for attempt := 1; ; attempt++ {
		response, err := t.send(request)
		if err == nil {
			return response, nil
		}
		wait, retry := retryDelay(err, attempt)
		deadline, bounded := ctx.Deadline()
		if !retry || attempt == maxAttempts || bounded && time.Until(deadline) < wait {
			return nil, err
		}
		if err := t.sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (t *transport) send(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	var err error
	if request.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	response, err := t.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, newStatusError(response, body)
	case len(body) > maxReplyBytes:
		return nil, errTooLarge
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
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

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
