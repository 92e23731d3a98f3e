// Package child runs this same program as a second process, for work that may crash or take much memory.
package child

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

const (
	// marker is the only variable in a child's environment. It holds the child's role.
	marker = "REMIT_CHILD"
	// maxSaid is how much of a child's standard error is kept.
	maxSaid = 4 << 10
)

// Become reports whether this process was started in a role. If so, it must serve its parent and then exit.
func Become(role string) bool {
	if os.Getenv(marker) != role {
		return false
	}
	// A signal to the whole group must leave the parent to finish its calls.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM)
	return true
}

// Process is the parent's end of one child. Messages travel as gobs, on the child's standard input and output.
type Process struct {
	Cmd *exec.Cmd
	Out *gob.Encoder
	In  *gob.Decoder
	// Stop kills the child and waits for it. It may be called again, and from any goroutine.
	Stop func() error

	stderr head
}

// Start starts a child in a role.
func Start(role string) (*Process, error) {
	if os.Getenv(marker) != "" {
		return nil, errors.New("this program does not serve as a child in the role " + os.Getenv(marker))
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{Cmd: exec.Command(self)}
	p.Cmd.Env, p.Cmd.Dir, p.Cmd.Stderr = []string{marker + "=" + role}, "/", &p.stderr
	stdin, err := p.Cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.Cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.Out, p.In = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	p.Stop = sync.OnceValue(func() error {
		_ = p.Cmd.Process.Kill() // fails only if it has ended already
		return p.Cmd.Wait()
	})
	return p, p.Cmd.Start()
}

// Said is the start of what a stopped child wrote to its standard error.
func (p *Process) Said() string { return string(p.stderr) }

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxSaid-len(*h))]...)
	return len(data), nil
}
