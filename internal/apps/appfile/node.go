package appfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// These stop a small file from swelling through aliases.
const (
	maxNodes  = 2_000_000
	maxMerges = 16
)

// reader walks a YAML tree, noting the line of each path and each problem that it meets.
type reader struct {
	lines    map[string]int
	problems []problem
	visited  int
}

type problem struct {
	line int
	text string
}

// node is one place in the file. Scalars are read as they were written: `no` is text wherever text is wanted, and a
// number keeps its digits.
type node struct {
	*reader
	yaml *yaml.Node
	path string
}

func (n node) fail(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if n.path != "" {
		text = n.path + ": " + text
	}
	if n.visited <= maxNodes {
		n.problems = append(n.problems, problem{n.lineOf(n.path), text})
	}
}

// lineOf returns the line of a path or, if the file leaves it out, of the nearest thing that holds it.
func (r *reader) lineOf(path string) int {
	for {
		if line, found := r.lines[path]; found || path == "" {
			return line
		}
		path = path[:max(0, strings.LastIndex(path, "."))]
	}
}

func (n node) child(content *yaml.Node, path string) node {
	if content.Kind == yaml.AliasNode {
		content = content.Alias
	}
	n.visited++
	if n.visited > maxNodes {
		content = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return node{n.reader, content, path}
}

func (n node) null() bool { return n.yaml.Kind == yaml.ScalarNode && n.yaml.ShortTag() == "!!null" }

// each visits the entries of a mapping in the file's order.
func (n node) each(visit func(key string, value node)) {
	if n.null() {
		return
	}
	if n.yaml.Kind != yaml.MappingNode {
		n.fail("must be a mapping of names to values")
		return
	}
	seen := map[string]bool{}
	for _, pair := range n.entries(0) {
		key := pair[0].Value
		value := n.child(pair[1], strings.TrimPrefix(n.path+"."+key, "."))
		n.lines[value.path] = pair[0].Line
		switch {
		case pair[0].Kind != yaml.ScalarNode:
			n.fail("%s", unquotedTemplate)
		case seen[key]:
			value.fail("is there twice")
		default:
			visit(key, value)
		}
		seen[key] = true
	}
}

// entries returns a mapping's keys and values, with those of a merge (<<: *anchor) in its place unless they are overridden.
func (n node) entries(depth int) (pairs [][]*yaml.Node) {
	if depth > maxMerges || n.yaml.Kind != yaml.MappingNode {
		n.fail("<< must name an anchor of another mapping")
		return nil
	}
	taken := map[string]bool{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		taken[pair[0].Value] = true
	}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		n.visited++
		if pair[0].ShortTag() != "!!merge" {
			pairs = append(pairs, pair)
			continue
		}
		for _, source := range n.child(pair[1], n.path).items() {
			for _, merged := range source.entries(depth + 1) {
				if key := merged[0].Value; !taken[key] {
					pairs, taken[key] = append(pairs, merged), true
				}
			}
		}
	}
	return pairs
}

// items returns the members of a list. Anything else is a list of one.
func (n node) items() []node {
	if n.yaml.Kind != yaml.SequenceNode {
		return []node{n}
	}
	items := make([]node, len(n.yaml.Content))
	for i, content := range n.yaml.Content {
		items[i] = n.child(content, n.path)
	}
	return items
}

// keys says how to read each key that a mapping may have.
type keys map[string]func(node)

func (n node) fields(known keys) {
	n.each(func(key string, value node) {
		if read := known[key]; read != nil {
			read(value)
		} else {
			value.fail("unknown key %s%s", fault.Quote(key), fault.Hint(key, slices.Sorted(maps.Keys(known))))
		}
	})
}

func (n node) text() string {
	switch {
	case n.null():
		return ""
	case !strings.HasPrefix(n.yaml.ShortTag(), "!!"):
		n.fail("YAML drops a first word that starts with !; put the whole value in quotes")
	case n.yaml.Kind == yaml.ScalarNode:
		return n.yaml.Value
	case n.yaml.Kind == yaml.MappingNode && len(n.yaml.Content) > 0 && n.yaml.Content[0].Kind == yaml.MappingNode:
		n.fail("%s", unquotedTemplate)
	default:
		n.fail("must be a single value, not a list or a mapping")
	}
	return ""
}

// list reads a list of single values. One value on its own is a list of one.
func (n node) list() []string {
	if n.null() {
		return nil
	}
	if n.yaml.Style == 0 && strings.Contains(n.yaml.Value, ",") {
		n.fail("a list needs brackets, as in [%s]", n.yaml.Value)
	}
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// json reads any YAML value as the JSON value that it stands for.
func (n node) json(depth int) exactjson.Value {
	value := exactjson.Value{Kind: exactjson.Object}
	switch {
	case depth > exactjson.MaxDepth:
		n.fail("passes the nesting limit of %d", exactjson.MaxDepth)
	case n.yaml.Kind == yaml.MappingNode:
		n.each(func(key string, member node) { value = value.With(key, member.json(depth+1)) })
	case n.yaml.Kind == yaml.SequenceNode:
		value.Kind = exactjson.Array
		for _, item := range n.items() {
			value.Items = append(value.Items, item.json(depth+1))
		}
	case n.null():
		return exactjson.Value{}
	default:
		if scalar, err := exactjson.Parse([]byte(n.yaml.Value)); err == nil && n.yaml.ShortTag() != "!!str" {
			return scalar
		}
		return exactjson.Text(n.yaml.Value)
	}
	return value
}
