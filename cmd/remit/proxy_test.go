package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// Ten failures lock one address out of an account, so the eleventh shows whose address the server believed.
func TestOnlyATrustedProxyIsBelievedAboutItsClient(t *testing.T) {
	for proxies, want := range map[string]bool{"127.0.0.0/8": false, "192.0.2.0/24": true, "": true} {
		t.Run(proxies, func(t *testing.T) {
			s := external(t)
			s.admin()
			site, status := s.with("REMIT_TRUSTED_PROXIES="+proxies).serve(), 0
			for attempt := range 11 {
				request, err := http.NewRequest(http.MethodPost, site.url+"/login", strings.NewReader("email=root@example.com&password=wrong"))
				s.must(err)
				request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
				request.Header.Set("X-Forwarded-For", fmt.Sprint("198.51.100.", attempt))
				response, err := http.DefaultClient.Do(request)
				s.must(err)
				status = response.StatusCode
				s.must(response.Body.Close())
			}
			if locked := status == http.StatusTooManyRequests; locked != want {
				t.Errorf("the eleventh attempt got %d", status)
			}
		})
	}
}
