package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/node/core"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/postgres/pgtest"
	"remit/web/webtest"
)

const (
	password = "correct horse battery"
	shopFile = `
app: shop
tables:
  items:
    columns: {name: text, serial: integer, made_on: date, seen_at: timestamp}
roles:
  keeper: {grants: ["items:*"]}
agents:
  asker: {roles: [keeper]}
  doer: {roles: [keeper], auto_approve: true}
`
)

// TestMain lets the test binary be the real program, when it is started under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "remit" {
		main()
		return
	}
	core.ServeIfChild()
	pgtest.Main(m)
}

// shell runs remit as an operator would, with a home of its own and only the variables in env.
type shell struct {
	*testing.T
	program, home, data string
	env                 []string
	user                *syscall.Credential
	// log takes what servers write to standard error.
	log io.Writer
}

// embedded returns a shell whose commands use the embedded database in a new folder.
func embedded(t *testing.T) *shell {
	t.Parallel()
	program, err := os.Executable()
	s := &shell{T: t, program: program, home: t.TempDir(), log: t.Output()}
	s.must(err)
	s.data = filepath.Join(s.home, "data")
	return s.with("HOME="+s.home, "PATH="+os.Getenv("PATH"), "REMIT_DATA="+s.data)
}

// external returns a shell whose commands use a PostgreSQL that they did not start.
func external(t *testing.T) *shell { return embedded(t).with("REMIT_DATABASE_URL=" + pgtest.URL(t)) }

func (s shell) with(variables ...string) *shell {
	s.env = append(s.env[:len(s.env):len(s.env)], variables...)
	return &s
}

func (s *shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shell) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func (s *shell) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %q, want %q", got, want)
	}
}

// find returns the first group of a pattern.
func (s *shell) find(text, pattern string) string {
	s.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		s.Fatalf("no %s in:\n%s", pattern, text)
	}
	return match[1]
}

func (s *shell) eventually(what string, done func() bool) {
	s.Helper()
	if !webtest.Poll(time.Minute, done) {
		s.Fatal("gave up waiting until", what)
	}
}

func (s *shell) command(args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: s.program, Args: append([]string{"remit"}, args...), Env: s.env, Dir: s.home,
		SysProcAttr: &syscall.SysProcAttr{Credential: s.user},
	}
}

func (s *shell) try(input string, args ...string) (stdout, stderr string, err error) {
	var out, messages bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &messages
	err = cmd.Run()
	return out.String(), messages.String(), err
}

// pipe returns the output of a command that must succeed, without its last line break.
func (s *shell) pipe(input string, args ...string) string {
	s.Helper()
	stdout, stderr, err := s.try(input, args...)
	if err != nil {
		s.Fatalf("remit %q: %v\n%s", args, err, stderr)
	}
	return strings.TrimSuffix(stdout, "\n")
}

func (s *shell) run(args ...string) string {
	s.Helper()
	return s.pipe("", args...)
}

// refuses checks that a command fails, says why on standard error, and prints no result.
func (s *shell) refuses(why, input string, args ...string) {
	s.Helper()
	stdout, stderr, err := s.try(input, args...)
	if err == nil || stdout != "" || !strings.Contains(stderr, why) {
		s.Fatalf("remit %q should fail with %q, but ended with %v\nstdout: %s\nstderr: %s", args, why, err, stdout, stderr)
	}
}

// admin makes an admin, and returns their token.
func (s *shell) admin() string {
	s.Helper()
	s.pipe(password+"\n", "user", "create", "root@example.com", "--admin")
	return s.run("token", "create", "root@example.com")
}

// server is a running `remit serve`.
type server struct {
	*shell
	url string
	pid int
	// greeting is the first piece of standard output.
	greeting string
	// end sends a signal, and returns how the process ended.
	end func(os.Signal) error
}

func (s *shell) serve(args ...string) *server {
	s.Helper()
	cmd := s.with("REMIT_LISTEN=127.0.0.1:0").command(append([]string{"serve"}, args...)...)
	cmd.Stderr = s.log
	stdout, err := cmd.StdoutPipe()
	s.must(errors.Join(err, cmd.Start()))
	wait := sync.OnceValue(cmd.Wait)
	running := &server{shell: s, pid: cmd.Process.Pid, end: func(signal os.Signal) error {
		_ = cmd.Process.Signal(signal) // it may have ended already
		return wait()
	}}
	s.Cleanup(func() { _ = running.end(syscall.SIGTERM) })
	// The greeting is one write, and smaller than a pipe's buffer.
	output := bufio.NewReader(stdout)
	_, err = output.Peek(1)
	s.must(err)
	greeting, _ := output.Peek(output.Buffered())
	running.greeting = string(greeting)
	running.url = s.find(running.greeting, `^Remit is at (\S+)`)
	return running
}

// hang is how long an answer may take. A call waits 25 s for a message to leave.
const hang = 45 * time.Second

// send makes one request. headers are names and values.
func (s *server) send(method, path, secret, body string, headers ...string) (status int, answer exactjson.Value, err error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, answer, err
	}
	request.Header.Set("Authorization", "Bearer "+secret)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: hang}).Do(request)
	if err != nil {
		return 0, answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil {
		answer, err = exactjson.Parse(text)
	}
	return response.StatusCode, answer, err
}

// expect returns the answer to a request, which must have the given status. As a client should, it repeats a request
// that found the database away.
func (s *server) expect(status int, method, path, secret, body string) (answer exactjson.Value) {
	s.Helper()
	var got int
	var err error
	s.eventually("the database is back", func() bool {
		got, answer, err = s.send(method, path, secret, body)
		return got != http.StatusServiceUnavailable
	})
	if err != nil || got != status {
		s.Fatalf("%s %s: got %d %s (%v), want %d", method, path, got, answer, err, status)
	}
	return answer
}

// call returns the result of a tool that must run at once.
func (s *server) call(key, tool, arguments string) exactjson.Value {
	s.Helper()
	return s.expect(http.StatusOK, http.MethodPost, "/agent/tools/"+tool, key, arguments).Get("result")
}

// execute runs SQL behind Remit's back.
func (s *shell) execute(address, sql string) {
	s.Helper()
	conn, err := pgx.Connect(s.Context(), address)
	s.must(err)
	defer conn.Close(s.Context())
	_, err = conn.Exec(s.Context(), sql)
	s.must(err)
}
