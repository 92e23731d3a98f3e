package remote

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"remit/internal/platform/expect"
)

func TestOnlyGoogleIsAskedForOfflineAccessInItsOwnWay(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://accounts.google.com/o/oauth2/v2/auth": "?access_type=offline&client_id=&prompt=consent&response_type=code",
		"https://id.example/authorize":                 "?client_id=&response_type=code",
	} {
		a := authority{AuthServerMeta: &oauthex.AuthServerMeta{AuthorizationEndpoint: endpoint}}
		expect.Same(t, new(oauth2.Config).AuthCodeURL("", a.offline()...), want)
	}
}
