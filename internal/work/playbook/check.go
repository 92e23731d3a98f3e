package playbook

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/internal/tools/registry"
	"remit/models"
)

var (
	namePattern = regexp.MustCompile(`^[a-zA-Z_]\w{0,62}$`)
	// numbered is the name that a step's result has by its place.
	numbered = regexp.MustCompile(`^step\d+$`)
)

// reservedNames cannot be given to a value, since an expression already means something by them.
const reservedNames = "trigger org agent secrets record rendered_template rendered_blocks now today null true false not and or"

// Inspector checks playbooks and graduations when they are saved.
type Inspector struct {
	Toolbox toolbox.Toolbox
	Known   *Toolboxes
}

// checker goes through a playbook as a run would, with shapes in place of values.
type checker struct {
	fault.Problems
	playbook *catalog.Playbook
	tools    *toolbox.Set
	// offers, if set, collects what each step can use.
	offers map[string]Offer
}

// Playbook reports what is wrong with a playbook, each problem by its path within it.
func (i Inspector) Playbook(app *catalog.App, playbook *catalog.Playbook) error {
	return i.check(app, playbook, nil)
}

func (i Inspector) check(app *catalog.App, playbook *catalog.Playbook, offers map[string]Offer) error {
	agent := app.Agent(playbook.Agent)
	if agent == nil {
		return fault.Field("agent", "there is no agent %s", fault.Quote(playbook.Agent))
	}
	c := &checker{playbook: playbook, offers: offers}
	c.Take("guardrails", checkGuardrails(app, playbook.Guardrails))
	if c.Err() != nil {
		return c.Err()
	}
	access := policy.For(app, policy.Caller{Agent: agent, Playbook: playbook})
	c.tools = i.Known.of(i.Toolbox, access)
	c.Take("trigger", checkTrigger(access))
	if c.Err() != nil {
		return c.Err()
	}
	if playbook.TemplateID != "" && app.Template(playbook.TemplateID) == nil {
		c.Add("template_id", "there is no template %s", fault.Quote(playbook.TemplateID))
	}
	s := rootScope(access, playbook, &models.Run{}, outbound.Providers{})
	for _, let := range playbook.Let {
		v, err := s.expression(let.Text)
		c.Take("let."+let.Name, cmp.Or(checkName(let.Name), err))
		s = s.with(let.Name, v)
	}
	c.steps("steps", playbook.Steps, s)
	return c.Err()
}

func checkName(name string) error {
	if !namePattern.MatchString(name) || slices.Contains(strings.Fields(reservedNames), strings.ToLower(name)) {
		return fault.New(fault.Invalid, "%s cannot be a name; choose a word of your own, such as deal", fault.Quote(name))
	}
	return nil
}

func checkGuardrails(app *catalog.App, g catalog.Guardrails) error {
	var problems fault.Problems
	if g.RiskTier != "" && !slices.Contains(catalog.Tiers(), g.RiskTier) {
		problems.Add("risk_tier", "must be draft_and_approve, auto_with_undo or auto")
	}
	for _, table := range g.Scope {
		if app.Table(table) == nil && table != registry.TasksTable {
			problems.Add("scope", "there is no table %s%s", fault.Quote(table), fault.Hint(table, app.TableNames()))
		}
	}
	_, err := g.PerUser()
	problems.Take("rate_limit_per_user", err)
	_, err = g.PerRecipient()
	problems.Take("rate_limit_per_recipient", err)
	if _, err := catalog.ParseSpan(g.UndoWindow); g.UndoWindow != "" {
		problems.Take("undo_window", err)
	}
	if g.MaxSteps > 10_000 || g.MaxRecursion > 20 {
		problems.Add("max_steps", "may be at most 10,000, and max_recursion at most 20")
	}
	problems.Take("", apps.CheckBars(app, g.Bars))
	return problems.Err()
}

func (c *checker) steps(path string, steps []*catalog.Step, s scope) {
	if len(steps) == 0 {
		c.Add(path, "must list at least one step")
	}
	for i, step := range steps {
		at := path + "." + strconv.Itoa(i)
		if c.offers != nil {
			c.offers[at] = s.offer()
		}
		_, err := s.holds(step.If)
		c.Take(at+".if", err)
		if step.As != "" || step.ForEach != "" {
			c.Take(at+".as", checkName(step.As))
		}
		switch {
		case (step.Tool == "") == (step.ForEach == ""):
			c.Add(at, "a step has either a tool, or for_each with as and steps")
		case step.ForEach != "" && step.Arguments != "":
			c.Add(at, "a loop takes only if, for_each, as and steps")
		case step.ForEach != "":
			_, item, err := s.list(step.ForEach)
			c.Take(at+".for_each", err)
			c.steps(at+".steps", step.Steps, s.with(step.As, value{shape: item}))
		default:
			result, err := c.call(step, s)
			c.Take(at, err)
			s = s.withResult(step, i, path == "steps", value{shape: result})
		}
	}
}

func (c *checker) call(step *catalog.Step, s scope) (*shape, error) {
	prepared, err := s.prepare(c.playbook, c.tools, step)
	if err != nil {
		return nil, err
	}
	var problems fault.Problems
	arguments := prepared.arguments
	_, err = prepared.tool.Input.Check(arguments)
	problems.Take("", err)
	if schema := prepared.schemaOf(nil, nil, "set"); schema != nil && arguments.Get("set").Given() {
		_, err := schema.Check(arguments.Get("set"))
		problems.Take("set", err)
	}
	if view := prepared.view; view != nil {
		_, err := tables.ParseSort(view, strings.TrimPrefix(arguments.Get("sort").Text, "1")) // 1 stands for a template
		problems.Take("sort", err)
		for _, name := range arguments.Get("fields").Strings() {
			_, err := view.Field(name)
			problems.Take("fields", err)
		}
	}
	written := step.ParsedArguments()
	for _, m := range prepared.messages {
		if len(m.at) > 0 && arguments.At(m.at...).Given() {
			_, err := m.tool.Input.Check(arguments.At(m.at...))
			problems.Take(strings.Join(m.at, "."), err)
		}
		bound := slices.ContainsFunc(prepared.bindings, func(b models.Binding) bool { return slices.Equal(b.Path[:min(len(m.at), len(b.Path))], m.at) })
		if bound && m.tool.Name == catalog.CallExternal && !literalHost.MatchString(written.At(m.at...).Get("url").Text) {
			problems.Add(strings.Join(append(m.at, "url"), "."), "a call that carries a secret must have its host written out")
		}
	}
	return prepared.result(), problems.Err()
}
