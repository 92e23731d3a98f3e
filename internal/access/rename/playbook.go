package rename

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Run is what a rewritten playbook knows of the values that its runs keep.
type Run struct {
	m      *Map
	record *shape
	// results are the shapes of what steps give, each by its place, such as "2.1" for the first step of a loop.
	results map[string]*shape
	// templates are those that the steps use, each as it reads under the new names.
	templates map[string]string
}

// Playbook rewrites a playbook in place.
func (m *Map) Playbook(playbook *catalog.Playbook) *Run {
	run := &Run{m: m, results: map[string]*shape{}, templates: map[string]string{}}
	trigger, guardrails := &playbook.Trigger, &playbook.Guardrails
	if table := m.before.Table(trigger.Collection); table != nil {
		run.record = rowOf(table)
		trigger.Collection, trigger.Where = m.table(table.Name), m.where(table, trigger.Where)
	}
	playbook.Agent = m.agent(playbook.Agent)
	respellAll(guardrails.Scope, m.table)
	respellAll(guardrails.ExcludeRecipientsIn, m.qualified)

	s := scope{Run: run, template: playbook.TemplateID, names: map[string]*shape{"trigger": {members: map[string]*shape{"record": run.record, "old": run.record}}}}
	for _, let := range playbook.Let {
		value := s.shapeOf(let.Text)
		let.Text = s.respelling().Expression(let.Text)
		s = s.with(let.Name, value)
	}
	s.steps("", playbook.Steps)
	return run
}

// where is for the condition of a trigger, in which a column on its own is that of the row.
func (m *Map) where(table *catalog.Table, source string) string {
	return expr.Respelling{Path: func(path []string) []string {
		if path[0] == "old" || path[0] == "new" || path[0] == expr.Changed {
			return append(path[:1], m.within(rowOf(table))(path[1:])...)
		}
		return m.within(rowOf(table))(path)
	}}.Expression(source)
}

// Cause renames the columns of the row that fired a run.
func (r *Run) Cause(cause models.Cause) models.Cause {
	cause.Record, cause.Old = r.renamed(r.record, cause.Record), r.renamed(r.record, cause.Old)
	return cause
}

// Result renames the columns in what a step gave. Its path counts steps and rounds by turns.
func (r *Run) Result(step models.RunStep) string {
	var place []string
	for i, number := range strings.Split(step.Path, ".") {
		if i%2 == 0 {
			place = append(place, number)
		}
	}
	return r.renamed(r.results[strings.Join(place, ".")], step.Result)
}

func (r *Run) renamed(s *shape, json string) string {
	return inJSON(json, func(v exactjson.Value) exactjson.Value { return r.m.value(s, v) })
}

// scope is the names that a step can use.
type scope struct {
	*Run
	names map[string]*shape
	// template is the one that rendered_template stands for, and rendering those that are being rewritten.
	template  string
	rendering []string
}

func (s scope) with(name string, value *shape) scope {
	s.names = maps.Clone(s.names)
	s.names[name] = value
	return s
}

func (s scope) respelling() expr.Respelling { return expr.Respelling{Path: s.respell} }

func (s scope) respell(path []string) []string {
	if _, named := s.names[path[0]]; named {
		return s.m.within(&shape{members: s.names})(path)
	}
	if path[0] == "rendered_template" || path[0] == "rendered_blocks" {
		s.render(s.template)
	} else {
		s.render(path[0])
	}
	return path
}

// render rewrites a template, whose names are those of the step that uses it.
func (s scope) render(name string) {
	if template := s.m.before.Template(name); template != nil && !slices.Contains(s.rendering, name) && len(s.rendering) < 4 {
		s.rendering = append(slices.Clone(s.rendering), name)
		if text := s.respelling().Template(template.Text); text != template.Text {
			s.templates[name] = text
		}
	}
}

// shapeOf is the shape of an expression's value, which holds names only if the expression is a path.
func (s scope) shapeOf(source string) *shape {
	e, err := expr.ParseTemplate(source)
	if err != nil || e.Path() == nil {
		return nil
	}
	_, value := s.m.path(&shape{members: s.names}, e.Path())
	return value
}

func (s scope) steps(prefix string, steps []*catalog.Step) {
	for i, step := range steps {
		place := prefix + strconv.Itoa(i+1)
		step.If = s.respelling().Expression(step.If)
		if step.ForEach != "" {
			s.results[place] = s.shapeOf(step.ForEach)
			step.ForEach = s.respelling().Expression(step.ForEach)
			s.with(step.As, cmp.Or(s.results[place], &shape{}).items).steps(place+".", step.Steps)
			continue
		}
		step.Arguments = inJSON(step.Arguments, func(arguments exactjson.Value) exactjson.Value {
			arguments, s.results[place] = s.call(step.Tool, arguments)
			return arguments
		})
		if step.Tool = s.m.Tool(step.Tool); prefix == "" {
			s = s.with("step"+place, s.results[place])
		}
		if step.As != "" {
			s = s.with(step.As, s.results[place])
		}
	}
}

func (s scope) call(tool string, arguments exactjson.Value) (exactjson.Value, *shape) {
	s.template = cmp.Or(arguments.At("payload", "template_id").Text, arguments.Get("template_id").Text, s.template)
	if tool == catalog.SendEmail || arguments.Get("underlying").Text == catalog.SendEmail {
		if !arguments.Get("body").Given() && !arguments.At("payload", "body").Given() {
			s.render(s.template)
		}
	}
	if tool == "applyChanges" {
		for _, step := range arguments.Get("steps").Items {
			if name := step.Get("tool").Text; catalog.IsOutbound(name) {
				s.call(name, step.Get("arguments")) // for the template that it renders
			}
		}
	}
	table, _ := s.m.subject(tool, arguments)
	if table != nil && tool == catalog.UpdateRecords {
		s = s.with("record", rowOf(table))
	}
	arguments, result := caller{s.m, s.respell}.call(tool, arguments)
	return each(arguments, func(argument exactjson.Value) exactjson.Value {
		if argument.Key == "filter" && table != nil {
			return argument // its templates were respelled with its columns
		}
		return s.templatesIn(argument)
	}), result
}

func (s scope) templatesIn(v exactjson.Value) exactjson.Value {
	if v.Kind == exactjson.String {
		v.Text = s.respelling().Template(v.Text)
	}
	return each(v, s.templatesIn)
}
