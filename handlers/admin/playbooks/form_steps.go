package playbooks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/work/playbook"
	views "remit/views/admin"
	"remit/views/ui"
)

func isLoop(step *catalog.Step) bool { return step.ForEach != "" || len(step.Steps) > 0 }

func (d *drawing) steps(list string, steps []*catalog.Step) (forms []views.StepForm) {
	for i, step := range steps {
		path := list + "." + strconv.Itoa(i)
		form := views.StepForm{Path: path, Loop: isLoop(step), Values: d.offers[path].Values, Problem: cmp.Or(d.form.Errors[path], d.form.Errors[path+".steps"])}
		if form.Loop {
			form.Fields = d.loop(path, step)
			form.Steps = d.steps(path+".steps", step.Steps)
		} else {
			d.call(&form, step)
		}
		condition := bind(d, ui.Formula, path+".if", "Only if", &step.If).Example("review.answer = 'yes'").WithHint("Left empty, always.")
		form.More = append([]ui.Field{condition}, form.More...)
		forms = append(forms, form)
	}
	return forms
}

func (d *drawing) loop(path string, step *catalog.Step) []ui.Field {
	hint := "A list. An earlier step can fetch one, such as Query a table."
	if lists := d.offers[path].Lists; len(lists) > 0 {
		hint = "A list: {{ " + strings.Join(lists, " }}, {{ ") + " }}."
	}
	return []ui.Field{bind(d, ui.Formula, path+".for_each", "For each in", &step.ForEach).WithHint(hint), bind(d, ui.Text, path+".as", "Call each one", &step.As)}
}

func (d *drawing) call(form *views.StepForm, step *catalog.Step) {
	form.Fields = []ui.Field{d.choose(bind(d, ui.Select, form.Path+".tool", "Does", &step.Tool), "tools", d.tools())}
	if schema := d.inputOf(step); schema != nil {
		d.members(form, schema, argumentsOf(step), form.Path, "")
	}
	form.More = append(form.More, bind(d, ui.Text, form.Path+".as", "Call its result", &step.As).Example("found").WithHint("A name for later steps to use."))
}

func (d *drawing) inputOf(step *catalog.Step) *toolbox.Schema {
	if d.rights == nil {
		return nil
	}
	return playbook.InputOf(d.rights.Access, d.rights.Tools(), step)
}

// tools offers the registry's first, which are made for playbooks, and the tables' last.
func (d *drawing) tools() []ui.Option {
	if d.rights == nil || d.Lists["tools"] != nil {
		return d.Lists["tools"]
	}
	var registry, others, ofTables []ui.Option
	for _, tool := range d.rights.Tools().All {
		switch option := ui.Opt(tool.Name, tool.Title); {
		case tool.Table != nil:
			ofTables = append(ofTables, option)
		case catalog.InRegistry(tool.Name).Name != "":
			registry = append(registry, option)
		default:
			others = append(others, option)
		}
	}
	return slices.Concat(registry, others, ofTables)
}

func eachStep(list string, steps []*catalog.Step, visit func(path string, step *catalog.Step)) {
	for i, step := range steps {
		path := list + "." + strconv.Itoa(i)
		visit(path, step)
		eachStep(path+".steps", step.Steps, visit)
	}
}
