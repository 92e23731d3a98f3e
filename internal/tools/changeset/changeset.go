// Package changeset is applyChanges: several table writes and script endpoints as one action, which may end with messages.
package changeset

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/models"
)

// Name is the tool's.
const Name = "applyChanges"

// timeLimit bounds how long a changeset keeps its first rows locked while later steps start.
const timeLimit = 15 * time.Second

// Tools offers applyChanges to a caller who holds a tool that can be a step. It must follow the families of those.
func Tools(access *policy.Access, held []*toolbox.Tool) []*toolbox.Tool {
	var risk models.Risk
	for _, tool := range held {
		if fits(tool) {
			risk = risk.AtLeast(tool.Risk)
		}
	}
	if risk == "" {
		return nil
	}
	tools, messages := "One of your tools that creates, updates or deletes rows, or an endpoint's that runs a script.", ""
	if slices.ContainsFunc(held, sends) {
		risk, tools = models.High, tools+" After those, one that sends."
		messages = " It may end with messages, such as an email: a person then approves the whole, and they leave only if the writes commit."
	}
	step := toolbox.Object(
		toolbox.String("tool", tools).Needed(),
		toolbox.Free("arguments", `As that tool takes them. In place of a uid, "$name" is the row of the earlier step with that name.`).Needed(),
		toolbox.String("as", "A name by which later steps refer to this one's row."),
	)
	return []*toolbox.Tool{{
		Name:  Name,
		Title: "Apply several changes at once",
		Description: "Make several writes together as one atomic action: all of them commit, or none. It is one approval and one undo, " +
			"at the risk of its worst step with the rows of all steps summed. Steps run in order, and each sees what those before it wrote." + messages,
		// Each step is checked under its own authority, so what is left to check of the whole is locks.
		Risk: risk, Destructive: true, Kind: models.KindChangeset, OwnAuthority: true,
		Input:  toolbox.Object(toolbox.List("steps", "The writes, in order.", step, toolbox.MaxSteps).Needed()),
		Result: resultOf(held), Steps: stepsOf, Run: apply,
	}}
}

func fits(tool *toolbox.Tool) bool {
	return tool.Kind == models.KindScript || (tool.Kind == models.KindWrite && (tool.Table != nil || tool.Name == catalog.DeleteWhere))
}

func at(i int) string { return "steps." + strconv.Itoa(i) }

