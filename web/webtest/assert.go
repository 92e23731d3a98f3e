package webtest

import (
	"testing"

	"remit/internal/platform/expect"
)

// These are package expect's, so that an end-to-end test needs one import.
var (
	SameList   = expect.SameList
	Poll       = expect.Poll
	Eventually = expect.Eventually
)

// Same is expect.Same.
func Same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	expect.Same(t, got, want)
}
