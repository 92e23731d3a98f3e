package appfile

import (
	"strconv"

	"go.yaml.in/yaml/v4"
)

// Each function here returns the reader of one kind of key, which stores what it reads.

func text[T ~string](into *T) func(node) { return func(n node) { *into = T(n.text()) } }

func list[T ~string](into *[]T) func(node) {
	return func(n node) {
		for _, item := range n.list() {
			*into = append(*into, T(item))
		}
	}
}

func flag(into *bool) func(node) {
	return func(n node) {
		if n.yaml.Decode(into) != nil {
			n.fail("must be true or false")
		}
	}
}

// named reads a mapping of names to things into a list, keeping the order.
func named[T any](into *[]*T, read func(name string, n node) *T) func(node) {
	return func(n node) {
		n.each(func(name string, value node) { *into = append(*into, read(name, value)) })
	}
}

func mapping[T any](into *map[string]T, read func(node) T) func(node) {
	return func(n node) {
		n.each(func(key string, value node) {
			if *into == nil {
				*into = map[string]T{}
			}
			(*into)[key] = read(value)
		})
	}
}

// listOf reads a list of mappings, each of which has a path and a line of its own.
func listOf[T any](into *[]*T, read func(node) *T) func(node) {
	return func(n node) {
		if !n.null() && n.yaml.Kind != yaml.SequenceNode {
			n.fail("must be a list, with a - before each item")
			return
		}
		for i, content := range n.yaml.Content {
			item := n.child(content, n.path+"."+strconv.Itoa(i))
			n.lines[item.path] = content.Line
			*into = append(*into, read(item))
		}
	}
}

func count(into *int) func(node) {
	return func(n node) {
		if n.yaml.Decode(into) != nil || *into < 1 {
			n.fail("must be a whole number above 0")
		}
	}
}
