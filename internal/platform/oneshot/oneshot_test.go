package oneshot_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"remit/internal/platform/expect"
	"remit/internal/platform/oneshot"
)

func TestARequestArrivesAtMostOnceAndSaysWhetherItMayHave(t *testing.T) {
	var arrivals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch arrivals.Add(1); r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/hang-up":
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	ended, end := context.WithCancel(t.Context())
	end()
	client := oneshot.Client(time.Minute)
	// The hang-up follows an answer, since it is on a reused connection that net/http would send a GET again.
	for _, c := range []struct {
		ctx      context.Context
		path     string
		status   int
		arrivals int32
	}{
		{t.Context(), "/moved", 307, 1}, {t.Context(), "/", 200, 1}, {t.Context(), "/hang-up", 0, 1}, {ended, "/", 0, 0},
	} {
		request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, server.URL+c.path, nil)
		expect.NoError(t, err)
		watched, connected := oneshot.Watch(request)
		status := 0
		if response, err := client.Do(watched); err == nil {
			status = response.StatusCode
			response.Body.Close()
		}
		expect.Same(t, fmt.Sprint(c.path, status, arrivals.Swap(0), connected()), fmt.Sprint(c.path, c.status, c.arrivals, c.arrivals > 0))
	}
}
