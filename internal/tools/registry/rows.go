package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/models"
)

func init() {
	register(catalog.QueryCollection, queryTool)
	register(catalog.UpdateRecords, updateTool)
}

// Collection returns the table that a call's collection names. The table's own grant is needed too.
func Collection(access *policy.Access, name string, op catalog.Op) (*policy.View, error) {
	table := access.App.Table(name)
	switch {
	case table != nil && access.View(table).May(op):
		return access.View(table), nil
	case table != nil && slices.ContainsFunc(catalog.Ops(), access.View(table).May):
		return nil, fault.New(fault.Forbidden, "you may not %s %s", op, name).At("collection")
	}
	return nil, fault.Field("collection", "there is no table %s that you may %s%s", fault.Quote(name), op, fault.Hint(name, access.TableNames(op)))
}

func collectionSchema(access *policy.Access, op catalog.Op) *toolbox.Schema {
	return toolbox.String("collection", "The name of a table that you may "+string(op)+": "+fault.Shorten(strings.Join(access.TableNames(op), ", "), 500)).Needed()
}

// delegate runs a table's own tool, with arguments that its schema has yet to check.
func delegate(ctx context.Context, call *toolbox.Call, view *policy.View, op catalog.Op, arguments exactjson.Value) (outcome toolbox.Outcome, err error) {
	tool := call.Tools.Get(view.Table.Tool(op))
	if call.Arguments, err = tool.Input.Check(arguments); err != nil {
		return outcome, err
	}
	return tool.Run(ctx, call)
}

func queryTool(k kit) *toolbox.Tool {
	return &toolbox.Tool{
		Title: "Query a table", Description: "List or search the rows of a table, a page at a time.",
		Risk: models.Low, Kind: models.KindRead, Input: toolbox.Object(append([]*toolbox.Schema{collectionSchema(k.access, catalog.List)}, records.ListSchemas()...)...),
		Result: func() *toolbox.Schema {
			return records.ListResult(toolbox.Free("", "As the table's own list gives it."))
		},
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			view, err := Collection(call.Access, call.Arguments.Get("collection").Text, catalog.List)
			if err != nil {
				return toolbox.Outcome{}, err
			}
			return delegate(ctx, call, view, catalog.List, call.Arguments.Without("collection"))
		},
	}
}

func updateTool(k kit) *toolbox.Tool {
	return &toolbox.Tool{
		Title: "Update the rows that match", Description: "Set columns in every row of a table that matches a filter.",
		Risk: models.Moderate, Destructive: true, Kind: models.KindWrite, TableArgument: "collection",
		Input: toolbox.Object(collectionSchema(k.access, catalog.Update), records.FilterSchema("Which rows to change").Needed(),
			toolbox.Free("set", "The columns to set, by name. null empties one.").Needed()),
		Result: toolbox.Returns(records.RowCount()),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			outcome, err := update(ctx, call)
			if refusal := fault.From(err); err != nil && len(refusal.Fields) > 0 {
				err = refusal.Within("values", "set")
			}
			return outcome, err
		},
	}
}

func update(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	view, err := Collection(call.Access, call.Arguments.Get("collection").Text, catalog.Update)
	if err != nil {
		return outcome, err
	}
	if !view.May(catalog.List) {
		return outcome, fault.New(fault.Forbidden, "you may not list %s, so you cannot choose its rows by filter", view.Table.Name).At("filter")
	}
	set, formulas := call.Arguments.Get("set"), toolbox.Bound(call.Action, call.Arguments)
	if len(set.Items) == 0 {
		return outcome, fault.Field("set", "must name at least one column")
	}
	if len(formulas) == 0 {
		return delegate(ctx, call, view, catalog.Update, call.Arguments.Without("collection").Without("set").With("values", set))
	}
	uids, err := records.LockChosen(ctx, view, call, catalog.Update)
	if err != nil || len(uids) == 0 {
		return records.NoRows(), err
	}
	count := 0
	for _, uid := range uids {
		values := set
		for _, formula := range formulas {
			value, err := compute(ctx, call, view, uid, formula)
			if err != nil {
				return outcome, toolbox.Blame(strings.Join(formula.Path, "."), err)
			}
			values = values.WithAt(formula.Path[1:], value)
		}
		one, err := delegate(ctx, call, view, catalog.Update, exactjson.Value{}.With("uids", exactjson.Texts([]string{uid})).With("values", values))
		if err != nil {
			return outcome, err
		}
		var written struct{ Count int }
		if err := json.Unmarshal(one.Result, &written); err != nil {
			return outcome, err
		}
		count += written.Count
	}
	return toolbox.Outcome{Result: fmt.Appendf(nil, `{"count":%d}`, count)}, nil
}
