// Package smtptest gives a test a mail server on loopback.
package smtptest

import (
	"errors"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/emersion/go-smtp"
)

// Server keeps the messages that it takes, until the test ends.
type Server struct {
	URL string
	// rules are nil if anyone may send.
	rules *Submission

	mu     sync.Mutex
	mails  []string
	answer func(mail string) error
}

// Start returns a server that takes every message.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, func(*Server, *smtp.Server) {})
}

func start(t testing.TB, configure func(*Server, *smtp.Server)) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{URL: "smtp://" + listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return &session{Server: s, conn: conn}, nil }))
	configure(s, server)
	server.ErrorLog = log.New(io.Discard, "", 0) // senders are cut off on purpose
	go server.Serve(listener)                    //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() { server.Close() })
	return s
}

// AnswerWith has answer, unless it is nil, see each whole message before its sender hears back. An *smtp.SMTPError
// refuses the message; io.EOF takes it and hangs up.
func (s *Server) AnswerWith(answer func(mail string) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Mails returns the messages taken so far, with their headers.
func (s *Server) Mails() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mails)
}

type session struct {
	*Server
	conn     *smtp.Conn
	signedIn bool
}

func (*session) Reset()                               {}
func (*session) Logout() error                        { return nil }
func (*session) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (s *session) Mail(string, *smtp.MailOptions) error {
	if s.rules != nil && !s.signedIn {
		return &smtp.SMTPError{Code: 530, Message: "Authentication required"}
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	mail, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	answer := s.answer
	s.mu.Unlock()
	if answer != nil {
		err = answer(string(mail))
	}
	if _, refused := errors.AsType[*smtp.SMTPError](err); !refused {
		s.mu.Lock()
		s.mails = append(s.mails, string(mail))
		s.mu.Unlock()
	}
	if errors.Is(err, io.EOF) {
		s.conn.Conn().Close()
	}
	return err
}
