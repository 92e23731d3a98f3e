// Package expect holds the assertions that tests share.
package expect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// Same fails the test unless two values are equal.
func Same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000q\nwant %.2000q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// SameList fails the test unless a list holds just these texts, in this order.
func SameList(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Contains fails the test unless text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.4000s", part, text)
		}
	}
}

// Lacks fails the test if text holds one of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in %.4000s", part, text)
		}
	}
}

// NoError ends the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error fails the test unless err says want or, if want is empty, there is no error.
func Error(t testing.TB, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// Poll asks until done says yes or patience runs out, and reports which.
func Poll(patience time.Duration, done func() bool) bool {
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// Eventually ends the test unless done says yes within half a minute. That is less than the pause of any slow sweep,
// so none of them can make up for work that should have been done at once.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !Poll(30*time.Second, done) {
		t.Fatal("gave up waiting until", what)
	}
}
