package page

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/sheet"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

const (
	// maxListed is the most objects of a list that each get their own inputs. A longer list is edited as JSON.
	maxListed    = 25
	momentLayout = "2006-01-02T15:04:05"
)

// Arguments edits a tool's arguments through typed inputs. What the person leaves alone stays exactly as it was.
type Arguments struct {
	Schema *toolbox.Schema
	Value  exactjson.Value
	// Prefix starts the name of each input, where the form has others.
	Prefix string
	// Fixed names the arguments that get no input.
	Fixed []string
	// Pinned, if set, picks further values that get none.
	Pinned func(*toolbox.Schema, exactjson.Value) bool
}

// leaf is a value within the arguments that gets one input.
type leaf struct {
	schema *toolbox.Schema
	path   []string
	value  exactjson.Value
	label  string
	// inRow means that null is a value, and does not mean absent.
	inRow, needed bool
	// absent means that the arguments do not have it, not even as null.
	absent bool
}

func (l leaf) name() string { return strings.Join(l.path, ".") }

func (a Arguments) leaves() (all []leaf) {
	var walk func(at leaf)
	walk = func(at leaf) {
		below := func(schema *toolbox.Schema, key string, value exactjson.Value, label string) {
			walk(leaf{schema, append(slices.Clone(at.path), key), value, label, at.schema.Row, at.needed && schema.Required, !at.value.Has(key)})
		}
		switch s := at.schema; {
		case s.Type == "object" && !s.Open:
			for _, property := range s.Properties {
				if len(at.path) > 0 || !slices.Contains(a.Fixed, property.Name) {
					below(property, property.Name, at.value.Get(property.Name), at.label)
				}
			}
		case s.Items != nil && s.Items.Type == "object" && !s.Items.Open && at.value.Given() && len(at.value.Items) <= maxListed:
			for i, item := range at.value.Items {
				below(s.Items, strconv.Itoa(i), item, "Row "+strconv.Itoa(i+1)+": ")
			}
		case a.Pinned == nil || !a.Pinned(s, at.value):
			all = append(all, at)
		}
	}
	walk(leaf{schema: a.Schema, value: a.Value, needed: true})
	return all
}

func (l leaf) kind() ui.Kind {
	s := l.schema
	switch {
	case len(s.Enum) > 0 || s.Type == "boolean":
		return ui.Select
	case s.Items != nil && s.Items.Type != "object":
		return ui.Lines
	case s.Items != nil || s.Type == "" || s.Open:
		return ui.Code
	case s.Type == "integer" || s.Type == "number":
		return ui.Number
	case s.Format == "date" && !l.unfitForPicker(expr.Date):
		return ui.Date
	case s.Format == "date-time" && !l.unfitForPicker(expr.Timestamp):
		return ui.Moment
	case s.Long || len(l.value.Text) > 60 || strings.ContainsAny(l.value.Text, "\r\n"):
		return ui.Lines
	}
	return ui.Text
}

// unfitForPicker reports whether the value is such as infinity or a year BC, which a browser's picker would empty.
func (l leaf) unfitForPicker(kind expr.Kind) bool {
	value, err := expr.ParseValue(kind, l.value.Text)
	return err == nil && !value.Ordinary()
}

// text is the value as its input shows it.
func (l leaf) text(zone *time.Location) string {
	switch kind := l.kind(); {
	case !l.value.Given():
		return ""
	case kind == ui.Code:
		return l.value.String()
	case l.value.Kind == exactjson.Array:
		return strings.Join(l.value.Strings(), "\n")
	case kind == ui.Moment:
		if at, err := time.Parse(time.RFC3339Nano, l.value.Text); err == nil {
			return at.In(zone).Format(momentLayout)
		}
	}
	return l.value.Text
}

// shows reports whether typed is what the input sends when it holds text. A browser leaves out seconds that are zero.
func (l leaf) shows(typed, text string) bool {
	return typed == text || l.schema.Format == "date-time" && typed+":00" == text
}

