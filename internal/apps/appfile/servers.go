package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
	"remit/models"
)

// readBinding reads a tool server. With no connection, it is one that the organization already has.
func readBinding(name string, n node) *catalog.Binding {
	binding := &catalog.Binding{Name: name}
	var c catalog.Connection
	n.fields(answerKeys(&binding.Answers, keys{
		"url":     text(&c.URL),
		"headers": mapping(&c.Headers, node.text),
		"command": list(&c.Command),
		"env":     mapping(&c.Env, node.text),
		"timeout": text(&c.Timeout),
		"risk":    mapping(&binding.Risk, func(n node) models.Risk { return models.Risk(n.text()) }),
	}))
	if c.Digest() != (catalog.Connection{}).Digest() {
		binding.Server = &catalog.ToolServer{Name: name, Connection: c}
	}
	return binding
}

func writeBinding(binding *catalog.Binding) (string, *yaml.Node) {
	m := block()
	if s := binding.Server; s != nil {
		m.text("url", s.URL).nest("headers", sorted(s.Headers, scalar)).
			put("command", sequence(s.Command)).nest("env", sorted(s.Env, scalar)).text("timeout", s.Timeout)
	}
	return binding.Name, m.answers(binding.Answers).nest("risk", sorted(binding.Risk, func(risk models.Risk) *yaml.Node { return scalar(string(risk)) })).Node
}

func answerKeys(answers *catalog.Answers, more keys) keys {
	more["trusted"], more["confidential"] = flag(&answers.Trusted), flag(&answers.Confidential)
	return more
}

func (b builder) answers(answers catalog.Answers) builder {
	return b.flag("trusted", answers.Trusted).flag("confidential", answers.Confidential)
}
