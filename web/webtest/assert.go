package webtest

import (
	"fmt"
	"slices"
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

// WantValue fails the test unless a query has a value.
func (s *Site) WantValue(want, sql string, args ...any) {
	s.T.Helper()
	if got := s.Value(sql, args...); got != want {
		s.T.Errorf("%s\n got %.3000s\nwant %.3000s", sql, got, want)
	}
}

// AwaitValue ends the test unless a query comes to have a value. It waits long enough for another node to take over
// the work of one that has stopped.
func (s *Site) AwaitValue(want, sql string, args ...any) {
	s.T.Helper()
	var got string
	arrived := Poll(40*time.Second, func() bool {
		got = s.Value("SELECT ("+sql+")", args...)
		return got == want
	})
	if !arrived {
		runs := s.Value("SELECT string_agg(status || ' ' || message, '; ') FROM remit.runs")
		s.T.Fatalf("%s\n got %.3000s\nwant %.3000s\nruns: %.3000s", sql, got, want, runs)
	}
}
