// Package exactjson reads JSON as it was written: numbers keep their digits, objects their order, and a repeated key
// is an error rather than a silent choice between two values.
package exactjson

import (
	"slices"
	"strconv"
)

// Kind is one of JSON's six, spelled for use in a message.
type Kind string

const (
	Null   Kind = ""
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "a list"
	Object Kind = "an object"
)

// Value is any JSON value. The zero value is null.
type Value struct {
	Kind Kind
	// Key is set on the members of an object.
	Key string
	// Text is a string's content, a number's digits, or "true" or "false".
	Text string
	// Items are the elements of a list or the members of an object.
	Items []Value
}

// Text returns a JSON string.
func Text(text string) Value { return Value{Kind: String, Text: text} }

// Integer returns a JSON number.
func Integer(n int) Value { return Value{Kind: Number, Text: strconv.Itoa(n)} }

// Boolean returns true or false.
func Boolean(b bool) Value { return Value{Kind: Bool, Text: strconv.FormatBool(b)} }

// Get returns an object's member, or null.
func (v Value) Get(key string) Value {
	if i := slices.IndexFunc(v.Items, func(item Value) bool { return item.Key == key }); i >= 0 {
		return v.Items[i]
	}
	return Value{}
}

// With returns an object with one member set.
func (v Value) With(key string, member Value) Value {
	member.Key = key
	v.Kind, v.Items = Object, slices.Clone(v.Items)
	if i := slices.IndexFunc(v.Items, func(item Value) bool { return item.Key == key }); i >= 0 {
		v.Items[i] = member
	} else {
		v.Items = append(v.Items, member)
	}
	return v
}

// Without returns an object with one member removed.
func (v Value) Without(key string) Value {
	v.Items = slices.DeleteFunc(slices.Clone(v.Items), func(item Value) bool { return item.Key == key })
	return v
}

// Texts returns a JSON list of strings.
func Texts(texts []string) Value {
	list := Value{Kind: Array}
	for _, text := range texts {
		list.Items = append(list.Items, Text(text))
	}
	return list
}

// Strings returns the texts of a list's items.
func (v Value) Strings() []string {
	texts := make([]string, len(v.Items))
	for i, item := range v.Items {
		texts[i] = item.Text
	}
	return texts
}

// Given reports whether v is anything but null.
func (v Value) Given() bool { return v.Kind != Null }

// Count returns how many values v is, with all those inside it.
func (v Value) Count() int {
	count := 1
	for _, item := range v.Items {
		count += item.Count()
	}
	return count
}

// Has reports whether an object has a member, even one that is null.
func (v Value) Has(key string) bool {
	return slices.ContainsFunc(v.Items, func(item Value) bool { return item.Key == key })
}

// Int returns a number that is known to be a small whole one, or fallback for null.
func (v Value) Int(fallback int) int {
	if n, err := strconv.Atoi(v.Text); err == nil {
		return n
	}
	return fallback
}

// At returns the value at a path of keys and positions, or null.
func (v Value) At(path ...string) Value {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && v.Kind == Array && i >= 0 && i < len(v.Items) {
			v = v.Items[i]
		} else {
			v = v.Get(key)
		}
	}
	return v
}

// WithAt returns v with another value at a path.
func (v Value) WithAt(path []string, member Value) Value {
	if len(path) == 0 {
		return member
	}
	member = v.At(path[0]).WithAt(path[1:], member)
	if i, err := strconv.Atoi(path[0]); err == nil && v.Kind == Array && i >= 0 && i < len(v.Items) {
		v.Items = slices.Clone(v.Items)
		v.Items[i] = member
		return v
	}
	return v.With(path[0], member)
}
