package outbound

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/oneshot"
	"remit/models"
)

const (
	sendTimeout = time.Minute
	maxReply    = 1 << 20
)

// ErrInDoubt is in the chain of the error for a message that may have been sent.
var ErrInDoubt = errors.New("in doubt")

// delivery is how one attempt to send has ended. Its status is running if it surely sent nothing and may yet succeed.
type delivery struct {
	status  models.Status
	result  exactjson.Value
	failure *fault.Error
	// pause is how long the provider asked to be left alone.
	pause time.Duration
}

func outcome(sent bool) exactjson.Value {
	return exactjson.Value{}.With("delivered", exactjson.Boolean(sent))
}

func delivered(id string) delivery {
	return delivery{status: models.Executed, result: outcome(true).With("message_id", exactjson.Text(id))}
}

func noProvider(channel string) delivery {
	why := "Not delivered: no provider for " + channel + " is set, so the message stays in the Outbox."
	return delivery{status: models.Executed, result: outcome(false).With("message_id", exactjson.Value{}).With("message", exactjson.Text(why))}
}

func failed(format string, args ...any) delivery {
	return delivery{status: models.Failed, failure: fault.New(fault.Upstream, format, args...)}
}

func retry(format string, args ...any) delivery {
	return delivery{status: models.Running, failure: fault.New(fault.Upstream, format, args...)}
}

func inDoubt(why string) delivery {
	failure := fault.New(fault.Upstream, "%s It may have been sent, so a person must choose whether to send it again.", why)
	failure.Cause = ErrInDoubt
	return delivery{status: models.Unknown, failure: failure}
}

// exchange makes one request. With an error, it also reports whether anything can have left.
func exchange(client *http.Client, request *http.Request) (*http.Response, bool, error) {
	watched, connected := oneshot.Watch(request)
	response, err := client.Do(watched)
	// The error itself quotes the URL, which may hold a secret.
	return response, connected(), errors.Unwrap(err)
}

// postForm calls a provider's API. It ends the attempt itself unless the provider has answered with a verdict.
func postForm(ctx context.Context, provider, address, authorization string, form url.Values) (status int, body exactjson.Value, ended *delivery) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, body, new(failed("The address of %s cannot be read.", provider))
	}
	request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/x-www-form-urlencoded"}, "User-Agent": {"Remit"}}
	response, connected, err := exchange(oneshot.Client(sendTimeout), request)
	switch {
	case err != nil && connected:
		return 0, body, new(inDoubt(provider + " did not answer."))
	case err != nil:
		return 0, body, new(retry("%s cannot be reached: %v.", provider, err))
	}
	defer response.Body.Close()
	switch status = response.StatusCode; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		busy := retry("%s is busy (status %d).", provider, status)
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it, the usual pause applies
		busy.pause = time.Duration(min(seconds, 3600)) * time.Second
		return status, body, &busy
	case status >= 500:
		return status, body, new(inDoubt(provider + " answered with status " + strconv.Itoa(status) + "."))
	}
	raw, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // a reply that breaks off cannot be parsed
	body, _ = exactjson.Parse(raw)
	return status, body, nil
}
