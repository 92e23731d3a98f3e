package operation

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"remit/web/webtest"
)

func TestAForwardedAddressFromAStrangerIsIgnoredWithOneWarning(t *testing.T) {
	site, log := logged(t, slog.LevelDebug)
	client := (&webtest.Client{Site: site}).With("X-Forwarded-For", "198.51.100.7")
	client.Do(http.MethodGet, "/login", "").Want(200)
	answer := client.Do(http.MethodGet, "/login", "").Want(200)
	webtest.Eventually(t, "the request is logged", func() bool { return log.About(answer, "client") != "" })
	webtest.Same(t, log.About(answer, "client"), "127.0.0.1")
	webtest.Same(t, strings.Count(log.String(), "--trusted-proxies"), 1)
}
