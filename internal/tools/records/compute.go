package records

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Computation is an update's compute, checked against what its caller may see and set.
type Computation struct {
	view     *policy.View
	formulas []formula
	// named are the fields that they read, by their paths.
	named map[string]policy.Field
}

type formula struct {
	*expr.Formula
	column *catalog.Column
	schema *toolbox.Schema
}

// ComputationOf checks the compute of an update's arguments. It is nil if they have none.
func ComputationOf(view *policy.View, arguments exactjson.Value) (*Computation, error) {
	members := arguments.Get("compute").Items
	if len(members) == 0 {
		return nil, nil
	}
	c := &Computation{view: view, named: map[string]policy.Field{}}
	for _, member := range members {
		if err := c.add(member, arguments.Get("values")); err != nil {
			return nil, toolbox.Blame("compute."+fault.Shorten(member.Key, 80), err)
		}
	}
	if c.reads() && !view.Readable() {
		return nil, fault.New(fault.Forbidden, "you may not read %s, so you cannot compute from its columns", view.Table.Name).At("compute")
	}
	return c, nil
}

func (c *Computation) reads() bool { return len(c.named) > 0 }

func (c *Computation) add(member, values exactjson.Value) error {
	column, err := c.view.Column(member.Key)
	switch {
	case err != nil:
		return err
	case !c.view.Sets(column.ID) || column.Fixed():
		return fault.New(fault.Invalid, "is readonly")
	case values.Has(column.Name) || slices.ContainsFunc(c.formulas, func(f formula) bool { return f.column == column }):
		return fault.New(fault.Invalid, "is set twice")
	case member.Kind != exactjson.String:
		return fault.New(fault.Invalid, `must be an expression in a string, such as "price * 1.05"`)
	}
	parsed, err := expr.Parse(member.Text)
	if err != nil {
		return err
	}
	wanted := column.Type.Is().Kind
	checked, err := parsed.Formula(c.view.Scope(c.named), wanted)
	if err != nil {
		return err
	}
	// Text is read as the column's own values are, and a timestamp that is given for a date is cut to its day.
	switch kind := checked.Kind; {
	case kind == wanted, kind == expr.Null, kind == expr.Text, wanted == expr.JSON, kind == expr.Timestamp && wanted == expr.Date:
		c.formulas = append(c.formulas, formula{checked, column, toolbox.ForColumn(column)})
		return nil
	default:
		return fmt.Errorf("gives %s, but the column holds %s", kind, wanted)
	}
}

// edits computes for each of some locked rows, all from the values that the rows have now, and adds the plain values.
func (c *Computation) edits(ctx context.Context, call *toolbox.Call, uids []string, values catalog.Row) ([]tables.Edit, error) {
	read, names, fields := map[string][]catalog.Cell{}, slices.Sorted(maps.Keys(c.named)), tables.FieldsOf(catalog.UID())
	for _, name := range names {
		fields = append(fields, c.named[name])
	}
	if c.reads() {
		rows, err := call.Fetch(ctx, c.view, c.view.ReadRows(), fields, uids...)
		if err != nil {
			return nil, err
		}
		if len(rows) < len(uids) {
			return nil, fault.New(fault.Forbidden, "you may not read every row that is chosen, so you cannot compute from their columns").At("compute")
		}
		for _, cells := range rows {
			read[*cells[0]] = cells[1:]
		}
	}
	edits := make([]tables.Edit, len(uids))
	for i, uid := range uids {
		edits[i] = tables.Edit{UID: uid, Values: maps.Clone(values)}
		for _, f := range c.formulas {
			cell, err := c.cell(call, f, names, read[uid])
			if err != nil {
				return nil, fault.Field("compute."+f.column.Name, "in the row %s, %v", uid, err)
			}
			edits[i].Values[f.column.ID] = cell
		}
	}
	return edits, nil
}

// cell computes a formula from the cells of one row, which are in the order of their names.
func (c *Computation) cell(call *toolbox.Call, f formula, names []string, cells []catalog.Cell) (catalog.Cell, error) {
	value, err := f.Value(call.Now, func(path []string) (expr.Value, error) {
		name := strings.Join(path, ".")
		if cell := cells[slices.Index(names, name)]; cell != nil {
			return expr.ParseValue(c.named[name].Column.Type.Is().Kind, *cell)
		}
		return expr.Value{}, nil
	})
	if err != nil {
		return nil, err
	}
	cell, err := f.column.FromJSON(f.schema.Conform(value.JSON(), c.view.Access.App.Location()))
	if err == nil && cell == nil && f.column.Required {
		return nil, fault.New(fault.Invalid, "is required, and cannot be null")
	}
	return cell, err
}

// update writes the computed values, and the plain ones, to some locked rows. It returns how many the database wrote.
func (c *Computation) update(ctx context.Context, call *toolbox.Call, uids []string, values catalog.Row) (count int, err error) {
	edits, err := c.edits(ctx, call, uids, values)
	if err != nil {
		return 0, err
	}
	var computed []*catalog.Column
	for _, f := range c.formulas {
		computed = append(computed, f.column)
	}
	place, err := call.Culprit(ctx, len(edits), func(from, to int) (err error) {
		if err := call.CheckReferences(ctx, c.view.Access, computed, valuesOf(edits[from:to]), valuesPath); err != nil {
			return err
		}
		count, err = call.UpdateEach(ctx, c.view, edits[from:to])
		return err
	})
	if err == nil || place < 0 {
		return count, err
	}
	return 0, reword(err, func(path, text string) (string, string) {
		if name := strings.TrimPrefix(path, "values."); catalog.Named(computed, name) != nil {
			path = "compute." + name
		}
		return path, "in the row " + uids[place] + ", " + text
	}, "compute")
}

func valuesOf(edits []tables.Edit) []catalog.Row {
	rows := make([]catalog.Row, len(edits))
	for i, edit := range edits {
		rows[i] = edit.Values
	}
	return rows
}

// reword changes the path and the text of each problem of a refusal. One about no input is first put at whole.
func reword(err error, change func(path, text string) (string, string), whole string) error {
	refusal := fault.From(err)
	if refusal.Transient() || refusal.Code == fault.TooLarge {
		return err
	}
	if len(refusal.Fields) == 0 {
		refusal = refusal.At(whole)
	}
	var problems fault.Problems
	for _, path := range slices.Sorted(maps.Keys(refusal.Fields)) {
		path, text := change(path, refusal.Fields[path])
		problems.Add(path, "%s", text)
	}
	reworded := fault.From(problems.Err())
	reworded.Code = refusal.Code
	return reworded
}
