package script

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"remit/internal/platform/child"
	"remit/internal/platform/fault"
)

// process is the parent's end of one child.
type process struct{ *child.Process }

func startProcess() (*process, error) {
	started, err := child.Start(role)
	return &process{started}, err
}

// errUnreached means that a child was gone before it could be given its job.
var errUnreached = errors.New("the process was not running")

// converse gives the child a job and answers its questions until it ends. A nil outcome means that the child is
// lost. The error is errUnreached or the host's.
func (p *process) converse(ctx context.Context, work job, host Host) (*outcome, error) {
	if err := p.Out.Encode(toChild{Job: work}); err != nil {
		return nil, errUnreached
	}
	var hostErr error
	for {
		var message toParent
		if p.In.Decode(&message) != nil || message.Question == nil {
			return message.Outcome, hostErr
		}
		var reply answer
		if reply, hostErr = message.Question.putTo(ctx, host); hostErr != nil {
			reply = answer{Failed: true}
		}
		if p.Out.Encode(toChild{Answer: reply}) != nil {
			return nil, hostErr
		}
	}
}

// autopsy explains why a child ended of itself.
func (p *process) autopsy() error {
	exit := p.Stop()
	said := p.Said()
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