// stepsOf finds each step's tool, by its own name or its folded one.
func stepsOf(access *policy.Access, held *toolbox.Set, arguments exactjson.Value) (steps []toolbox.Step, err error) {
	if err := toolbox.CheckCount(arguments.Count()); err != nil {
		return nil, err
	}
	values := 0 // a step's text may hold more
	for i, item := range arguments.Get("steps").Items {
		name, raw, err := held.Unfold(item.Get("tool").Text, item.Get("arguments").Append(nil))
		if err != nil {
			return nil, blame(i, err)
		}
		step := toolbox.Step{Tool: held.Get(name)}
		if step.Tool == nil {
			return nil, fault.New(fault.NotFound, "There is no tool %s.", fault.Quote(name)).At(at(i) + ".tool")
		}
		if i > 0 && fits(step.Tool) && sends(steps[i-1].Tool) {
			return nil, fault.Field(at(i)+".tool", "%s cannot follow %s: messages come after all the writes, and leave once those have committed", name, steps[i-1].Tool.Name)
		}
		if !fits(step.Tool) && !sends(step.Tool) {
			return nil, fault.Field(at(i)+".tool", "%s cannot be a step: only a table's create, update and delete can, deleteWhere, endpoints that run a script, and then tools that send", name)
		}
		if step.Arguments, err = exactjson.ParseObject(raw); err != nil {
			return nil, blame(i, err)
		}
		step.Arguments = unwrap(step.Tool.Input, step.Arguments)
		values += step.Arguments.Count()
		if err := toolbox.CheckCount(values); err != nil {
			return nil, err
		}
		if sends(step.Tool) {
			step.Recipients = recipientsOf(access.App, step)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// blame says which step a refusal is about.
func blame(i int, err error) error {
	refusal, known := errors.AsType[*fault.Error](err)
	switch {
	case !known || refusal.Transient():
		return err
	case len(refusal.Fields) > 0:
		moved := refusal.Under(at(i) + ".arguments")
		moved.Cause = refusal.Cause
		return moved
	}
	return refusal.At(at(i))
}

// run is a changeset under way.
type run struct {
	call    *toolbox.Call
	outcome toolbox.Outcome
	results names
	// original are the steps as they were asked for, if a person has edited them.
	original []exactjson.Value
	// written counts the writes in the journal so far, and named the rows that steps have spelled out.
	written, named int
}

func apply(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
	items := call.Arguments.Get("steps").Items
	steps, err := stepsOf(call.Access, call.Tools, call.Arguments)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	original, _ := exactjson.Parse([]byte(call.Action.OriginalArguments)) // there are none unless a person has edited the call
	r := &run{call: call, results: names{}, original: original.Get("steps").Items}
	r.outcome.Idle = !sends(steps[len(steps)-1].Tool) // until a step addresses a row
	places := placesIn(r.original, items)
	deadline := time.Now().Add(timeLimit)

	results := exactjson.Value{Kind: exactjson.Array}
	for i, step := range steps {
		name := items[i].Get("as").Text
		if err := r.results.checkNew(name); err != nil {
			return r.outcome, err.At(at(i) + ".as")
		}
		if time.Now().After(deadline) {
			return r.outcome, fault.New(fault.TooLarge, "The steps passed the limit of 15 s. Nothing was written; split them up.")
		}
		result, err := r.take(ctx, step, places[i], call.MaxBytes/len(steps))
		if err != nil {
			return r.outcome, blame(i, err)
		}
		r.results[name], results.Items = result, append(results.Items, result)
	}
	r.outcome.Result = exactjson.Value{}.With("results", results).Append(nil)
	r.outcome.Basis = basis(call.Access.App, slices.Concat(r.original, items))
	return r.outcome, nil
}

// take runs one step, and checks what it wrote as the gate would had it been called alone.
func (r *run) take(ctx context.Context, step toolbox.Step, place, maxBytes int) (result exactjson.Value, err error) {
	if sends(step.Tool) {
		return r.draft(ctx, step, place)
	}
	if step.Arguments, err = r.results.fill(step.Tool.Input, "", step.Arguments); err != nil {
		return result, err
	}
	if step.Arguments, err = step.Tool.Input.Check(step.Arguments); err != nil {
		return result, err
	}
	r.named += len(step.Arguments.Get("rows").Items) + len(step.Arguments.Get("uids").Items)
	if r.named > records.MaxRows {
		return result, fault.New(fault.TooLarge, "Together the steps pass the limit of 1,000 rows named in one call.")
	}
	call := r.call.Within(place, step.Arguments)
	call.MaxBytes = maxBytes
	outcome, err := step.Tool.Run(ctx, call)
	if err != nil {
		return result, err
	}

	writes, err := call.Written(ctx, r.written)
	if err != nil {
		return result, err
	}
	effect := delta.Net(writes)
	if err := call.CheckEffect(ctx, step.Tool.Authority(call.Access), effect); err != nil {
		return result, err
	}
	r.written, r.outcome.Rows = r.written+len(writes), r.outcome.Rows+len(effect)
	if r.outcome.Rows > delta.MaxRows {
		return result, delta.ErrTooLarge
	}
	r.outcome.Risk = r.outcome.Risk.AtLeast(step.Tool.Risk).AtLeast(outcome.Risk)
	r.outcome.Facts = append(r.outcome.Facts, outcome.Facts...)
	r.outcome.Idle, step.Effect = r.outcome.Idle && outcome.Idle, effect
	r.outcome.Steps = append(r.outcome.Steps, step)
	return exactjson.Parse(outcome.Result)
}

// placesIn returns where each step stood before a person dropped some. If they did more than that, it is where it stands now.
func placesIn(original, steps []exactjson.Value) []int {
	places, next := make([]int, len(steps)), 0
	for i, step := range steps {
		text := step.Sorted()
		found := slices.IndexFunc(original[next:], func(was exactjson.Value) bool { return was.Sorted() == text })
		if found < 0 {
			for i := range places {
				places[i] = i
			}
			break
		}
		places[i], next = next+found, next+found+1
	}
	return places
}

// basis stands for the scripts that steps name. Those of dropped steps stay in it, so that dropping alone changes nothing.
func basis(app *catalog.App, steps []exactjson.Value) string {
	endpoints := map[string]*catalog.Endpoint{}
	for _, step := range steps {
		if name := step.Get("tool").Text; app.EndpointOfTool(name) != nil {
			endpoints[name] = app.EndpointOfTool(name)
		}
	}
	text, _ := json.Marshal(endpoints) // plain data cannot fail
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
