package toolbox

import (
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// MaxSteps is the most calls that one call may wrap. Each has room for delta.MaxRows new uids.
const MaxSteps = 100

// Step is one of the calls that another wraps.
type Step struct {
	Tool      *Tool
	Arguments exactjson.Value
	// Effect is what the step alone wrote, once it has run.
	Effect delta.Effect
	// Recipients are those of an outbound step.
	Recipients []string
}

// Same reports whether two steps are one call, however their arguments are ordered.
func (s Step) Same(other Step) bool {
	return s.Tool == other.Tool && s.Arguments.Sorted() == other.Arguments.Sorted()
}

// Within returns the call for the step at a place, counted from 0. The uids that it makes follow from that place alone,
// so they stay the same when an earlier step is dropped.
func (c *Call) Within(place int, arguments exactjson.Value) *Call {
	inner := *c
	inner.Arguments, inner.uids = arguments, uint32(place*delta.MaxRows)
	return &inner
}

// Authority is the access under which the tool's writes are checked.
func (t *Tool) Authority(caller *policy.Access) *policy.Access {
	if t.OwnAuthority {
		return caller.Authority()
	}
	return caller
}

// CheckCount refuses too many JSON values in a call that is parsed several times over: a changeset, or one that is held.
func CheckCount(values int) error {
	if values > 300_000 {
		return fault.New(fault.TooLarge, "A changeset, or a call that waits for approval, may hold 300,000 JSON values. This one passes that limit.")
	}
	return nil
}
