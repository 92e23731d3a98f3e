//go:build conformance

package conformance_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"remit/internal/platform/expect"
)

// project returns a folder with copies of this one's scripts, in which Node finds the installed packages.
func project(t *testing.T, scripts ...string) string {
	suite, err := exec.LookPath("conformance")
	expect.NoError(t, err)
	folder := t.TempDir()
	expect.NoError(t, os.Symlink(filepath.Dir(filepath.Dir(suite)), filepath.Join(folder, "node_modules")))
	for _, name := range scripts {
		text, err := os.ReadFile(name)
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(filepath.Join(folder, name), text, 0o600))
	}
	return folder
}

// script is one that is running. It is ended after two minutes, or with its test.
type script struct {
	t     *testing.T
	in    io.Writer
	lines *bufio.Scanner
	stop  func()
}

func runScript(t *testing.T, folder string, arguments ...string) *script {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	node := exec.CommandContext(ctx, "node", arguments...)
	node.Dir, node.Stderr = folder, t.Output()
	in, err := node.StdinPipe()
	expect.NoError(t, err)
	out, err := node.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, node.Start())
	stop := func() {
		cancel()
		_ = node.Wait() // it is judged by what it prints
	}
	t.Cleanup(stop)
	return &script{t, in, bufio.NewScanner(out), stop}
}

func (s *script) line() string {
	s.t.Helper()
	if !s.lines.Scan() {
		s.t.Fatal("the script has ended")
	}
	return s.lines.Text()
}

func (s *script) tell(line string) { fmt.Fprintln(s.in, line) }
