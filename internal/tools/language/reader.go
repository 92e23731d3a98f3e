package language

import (
	"context"
	"fmt"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/llm"
	"remit/internal/org/provider"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
)

// reader is one call's reading of rows with a model.
type reader struct {
	call   *toolbox.Call
	source *provider.Models
	client *llm.Client
	usage  llm.Usage

	view          *policy.View
	items         []item
	matched, cuts int
	limited       bool
	withheld      []string
}

// item is a row as the model is shown it: a JSON object, with a number in place of the uid.
type item struct {
	uid   string
	id    int
	value exactjson.Value
	// blank means that none of the cells holds anything, so that there is nothing to ask about.
	blank bool
}

// load reads the named columns, or all, of the oldest matching rows, up to the caps.
func (r *reader) load(ctx context.Context, argument string, names ...string) (err error) {
	if r.view, err = records.Listed(r.call); err != nil {
		return err
	}
	query := tables.Query{Limit: maxRows, Clip: maxCell}
	if query.Filter, err = records.Filter(r.view, r.call); err != nil {
		return err
	}
	for _, name := range names {
		field, err := r.view.Field(name)
		if err != nil {
			return toolbox.Blame(argument, err)
		}
		query.Fields = append(query.Fields, field)
	}
	if len(names) == 0 {
		r.withheld = r.view.Withheld
		for _, column := range r.view.Open {
			if !column.Builtin() && column.Type != catalog.TypeReference {
				query.Fields = append(query.Fields, policy.Field{Column: column})
			}
		}
	}
	r.limited = r.view.Limited(query.Named()...)
	if r.client, err = r.source.Client(ctx); err != nil {
		return err
	}
	if r.matched, err = r.call.Count(ctx, r.view, query, 0); err != nil {
		return err
	}
	size := 0
	err = r.call.List(ctx, r.view, query, func(record tables.Record) bool {
		row := exactjson.Value{}
		for i, cell := range record.Cells {
			if cell == nil || strings.TrimSpace(*cell) == "" {
				continue
			}
			text := fault.Shorten(*cell, maxCell)
			size += len(text)
			if text != *cell {
				r.cuts++
			}
			row = row.With(query.Fields[i].Name(), exactjson.Text(text))
		}
		r.add(record.UID(), row)
		return size < maxText
	})
	if err == nil && len(r.items) < r.matched {
		err = r.call.MayShorten(fmt.Sprintf("One call can read only %d of the %d rows that match; narrow the filter.", len(r.items), r.matched))
	}
	return err
}

func (r *reader) add(uid string, row exactjson.Value) {
	id := len(r.items) + 1
	r.items = append(r.items, item{uid: uid, id: id, blank: !row.Given(), value: exactjson.Value{}.With("id", exactjson.Integer(id)).With("row", row)})
}

// counted adds to a result how much of the table it rests on.
func (r *reader) counted(result exactjson.Value) exactjson.Value {
	result = result.With("rows_read", exactjson.Integer(len(r.items))).With("rows_matched", exactjson.Integer(max(r.matched, len(r.items))))
	if r.cuts > 0 {
		result = result.With("cells_cut", exactjson.Integer(r.cuts))
	}
	if len(r.withheld) > 0 {
		result = result.With("withheld", exactjson.Texts(r.withheld)).With("withheld_reason", exactjson.Text(toolbox.WithheldReason))
	}
	if r.limited {
		result = result.With("rows_limited", exactjson.Boolean(true))
	}
	return result
}

type batch []item

func (b batch) String() string {
	lines := make([]string, len(b))
	for i, item := range b {
		lines[i] = item.value.String()
	}
	return strings.Join(lines, "\n")
}

// batches divides the rows that hold anything.
func (r *reader) batches() (all []batch) {
	size := 0
	for _, item := range r.items {
		if item.blank {
			continue
		}
		length := len(item.value.String())
		size += length
		if len(all) == 0 || len(all[len(all)-1]) == batchRows || size > batchText {
			all, size = append(all, nil), length
		}
		all[len(all)-1] = append(all[len(all)-1], item)
	}
	return all
}
