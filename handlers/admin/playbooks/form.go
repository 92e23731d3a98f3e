package playbooks

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/gate"
	"remit/internal/work/playbook"
	views "remit/views/admin"
	"remit/views/ui"
)

// maxOptions is the most that a select offers. More are typed, from a list that the page holds once.
const maxOptions = 100

var (
	errNoCount = errors.New("must be a whole number above zero")
	errNoTime  = errors.New("must be a time such as 09:00")
)

// input ties one of the form's fields to the part of a playbook that it shows.
type input struct {
	name, value string
	// boxes are checkboxes, which send nothing when none is ticked.
	boxes bool
	set   func(typed string) error
}

// drawing is a playbook drawn as a form. Setting one of its inputs changes that playbook.
type drawing struct {
	views.PlaybookForm
	app      *catalog.App
	playbook *catalog.Playbook
	// rights are those of its agent, or nil if there is none.
	rights *gate.Rights
	form   ui.Form
	offers map[string]playbook.Offer
	inputs []input
}

func (d *drawing) draw() *drawing {
	p, agents := d.playbook, []ui.Option{}
	for _, agent := range d.app.Agents {
		agents = append(agents, ui.Opt(agent.Name, agent.Name))
	}
	d.Lists = map[string][]ui.Option{}
	d.About = []ui.Field{
		d.choose(bind(d, ui.Select, "agent", "Runs as", &p.Agent), "agents", agents).WithHint("Its roles decide which steps there can be."),
		bind(d, ui.Text, "description", "Description", &p.Description),
	}
	d.Trigger, d.Steps, d.Guardrails = d.trigger(&p.Trigger), d.steps("steps", p.Steps), d.guardrails(&p.Guardrails)
	return d
}

// add makes a field. It shows what was typed in it, if the form has that, and otherwise the value.
func (d *drawing) add(kind ui.Kind, name, label, value string, set func(string) error) ui.Field {
	if (kind == ui.Text || kind == ui.Formula) && strings.Contains(value, "\n") {
		kind = ui.Lines
	}
	d.inputs = append(d.inputs, input{name, strings.TrimSpace(value), kind == ui.Checks, set})
	field := d.form.Field(kind, name, label)
	switch {
	case d.form.Values.Has(name):
	case kind == ui.Checks:
		field.Values = strings.Fields(value)
	default:
		field.Values = []string{value}
	}
	return field
}

func bind[T ~string](d *drawing, kind ui.Kind, name, label string, to *T) ui.Field {
	return d.add(kind, name, label, string(*to), func(typed string) error {
		*to = T(typed)
		return nil
	})
}

func bindList[T ~string](d *drawing, kind ui.Kind, name, label string, to *[]T) ui.Field {
	var lines []string
	for _, item := range *to {
		lines = append(lines, string(item))
	}
	return d.add(kind, name, label, strings.Join(lines, "\n"), func(typed string) error {
		*to = nil
		for _, item := range page.SplitList(typed, "\n") {
			*to = append(*to, T(item))
		}
		return nil
	})
}

func (d *drawing) count(name, label string, to *int, fallback int) ui.Field {
	return d.add(ui.Number, name, label, strings.TrimPrefix(strconv.Itoa(*to), "0"), func(typed string) (err error) {
		if *to, err = strconv.Atoi(cmp.Or(typed, "0")); err != nil || *to < 0 {
			return errNoCount
		}
		return nil
	}).Example(strconv.Itoa(fallback))
}

// choose gives a select its options, among them what it holds, so that sending the form cannot change that.
func (d *drawing) choose(field ui.Field, list string, options []ui.Option) ui.Field {
	if len(options) > maxOptions {
		d.Lists[list], field.Kind = options, ui.Text
		return field.With("list", "list-"+list).With("autocomplete", "off")
	}
	if held := field.Values[0]; !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == held }) {
		options = append([]ui.Option{ui.Opt(held, cmp.Or(held, "Choose…"))}, options...)
	}
	return field.WithOptions(options)
}

// optional is choose with a first option that leaves the value out.
func (d *drawing) optional(field ui.Field, list, none string, options []ui.Option) ui.Field {
	return d.choose(field, list, append([]ui.Option{ui.Opt("", none)}, options...))
}

func (d *drawing) guardrails(g *catalog.Guardrails) []ui.Field {
	const at, eachLine = "guardrails.", " One on each line."
	p, defaults := d.playbook, catalog.Guardrails{}
	var templates []ui.Option
	for _, template := range d.app.Templates {
		templates = append(templates, ui.Opt(template.Name, template.Name))
	}
	return []ui.Field{
		d.optional(bind(d, ui.Select, at+"risk_tier", "Risky calls", &g.RiskTier), "", "Run or wait as the agent's do", []ui.Option{
			ui.Opt(string(catalog.DraftAndApprove), "Always wait for a person"), ui.Opt(string(catalog.AutoWithUndo), "Graduated messages wait, to be recalled"),
		}),
		bind(d, ui.Text, at+"undo_window", "Such a message waits for", &g.UndoWindow).Example("5m"),
		d.count(at+"max_records_per_call", "Most rows in a step", &g.MaxRecordsPerCall, defaults.Records()),
		d.count(at+"max_steps", "Most calls in a run", &g.MaxSteps, defaults.Steps()),
		d.count(at+"max_recursion", "Most runs that set each other off", &g.MaxRecursion, defaults.Recursion()),
		bind(d, ui.Text, at+"rate_limit_per_user", "Most drafts for one person", &g.RateLimitPerUser).Example("25/day"),
		bind(d, ui.Text, at+"rate_limit_per_recipient", "Most messages to one recipient", &g.RateLimitPerRecipient).Example("3/week"),
		d.optional(bind(d, ui.Select, "template_id", "An email with no body gets", &p.TemplateID), "templates", "no template", templates),
		bindList(d, ui.Lines, at+"scope", "Only these tables", &g.Scope).WithHint("Left empty, all of the agent's." + eachLine),
		bindList(d, ui.Lines, at+"allowed_recipients", "Only these recipients", &g.AllowedRecipients).WithHint("Addresses, domains, channels, phone prefixes or hosts." + eachLine),
		bindList(d, ui.Lines, at+"exclude_recipients_in", "Nobody listed in", &g.ExcludeRecipientsIn).WithHint("Columns, as table.column." + eachLine),
	}
}
