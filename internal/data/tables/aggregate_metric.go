package tables

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// Metric is one figure. Column is a field or arithmetic, and is empty for a count of rows. As, if set, is its key.
type Metric struct {
	Op     string `json:"op"`
	Column string `json:"column,omitempty"`
	As     string `json:"as,omitempty"`
}

// MetricOps lists what a metric can compute.
func MetricOps() []string {
	return []string{"count", "sum", "avg", "median", "min", "max", "count_distinct"}
}

// Supports reports whether a metric can be computed over a column of a type.
func Supports(op string, t catalog.Type) bool {
	switch op {
	case "sum", "avg", "median":
		return t.Is().Numeric
	case "min", "max":
		return t.Is().Ranged
	}
	return true
}

var keyPattern = regexp.MustCompile(`^[A-Za-z_]\w{0,62}$`)

func planMetric(view *policy.View, metric Metric) (output Output, err error) {
	op := metric.Op
	switch {
	case !slices.Contains(MetricOps(), op):
		return output, fault.New(fault.Invalid, "there is no op %s; use one of %s", fault.Quote(op), strings.Join(MetricOps(), ", "))
	case metric.As != "" && !keyPattern.MatchString(metric.As):
		return output, fault.New(fault.Invalid, "as must be a name of at most 63 letters, digits and _, such as revenue")
	case op == "count" && (metric.Column == "" || metric.Column == "*"):
		output = Output{Name: op, Type: catalog.TypeInteger, Op: op, sql: func(string) string { return "count(*)" }}
	case metric.Column == "":
		return output, fault.New(fault.Invalid, "%s needs a column", op)
	default:
		part := expr.Number
		if strings.HasPrefix(op, "count") {
			part = expr.Text
		}
		if output, err = planOperand(view, metric.Column, part); err != nil {
			return output, err
		}
		if output.Name = op; expr.IsName(metric.Column) {
			output.Name += "_" + metric.Column
		}
		if !Supports(op, output.Type) {
			return output, fault.New(fault.Invalid, "%s is of type %s, which has no %s", fault.Shorten(metric.Column, 80), output.Type, op)
		}
		output.measure(op)
	}
	if metric.As != "" {
		output.Name = metric.As
	}
	return output, nil
}

// planOperand finds what an output is computed from, and gives it that type. A bare part of JSON is read as part.
func planOperand(view *policy.View, source string, part expr.Kind) (output Output, err error) {
	name := source
	parsed, unparsed := expr.Parse(source)
	if !expr.IsName(source) && unparsed == nil {
		name = strings.Join(parsed.Path(), ".") // a column in quotes or brackets still has its own order
	}
	if field, err := view.Field(name); err == nil {
		output.From, output.Type, output.order = field, field.Column.Type, field.Column.Order()
		return output, nil
	}
	if unparsed != nil {
		return output, fault.New(fault.Invalid, "column: %v", unparsed)
	}
	output.named = map[string]policy.Field{}
	if output.formula, err = parsed.Formula(view.Scope(output.named), part); err != nil {
		return output, asInvalid(err)
	}
	types := map[expr.Kind]catalog.Type{expr.Number: catalog.TypeDecimal, expr.Date: catalog.TypeDate, expr.Timestamp: catalog.TypeTimestamp, expr.Text: catalog.TypeText}
	if output.Type = types[output.formula.Kind]; output.Type == "" || len(output.named) == 0 && output.formula.Kind != expr.Number {
		return output, fault.New(fault.Invalid, "%s is neither a column nor arithmetic such as price * quantity; a condition belongs in filter", fault.Quote(source))
	}
	return output, nil
}

// measure turns an output that is a row's value into a figure over many.
func (o *Output) measure(op string) {
	order := o.order
	if o.Op = op; order != nil && (op == "min" || op == "max") {
		o.sql = func(value string) string { return order.Extreme(op, value) }
		return
	}
	sql := op + "(?)"
	switch op {
	case "count":
		o.Type = catalog.TypeInteger
	case "count_distinct":
		if sql = "count(DISTINCT ?)"; o.Type == catalog.TypeText && order == nil {
			sql = `count(DISTINCT (?) COLLATE "C")` // the same texts are equal, and they sort several times as fast
		}
		o.Type = catalog.TypeInteger
	case "sum":
		o.Type, sql = catalog.TypeDecimal, "coalesce(sum(?), 0)"
	case "avg":
		o.Type, sql = catalog.TypeDecimal, "trim_scale(avg(?))"
	case "median":
		// percentile_cont is a float. These are the two middle values, or the middle one twice, and they share one sort.
		o.Type, sql = catalog.TypeDecimal, "trim_scale((percentile_disc(0.5) WITHIN GROUP (ORDER BY ?)::numeric + percentile_disc(0.500000000001) WITHIN GROUP (ORDER BY ?)) * 0.5)"
	}
	o.order, o.sql = nil, func(value string) string { return strings.ReplaceAll(sql, "?", order.SQL(value)) }
}

// operand is the SQL for what an output is computed from, or empty for a count of rows.
func (s *statement) operand(o Output) string {
	switch {
	case o.formula != nil:
		return o.formula.SQL(s.Now, func(path []string) string { return s.field(o.named[strings.Join(path, ".")]) }, s.bind)
	case o.From.Column != nil:
		return s.field(o.From)
	}
	return ""
}

// asInvalid blames the caller for what is wrong with an expression, unless it names a column that is withdrawn.
func asInvalid(err error) error {
	if fault.Is(err, fault.Unavailable) {
		return err
	}
	return fault.New(fault.Invalid, "%v", err)
}
