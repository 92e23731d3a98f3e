package ui

import (
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
)

// Form is what a form holds: its defaults or, once it was rejected, what was typed and what is wrong with it.
type Form struct {
	Action string
	Values url.Values
	Errors map[string]string
	// Shown, if set, encodes the values that the form was opened with, and is sent back to tell what the person changed.
	// Theirs holds what someone else has meanwhile stored in fields that the person changed too.
	Shown  string
	Theirs map[string]string
}

// The hidden fields by which the server knows a form.
const (
	OnceField  = "once"
	ShownField = "shown"
	// DigestField holds the digest of what a page showed when it asked for confirmation.
	DigestField = "seal"
	// Before an input's name, WasPrefix names the field that holds its first value, and ColumnPrefix the one that holds its column.
	WasPrefix    = "was."
	ColumnPrefix = "of."
)

// Kind is a sort of input. Those that HTML has go by their type's name.
type Kind string

const (
	Text     Kind = "text"
	Email    Kind = "email"
	Password Kind = "password"
	Date     Kind = "date"
	Moment   Kind = "datetime-local"
	Number   Kind = "number"
	// Formula is one line of code, Lines several of text, and Code several of code.
	Formula Kind = "formula"
	Lines   Kind = "lines"
	Code    Kind = "code"
	Select  Kind = "select"
	Check   Kind = "check"
	Checks  Kind = "checks"
)

// Field is one input with its label.
type Field struct {
	Name, Label, Hint, Error string
	Kind                     Kind
	Values                   []string
	Options                  []Option
	Required                 bool
	// Search is the address that gives a Select's options for what is typed.
	Search string
	// Was, if set, is sent back beside the value, to tell whether the person changed it.
	Was *string
	// Column, if set, is sent back too, to find the column that the input is for under any later name.
	Column string
	// Quiet shows the label only to screen readers, as in a table whose header says the same.
	Quiet bool
	// Unnamed marks a column that the call under edit does not name.
	Unnamed bool

	id         string
	theirs     *string
	attributes templ.Attributes
}

// Option is one of a field's choices.
type Option struct{ Value, Label string }

// Opt makes a choice.
func Opt(value, label string) Option { return Option{value, label} }

// Options makes choices that are labelled as they are spelled.
func Options[T ~string](values ...T) []Option {
	options := make([]Option, len(values))
	for i, value := range values {
		options[i] = Option{string(value), string(value)}
	}
	return options
}

// Field returns one of the form's fields.
func (f Form) Field(kind Kind, name, label string) Field {
	id := "f" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(f.Action))), 36) + "-" + name
	field := Field{Kind: kind, Name: name, Label: label, Values: f.Values[name], Error: f.Errors[name], id: id}
	if kind == Text && strings.Contains(field.value(), "\n") {
		field.Kind = Lines // a browser takes the line breaks out of a one-line input
	}
	if theirs, clashes := f.Theirs[name]; clashes && field.Error != "" {
		field.theirs = &theirs
	}
	return field
}

func (f Form) Select(name, label string, options ...Option) Field {
	return f.Field(Select, name, label).WithOptions(options)
}

func (f Field) WithOptions(options []Option) Field { f.Options = options; return f }
func (f Field) WithHint(text string) Field         { f.Hint = text; return f }
func (f Field) Needed() Field                      { f.Required = true; return f }
func (f Field) HideLabel() Field                   { f.Quiet = true; return f }

// OrNone puts an empty choice first.
func (f Field) OrNone(label string) Field {
	return f.WithOptions(append([]Option{{"", label}}, f.Options...))
}

// With sets an HTML attribute.
func (f Field) With(name, value string) Field {
	attributes := templ.Attributes{name: value}
	for name, value := range f.attributes {
		attributes[name] = value
	}
	f.attributes = attributes
	return f
}

func (f Field) Focused(now bool) Field {
	if now {
		return f.With("autofocus", "")
	}
	return f
}

// Example sets what an empty input shows.
func (f Field) Example(text string) Field { return f.With("placeholder", text) }

func (f Field) value() string {
	if len(f.Values) == 0 || f.Kind == Password {
		return ""
	}
	return f.Values[0]
}

func (f Field) chosen(value string) bool { return slices.Contains(f.Values, value) }

// splitUnnamed parts the fields of a call from the columns that it does not name.
func splitUnnamed(fields []Field) (named, unnamed []Field) {
	for _, field := range fields {
		if field.Unnamed {
			unnamed = append(unnamed, field)
		} else {
			named = append(named, field)
		}
	}
	return named, unnamed
}

// inUse reports whether the field holds something, or is at fault.
func (f Field) inUse() bool { return f.value() != "" || f.Error != "" }

// control is the attributes that every kind of input has.
func (f Field) control() templ.Attributes {
	f = f.With("id", f.id).With("name", f.Name).With("aria-describedby", f.id+"-about")
	f.attributes["required"] = f.Required
	if f.Error != "" {
		f.attributes["aria-invalid"] = "true"
	}
	return f.attributes
}

// InGroup tells a field from others of its name in the same form.
func (f Field) InGroup(group string) Field { f.id += "-" + group; return f }
