package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	gomail "github.com/wneessen/go-mail"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"remit/internal/org/secrets"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
	"remit/internal/platform/oneshot"
)

// microsoftScope is what Microsoft 365 wants asked for.
const microsoftScope = "https://outlook.office365.com/.default"

// mailer connects to mail servers.
type mailer struct {
	// roots are the authorities that it trusts. Nil means the system's.
	roots *x509.CertPool
	token atomic.Pointer[mailToken]
}

// mailToken is the latest for XOAUTH2, with the settings that it was got by.
type mailToken struct {
	*oauth2.Token
	by Providers
}

// readSMTPURL's errors quote nothing of the address.
func readSMTPURL(address string) (*url.URL, error) {
	const form = "must be written smtp://user:password@host:587 or smtps://…"
	server, err := url.Parse(address)
	// A / in a password ends the host early, which may still leave an address that can be read.
	if strings.Contains(address, "@") && (err != nil || strings.Contains(server.Path+server.RawQuery+server.Fragment, "@")) {
		return nil, errors.New(form + "; in the user and the password, write / as %2F, ? as %3F, # as %23, % as %25 and a space as %20")
	} else if err != nil || (server.Scheme != "smtp" && server.Scheme != "smtps") || server.Hostname() == "" {
		return nil, errors.New(form)
	}
	return server, nil
}

func (p Providers) checkMail(problems *fault.Problems) {
	server, err := readSMTPURL(p.SMTPURL)
	if err == nil {
		_, err = new(mailer).client(server, "")
	}
	if err != nil && p.SMTPURL != "" {
		problems.Add("smtp_url", "%v", err)
	}
	if p.SMTPTokenURL == "" {
		return
	}
	if address, ok := netguard.ParseURL(p.SMTPTokenURL); !ok || !netguard.FitForSecrets(address) {
		problems.Add("smtp_token_url", "must be an https address")
	} else if p.SMTPClientID == "" || p.SMTPClientSecret == "" || server == nil || server.User.Username() == "" {
		problems.Add("smtp_token_url", "needs a client id, its secret, and the mailbox as the SMTP server's user, as in smtp://books@example.com@smtp.office365.com:587")
	}
}

// client requires TLS, except on loopback unless that is asked for. With a token, it signs in by XOAUTH2.
func (m *mailer) client(server *url.URL, token string) (*gomail.Client, error) {
	host, port := server.Hostname(), 587
	options := []gomail.Option{
		gomail.WithTimeout(sendTimeout), gomail.WithTLSPolicy(gomail.TLSMandatory),
		gomail.WithTLSConfig(&tls.Config{ServerName: host, RootCAs: m.roots, MinVersion: tls.VersionTLS12}),
	}
	// Many servers offer CRAM-MD5 or NTLM, and cannot check them against a hashed password. So those come last.
	login := gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin,
		gomail.SMTPAuthSCRAMSHA256, gomail.SMTPAuthSCRAMSHA1, gomail.SMTPAuthCramMD5, gomail.SMTPAuthNTLM)
	if server.Scheme == "smtps" {
		options, port = append(options, gomail.WithSSL()), 465
	} else if netguard.Loopback(host) && server.Query().Get("starttls") != "required" {
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
		login = gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc, gomail.SMTPAuthCramMD5)
	}
	if given, err := strconv.Atoi(server.Port()); err == nil {
		port = given
	}
	if token != "" {
		login = gomail.WithSMTPAuth(gomail.SMTPAuthXOAUTH2)
	}
	if password, _ := server.User.Password(); server.User != nil {
		options = append(options, login, gomail.WithUsername(server.User.Username()), gomail.WithPassword(cmp.Or(token, password)))
	}
	return gomail.NewClient(host, append(options, gomail.WithPort(port))...)
}

// dial returns a client that is connected and signed in, or else how the attempt has ended.
func (m *mailer) dial(ctx context.Context, providers Providers) (*gomail.Client, *delivery) {
	server, err := readSMTPURL(providers.SMTPURL)
	if err != nil {
		return nil, new(failed("The SMTP server's address %v.", err))
	}
	token, kept, ended := m.bearer(ctx, providers)
	if ended != nil {
		return nil, ended
	}
	client, err := m.client(server, token)
	if err != nil {
		return nil, new(failed("%v", err))
	}
	err = client.DialWithContext(ctx)
	refusal, refused := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil:
		return client, nil
	case refused && refusal.Code >= 500 && kept:
		m.token.Store(nil)
		return nil, new(retry("The mail server no longer takes Remit's token."))
	case refused && refusal.Code >= 500:
		m.token.Store(nil)
		password, _ := server.User.Password()
		said := without(refusal.Error(), cmp.Or(token, password))
		if refusal.Code == badCredentials {
			said = strings.TrimSuffix(said, ".") + ". " + signInAdvice(token != "")
		}
		return nil, new(failed("The mail server refused Remit: %s", said))
	}
	return nil, new(retry("The mail server cannot be used: %v", err))
}

// badCredentials is the code with which a server refuses a sign-in (RFC 4954 §6).
const badCredentials = 535

func signInAdvice(byToken bool) string {
	if byToken {
		return "Check that the SMTP server's user is the mailbox, and the OAuth scope. On Microsoft 365 the application needs the permission " +
			"SMTP.SendAsApp and access to that mailbox, and SMTP AUTH must be on for it."
	}
	return "Check the user and the password under Settings, Providers. Microsoft 365 needs XOAUTH2."
}

// bearer returns the token for XOAUTH2, if that is set up, and whether it is one that was kept from an earlier message.
func (m *mailer) bearer(ctx context.Context, p Providers) (token string, kept bool, ended *delivery) {
	if p.SMTPTokenURL == "" {
		return "", false, nil
	} else if last := m.token.Load(); last != nil && last.by == p && last.Valid() {
		return last.AccessToken, true, nil
	}
	config := clientcredentials.Config{
		TokenURL: p.SMTPTokenURL, ClientID: p.SMTPClientID, ClientSecret: p.SMTPClientSecret, Scopes: strings.Fields(cmp.Or(p.SMTPScope, microsoftScope)),
	}
	fresh, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, oneshot.Client(sendTimeout)))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < 500 && refusal.Response.StatusCode != http.StatusTooManyRequests {
		said := without(cmp.Or(refusal.ErrorCode, refusal.Response.Status)+" "+refusal.ErrorDescription, p.SMTPClientSecret)
		return "", false, new(failed("The mail provider gave Remit no token: %s. Check the client id and its secret under Settings, Providers.", said))
	} else if err != nil {
		return "", false, new(retry("The mail provider gave Remit no token: %s.", without(err.Error(), p.SMTPClientSecret)))
	}
	m.token.Store(&mailToken{fresh, p})
	return fresh.AccessToken, false, nil
}

// without shortens what a provider has said, and takes out a secret that it may have quoted.
func without(said, secret string) string {
	if secret != "" {
		said = secrets.Scrubber([]string{secret}).Replace(said)
	}
	return fault.Shorten(strings.TrimSpace(said), 400)
}
