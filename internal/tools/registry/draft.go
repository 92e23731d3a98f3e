package registry

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

func init() { register(catalog.DraftForApproval, draftTool) }

func draftTool(kit) *toolbox.Tool {
	return &toolbox.Tool{
		Kind: models.KindDraft, Title: "Draft a message for approval",
		Description: "Prepare an email, a Slack message, an SMS or a request, and leave it in a person's inbox to review and send. You do not wait for them.",
		Risk:        models.Low,
		Input: toolbox.Object(toolbox.String("underlying", "The tool that would send it, which you must hold.", catalog.OutboundTools()...).Needed(),
			ownerSchema(), toolbox.Free("payload", "That tool's arguments.").Needed(),
			long(toolbox.String("reasoning", "Why it should be sent."))),
		Result: toolbox.Returns(toolbox.String("draft_uid", "The uid of the held action.").Needed()),
		Run:    draft,
	}
}

func draft(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	draft := toolbox.Draft{Tool: call.Arguments.Get("underlying").Text, Arguments: call.Arguments.Get("payload"), Reasoning: call.Arguments.Get("reasoning").Text}
	if call.Tools.Get(draft.Tool) == nil {
		return outcome, fault.New(fault.Forbidden, "you do not hold %s", draft.Tool).At("underlying")
	}
	if draft.Owner, err = namedOwner(ctx, call); err != nil {
		return outcome, err
	}
	for _, binding := range toolbox.Bound(call.Action, call.Arguments) {
		draft.Bindings = append(draft.Bindings, models.Binding{Path: binding.Path[1:], Parts: binding.Parts})
	}
	uid, err := call.Hold(ctx, draft)
	if refusal := fault.From(err); err != nil && len(refusal.Fields) > 0 {
		err = refusal.Under("payload")
	}
	return toolbox.Outcome{Result: fmt.Appendf(nil, `{"draft_uid":%q}`, uid), Summary: "draft a call of " + draft.Tool}, err
}
