package toolbox

import (
	"slices"
	"time"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Bound returns those of an action's bindings whose arguments are still as the playbook wrote them. What a person has
// edited is plain text from then on.
func Bound(action *models.Action, arguments exactjson.Value) []models.Binding {
	return slices.DeleteFunc(slices.Clone(action.Bindings), func(b models.Binding) bool { return arguments.At(b.Path...).Text != b.String() })
}

// Conform fits what a playbook has computed to the argument that it is for: anything can be written as text, and a
// timestamp that is given for a date is cut to its day.
func (s *Schema) Conform(value exactjson.Value, zone *time.Location) exactjson.Value {
	switch {
	case s == nil || !value.Given() || s.Type != "string":
		return value
	case s.Format == "date":
		return exactjson.Text(expr.Day(expr.Words(value), zone))
	}
	return exactjson.Text(expr.Words(value))
}
