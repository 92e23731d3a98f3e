package web

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	ht "remit/handlers/handlertest"
)

func from(peer, header, value string) *http.Request {
	return &http.Request{RemoteAddr: peer, Header: http.Header{header: {value}}}
}

func TestOnlyANamedProxyIsBelievedAboutItsClient(t *testing.T) {
	for name, test := range map[string]struct{ trusted, peer, forwarded, want string }{
		"no proxy is named":           {"", "192.0.2.1:1", "198.51.100.7", "192.0.2.1"},
		"this machine is not trusted": {"", "127.0.0.1:1", "198.51.100.7", "127.0.0.1"},
		"nor a private network":       {"", "10.0.0.1:1", "198.51.100.7", "10.0.0.1"},
		"a named proxy":               {"10.0.0.0/24", "10.0.0.1:1", "198.51.100.7", "198.51.100.7"},
		"its neighbour":               {"10.0.0.0/24", "10.0.1.1:1", "198.51.100.7", "10.0.1.1"},
		"what the client put first":   {"10.0.0.0/24", "10.0.0.1:1", "203.0.113.9, 198.51.100.7", "198.51.100.7"},
		"two proxies":                 {"10.0.0.0/24", "10.0.0.1:1", "198.51.100.7, 10.0.0.2", "198.51.100.7"},
		"a private client":            {"10.0.0.0/24", "10.0.0.1:1", "203.0.113.9, 10.5.5.5", "10.5.5.5"},
		"no address":                  {"10.0.0.0/24", "10.0.0.1:1", "unknown", "10.0.0.1"},
		"IPv4 within IPv6":            {"10.0.0.0/24", "[::ffff:10.0.0.1]:1", "198.51.100.7", "198.51.100.7"},
		"IPv6":                        {"2001:db8::/64", "[2001:db8::1]:1", "2001:db8:1::7", "2001:db8:1::7"},
	} {
		proxies := bare(io.Discard, strings.Fields(test.trusted)...).proxies
		if got := proxies.clientAddress()(from(test.peer, "X-Forwarded-For", test.forwarded)); got != test.want {
			t.Errorf("%s: the client is %s, want %s", name, got, test.want)
		}
	}
}

func TestWhoMayChooseARequestsID(t *testing.T) {
	for _, test := range []struct {
		trusted, peer, id string
		kept              bool
	}{
		{"", "127.0.0.1:1", "request-1.a_b", true},
		{"", "10.0.0.1:1", "request-1", true},
		{"", "192.0.2.1:1", "request-1", false},
		{"", "@", "request-1", false},
		{"192.0.2.0/24", "[::ffff:192.0.2.1]:1", "request-1", true},
		{"192.0.2.0/24", "127.0.0.1:1", "request-1", false},
		{"", "127.0.0.1:1", "short", false},
		{"", "127.0.0.1:1", strings.Repeat("a", 65), false},
		{"", "127.0.0.1:1", "request-1\nlevel=ERROR", false},
	} {
		got := bare(io.Discard, strings.Fields(test.trusted)...).requestID(from(test.peer, "X-Request-Id", test.id))
		if (got == test.id) != test.kept || !wellFormedID.MatchString(got) {
			t.Errorf("%+v: the id is %q", test, got)
		}
	}
}

func TestAnUnnamedProxyIsWarnedOfOnce(t *testing.T) {
	var log bytes.Buffer
	s := bare(&log, "10.0.0.0/24")
	for _, test := range []struct {
		peer, header string
		warnings     int
	}{
		{"10.0.0.1:1", "X-Forwarded-For", 0},
		{"192.0.2.1:1", "Accept", 0},
		{"192.0.2.1:1", "X-Forwarded-For", 1},
		{"192.0.2.2:1", "X-Forwarded-For", 1},
	} {
		s.warnOfUnnamedProxy(from(test.peer, test.header, "198.51.100.7"))
		ht.Same(t, strings.Count(log.String(), "\n"), test.warnings)
	}
}
