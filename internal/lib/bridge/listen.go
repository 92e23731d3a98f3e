package bridge

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"remit/internal/platform/pace"
)

const (
	eventStream = "text/event-stream"
	listenAgain = 5 * time.Second
)

func isStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), eventStream)
}

// listen keeps open the stream on which a client of the older handshake hears that its tools have changed.
func (b *bridge) listen(ctx context.Context) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, b.url, nil) // Run has parsed the address
	request.Header = http.Header{"Authorization": {"Bearer " + b.key}, "Accept": {eventStream}}
	for {
		// What is wrong with the server or the key, the client learns from its next request.
		if response, err := http.DefaultClient.Do(request); err == nil {
			if isStream(response) {
				_ = b.pass(ctx, response.Body)
			}
			response.Body.Close()
		}
		if pace.Sleep(ctx, listenAgain) != nil {
			return
		}
	}
}

// pass writes out each message of a stream. Remit sends each on one line.
func (b *bridge) pass(ctx context.Context, stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			b.write(ctx, []byte(data))
		}
	}
	return lines.Err()
}
