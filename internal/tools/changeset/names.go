package changeset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

var namePattern = regexp.MustCompile(`^[\w-]{1,63}$`)

// names holds the results of the steps so far, by their "as".
type names map[string]exactjson.Value

func (n names) checkNew(name string) *fault.Error {
	if name == "" {
		return nil
	}
	if _, taken := n[name]; taken {
		return fault.New(fault.Invalid, "an earlier step is already called %s", fault.Quote(name))
	}
	if !namePattern.MatchString(name) {
		return fault.New(fault.Invalid, "must be up to 63 letters, digits, _ and -")
	}
	return nil
}

// fill puts uids in place of references. It looks only where the schema takes a uid: elsewhere "$5" is text.
func (n names) fill(schema *toolbox.Schema, path string, value exactjson.Value) (_ exactjson.Value, err error) {
	if IsReference(schema, value) {
		uid, refusal := n.uid(value.Text)
		if refusal != nil {
			return value, refusal.At(path)
		}
		value.Text = uid
		return value, nil
	}
	value.Items = slices.Clone(value.Items)
	for i, item := range value.Items {
		if inner, key := below(schema, value, i); inner != nil && err == nil {
			value.Items[i], err = n.fill(inner, strings.TrimPrefix(path+"."+key, "."), item)
		}
	}
	return value, err
}

// Needs lists the earlier steps that a step's arguments refer to, each once, by their "as".
func Needs(schema *toolbox.Schema, value exactjson.Value) (needed []string) {
	if IsReference(schema, value) {
		name, _, _ := strings.Cut(value.Text[1:], ".")
		return []string{name}
	}
	for i, item := range value.Items {
		if inner, _ := below(schema, value, i); inner != nil {
			needed = append(needed, Needs(inner, item)...)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// below returns the schema of a member or an element, which is nil if there is none, and its key in a path.
func below(schema *toolbox.Schema, value exactjson.Value, i int) (*toolbox.Schema, string) {
	if value.Kind == exactjson.Array {
		return schema.Items, strconv.Itoa(i)
	}
	return schema.Property(value.Items[i].Key), value.Items[i].Key
}

// unwrap takes lists and objects out of the strings in which some models send them, so that references in them are found.
func unwrap(schema *toolbox.Schema, value exactjson.Value) exactjson.Value {
	if value.Kind == exactjson.String && (schema.Type == "object" || schema.Type == "array") {
		if inner, err := exactjson.Parse([]byte(value.Text)); err == nil {
			inner.Key = value.Key
			value = inner
		}
	}
	for i, item := range value.Items {
		if inner, _ := below(schema, value, i); inner != nil {
			value.Items[i] = unwrap(inner, item)
		}
	}
	return value
}

// uid reads "$name", the one row of a step, or "$name.path", a place in its result. It tells only what the result does,
// so a script's writes stay its own.
func (n names) uid(reference string) (string, *fault.Error) {
	path := strings.Split(reference[1:], ".")
	result, known := n[path[0]]
	if !known || path[0] == "" {
		return "", fault.New(fault.Invalid, "no earlier step is called %s", fault.Quote(path[0]))
	}
	found := []exactjson.Value{result.At(path[1:]...)}
	if len(path) == 1 {
		found = rowsIn(result)
	}
	if len(found) != 1 || found[0].Kind != exactjson.String {
		return "", fault.New(fault.Invalid, `%s is not one uid of that step's result; give a path to it, such as "$%s.rows.0.uid"`, fault.Quote(reference), path[0])
	}
	return found[0].Text, nil
}

// rowsIn lists the uids that a result gives as its own.
func rowsIn(result exactjson.Value) (uids []exactjson.Value) {
	for _, uid := range []exactjson.Value{result.At("row", "uid"), result.Get("uid")} {
		if uid.Given() {
			return []exactjson.Value{uid}
		}
	}
	for _, row := range result.Get("rows").Items {
		uids = append(uids, row.Get("uid"))
	}
	for _, member := range result.Items {
		if strings.HasSuffix(member.Key, "_uid") {
			uids = append(uids, member)
		}
	}
	return uids
}

// IsReference reports whether a uid argument names the row of an earlier step.
func IsReference(schema *toolbox.Schema, value exactjson.Value) bool {
	return schema.Column != nil && schema.Column.Type.Is().Link && value.Kind == exactjson.String && strings.HasPrefix(value.Text, "$")
}