// read is the reverse of text. A column's number or date is read as an import reads it. What is not of its
// type is passed on, for the tool's own check to refuse.
func (l leaf) read(text string, zone *time.Location) (exactjson.Value, error) {
	switch kind := l.kind(); {
	case strings.TrimSpace(text) == "":
		return exactjson.Value{}, nil
	case kind == ui.Code:
		return exactjson.Parse([]byte(text))
	case l.schema.Items != nil:
		return exactjson.Texts(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })), nil
	case kind == ui.Moment:
		if at, err := ParseMoment(text, zone); err == nil {
			return exactjson.Text(at.Format(time.RFC3339Nano)), nil
		}
	}
	if column := l.schema.Column; column != nil && (column.Type.Is().Numeric || column.Type.Is().Dated) {
		if cell, err := sheet.Typed(text, column, zone); cell != nil {
			text = *cell
		} else if err == nil || sheet.Unsure(text) {
			return exactjson.Value{}, err
		}
	}
	return exactjson.Text(text), nil
}

// ParseMoment reads what a date-and-time input sends, which leaves out seconds that are zero.
func ParseMoment(text string, zone *time.Location) (time.Time, error) {
	if at, err := time.ParseInLocation("2006-01-02T15:04", text, zone); err == nil {
		return at, nil
	}
	return time.ParseInLocation(momentLayout, text, zone)
}

// Inputs returns the form's fields for the arguments.
func (p *Pages) Inputs(c echo.Context, viewer *policy.Access, form ui.Form, a Arguments) ([]ui.Field, error) {
	var fields []ui.Field
	for _, l := range a.leaves() {
		s, name := l.schema, a.Prefix+l.name()
		field := form.Field(l.kind(), name, l.label+catalog.Words(s.Name))
		field.Was, field.Required, field.Hint = new(l.text(Zone(c))), l.needed, s.Description
		field.Unnamed, field.Column = l.inRow && l.absent, l.columnID()
		if was, sent := form.Values[ui.WasPrefix+name]; sent {
			field.Was = &was[0]
		}
		if len(field.Values) == 0 {
			field.Values = []string{*field.Was}
		}
		if field.Kind == ui.Select {
			field.Options = append([]ui.Option{{}}, ui.Options(s.Enum...)...)
		}
		if s.Type == "boolean" {
			field.Options = append(field.Options, ui.Options("true", "false")...)
		}
		if s.Items != nil && field.Kind == ui.Lines {
			field.Hint += " One on each line."
		}
		var beside []ui.Field
		if column := s.Column; column != nil && !column.Builtin() {
			var err error
			field.Label, field.Hint = l.label+ui.ColumnLabel(column), column.Description
			if beside, err = p.offerRows(c, viewer, form, &field, column); err != nil {
				return nil, err
			}
		}
		if field.Kind == ui.Moment {
			field.Label += " (" + Zone(c).String() + ")"
		}
		fields = append(append(fields, field), beside...)
	}
	return fields, nil
}

// Read returns base with what the person changed in the form.
func (a Arguments) Read(c echo.Context, base exactjson.Value) (exactjson.Value, error) {
	if err := a.followColumns(c); err != nil {
		return base, err
	}
	zone := Zone(c)
	for _, l := range a.leaves() {
		name := a.Prefix + l.name()
		typed, was := Lines(c, name), Lines(c, ui.WasPrefix+name)
		if err := looking(c, name); err != nil {
			return base, err
		}
		if !Posted(c).Has(name) || l.shows(typed, was) {
			continue
		}
		value, err := l.read(typed, zone)
		if err != nil {
			return base, fault.Field(name, "%v", err)
		}
		base = set(base, l.path, value, l.inRow)
	}
	base.Kind = exactjson.Object
	return base, nil
}

func set(in exactjson.Value, path []string, value exactjson.Value, keepNull bool) exactjson.Value {
	if i, err := strconv.Atoi(path[0]); err == nil && in.Kind == exactjson.Array && i < len(in.Items) {
		in.Items = slices.Clone(in.Items)
		in.Items[i] = set(in.Items[i], path[1:], value, keepNull)
		return in
	}
	if len(path) > 1 {
		return in.With(path[0], set(in.Get(path[0]), path[1:], value, keepNull))
	}
	if value.Given() || keepNull {
		return in.With(path[0], value)
	}
	return in.Without(path[0])
}
