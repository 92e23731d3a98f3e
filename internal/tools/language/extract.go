package language

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
)

var fieldName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`)

func extractTool(table *toolbox.Schema) *toolbox.Tool {
	optional := *table
	optional.Required = false
	field := toolbox.Object(
		toolbox.String("name", "").Needed(),
		toolbox.String("type", "", "text", "integer", "decimal", "boolean", "date", "timestamp").Needed(),
		toolbox.String("description", "What to look for."),
	)
	row := toolbox.Object(toolbox.String("uid", "With table."), toolbox.Many("_rejected", "The values that were not of their type.", toolbox.String("", "")))
	row.Others = toolbox.Any("", "One of the fields, or null.")
	return &toolbox.Tool{
		Name: "extractFields", Title: "Extract values from text",
		Description: "Have a model pull or parse typed values out of free text: a column of some rows, or a text that you give. " +
			"A value that is not there, or not of its type, is null. Nothing is written.",
		Input: toolbox.Object(&optional,
			toolbox.String("column", "With table: the column to read."), records.FilterSchema("With table: which rows to read"),
			toolbox.String("text", "In place of table: the text to read."),
			toolbox.List("fields", "The values to find.", field, 20).Needed()),
		Result: returns(toolbox.Many("rows", "", row).Needed()),
	}
}

func extract(ctx context.Context, r *reader) (result exactjson.Value, err error) {
	fields, err := readFields(r.call.Arguments.Get("fields"))
	if err != nil {
		return result, err
	}
	if err := r.loadColumnOrText(ctx); err != nil {
		return result, err
	}
	values := toolbox.Object()
	values.Name = "values"
	for _, field := range fields {
		values.Properties = append(values.Properties, toolbox.ForColumn(field))
	}
	answers := map[int]exactjson.Value{}
	for _, rows := range r.batches() {
		found, err := r.ask(ctx, "Find the values in each row's text. Leave out any that the text does not state; never guess.",
			rows, []*toolbox.Schema{values.Needed()}, checkValues)
		if err != nil {
			return result, err
		}
		for id, answer := range found {
			answers[id] = answer.Get("values")
		}
	}
	rows, size := exactjson.Value{Kind: exactjson.Array}, 0
	for i, item := range r.items {
		row := typed(item.uid, fields, answers[item.id])
		size += len(row.String())
		if size > r.call.MaxBytes && i > 0 {
			r.items = r.items[:i]
			break
		}
		rows.Items = append(rows.Items, row)
	}
	return result.With("rows", rows), nil
}

// checkValues accepts an answer with no values, which a model may give for a text that states none.
func checkValues(answer exactjson.Value) error {
	if values := answer.Get("values"); values.Given() && values.Kind != exactjson.Object {
		return errors.New("values is not an object")
	}
	return nil
}

func readFields(given exactjson.Value) (fields []*catalog.Column, err error) {
	for i, field := range given.Items {
		name := field.Get("name").Text
		if !fieldName.MatchString(name) || name == "uid" || catalog.Named(fields, name) != nil {
			return nil, fault.Field("fields."+strconv.Itoa(i)+".name", "must be a name of its own, such as due_date, and not uid")
		}
		fields = append(fields, &catalog.Column{Name: name, Type: catalog.Type(field.Get("type").Text), Description: fault.Shorten(field.Get("description").Text, 500)})
	}
	return fields, nil
}

func (r *reader) loadColumnOrText(ctx context.Context) (err error) {
	given := r.call.Arguments
	text := given.Get("text")
	switch {
	case text.Given() == slices.ContainsFunc([]string{"table", "column", "filter"}, func(name string) bool { return given.Get(name).Given() }):
		return fault.Field("text", "give either text, or table and column")
	case !text.Given() && !given.Get("column").Given():
		return fault.Field("column", "is required with table")
	case !text.Given():
		return r.load(ctx, "column", given.Get("column").Text)
	case strings.TrimSpace(text.Text) == "":
		return fault.Field("text", "must not be empty")
	case len(text.Text) > maxText/4:
		return fault.New(fault.TooLarge, "passes the limit of 100 KiB").At("text")
	}
	r.add("", exactjson.Value{}.With("text", text))
	r.client, err = r.source.Client(ctx)
	return err
}

// typed keeps of the model's values those that are what was asked for, and says which were not.
func typed(uid string, fields []*catalog.Column, found exactjson.Value) (row exactjson.Value) {
	if uid != "" {
		row = row.With("uid", exactjson.Text(uid))
	}
	var rejected []string
	for _, field := range fields {
		cell, err := field.FromJSON(found.Get(field.Name))
		if err != nil {
			cell, rejected = nil, append(rejected, fmt.Sprintf("%s %v", field.Name, err))
		}
		value, _ := exactjson.Parse(field.Type.AppendJSON(nil, cell)) // it was just written
		row = row.With(field.Name, value)
	}
	if len(rejected) > 0 {
		row = row.With("_rejected", exactjson.Texts(rejected))
	}
	return row
}
