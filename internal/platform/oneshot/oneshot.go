// Package oneshot is for HTTP requests that must not be sent twice. It tells one that never left, and may be tried
// again, from one that may have arrived.
package oneshot

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// Transport reuses no connection. On one that it reused, net/http would repeat some requests by itself, and a request
// that never left would look like one that was lost.
func Transport() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
}

// NoRedirects is the CheckRedirect of a client that takes a redirect for the answer.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Client uses Transport, and follows no redirect.
func Client(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, Transport: Transport(), CheckRedirect: NoRedirects}
}

// Watch returns a copy of a request to send, and a function that reports whether the copy has got a connection. Until
// it has, nothing of it can have left.
func Watch(request *http.Request) (watched *http.Request, connected func() bool) {
	var got atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { got.Store(true) }}
	return request.Clone(httptrace.WithClientTrace(request.Context(), trace)), got.Load
}
