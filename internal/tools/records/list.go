package records

import (
	"context"
	"fmt"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/models"
)

const (
	defaultLimit  = 50
	errStepResult = "The rows pass the limit of 16 MiB on a step's result."
)

// ListSchemas describes the arguments of a list.
func ListSchemas() []*toolbox.Schema {
	return []*toolbox.Schema{
		FilterSchema("Which rows to list"),
		toolbox.String("sort", `Such as "a desc, b". By default, oldest first.`),
		fieldsSchema(),
		toolbox.Integer("limit", "The most rows to return. Default: 50", 1, MaxRows),
		toolbox.String("cursor", "The next_cursor of the page before, with the same filter and sort."),
	}
}

func fieldsSchema() *toolbox.Schema {
	fields := toolbox.List("fields", "The columns to return. By default, all.", toolbox.String("", ""), MaxRows)
	fields.Min = 0
	return fields
}

func listTool(view *policy.View) *toolbox.Tool {
	input := toolbox.Object(ListSchemas()...)
	if view.Table.Attached() {
		input.Property("sort").Description = `Such as "a desc, b". By default, in the table's own order.`
	}
	// Whoever may see a cell must be able to read all of it, so without get, list does that too.
	if !view.May(catalog.Get) {
		input.Properties = append(input.Properties, pieceSchemas()...)
	}
	return &toolbox.Tool{
		Title:       "List rows of " + view.Table.Name,
		Description: "List or search " + view.Table.Plural() + ", a page at a time. " + Columns(view),
		Summary:     "list " + view.Table.Plural(),
		Risk:        models.Low, Kind: models.KindRead, Input: input,
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			result, err := list(ctx, view, call)
			return toolbox.Outcome{Result: result}, err
		},
	}
}

func list(ctx context.Context, view *policy.View, call *toolbox.Call) ([]byte, error) {
	query, err := readQuery(view, call)
	if err != nil {
		return nil, err
	}
	limited := view.Limited(query.Named()...)
	piece, err := readPiece(view, call)
	if err != nil {
		return nil, err
	}
	if piece != nil {
		query.Fields, query.Clip = piece.fields(), piece.offset+call.MaxBytes
	}
	limit := query.Limit
	query.Limit++ // one more tells whether there is a next page

	r := newRenderer(query.Fields, call.MaxBytes, call.MaxBytes/4)
	out := append(make([]byte, 0, 512), `{"rows":[`...)
	var last tables.Record
	listed, more := 0, false
	err = call.List(ctx, view, query, func(record tables.Record) bool {
		size, cuts := len(out), len(r.cuts)
		if more = listed == limit; more {
			return false
		}
		if listed > 0 {
			out = append(out, ',')
		}
		out = piece.row(r, out, record.UID(), record.Cells)
		if more = listed > 0 && len(out) > call.MaxBytes; more {
			out, r.cuts = out[:size], r.cuts[:cuts]
			return false
		}
		if listed == 0 {
			out = slices.Grow(out, min(len(out)*limit*9/8, call.MaxBytes)) // the other rows are likely to be much like the first
		}
		last, listed = record, listed+1
		return true
	})
	if err != nil {
		return nil, err
	}
	out = append(out, ']')
	if more {
		if err := mayStop(call, listed == limit, limit); err != nil {
			return nil, err
		}
		out = exactjson.AppendString(append(out, `,"next_cursor":`...), last.Cursor())
	}
	if limited {
		out = append(out, `,"rows_limited":true`...)
	}
	return r.finish(out, view, call)
}

// mayStop refuses a playbook's list that ends before its rows do, unless at a limit that its author wrote.
func mayStop(call *toolbox.Call, atLimit bool, limit int) error {
	switch {
	case !atLimit:
		return call.MayShorten(errStepResult + " Name fewer fields, or give a limit.")
	case !call.Arguments.Get("limit").Given():
		return call.MayShorten(fmt.Sprintf("More rows match than the playbook's max_records_per_call of %d. Raise it, or give the step a limit.", limit))
	}
	return nil
}

func readQuery(view *policy.View, call *toolbox.Call) (query tables.Query, err error) {
	arguments := call.Arguments
	query = tables.Query{Cursor: arguments.Get("cursor").Text, Limit: arguments.Get("limit").Int(defaultLimit), Clip: call.MaxBytes}
	if playbook := call.Access.Playbook; playbook != nil {
		query.Limit = arguments.Get("limit").Int(playbook.Guardrails.Records())
	}
	if query.Filter, err = Filter(view, call); err != nil {
		return query, err
	}
	if query.Sort, err = tables.ParseSort(view, arguments.Get("sort").Text); err != nil {
		return query, toolbox.Blame("sort", err)
	}
	query.Fields, err = readFields(view, call)
	return query, err
}

// readFields returns those that a call names, or else a whole row's.
func readFields(view *policy.View, call *toolbox.Call) (fields []policy.Field, err error) {
	for _, name := range call.Arguments.Get("fields").Strings() {
		field, err := view.Field(name)
		if err != nil {
			return nil, toolbox.Blame("fields", err)
		}
		if !slices.ContainsFunc(fields, field.Same) {
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 {
		return tables.FieldsOf(view.Open...), nil
	}
	return fields, nil
}
