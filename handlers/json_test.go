package handlers_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"remit/handlers"
	ht "remit/handlers/handlertest"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

func TestStatusOfEachCode(t *testing.T) {
	for code, want := range map[fault.Code]int{
		fault.Unauthorized: 401, fault.Forbidden: 403, fault.NotFound: 404, fault.Conflict: 409, fault.Stale: 409,
		fault.TooLarge: 413, fault.Invalid: 422, fault.RateLimited: 429, fault.Internal: 500, fault.Upstream: 502,
		fault.NotConfigured: 503, fault.Unavailable: 503, "never heard of": 500, "": 500,
	} {
		if got := handlers.Status(&fault.Error{Code: code}); got != want {
			t.Errorf("%q is %d, want %d", code, got, want)
		}
	}
	ht.Same(t, handlers.Status(&fault.Error{Code: fault.Invalid, Malformed: true}), 400)
}

func TestAnswerOfACall(t *testing.T) {
	for name, test := range map[string]struct {
		envelope actionlog.Envelope
		want     int
	}{
		"executed":        {actionlog.Envelope{OK: true, Status: models.Executed}, 200},
		"held":            {actionlog.Envelope{Status: models.Pending}, 202},
		"under way":       {actionlog.Envelope{Status: models.Running}, 202},
		"skipped":         {actionlog.Envelope{Status: models.Skipped}, 200},
		"failed":          {actionlog.Envelope{Status: models.Failed, Error: fault.New(fault.Upstream, "down")}, 502},
		"held, but stale": {actionlog.Envelope{Status: models.Pending, Error: fault.New(fault.Stale, "changed")}, 409},
	} {
		t.Run(name, func(t *testing.T) {
			c := ht.Get("/")
			ht.Same(t, handlers.Answer(c, test.envelope, nil), nil)
			ht.Same(t, ht.Answer(c).Code, test.want)
			ht.Same(t, ht.Answer(c).Body.String(), string(test.envelope.JSON()))
		})
	}
}

func TestAnswerLeavesARefusalToTheServer(t *testing.T) {
	c, refusal := ht.Get("/"), fault.New(fault.Forbidden, "no")
	if err := handlers.Answer(c, actionlog.Envelope{OK: true}, refusal); !errors.Is(err, refusal) || c.Response().Committed {
		t.Errorf("it returned %v, and wrote %q", err, ht.Answer(c).Body)
	}
}

func TestWait(t *testing.T) {
	for _, test := range []struct {
		text string
		want time.Duration
		code fault.Code
	}{
		{"", 0, ""},
		{"0", 0, ""},
		{"7", 7 * time.Second, ""},
		{"2147483647", actionlog.MaxWait, ""},
		{"-1", 0, fault.Invalid},
		{"1.5", 0, fault.Invalid},
		{"5s", 0, fault.Invalid},
		{"9223372037", 0, fault.Invalid}, // as nanoseconds, it would overflow
	} {
		got, err := handlers.Wait(ht.Get("/?wait=" + test.text))
		if got != test.want || ht.Code(err) != test.code {
			t.Errorf("wait=%s gives %v, %v", test.text, got, err)
		}
	}
}

func TestCheckedBodies(t *testing.T) {
	for body, want := range map[string]int{
		``:                            200,
		`{}`:                          200,
		`{"note":"x","revision":2}`:   200,
		`{"note":`:                    400,
		`{"notes":"a typo"}`:          422,
		`{"revision":0}`:              422,
		`{"revision":1.5}`:            422,
		`{"revision":1} {"note":"x"}`: 400,
	} {
		c := ht.Context(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		got := 200
		if _, err := handlers.Checked(c, toolbox.String("note", ""), toolbox.Integer("revision", "", 1, 9)); err != nil {
			got = handlers.Status(fault.From(err))
		}
		if got != want {
			t.Errorf("%s is %d, want %d", body, got, want)
		}
	}
}

func TestRetryAfterIsSentOnlyIfKnown(t *testing.T) {
	for seconds, want := range map[int][]string{0: nil, 12: {"12"}} {
		c := ht.Get("/")
		handlers.RetryAfter(c, &fault.Error{Code: fault.RateLimited, RetryAfter: seconds})
		ht.Same(t, c.Response().Header()["Retry-After"], want)
	}
}

func TestLabelsComeFromHeaders(t *testing.T) {
	var request gate.Request
	handlers.ReadLabels(&request, http.Header{"Idempotency-Key": {"key"}, "Remit-Conversation": {"talk"}, "Remit-Reasoning": {"why"}})
	ht.Same(t, []string{request.IdempotencyKey, request.Conversation, request.Reasoning}, []string{"key", "talk", "why"})
}
