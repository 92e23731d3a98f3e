package registry

import (
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// compute completes a value that depends on the locked row that it is for.
func compute(ctx context.Context, call *toolbox.Call, view *policy.View, uid string, binding models.Binding) (exactjson.Value, error) {
	result := exactjson.Text("")
	for _, part := range binding.Parts {
		if part.Formula == "" {
			result.Text += part.Text
			continue
		}
		formula, err := expr.Parse(part.Formula)
		if err != nil {
			return result, err
		}
		value, err := formula.Compute(expr.Scope{Location: view.Access.App.Location(), Resolve: func(path []string) (expr.Field, error) {
			return resolve(ctx, call, view, uid, part, path)
		}}, call.Now)
		switch {
		case err != nil:
			return result, err
		case len(binding.Parts) == 1:
			result = value.JSON()
		default:
			result.Text += expr.Words(value.JSON())
		}
	}
	column, err := view.Column(binding.Path[1])
	if err != nil || len(binding.Path) > 2 {
		return result, err
	}
	return toolbox.ForColumn(column).Conform(result, view.Access.App.Location()), nil
}

func resolve(ctx context.Context, call *toolbox.Call, view *policy.View, uid string, part models.Part, path []string) (expr.Field, error) {
	kept, column := part.Values[strings.Join(path, ".")], &catalog.Column{}
	if path[0] == "record" {
		field, err := view.Field(strings.Join(path[1:], "."))
		if err != nil {
			return expr.Field{}, err
		}
		rows, err := call.Fetch(ctx, view, view.Rows(catalog.List), []policy.Field{field}, uid)
		if err != nil {
			return expr.Field{}, database.Explain(err)
		} else if len(rows) == 0 || rows[0][0] == nil {
			return expr.Constant(expr.Value{}), nil
		}
		kept, column = [2]string{string(field.Column.Type.Is().Kind), *rows[0][0]}, field.Column
	}
	value, err := expr.ParseValue(expr.Kind(kept[0]), kept[1])
	return policy.Constant(column, value), err
}
