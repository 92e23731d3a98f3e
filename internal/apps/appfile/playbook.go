package appfile

import (
	"regexp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// ParsePlaybook reads one playbook, written as it would stand under its name in an app file.
func ParsePlaybook(name string, data []byte) (*catalog.Playbook, *File, error) {
	root, err := load(data)
	if err != nil {
		return nil, nil, err
	}
	r := &reader{lines: map[string]int{"": 1}}
	playbook := readPlaybook(name, node{reader: r, yaml: root})
	if len(r.problems) > 0 {
		return nil, nil, report(r.problems)
	}
	return playbook, &File{reader: r}, nil
}

func readText(name string, n node) *catalog.Text { return &catalog.Text{Name: name, Text: n.text()} }

func barKeys(bars *catalog.Bars, more keys) keys {
	more["allowed_recipients"], more["exclude_recipients_in"] = list(&bars.AllowedRecipients), list(&bars.ExcludeRecipientsIn)
	return more
}

func readOutbound(into *catalog.Outbound) func(node) {
	return func(n node) {
		n.fields(barKeys(&into.Bars, keys{"private_hosts": list(&into.PrivateHosts), "trusted_hosts": list(&into.TrustedHosts)}))
	}
}

func readGraduation(n node) *catalog.Graduation {
	g := &catalog.Graduation{}
	n.fields(keys{
		"tool": text(&g.Tool), "playbook": text(&g.Playbook), "recipients": list(&g.Recipients), "when": text(&g.When),
		"opted_in": text(&g.OptedIn), "tier": text(&g.Tier), "undo_window": text(&g.UndoWindow), "after_untrusted": flag(&g.AfterUntrusted),
	})
	return g
}

var secretName = regexp.MustCompile(`^(?:\{\{\s*)?secrets\.(\w+)(?:\s*\}\})?$`)

func readPlaybook(name string, n node) *catalog.Playbook {
	p := &catalog.Playbook{Name: name}
	t, g := &p.Trigger, &p.Guardrails
	n.fields(keys{
		"description": text(&p.Description),
		"agent":       text(&p.Agent),
		"template_id": text(&p.TemplateID),
		"let":         named(&p.Let, readText),
		"steps":       listOf(&p.Steps, readStep),
		"trigger": func(n node) {
			n.fields(keys{
				"type": text(&t.Type), "cron": text(&t.Cron), "timezone": text(&t.Timezone), "collection": text(&t.Collection), "on": list(&t.On),
				"where": text(&t.Where), "secret": text(&t.Secret), "signature": text(&t.Signature), "button_label": text(&t.ButtonLabel),
			})
			t.Secret = secretName.ReplaceAllString(t.Secret, "$1")
			if i := slices.Index(t.On, "insert"); i >= 0 {
				t.On[i] = catalog.Create
			}
		},
		"guardrails": func(n node) {
			n.fields(barKeys(&g.Bars, keys{
				"risk_tier": text(&g.RiskTier), "max_records_per_call": count(&g.MaxRecordsPerCall), "scope": list(&g.Scope),
				"max_steps": count(&g.MaxSteps), "max_recursion": count(&g.MaxRecursion), "undo_window": text(&g.UndoWindow),
				"rate_limit_per_user": text(&g.RateLimitPerUser), "rate_limit_per_recipient": text(&g.RateLimitPerRecipient),
			}))
		},
	})
	return p
}

// readStep takes each key that is not the step's own for an argument.
func readStep(n node) *catalog.Step {
	step, arguments := &catalog.Step{}, exactjson.Value{}
	if len(n.path) > 400 {
		n.fail("loops are nested too deeply")
		return step
	}
	own := keys{"tool": text(&step.Tool), "as": text(&step.As), "if": text(&step.If), "for_each": text(&step.ForEach), "steps": listOf(&step.Steps, readStep)}
	var names []string
	n.each(func(key string, _ node) { names = append(names, key) })
	if slices.Contains(names, "tool") {
		delete(own, "steps") // a tool may have an argument of that name
	}
	n.each(func(key string, value node) {
		if read := own[key]; read != nil {
			read(value)
		} else {
			arguments = arguments.With(key, value.json(0))
		}
	})
	if arguments.Given() {
		step.Arguments = arguments.String()
	}
	return step
}
