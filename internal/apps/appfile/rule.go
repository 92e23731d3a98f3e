package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
)

func readRule(name string, n node) *catalog.Rule {
	rule, people := &catalog.Rule{Name: name}, true
	// An empty value would quietly leave the rule without that part.
	needed := func(read func(node)) func(node) {
		return func(n node) {
			if read(n); n.null() || (n.yaml.Value == "" && len(n.yaml.Content) == 0) {
				n.fail("is empty; give it a value, or leave it out")
			}
		}
	}
	n.fields(keys{
		"table":     text(&rule.Table),
		"ops":       needed(list(&rule.Ops)),
		"tools":     needed(list(&rule.Tools)),
		"when":      needed(text(&rule.When)),
		"approvers": needed(list(&rule.Approvers)),
		"approvals": count(&rule.Approvals),
		"owner":     needed(text(&rule.Owner)),
		"refuse":    needed(text(&rule.Refuse)),
		"people":    flag(&people),
		"total": func(n node) {
			t := &catalog.Total{}
			n.fields(keys{"sum": text(&t.Sum), "over": text(&t.Over), "per": text(&t.Per), "by": text(&t.By)})
			rule.Total = t
		},
		"escalate": func(n node) {
			e := &catalog.Escalation{}
			n.fields(keys{"after": text(&e.After), "to": list(&e.To)})
			rule.Escalate = e
		},
	})
	rule.AgentsOnly = !people
	return rule
}

func writeRule(rule *catalog.Rule) (string, *yaml.Node) {
	m := block().text("table", rule.Table).put("ops", sequence(rule.Ops)).put("tools", sequence(rule.Tools)).text("when", rule.When)
	if t := rule.Total; t != nil {
		m.nest("total", inline().text("sum", t.Sum).put("over", &yaml.Node{Kind: yaml.ScalarNode, Value: t.Over}).text("per", string(t.Per)).text("by", t.By))
	}
	m.put("approvers", sequence(rule.Approvers)).count("approvals", rule.Approvals).text("owner", rule.Owner)
	if e := rule.Escalate; e != nil {
		m.nest("escalate", inline().text("after", e.After).put("to", sequence(e.To)))
	}
	if m.text("refuse", rule.Refuse); rule.AgentsOnly {
		m.put("people", &yaml.Node{Kind: yaml.ScalarNode, Value: "false"})
	}
	return rule.Name, m.Node
}
