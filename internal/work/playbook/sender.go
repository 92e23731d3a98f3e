package playbook

import (
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
)

// sending is a place in a step's arguments that holds those of an outbound tool: all of them, a draft's payload, or
// one step of a changeset.
type sending struct {
	tool *toolbox.Tool
	at   []string
}

// findMessages lists those of a step as it is written. Only a tool that is written out counts.
func (c *call) findMessages(tools *toolbox.Set, written exactjson.Value) {
	add := func(tool *toolbox.Tool, at ...string) {
		if tool != nil && tool.Kind.Is().Outbound {
			c.messages = append(c.messages, sending{tool, slices.Clip(at)})
		}
	}
	add(c.tool)
	if c.tool.Name == catalog.DraftForApproval {
		add(tools.Get(written.Get("underlying").Text), "payload")
	}
	if c.tool.Steps != nil {
		for i, step := range written.Get("steps").Items {
			add(tools.Get(step.Get("tool").Text), "steps", strconv.Itoa(i), "arguments")
		}
	}
}

// within returns the name of the outbound tool in whose arguments a path lies, and the rest of the path.
func (c *call) within(path []string) (tool string, rest []string) {
	for _, m := range c.messages {
		if len(path) > len(m.at) && slices.Equal(path[:len(m.at)], m.at) {
			return m.tool.Name, path[len(m.at):]
		}
	}
	return "", path
}

// is reports whether a path is one argument of an outbound tool.
func (c *call) is(path []string, tool, argument string) bool {
	name, rest := c.within(path)
	return name == tool && slices.Equal(rest, []string{argument})
}

// inTemplate has an email of a changeset rendered with the template that it names itself, until restore is called.
func (c *call) inTemplate(path []string, arguments exactjson.Value) (restore func()) {
	outer := c.template
	if id := arguments.Get("template_id").Text; id != "" && slices.ContainsFunc(c.messages, func(m sending) bool { return slices.Equal(m.at, path) }) {
		c.template = id
	}
	return func() { c.template = outer }
}
