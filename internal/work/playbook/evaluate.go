package playbook

import (
	"cmp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

func (s scope) exprScope() expr.Scope {
	return expr.Scope{Location: s.access.App.Location(), Resolve: func(path []string) (expr.Field, error) {
		v, err := s.lookup(path)
		if err != nil {
			return expr.Field{}, err
		}
		column := cmp.Or(cmp.Or(v.shape, &shape{}).column, &catalog.Column{})
		if s.checking() {
			return expr.Field{Kind: v.kind(), Enum: column.Values, Order: column.Order()}, nil
		}
		if s.lenient && column.Type.Is().Document {
			return expr.Part(v.Value), nil // a condition reads a row's JSON as a filter does
		}
		constant, err := expr.FromJSON(v.kind(), v.Value)
		return policy.Constant(column, constant), err
	}}
}

func (s scope) evaluate(e *expr.Expr) (value, error) {
	if path := e.Path(); path != nil {
		return s.lookup(path)
	}
	if s.quoted == nil {
		s.quoted = new([]int32)
	}
	known := len(*s.quoted)
	var computed expr.Value
	var kind expr.Kind
	var err error
	if s.checking() {
		kind, err = e.Kind(s.exprScope())
	} else {
		computed, err = e.Compute(s.exprScope(), s.now)
		kind = computed.Kind()
	}
	result := value{Value: computed.JSON()}
	for _, t := range []catalog.Type{catalog.TypeDecimal, catalog.TypeBoolean, catalog.TypeDate, catalog.TypeTimestamp, catalog.TypeText} {
		if t.Is().Kind == kind {
			result.shape = plain(t)
			result.from = slices.Clone((*s.quoted)[known:])
		}
	}
	return result, err
}

// expression evaluates what an admin may have written with braces or without.
func (s scope) expression(source string) (value, error) {
	e, err := expr.ParseTemplate(source)
	if err != nil {
		return value{}, err
	}
	return s.evaluate(e)
}

// holds evaluates a condition. No condition holds, and one that is null does not.
func (s scope) holds(source string) (bool, error) {
	if source == "" {
		return true, nil
	}
	s.lenient = true
	v, err := s.expression(source)
	if v.shape != nil && v.column != nil && v.column.Type.Is().Document {
		return v.Text == "true", err
	}
	if kind := v.kind(); err == nil && ((kind != expr.Bool && kind != expr.Null) || (v.Given() && v.Kind != exactjson.Bool)) {
		err = fault.New(fault.Invalid, "must be a condition such as answer = 'yes'")
	}
	return v.Text == "true", err
}
