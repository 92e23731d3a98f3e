package autopilot

import (
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/changeset"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

// editing is a held call as its edit form has it: one set of inputs or, for a changeset, one for each step.
type editing struct {
	whole page.Arguments
	steps []editedStep
}

type editedStep struct {
	tool *toolbox.Tool
	page.Arguments
}

// inputsOf gives a call's arguments their inputs. An edit changes what is written, not which rows, nor which of a
// tool's alternative arguments is used.
func inputsOf(viewer *policy.Access, tool *toolbox.Tool, value exactjson.Value) page.Arguments {
	arguments := page.Arguments{Schema: tool.VisibleInput(viewer), Value: value}
	for _, name := range []string{"uid", "uids", "table", "match", "filter", "values", "compute", "rows"} {
		chooses := slices.Contains([]string{"uid", "uids", "table", "match"}, name)
		if (tool.Table != nil || tool.TableArgument != "") && (chooses || !value.Get(name).Given()) {
			arguments.Fixed = append(arguments.Fixed, name)
		}
	}
	if formulas := value.Get("compute"); tool.Table != nil && formulas.Given() {
		arguments.Schema = withFormulas(arguments.Schema, tool.Table, formulas)
	}
	if tool.Kind == models.KindMessage {
		arguments.Fixed = append(arguments.Fixed, "template_id")
	}
	return arguments
}

// withFormulas gives each formula of an update's compute an input, which follows its column as that of a value does.
func withFormulas(input *toolbox.Schema, table *catalog.Table, formulas exactjson.Value) *toolbox.Schema {
	compute := &toolbox.Schema{Name: "compute", Type: "object", Row: true}
	for _, member := range formulas.Items {
		if column := table.Column(member.Key); column != nil {
			formula := toolbox.String(member.Key, "")
			formula.Column = &catalog.Column{ID: column.ID, Name: column.Name + "_formula", Type: catalog.TypeText, Description: "Computed for each row, from what it holds now."}
			compute.Properties = append(compute.Properties, formula)
		}
	}
	others := slices.DeleteFunc(slices.Clone(input.Properties), func(p *toolbox.Schema) bool { return p.Name == "compute" })
	return toolbox.Object(append(others, compute)...)
}

func editingOf(viewer *policy.Access, tool *toolbox.Tool, value exactjson.Value, steps []toolbox.Step) editing {
	e := editing{whole: inputsOf(viewer, tool, value)}
	for i, step := range steps {
		arguments := inputsOf(viewer, step.Tool, step.Arguments)
		arguments.Prefix = "steps." + strconv.Itoa(i) + ".arguments."
		arguments.Pinned = changeset.IsReference
		e.steps = append(e.steps, editedStep{step.Tool, arguments})
	}
	return e
}

func (h Handler) stepInputs(c echo.Context, viewer *policy.Access, form ui.Form, e editing) (steps []views.StepInputs, err error) {
	for i, step := range e.steps {
		inputs := views.StepInputs{Tool: step.tool.Name, As: e.whole.Value.At("steps", strconv.Itoa(i), "as").Text, Needs: changeset.Needs(step.tool.Input, step.Value)}
		if inputs.Fields, err = h.Inputs(c, viewer, form, step.Arguments); err != nil {
			return nil, err
		}
		if table, uid := step.tool.Table, step.Value.Get("uid"); table != nil && uid.Given() {
			if inputs.Row, err = h.rowName(c, viewer, step); err != nil {
				return nil, err
			}
		}
		steps = append(steps, inputs)
	}
	return steps, nil
}

// rowName names the one row that a step addresses.
func (h Handler) rowName(c echo.Context, viewer *policy.Access, step editedStep) (string, error) {
	uid := step.Value.Get("uid")
	if changeset.IsReference(step.tool.Input.Property("uid"), uid) || viewer.View(step.tool.Table) == nil {
		return uid.Text, nil
	}
	labels, err := tables.Session{DB: h.DB.Pool, Now: database.Now()}.Labels(c.Request().Context(), viewer.View(step.tool.Table), uid.Text)
	return labels[uid.Text], err
}

// read returns the arguments as the form has changed them, and where in the form each step that is left stands.
func (e editing) read(c echo.Context) (edited exactjson.Value, places []int, err error) {
	if len(e.steps) == 0 {
		edited, err = e.whole.Read(c, e.whole.Value)
		return edited, nil, err
	}
	kept, dropped := exactjson.Value{Kind: exactjson.Array}, map[string]int{}
	for i, item := range e.whole.Value.Get("steps").Items {
		if slices.Contains(page.Posted(c)["drop"], strconv.Itoa(i)) {
			dropped[item.Get("as").Text] = i
			continue
		}
		step := e.steps[i]
		for _, name := range changeset.Needs(step.tool.Input, step.Value) {
			if place, gone := dropped[name]; gone {
				return edited, nil, fault.New(fault.Invalid, "Step %d uses $%s from step %d. Drop both, or keep step %[3]d.", i+1, name, place+1)
			}
		}
		arguments, err := step.Read(c, step.Value)
		if err != nil {
			return edited, nil, err
		}
		if arguments.String() != step.Value.String() {
			item = item.With("tool", exactjson.Text(step.tool.Name)).With("arguments", arguments)
		}
		kept.Items, places = append(kept.Items, item), append(places, i)
	}
	if len(kept.Items) == 0 {
		return edited, nil, fault.New(fault.Invalid, "That drops every step. To run none of them, skip the call.")
	}
	return e.whole.Value.With("steps", kept), places, nil
}

// inForm returns a refusal of the steps that were left as one about the same steps in the form, which counts from 1.
func inForm(err error, places []int) error {
	for i, place := range slices.Backward(places) {
		refusal := fault.From(err)
		if why, whole := refusal.Fields["steps."+strconv.Itoa(i)]; whole {
			return fault.New(refusal.Code, "Step %d: %s", place+1, why)
		}
		if len(refusal.Fields) > 0 {
			err = refusal.Within("steps."+strconv.Itoa(i), "steps."+strconv.Itoa(place))
		}
	}
	return err
}
