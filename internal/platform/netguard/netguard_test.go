package netguard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
)

func TestCheck(t *testing.T) {
	for address, public := range map[string]bool{
		"93.184.215.14": true, "2606:4700::1111": true, "::ffff:93.184.215.14": true,
		"127.0.0.1": false, "0.0.0.0": false, "10.1.2.3": false, "172.16.0.1": false, "192.168.1.1": false, "169.254.0.7": false,
		"100.64.0.1": false, "224.0.0.1": false, "::1": false, "::": false, "fe80::1%eth0": false, "fd00::1": false,
		"::ffff:10.0.0.1": false, "64:ff9b::a00:1": false, "2002:a00:1::": false,
	} {
		if err := Check(netip.MustParseAddr(address)); (err == nil) != public {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestOnlyListedPrivateHostsAreReached(t *testing.T) {
	var reached atomic.Int32
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer unlisted.Close()
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, unlisted.URL, http.StatusFound)
		}
	}))
	defer listed.Close()
	client := &http.Client{Transport: Transport(listed.Listener.Addr().String())}
	for url, allowed := range map[string]bool{listed.URL: true, unlisted.URL: false, listed.URL + "/away": false} {
		response, err := client.Get(url)
		if err == nil {
			response.Body.Close()
		}
		if allowed != (err == nil) || (!allowed && !errors.Is(err, ErrPrivate)) {
			t.Errorf("%s: %v", url, err)
		}
	}
	if reached.Load() > 0 {
		t.Error("the unlisted server was reached")
	}
}
