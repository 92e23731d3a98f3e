package llm

import (
	"fmt"
	"regexp"
	"strings"

	"remit/internal/platform/exactjson"
)

// This file keeps tools' schemas within what every provider accepts. The caller validates arguments against the whole
// schema anyway.

var (
	portableKey = regexp.MustCompile(`^[\w.-]{1,64}$`)
	unportable  = regexp.MustCompile(`[^\w.-]+`)
)

// aliases holds, by the name that the model sees, each property whose own name Anthropic would refuse.
type aliases map[string]string

// withPortableTools returns a copy of r whose tools a provider will accept.
func (r Request) withPortableTools() (Request, aliases, error) {
	var tools []Tool
	names := aliases{}
	for _, tool := range r.Tools {
		if r.ForceTool != "" && tool.Name != r.ForceTool {
			continue
		}
		schema, err := exactjson.ParseObject(tool.Schema)
		if err != nil {
			return r, nil, fmt.Errorf("schema of tool %s: %w", tool.Name, err)
		}
		for _, refused := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
			schema = schema.Without(refused)
		}
		if !schema.Has("properties") {
			schema = schema.With("properties", exactjson.Value{Kind: exactjson.Object})
		}
		tool.Schema = names.within(schema).With("type", exactjson.Text("object")).Append(nil)
		tools = append(tools, tool)
	}
	r.Tools = tools
	if r.ForceTool != "" {
		if len(tools) == 0 {
			return r, nil, fmt.Errorf("forced tool %s is not among the tools", r.ForceTool)
		}
		// Ollama ignores tool_choice and some models refuse it, so the wish is put in words too.
		r.System = strings.TrimSpace(r.System + "\n\nAnswer by calling the " + r.ForceTool + " tool.")
	}
	return r, names, nil
}

// within mends the names and the schemas inside a schema, in place.
func (a aliases) within(schema exactjson.Value) exactjson.Value {
	for i := range schema.Items {
		switch keyword := &schema.Items[i]; keyword.Key {
		case "properties":
			for j, property := range keyword.Items {
				if property = a.nested(property); a.of(property.Key) != property.Key && property.Kind == exactjson.Object {
					about := "This is " + property.Key + ". " + property.Get("description").Text
					property = property.With("description", exactjson.Text(strings.TrimSpace(about)))
				}
				property.Key = a.of(property.Key)
				keyword.Items[j] = property
			}
		case "required":
			for j, name := range keyword.Items {
				keyword.Items[j].Text = a.of(name.Text)
			}
		case "$ref":
			path := strings.Split(keyword.Text, "/")
			for j := 1; j < len(path); j++ {
				if path[j-1] == "properties" {
					path[j] = a.of(path[j])
				}
			}
			keyword.Text = strings.Join(path, "/")
		case "items", "additionalProperties":
			*keyword = a.nested(*keyword)
		case "$defs", "definitions", "patternProperties", "prefixItems", "anyOf", "oneOf", "allOf":
			for j, inner := range keyword.Items {
				keyword.Items[j] = a.nested(inner)
			}
		}
	}
	return schema
}

// nested mends a schema below the root. llama.cpp's grammar closes an object unless it is told not to, which leaves
// only {} for one that names no properties.
func (a aliases) nested(schema exactjson.Value) exactjson.Value {
	if schema.Kind != exactjson.Object {
		return schema
	}
	if schema.Get("type").Text == "object" && len(schema.Get("properties").Items) == 0 && !schema.Has("additionalProperties") {
		schema = schema.With("additionalProperties", exactjson.Boolean(true))
	}
	return a.within(schema)
}

// of returns the name under which the model sees a property. Its hash sets it apart from every real name, at any depth.
func (a aliases) of(name string) string {
	if portableKey.MatchString(name) {
		return name
	}
	plain := strings.Trim(unportable.ReplaceAllString(name, "_"), "_")
	alias := plain[:min(len(plain), 50)] + "_" + digest(name, 8)
	a[alias] = name
	return alias
}

// restore gives the members of a call's arguments their own names again.
func (a aliases) restore(arguments string) string {
	if len(a) == 0 {
		return arguments
	}
	value, err := exactjson.Parse([]byte(arguments))
	if err != nil || !a.rename(value) {
		return arguments
	}
	return value.String()
}

func (a aliases) rename(value exactjson.Value) (changed bool) {
	for i, item := range value.Items {
		if name, aliased := a[item.Key]; aliased {
			value.Items[i].Key, changed = name, true
		}
		changed = a.rename(item) || changed
	}
	return changed
}
