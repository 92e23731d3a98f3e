package endpoints

import (
	"context"
	"errors"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/script"
	"remit/internal/platform/fault"
)

func (s *Service) runScript(ctx context.Context, endpoint *catalog.Endpoint, input script.Row, call *toolbox.Call) ([]byte, error) {
	h := &host{call: call, authority: call.Access.Authority(), claims: claims{tx: call.Data, app: call.Access.App}}
	if err := h.claims.takeNamed(ctx, endpoint.Script); err != nil {
		return nil, err
	}
	request := script.Request{Source: endpoint.Script, Input: input, Now: call.Now, Location: call.Access.App.Location()}
	request.Caller.Scope = call.Access.Scope
	if agent := call.Access.Agent; agent != nil {
		request.Caller.Agent = agent.Name
	}
	if person := call.Access.Person; person != nil {
		request.Caller.Email, request.Caller.UID = person.Email, person.UID.String()
	}
	result, err := s.scripts.Run(ctx, request, h)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && !call.Access.SeesEverything() {
		err = withoutDetail(refusal)
	}
	return result, err
}

// withoutDetail rewords what the tables said to a script, which can name what its caller may not see.
func withoutDetail(refusal *fault.Error) *fault.Error {
	if errors.Is(refusal, policy.ErrWithdrawn) {
		return policy.Withdrawn("a table or column that the script needs")
	}
	if _, own := errors.AsType[*script.Error](refusal); own || refusal.Transient() || refusal.Code == fault.TooLarge {
		return refusal
	}
	why := map[fault.Code]string{
		fault.Forbidden: "a lock forbids what it would do",
		fault.NotFound:  "a row that it needs does not exist",
		fault.Conflict:  "what it would write clashes with other rows",
	}[refusal.Code]
	if why == "" {
		why = "a table does not accept what it would do"
	}
	return &fault.Error{Code: refusal.Code, Cause: refusal, Message: "The endpoint could not finish: " + why + ". Nothing was written."}
}
