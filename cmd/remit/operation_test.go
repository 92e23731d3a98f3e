package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

// freeAddress is one on loopback that nothing listened on a moment ago.
func freeAddress(s *shell) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

// open returns the body of a GET as soon as its headers have come.
func (s *server) open(address, key string) io.Reader {
	s.Helper()
	request, err := http.NewRequest(http.MethodGet, address, nil)
	s.must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // it is closed when the test ends
	s.must(err)
	s.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func (s *server) read(body io.Reader) string {
	s.Helper()
	text, err := io.ReadAll(body)
	s.must(err)
	return string(text)
}

func TestMetricsAreServedOnlyOnTheirOwnAddress(t *testing.T) {
	s := external(t)
	address := freeAddress(s)
	site := s.serve("--metrics-listen", address)
	site.expect(http.StatusNotFound, http.MethodGet, "/metrics", "", "")
	s.contains(site.read(site.open("http://"+address+"/metrics", "")), "remit_database_up 1", `remit_http_requests_total{route="none",status="404"} 1`)
	s.equal(site.read(site.open("http://"+address+"/login", "")), "404 page not found\n")
	s.refuses("choose another address with --metrics-listen", "", "serve", "--listen", "127.0.0.1:0", "--metrics-listen", address)
}

func TestSettingsThatCannotWorkAreRefusedAtTheStart(t *testing.T) {
	s := external(t).with("REMIT_LISTEN=127.0.0.1:0")
	s.refuses(`--log-format must be one of "text","json"`, "", "serve", "--log-format", "xml")
	s.refuses("--log-level", "", "serve", "--log-level", "loud")
	s.refuses(`"proxy" is neither an address`, "", "serve", "--trusted-proxies", "10.0.0.7,10.0.1.0/24,::1,proxy")
	s.refuses("needs both --oidc-issuer and --oidc-client-id", "", "serve", "--oidc-client-id", "remit")
	s.with("REMIT_OIDC_CLIENT_ID=remit", "REMIT_OIDC_ISSUER=http://id.example").refuses("must be an https address", "", "serve")
}

func TestNoSettingsSecretIsWrittenToStandardError(t *testing.T) {
	const marker = "marked-password"
	s := embedded(t)
	closed := "http://" + freeAddress(s)
	var log strings.Builder
	for _, address := range []string{"postgres://remit:" + marker + "@localhost:port/remit", "host=/nowhere password=" + marker, "postgres://remit@localhost:port/remit?password=" + marker} {
		_, stderr, _ := s.try("", "user", "list", "--database-url", address)
		s.contains(stderr, "database")
		log.WriteString(stderr)
	}
	s.log = &log
	site := s.with("REMIT_DATABASE_URL="+pgtest.URL(t)+"&password="+marker, "REMIT_SECRET_KEY="+strings.Repeat(marker, 3),
		"REMIT_SMTP_URL=smtp://remit:"+marker+"@127.0.0.1:1", "REMIT_MAIL_FROM=remit@example.com",
		"REMIT_OIDC_ISSUER="+closed, "REMIT_OIDC_CLIENT_ID=remit", "REMIT_OIDC_CLIENT_SECRET="+marker).serve("--log-format", "json", "--log-level", "debug")
	s.contains(site.read(site.open(site.url+"/login/oidc", marker)), "cannot be reached")
	s.must(site.end(syscall.SIGTERM))
	if s.contains(log.String(), `"msg":"serving"`, `"route":"GET /login/oidc"`, "connection refused"); strings.Contains(log.String(), marker) {
		t.Error(log.String())
	}
}

func TestANodeThatDrainsIsNotReadyButServes(t *testing.T) {
	s := external(t)
	s.pipe(shopFile, "apply", "-")
	key, site := s.run("key", "create", "shop", "doer"), s.serve("--drain-delay", "1h")
	site.expect(http.StatusOK, http.MethodGet, "/readyz", "", "")
	s.must(syscall.Kill(site.pid, syscall.SIGTERM))
	s.eventually("it is not ready", func() bool { return strings.Contains(site.read(site.open(site.url+"/readyz", "")), "stopping") })
	site.expect(http.StatusOK, http.MethodGet, "/healthz", "", "")
	site.call(key, "items_create", `{"values": {"name": "lamp"}}`)
	s.contains(fmt.Sprint(site.end(syscall.SIGTERM)), "terminated")
}

func TestStoppingEndsPollsAndStreamsButLetsASendFinish(t *testing.T) {
	s, arrived, release := external(t), make(chan struct{}), make(chan struct{})
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-release:
			fmt.Fprint(w, `{"ok": true, "ts": "1.2"}`)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(slack.Close)
	s.pipe(strings.Replace(shopFile, `"items:*"`, `"tools:send_slack"`, 1)+"graduations: [{tool: send_slack, tier: auto}]", "apply", "-")
	key := s.run("key", "create", "shop", "doer")
	site := s.with("REMIT_SLACK_TOKEN=token", "REMIT_SLACK_URL="+slack.URL).serve()

	stream, waited, ended := site.open(site.url+"/shop/mcp", key), make(chan string, 1), make(chan error, 1)
	go func() {
		status, answer, err := site.send(http.MethodPost, "/agent/tools/send_slack", key, `{"channel": "#shop", "text": "Hi"}`)
		waited <- fmt.Sprint(status, " ", answer, " ", err)
	}()
	<-arrived
	go func() { ended <- site.end(syscall.SIGTERM) }()
	s.contains(site.read(stream), "listening")
	action := s.find(<-waited, `^202 .*"status":"running","action_uid":"([^"]+)"`)
	close(release)
	s.must(<-ended)
	s.contains(s.serve().expect(http.StatusOK, http.MethodGet, "/agent/actions/"+action, key, "").String(), `"status":"executed"`, `"delivered":true`)
}
