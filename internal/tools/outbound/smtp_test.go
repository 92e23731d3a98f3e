package outbound_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound/smtptest"
)

// mailAs sets a server up as the provider, and sends it a message.
func mailAs(node *nodetest.Fixture, server *smtptest.Server, user string) error {
	address := strings.Replace(server.URL, "//", "//"+user+"@", 1) + "?starttls=required"
	node.Must(node.Outbound.SetProviders(node.T.Context(), audit.Actor{}, "Email", map[string]string{"smtp_url": address, "mail_from": "books@example.com"}))
	return node.Outbound.Send(node.T.Context(), "send_email", "ann@example.com", "Hello", "Hello.")
}

// Left to itself, go-mail picks CRAM-MD5 and tries no other: see authTypeAutoDiscover in its client.go.
func TestSigningInToAMailServerAfterSTARTTLS(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const ann = "ann@example.com:a%2Fb%23"
	for _, c := range []struct {
		offers, user     string
		noTLS, untrusted bool
		used, failure    string
	}{
		{offers: "CRAM-MD5 LOGIN PLAIN", user: ann, used: "PLAIN"},
		{offers: "CRAM-MD5 XOAUTH2 LOGIN", user: ann, used: "LOGIN"},
		{offers: "PLAIN", user: "ann@example.com:hunter2", used: "PLAIN", failure: "Authentication unsuccessful with [secret]"},
		{offers: "PLAIN", user: ann, noTLS: true, failure: "STARTTLS"},
		{offers: "PLAIN", user: ann, untrusted: true, failure: "certificate"},
	} {
		var used atomic.Value
		used.Store("")
		server, roots := smtptest.StartSubmission(t, smtptest.Submission{Mechanisms: strings.Fields(c.offers), NoTLS: c.noTLS, Admits: func(mechanism, user, password string) bool {
			used.Store(mechanism)
			return user == "ann@example.com" && password == "a/b#"
		}})
		if node.Outbound.Trust(roots); c.untrusted {
			node.Outbound.Trust(nil)
		}
		expect.Error(t, mailAs(node, server, c.user), c.failure)
		expect.Same(t, fmt.Sprint(used.Load()), c.used)
		expect.Same(t, len(server.Mails()) == 1, c.failure == "")
	}
}

// As Microsoft's "Authenticate an IMAP, POP or SMTP connection using OAuth" has it, for client credentials.
func TestXOAUTH2GetsAFreshTokenWhenItNeedsOne(t *testing.T) {
	t.Parallel()
	var issued, oldestGood, lifetime atomic.Int32
	entra := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("grant_type")+" "+r.FormValue("scope")+" "+r.FormValue("client_id")+" "+r.FormValue("client_secret") != "client_credentials https://outlook.office365.com/.default app right" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret %s"}`, r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token": "%d", "token_type": "Bearer", "expires_in": %d}`, issued.Add(1), lifetime.Load())
	}))
	defer entra.Close()
	server, roots := smtptest.StartSubmission(t, smtptest.Submission{Mechanisms: []string{"LOGIN", "XOAUTH2"}, Admits: func(mechanism, user, token string) bool {
		return mechanism == "XOAUTH2" && user == "books@example.com" && token >= fmt.Sprint(oldestGood.Load())
	}})
	node := nodetest.Idle(t)
	node.Outbound.Trust(roots)
	expect.Error(t, mailAs(node, server, "books@example.com:password"), "535")
	set := func(secret string) {
		node.Must(node.Outbound.SetProviders(t.Context(), audit.Actor{}, "Email", map[string]string{"smtp_token_url": entra.URL, "smtp_client_id": "app", "smtp_client_secret": secret}))
	}
	for _, c := range []struct {
		name    string
		before  func()
		issued  int32
		failure string
	}{
		{"a wrong secret", func() { set("hunter2") }, 0, "AADSTS7000215: Invalid client secret [secret]"},
		{"a token that is about to expire", func() { set("right"); lifetime.Store(1) }, 1, ""},
		{"is replaced", func() { lifetime.Store(3600) }, 2, ""},
		{"one that lasts is kept", func() {}, 2, ""},
		{"until it is withdrawn", func() { oldestGood.Store(3) }, 2, "no longer takes"},
		{"and the next try gets another", func() {}, 3, ""},
		{"a mailbox that is closed to the application", func() { oldestGood.Store(9) }, 3, "no longer takes"},
		{"gets advice", func() {}, 4, "SMTP.SendAsApp"},
	} {
		c.before()
		expect.Error(t, mailAs(node, server, "books@example.com"), c.failure)
		expect.Same(t, fmt.Sprint(c.name, issued.Load()), fmt.Sprint(c.name, c.issued))
	}
	expect.Same(t, len(server.Mails()), 4)
}
