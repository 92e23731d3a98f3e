package registry

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

func init() {
	register(catalog.SendEmail, emailTool)
	register(catalog.SendSlack, slackTool)
	register(catalog.SendSMS, smsTool)
	register(catalog.CallExternal, requestTool)
}

func emailTool(k kit) *toolbox.Tool {
	addresses := func(name, about string) *toolbox.Schema {
		return &toolbox.Schema{Name: name, Type: "string", Description: about, Joined: true}
	}
	return k.sending("email", &toolbox.Tool{
		Kind: models.KindMessage, Title: "Send an email", Description: "Send a plain-text email.",
		Input: toolbox.Object(addresses("to", "Addresses, with commas between them.").Needed(), addresses("cc", ""), toolbox.String("from", "Default: the organization's."),
			toolbox.String("subject", "").Needed(), long(toolbox.String("body", "")).Needed(), toolbox.String("template_id", "The app's template that the body was made from.")),
	})
}

func slackTool(k kit) *toolbox.Tool {
	return k.sending("post to", &toolbox.Tool{
		Kind: models.KindMessage, Title: "Send a Slack message", Description: "Post a message to a Slack channel or user. Mentions in it stay text.",
		Input: toolbox.Object(toolbox.String("channel", "Such as #wins, or the id of a channel or a user.").Needed(), long(toolbox.String("text", "")),
			toolbox.List("blocks", "Block Kit blocks.", toolbox.Free("", ""), 50), toolbox.String("thread_ts", "The message_id of the message to reply to.")),
	})
}

func smsTool(k kit) *toolbox.Tool {
	return k.sending("text", &toolbox.Tool{
		Kind: models.KindMessage, Title: "Send a text message", Description: "Send an SMS to a phone.",
		Input: toolbox.Object(toolbox.String("to", "With its country code, such as +4930123456.").Needed(), long(toolbox.String("body", "")).Needed()),
	})
}

func requestTool(k kit) *toolbox.Tool {
	return k.sending("call", &toolbox.Tool{
		Kind: models.KindRequest, Title: "Call an outside service", Description: "Make an HTTP request to a public API or webhook, and get its status and body.",
		Input: toolbox.Object(toolbox.String("method", "Default: GET", catalog.ForwardMethods()...).Defaults(http.MethodGet), toolbox.String("url", "").Needed(),
			toolbox.Free("headers", "Header values by name."), &toolbox.Schema{Name: "body", Description: "Any JSON value. A string is sent as it is."}),
	})
}

// sending completes an outbound tool. verb starts its summary, before the recipients.
func (k kit) sending(verb string, tool *toolbox.Tool) *toolbox.Tool {
	tool.Risk, tool.Input = models.High, toolbox.Object(append(tool.Input.Properties, ownerSchema())...)
	if tool.Result = outbound.Delivery; tool.Kind == models.KindRequest {
		tool.Result = outbound.Reply
	}
	tool.Description += " A person approves it first, unless an admin has graduated it."
	tool.Run = func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
		return send(ctx, call, k.sender, verb)
	}
	return tool
}

func send(ctx context.Context, call *toolbox.Call, sender *outbound.Service, verb string) (toolbox.Outcome, error) {
	if id := call.Arguments.Get("template_id"); id.Given() && !call.Resumed && call.Access.App.Template(id.Text) == nil {
		return toolbox.Outcome{}, fault.Field("template_id", "there is no template %s", fault.Quote(id.Text))
	}
	if err := giveOwner(ctx, call); err != nil {
		return toolbox.Outcome{}, err
	}
	outcome, err := sender.Prepare(ctx, call)
	if err != nil {
		return outcome, err
	}
	if call.Action.Kind == models.KindRequest {
		call.Used.Answer(models.FromHost.Named(outcome.Recipients[0]))
	}
	outcome.Summary = verb + " " + strings.Join(outcome.Recipients, ", ")
	return outcome, checkRates(ctx, call, outcome.Recipients)
}

// checkRates keeps a playbook from pestering anyone. A channel or a host is not anyone.
func checkRates(ctx context.Context, call *toolbox.Call, recipients []string) error {
	playbook := call.Access.Playbook
	if playbook == nil || call.Resumed {
		return nil
	}
	if call.Action.OwnerUID != nil {
		rate, _ := playbook.Guardrails.PerUser() // it was checked when it was saved
		if err := actionlog.CheckOwnerRate(ctx, call.State, call.Action, rate); err != nil {
			return err
		}
	}
	rate, _ := playbook.Guardrails.PerRecipient()
	for _, recipient := range recipients {
		shared := call.Action.Tool == catalog.CallExternal || (call.Action.Tool == catalog.SendSlack && !strings.ContainsAny(recipient[:1], "@uw"))
		if shared && playbook.Guardrails.RateLimitPerRecipient == "" {
			continue
		}
		with := slices.DeleteFunc(slices.Clone(call.Preceding), func(other string) bool { return other != recipient })
		if err := actionlog.CheckRecipientRate(ctx, call.State, call.Action, rate, recipient, len(with)); err != nil {
			return err
		}
	}
	return nil
}
