package script

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"remit/internal/platform/fault"
)

// process is the parent's end of one child.
type process struct {
	cmd    *exec.Cmd
	out    *gob.Encoder
	in     *gob.Decoder
	stderr head
	// stop kills the child and waits for it. It may be called again, and from any goroutine.
	stop func() error
}

func startProcess() (*process, error) {
	if os.Getenv(childMarker) != "" {
		return nil, errors.New("this program does not call script.ServeIfChild")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(self)}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr = []string{childMarker + "=1"}, "/", &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out, p.in = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	p.stop = sync.OnceValue(func() error {
		_ = p.cmd.Process.Kill() // fails only if it has ended already
		return p.cmd.Wait()
	})
	return p, p.cmd.Start()
}

// errUnreached means that a child was gone before it could be given its job.
var errUnreached = errors.New("the process was not running")

// converse gives the child a job and answers its questions until it ends. A nil outcome means that the child is
// lost. The error is errUnreached or the host's.
func (p *process) converse(ctx context.Context, work job, host Host) (*outcome, error) {
	if err := p.out.Encode(toChild{Job: work}); err != nil {
		return nil, errUnreached
	}
	var hostErr error
	for {
		var message toParent
		if p.in.Decode(&message) != nil || message.Question == nil {
			return message.Outcome, hostErr
		}
		var reply answer
		if reply, hostErr = message.Question.putTo(ctx, host); hostErr != nil {
			reply = answer{Failed: true}
		}
		if p.out.Encode(toChild{Answer: reply}) != nil {
			return nil, hostErr
		}
	}
}

// autopsy explains why a child ended of itself.
func (p *process) autopsy() error {
	exit := p.stop()
	said := string(p.stderr)
	// When Go's collector is refused memory it does not say so, but faults: that is the last of these signs.
	for _, sign := range []string{outOfMemory, "cannot allocate memory", "stack overflow", "pthread_create failed", "segmentation violation\nPC="} {
		if strings.Contains(said, sign) {
			return pastLimit(fmt.Sprintf("%d MiB of memory", MemoryLimit>>20))
		}
	}
	return &fault.Error{
		Code:    fault.Internal,
		Message: "The endpoint's script crashed.",
		Cause:   &Error{Detail: fault.Shorten(fmt.Sprintf("the script's process ended: %v\n%s", exit, said), maxMessage)},
	}
}

func pastLimit(limit string) error {
	detail := "passed its limit of " + limit
	return &fault.Error{Code: fault.Invalid, Message: "The endpoint's script " + detail + ".", Cause: &Error{Detail: "the script " + detail}}
}

// err is nil if the script returned. It shows the caller no detail that could quote a row.
func (o *outcome) err() error {
	shown := fault.New(fault.Invalid, "The endpoint's script failed")
	if o.Failure.Line > 0 {
		shown.Message += fmt.Sprintf(" at line %d", o.Failure.Line)
	}
	switch o.Ending {
	case returned:
		return nil
	case refused:
		shown.Message = o.Failure.Detail
	case overran:
		shown.Code, shown.Message = fault.TooLarge, shown.Message+": "+o.Failure.Detail+"."
	default:
		shown.Message += ". An admin can see why in a dry run."
	}
	shown.Cause = &o.Failure
	return shown
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxMessage-len(*h))]...)
	return len(data), nil
}
