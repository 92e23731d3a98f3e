package smtptest

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Submission is how a server lets its senders in. It takes no mail before STARTTLS and a sign-in.
type Submission struct {
	// Mechanisms are offered in this order. CRAM-MD5 always fails, as it does where passwords are stored hashed.
	Mechanisms []string
	// Admits is given the password, or the token of XOAUTH2.
	Admits func(mechanism, user, secret string) bool
	// NoTLS has it offer sign-in and no STARTTLS.
	NoTLS bool
}

// StartSubmission returns such a server, and the authority of its certificate.
func StartSubmission(t testing.TB, rules Submission) (*Server, *x509.CertPool) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return start(t, func(s *Server, server *smtp.Server) {
		s.rules, server.AllowInsecureAuth = &rules, rules.NoTLS
		if !rules.NoTLS {
			server.TLSConfig = &tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS12}
		}
	}), roots
}

func (s *session) AuthMechanisms() []string {
	if s.rules == nil {
		return nil
	}
	return s.rules.Mechanisms
}

// exchange is one mechanism's side of a sign-in.
type exchange func(response []byte) (challenge []byte, done bool, err error)

func (e exchange) Next(response []byte) ([]byte, bool, error) { return e(response) }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	judge := func(user, secret string) error {
		if s.signedIn = s.rules.Admits(mechanism, user, secret); !s.signedIn {
			return &smtp.SMTPError{Code: 535, EnhancedCode: smtp.EnhancedCode{5, 7, 3}, Message: "Authentication unsuccessful with " + secret}
		}
		return nil
	}
	var user string
	return map[string]sasl.Server{
		"PLAIN": sasl.NewPlainServer(func(_, user, password string) error { return judge(user, password) }),
		"LOGIN": exchange(func(response []byte) ([]byte, bool, error) {
			if response == nil {
				return []byte("Username:"), false, nil
			} else if user == "" {
				user = string(response)
				return []byte("Password:"), false, nil
			}
			return nil, true, judge(user, string(response))
		}),
		"XOAUTH2": exchange(func(response []byte) ([]byte, bool, error) {
			user, token, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(string(response), "user="), "\x01\x01"), "\x01auth=Bearer ")
			return nil, true, judge(user, token)
		}),
		"CRAM-MD5": exchange(func([]byte) ([]byte, bool, error) { return nil, true, smtp.ErrAuthFailed }),
	}[mechanism], nil
}
