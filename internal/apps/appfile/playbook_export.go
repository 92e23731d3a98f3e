package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// ExportPlaybook writes what ParsePlaybook reads.
func ExportPlaybook(playbook *catalog.Playbook) ([]byte, error) {
	_, written := writePlaybook(playbook)
	return yaml.Dump(written, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

func (b builder) autopilot(app *catalog.App) builder {
	return b.nest("outbound", block().bars(app.Outbound.Bars).put("private_hosts", sequence(app.Outbound.PrivateHosts)).put("trusted_hosts", sequence(app.Outbound.TrustedHosts))).
		put("graduations", items(app.Graduations, writeGraduation)).
		nest("templates", byName(app.Templates, writeText)).
		nest("playbooks", byName(app.Playbooks, writePlaybook))
}

func (b builder) bars(bars catalog.Bars) builder {
	return b.put("allowed_recipients", sequence(bars.AllowedRecipients)).put("exclude_recipients_in", sequence(bars.ExcludeRecipientsIn))
}

func writeText(text *catalog.Text) (string, *yaml.Node) { return text.Name, scalar(text.Text) }

func writeGraduation(g *catalog.Graduation) *yaml.Node {
	return inline().text("tool", g.Tool).text("playbook", g.Playbook).put("recipients", sequence(g.Recipients)).text("when", g.When).
		text("opted_in", g.OptedIn).text("tier", string(g.Tier)).text("undo_window", g.UndoWindow).flag("after_untrusted", g.AfterUntrusted).Node
}

func writePlaybook(p *catalog.Playbook) (string, *yaml.Node) {
	t, g := p.Trigger, p.Guardrails
	return p.Name, block().text("description", p.Description).text("agent", p.Agent).
		nest("trigger", block().text("type", string(t.Type)).text("cron", t.Cron).text("timezone", t.Timezone).text("collection", t.Collection).
			put("on", sequence(t.On)).text("where", t.Where).text("secret", t.Secret).text("signature", t.Signature).text("button_label", t.ButtonLabel)).
		nest("let", byName(p.Let, writeText)).text("template_id", p.TemplateID).put("steps", items(p.Steps, writeStep)).
		nest("guardrails", block().text("risk_tier", string(g.RiskTier)).count("max_records_per_call", g.MaxRecordsPerCall).put("scope", sequence(g.Scope)).
			count("max_steps", g.MaxSteps).count("max_recursion", g.MaxRecursion).text("rate_limit_per_user", g.RateLimitPerUser).
			text("rate_limit_per_recipient", g.RateLimitPerRecipient).bars(g.Bars).text("undo_window", g.UndoWindow)).Node
}

func writeStep(step *catalog.Step) *yaml.Node {
	b := block().text("if", step.If).text("for_each", step.ForEach).text("tool", step.Tool)
	arguments := step.ParsedArguments()
	for _, argument := range arguments.Items {
		b.put(argument.Key, writeJSON(argument))
	}
	return b.text("as", step.As).put("steps", items(step.Steps, writeStep)).Node
}

func writeJSON(value exactjson.Value) *yaml.Node {
	switch value.Kind {
	case exactjson.String:
		return scalar(value.Text)
	case exactjson.Object:
		b := block()
		for _, member := range value.Items {
			b.put(member.Key, writeJSON(member))
		}
		return b.Node
	case exactjson.Array:
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range value.Items {
			list.Content = append(list.Content, writeJSON(item))
			if item.Kind == exactjson.Object {
				list.Style = 0
			}
		}
		return list
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
}
