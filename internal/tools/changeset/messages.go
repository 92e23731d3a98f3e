package changeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

func sends(tool *toolbox.Tool) bool { return tool.Kind.Is().Outbound }

// recipientsOf lists those of a message that has not been checked yet. One that is invalid has none, and cannot run.
func recipientsOf(app *catalog.App, step toolbox.Step) []string {
	arguments, err := step.Tool.Input.Check(step.Arguments)
	if err != nil {
		return nil
	}
	message, err := outbound.Read(app, &models.Action{Tool: step.Tool.Name}, arguments)
	if err != nil {
		return nil
	}
	return message.Recipients()
}

// draft checks a message as the gate would had it been called alone, and makes the action that it will be if the
// changeset commits. Its job is enqueued inside the changeset's savepoint, so that exists only then too.
func (r *run) draft(ctx context.Context, step toolbox.Step, place int) (result exactjson.Value, err error) {
	written := step.Arguments
	if step.Arguments, err = step.Tool.Input.Check(written); err != nil {
		return result, err
	}
	whole, call := r.call.Action, r.call.Within(place, step.Arguments)
	message := &models.Action{
		UID: call.NewUID(), AppUID: whole.AppUID, AgentUID: whole.AgentUID, Agent: whole.Agent, PersonUID: whole.PersonUID, Person: whole.Person,
		KeyUID: whole.KeyUID, Scope: whole.Scope, Used: call.Used,
		Via: whole.Via, Conversation: whole.Conversation, Reasoning: whole.Reasoning, Playbook: whole.Playbook, OwnerUID: whole.OwnerUID,
		Tool: step.Tool.Name, Kind: step.Tool.Kind, Risk: step.Tool.Risk, Arguments: step.Arguments.String(), Revision: 1, CreatedAt: whole.CreatedAt,
	}
	r.inherit(message, written, place)
	call.Action, call.Preceding = message, r.outcome.Recipients
	outcome, err := step.Tool.Run(ctx, call)
	if err != nil {
		return result, err
	}
	whole.OwnerUID = message.OwnerUID // whoever decides a message decides all that goes with it

	message.OriginalArguments = "" // an edit is on the changeset's record
	message.Recipients, message.Summary = outcome.Recipients, fault.Shorten(outcome.Summary, 200)
	if err := actionlog.SetPreview(message, actionlog.Preview{Facts: outcome.Facts}); err != nil {
		return result, err
	}
	step.Recipients = outcome.Recipients
	r.outcome.Steps = append(r.outcome.Steps, step)
	for _, fact := range outcome.Facts {
		fact.Step, fact.Tool = len(r.outcome.Steps), step.Tool.Name
		r.outcome.Facts = append(r.outcome.Facts, fact)
	}
	r.outcome.Risk = r.outcome.Risk.AtLeast(step.Tool.Risk)
	r.outcome.Recipients, r.outcome.Messages = append(r.outcome.Recipients, outcome.Recipients...), append(r.outcome.Messages, message)
	return exactjson.Parse(fmt.Appendf(nil, `{"action_uid":%q}`, message.UID))
}

// inherit gives a message the bindings of the step that it was before any edit and, if it has been edited, that step's
// arguments. Its tool holds it to those: a secret goes only to the host for which an admin wrote it.
func (r *run) inherit(message *models.Action, arguments exactjson.Value, place int) {
	if len(r.original) > 0 {
		if place = origin(r.original, message.Tool, arguments, place); place < 0 {
			message.OriginalArguments = "{}"
			return
		}
		if was := r.original[place].Get("arguments"); was.Sorted() != arguments.Sorted() {
			message.OriginalArguments = was.String()
		}
	}
	prefix := []string{"steps", strconv.Itoa(place), "arguments"}
	for _, binding := range r.call.Action.Bindings {
		if len(binding.Path) > len(prefix) && slices.Equal(binding.Path[:len(prefix)], prefix) {
			message.Bindings = append(message.Bindings, models.Binding{Path: binding.Path[len(prefix):], Parts: binding.Parts})
		}
	}
}

// origin finds the step that an edited message is most like, or -1. An edit may have moved it as well as changed it.
func origin(original []exactjson.Value, tool string, arguments exactjson.Value, place int) int {
	best, most := -1, -1
	for i, step := range original {
		if step.Get("tool").Text != tool {
			continue
		}
		alike := 0
		for _, argument := range step.Get("arguments").Items {
			if arguments.Get(argument.Key).Sorted() == argument.Sorted() {
				alike++
			}
		}
		if order := cmp.Compare(alike, most); order > 0 || (order == 0 && i == place) {
			best, most = i, alike
		}
	}
	return best
}
