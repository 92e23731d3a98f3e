package appfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// builder makes a YAML mapping, leaving out whatever is empty.
type builder struct{ *yaml.Node }

func block() builder { return builder{&yaml.Node{Kind: yaml.MappingNode}} }

func inline() builder { return builder{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

func (b builder) put(key string, value *yaml.Node) builder {
	if value != nil {
		b.Content = append(b.Content, scalar(key), value)
	}
	return b
}

func (b builder) text(key, value string) builder {
	if value == "" {
		return b
	}
	return b.put(key, scalar(value))
}

func (b builder) flag(key string, set bool) builder {
	if !set {
		return b
	}
	return b.put(key, &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
}

func (b builder) nest(key string, inner builder) builder {
	if len(inner.Content) == 0 {
		return b
	}
	return b.put(key, inner.Node)
}

func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.Contains(text, "\n") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

func sequence[T ~string](items []T) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, scalar(string(item)))
	}
	return n
}

func byName[T any](things []*T, write func(*T) (string, *yaml.Node)) builder {
	b := block()
	for _, thing := range things {
		b.put(write(thing))
	}
	return b
}

func sorted[T any](entries map[string]T, write func(T) *yaml.Node) builder {
	b := block()
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		b.put(key, write(entries[key]))
	}
	return b
}

func (b builder) count(key string, n int) builder {
	if n == 0 {
		return b
	}
	return b.put(key, &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n)})
}

func items[T any](things []T, write func(T) *yaml.Node) *yaml.Node {
	if len(things) == 0 {
		return nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, thing := range things {
		list.Content = append(list.Content, write(thing))
	}
	return list
}
