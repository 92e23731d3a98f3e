package playbook

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/apps"
	"remit/internal/catalog"
	"remit/internal/exactjson"
	"remit/internal/expr"
	"remit/internal/fault"
	"remit/internal/outbound"
	"remit/internal/policy"
	"remit/internal/secrets"
	"remit/internal/tables"
	"remit/internal/toolbox"
	"remit/internal/tools/registry"
	"remit/models"
)

var namePattern = regexp.MustCompile(`^[a-zA-Z_]\w{0,62}$`)

// reservedNames cannot be given to a value, since an expression already means something by them.
const reservedNames = "trigger org agent secrets record rendered_template rendered_blocks now today null true false not and or"

// Inspector checks playbooks and graduations when they are saved.
type Inspector struct{ Toolbox toolbox.Toolbox }

// checker goes through a playbook as a run would, with shapes in place of values.
type checker struct {
	fault.Problems
	playbook *catalog.Playbook
	tools    *toolbox.Set
}

// Playbook reports what is wrong with a playbook, each problem by its path within it.
func (i Inspector) Playbook(app *catalog.App, playbook *catalog.Playbook) error {
	agent := app.Agent(playbook.Agent)
	if agent == nil {
		return fault.Field("agent", "there is no agent %s", fault.Quote(playbook.Agent))
	}
	c := &checker{playbook: playbook}
	if c.Take("guardrails", checkGuardrails(app, playbook.Guardrails)); c.Err() != nil {
		return c.Err()
	}
	access := policy.For(app, policy.Caller{Agent: agent, Playbook: playbook})
	c.tools = i.Toolbox.For(access)
	if c.Take("trigger", checkTrigger(access)); c.Err() != nil {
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

func checkTrigger(access *policy.Access) error {
	var problems fault.Problems
	t := access.Playbook.Trigger
	takes := map[catalog.TriggerType]string{
		catalog.Schedule: "cron timezone", catalog.DataChange: "collection on where", catalog.Webhook: "secret signature", catalog.UserTriggered: "collection button_label",
	}[t.Type]
	if takes == "" {
		return fault.Field("type", "must be schedule, data_change, webhook or user_triggered")
	}
	for key, given := range map[string]bool{
		"cron": t.Cron != "", "timezone": t.Timezone != "", "collection": t.Collection != "", "on": len(t.On) > 0, "where": t.Where != "",
		"secret": t.Secret != "", "signature": t.Signature != "", "button_label": t.ButtonLabel != "",
	} {
		if given && !slices.Contains(strings.Fields(takes), key) {
			problems.Add(key, "is not for a trigger of the type %s", t.Type)
		}
	}
	switch view := triggerView(access); {
	case t.Type == catalog.Schedule:
		_, err := scheduleOf(access.App, t)
		problems.Take("", err)
	case t.Type == catalog.Webhook && !namePattern.MatchString(t.Secret):
		problems.Add("secret", "must be the name of the secret that the sender signs with")
	case t.Signature != "" && schemes()[t.Signature] == nil:
		problems.Add("signature", "must be stripe, github or standard")
	case view == nil && (t.Collection != "" || t.Type == catalog.DataChange):
		problems.Add("collection", "there is no table %s that %s may read within this playbook's scope", fault.Quote(t.Collection), access.Agent.Name)
	case t.Type == catalog.DataChange && view.Table.Attached() && !view.Table.Source.Journaled():
		problems.Add("collection", "%s is attached with no trigger, so its changes cannot be seen", t.Collection)
	case t.Type == catalog.DataChange:
		_, err := changeScope(view, exactjson.Value{}, exactjson.Value{}).holds(t.Where)
		problems.Take("where", err)
	}
	if slices.ContainsFunc(t.On, func(op catalog.Op) bool { return op != catalog.Create && op != catalog.Update && op != catalog.Delete }) {
		problems.Add("on", "may hold create, update and delete")
	}
	return problems.Err()
}

func (c *checker) steps(path string, steps []*catalog.Step, s scope) {
	if len(steps) == 0 {
		c.Add(path, "must list at least one step")
	}
	for i, step := range steps {
		at := path + "." + strconv.Itoa(i)
		_, err := s.holds(step.If)
		if c.Take(at+".if", err); step.As != "" || step.ForEach != "" {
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
	for _, key := range []string{"set", "payload"} {
		if schema := prepared.schemaOf(nil, nil, key); schema != nil && arguments.Get(key).Given() {
			_, err := schema.Check(arguments.Get(key))
			problems.Take(key, err)
		}
	}
	if view := prepared.view; view != nil {
		_, err := tables.ParseSort(view, strings.TrimPrefix(arguments.Get("sort").Text, "1")) // 1 stands for a template
		problems.Take("sort", err)
		for _, name := range arguments.Get("fields").Strings() {
			_, err := view.Field(name)
			problems.Take("fields", err)
		}
	}
	written, _ := exactjson.ParseObject([]byte(step.Arguments)) // prepare has read them
	address := cmp.Or(written.Get("url").Text, written.At("payload", "url").Text)
	if len(prepared.bindings) > 0 && prepared.sender.Name == catalog.CallExternal && !literalHost.MatchString(address) {
		problems.Add("url", "a call that carries a secret must have its host written out")
	}
	return prepared.result(), problems.Err()
}

// Graduation refuses one for a tool that does not exist, or whose condition names no argument of it.
func (i Inspector) Graduation(app *catalog.App, graduation *catalog.Graduation) error {
	everything := app.Clone()
	everything.Roles = []*catalog.Role{{Name: "all", Grants: policy.Authority(app).Actions()}}
	tools := i.Toolbox.For(policy.For(everything, policy.Caller{Agent: &catalog.Agent{Roles: []string{"all"}}}))
	tool := tools.Get(graduation.Tool)
	if tool == nil {
		return fault.Field("tool", "there is no tool %s", fault.Quote(graduation.Tool))
	}
	if graduation.When == "" {
		return nil
	}
	condition, err := expr.ParseTemplate(graduation.When)
	if err != nil {
		return toolbox.Blame("when", err)
	}
	kind, err := condition.Kind(expr.Scope{Location: app.Location(), Resolve: func(path []string) (expr.Field, error) {
		schema := tool.Input
		for _, key := range path {
			if schema.Open || schema.Type == "" || (schema.Foreign != nil && len(schema.Properties) == 0) {
				break
			}
			if schema = schema.Property(key); schema == nil {
				return expr.Field{}, fault.New(fault.Invalid, "%s has no argument %s", tool.Name, strings.Join(path, "."))
			}
		}
		return expr.Field{}, nil
	}})
	if err == nil && kind != expr.Bool && condition.Path() == nil {
		err = fault.New(fault.Invalid, "must be a condition such as amount < 100")
	}
	return toolbox.Blame("when", err)
}

// Secrets lists the secrets that playbooks use.
func Secrets(playbooks ...*catalog.Playbook) (names []string) {
	for _, playbook := range playbooks {
		for _, step := range playbook.AllSteps() {
			names = append(names, secrets.Template(step.Arguments).Names()...)
		}
		if playbook.Trigger.Secret != "" {
			names = append(names, playbook.Trigger.Secret)
		}
	}
	return names
}
