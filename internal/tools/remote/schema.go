package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// compile reads a schema in the draft that it names. With none it is 2020-12 or, if it cannot be that, draft-07.
func compile(text string) (*jsonschema.Schema, error) {
	const address = "urn:remit:schema"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var first error
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7} {
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(draft)
		compiler.UseLoader(jsonschema.SchemeURLLoader{}) // by default a $ref could read a file
		compiler.UseRegexpEngine(lenientPattern)
		if err := compiler.AddResource(address, document); err != nil {
			return nil, err
		}
		schema, err := compiler.Compile(address)
		if err == nil {
			return schema, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// lenientPattern leaves to the server a pattern that only JavaScript can read, such as one that looks ahead.
func lenientPattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(pattern); err == nil {
		return compiled, nil
	}
	return regexp.MustCompile(""), nil
}

// inputOf makes a tool's input of a schema that discovery found sound. It is compiled only if the tool is called.
func inputOf(text string) *toolbox.Schema {
	document, _ := exactjson.Parse([]byte(text)) // discovery has read it
	input, required := toolbox.Object(), document.Get("required").Strings()
	for _, property := range document.Get("properties").Items {
		input.Properties = append(input.Properties, outline(property, slices.Contains(required, property.Key)))
	}
	compiled := sync.OnceValues(func() (*jsonschema.Schema, error) { return compile(text) })
	input.Foreign = &toolbox.Foreign{JSON: json.RawMessage(text), Check: func(arguments exactjson.Value) (exactjson.Value, error) {
		schema, err := compiled()
		if err != nil {
			return arguments, err
		}
		arguments = respell(arguments, document.Get("properties"), required)
		return arguments, validate(schema, arguments)
	}}
	return input
}

// outline describes one argument well enough for a form, where all but text, numbers and booleans is typed as JSON.
func outline(property exactjson.Value, required bool) *toolbox.Schema {
	s := &toolbox.Schema{Name: property.Key, Required: required, Description: property.Get("description").Text}
	switch typed := property.Get("type").Text; typed {
	case "string":
		s.Type, s.Enum = typed, property.Get("enum").Strings()
	case "integer", "number", "boolean":
		s.Type = typed
	}
	return s
}

// respell is as forgiving as Remit's own tools are: an optional null is absent, and a value that arrived inside a
// string is taken out of it. It touches only arguments of one plain type, which the schema would refuse as they are.
func respell(arguments, properties exactjson.Value, required []string) exactjson.Value {
	kinds := map[string]exactjson.Kind{
		"string": exactjson.String, "integer": exactjson.Number, "number": exactjson.Number,
		"boolean": exactjson.Bool, "array": exactjson.Array, "object": exactjson.Object,
	}
	for _, property := range properties.Items {
		wanted, plain := kinds[property.Get("type").Text]
		switch given := arguments.Get(property.Key); {
		case !plain || given.Kind == wanted:
		case !given.Given() && !slices.Contains(required, property.Key):
			arguments = arguments.Without(property.Key)
		case given.Kind == exactjson.String:
			if inner, err := exactjson.Parse([]byte(given.Text)); err == nil && inner.Kind == wanted {
				arguments = arguments.With(property.Key, inner)
			}
		}
	}
	return arguments
}

func validate(schema *jsonschema.Schema, arguments exactjson.Value) error {
	if holdsVastNumber(arguments) {
		return fault.Field("arguments", "a number passes the limit of 1,000 digits, or 3 in its exponent")
	}
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(arguments.String()))
	if err != nil {
		return err
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(instance))
	if !ok {
		return nil
	}
	var problems fault.Problems
	addProblems(&problems, invalid, message.NewPrinter(language.English))
	return problems.Err()
}

// holdsVastNumber finds what the validator, which computes exactly, would take minutes to write out.
func holdsVastNumber(v exactjson.Value) bool {
	if v.Kind != exactjson.Number {
		return slices.ContainsFunc(v.Items, holdsVastNumber)
	}
	digits, exponent, _ := strings.Cut(strings.ToLower(v.Text), "e")
	return len(digits) > 1000 || len(strings.TrimLeft(exponent, "+-0")) > 3
}

func addProblems(problems *fault.Problems, invalid *jsonschema.ValidationError, english *message.Printer) {
	at := func(below ...string) string {
		return fault.Shorten(cmp.Or(strings.Join(slices.Concat(invalid.InstanceLocation, below), "."), "arguments"), 200)
	}
	switch problem := invalid.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range problem.Missing {
			problems.Add(at(name), "is required")
		}
	case *kind.AdditionalProperties:
		for _, name := range problem.Properties {
			problems.Add(at(name), "there is no such argument")
		}
	default:
		if len(invalid.Causes) == 0 {
			problems.Add(at(), "%s", fault.Shorten(problem.LocalizedString(english), 300))
		}
		for _, cause := range invalid.Causes {
			addProblems(problems, cause, english)
		}
	}
}
