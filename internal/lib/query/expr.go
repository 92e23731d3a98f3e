package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/platform/lists"
)

// value is an expression, written so that it needs no parentheses.
type value struct {
	sql string
	// name is what PostgreSQL would call it as a result. A weak one gives way to a cast's.
	name string
	weak bool
	size int
	// column is set if it is just that.
	column *column
	// fields are known only of a whole row, and of a function that returns one.
	fields []column
}

func sqlOf(values []value) []string { return lists.Map(values, func(v value) string { return v.sql }) }

func (w *writer) exprs(nodes []*node, s *scope) []value {
	return lists.Map(nodes, func(n *node) value { return w.expr(n, s) })
}

func (w *writer) expr(n *node, s *scope) value {
	defer w.enter()()
	v := w.unsized(n, s)
	v.size = max(v.size, cellSize)
	return v
}

const implicitRow = "COERCE_IMPLICIT_CAST"

func (w *writer) unsized(n *node, s *scope) value {
	switch {
	case n.Column != nil:
		return w.columnRef(n.Column, s)
	case n.Constant != nil:
		sql := n.Constant.sql()
		return value{sql: at(n.Constant.Location) + sql, size: len(sql)}
	case n.Operator != nil:
		return w.operation(n.Operator, s)
	case n.Call != nil:
		return w.call(n.Call, s)
	case n.Sublink != nil:
		return w.sublink(n.Sublink, s)
	case n.Cast != nil:
		return w.cast(n.Cast, s)
	case n.Case != nil:
		return w.cases(n.Case, s)
	case n.Indirection != nil:
		return w.indirection(n.Indirection, s)
	case n.Keyword != nil:
		return w.keyword(n.Keyword)
	case n.Collate != nil:
		v := w.expr(n.Collate.Arg, s)
		collation := "pg_catalog." + quote(w.builtin("collation", n.Collate.Collname, n.Collate.Location))
		return value{sql: "(" + v.sql + " " + at(n.Collate.Location) + "COLLATE " + collation + ")", name: v.name, weak: v.weak, size: v.size}
	case n.Logic != nil && n.Logic.Boolop == "NOT_EXPR":
		return value{sql: "(NOT " + w.expr(n.Logic.Args[0], s).sql + ")"}
	case n.Logic != nil:
		return value{sql: "(" + strings.Join(sqlOf(w.exprs(n.Logic.Args, s)), " "+strings.TrimSuffix(n.Logic.Boolop, "_EXPR")+" ") + ")"}
	case n.NullTest != nil, n.BooleanTest != nil:
		t := cmp.Or(n.NullTest, n.BooleanTest)
		return value{sql: "(" + w.expr(t.Arg, s).sql + " " + spoken(t.Nulltesttype+t.Booltesttype, "") + ")"}
	case n.Coalesce != nil:
		return w.form("coalesce", n.Coalesce, s)
	case n.Extreme != nil:
		return w.form(strings.ToLower(spoken(n.Extreme.Op, "IS_")), n.Extreme, s)
	case n.GroupedBy != nil:
		return w.form("grouping", n.GroupedBy, s)
	case n.Row != nil:
		items := w.exprs(n.Row.Args, s)
		return value{sql: at(n.Row.Location) + "ROW(" + list(sqlOf(items)) + ")", name: "row", size: w.build(escaped(items), n.Row.Location)}
	case n.Array != nil:
		items := w.exprs(n.Array.Elements, s)
		return value{sql: at(n.Array.Location) + "ARRAY[" + list(sqlOf(items)) + "]", name: "array", size: w.build(escaped(items), n.Array.Location)}
	}
	w.refuse(nowhere, "an argument's name is not allowed here")
	return value{}
}

func (w *writer) columnRef(n *columnRef, s *scope) value {
	found := w.resolve(n, s)
	sql := at(n.Location) + found.sql
	if found.column != nil {
		return value{sql: sql, name: found.column.name, size: w.read(*found.column), column: found.column}
	}
	if found.row.use != nil {
		found.row.use.readWhole = true
	}
	return value{sql: sql, name: found.row.name, size: w.build(2*w.read(found.row.columns...), n.Location), fields: found.row.columns}
}

func (c *constant) sql() string {
	switch {
	case c.Sval != nil:
		return "'" + strings.ReplaceAll(c.Sval.Sval, "'", "''") + "'"
	case c.Bsval != nil:
		return c.Bsval.Bsval[:1] + "'" + strings.ReplaceAll(c.Bsval.Bsval[1:], "'", "''") + "'"
	case c.Ival != nil:
		return "(" + strconv.Itoa(c.Ival.Ival) + ")"
	case c.Fval != nil:
		return "(" + c.Fval.Fval + ")"
	case c.Boolval != nil:
		return strconv.FormatBool(c.Boolval.Boolval)
	}
	return "NULL"
}

func (w *writer) form(name string, n *form, s *scope) value {
	args := w.exprs(n.Args, s)
	return value{sql: at(n.Location) + name + "(" + list(sqlOf(args)) + ")", name: name, size: largest(args)}
}

// clockTypes has the type of each keyword that tells the time.
var clockTypes = map[string]string{
	"current_date": "date", "current_time": "timetz", "current_timestamp": "timestamptz", "localtime": "time", "localtimestamp": "timestamp",
}

// present is the query's moment. A call that is held keeps its own, so PostgreSQL's clock is not asked.
var present = "CAST('" + note(nowNote, "") + "' AS pg_catalog.timestamptz)"

func (w *writer) keyword(n *keyword) value {
	name, precise := strings.CutSuffix(strings.ToLower(strings.TrimPrefix(n.Op, "SVFOP_")), "_n")
	as := clockTypes[name]
	if as == "" {
		w.refuse(n.Location, "%s is not allowed; a column or table of that name needs double quotes", name)
	}
	if precise {
		as += "(" + strconv.Itoa(n.Typmod) + ")"
	}
	return value{sql: at(n.Location) + "CAST(" + present + " AS pg_catalog." + as + ")", name: name}
}

func (w *writer) cases(n *caseExpr, s *scope) value {
	v := value{sql: at(n.Location) + "CASE", name: "case", weak: true}
	if n.Arg != nil {
		v.sql += " " + w.expr(n.Arg, s).sql
	}
	for _, arm := range n.Args {
		test, result := w.expr(arm.When.Expr, s), w.expr(arm.When.Result, s)
		v.sql, v.size = v.sql+" "+at(arm.When.Location)+"WHEN "+test.sql+" THEN "+result.sql, max(v.size, result.size)
	}
	if n.Defresult != nil {
		otherwise := w.expr(n.Defresult, s)
		v.sql, v.size = v.sql+" ELSE "+otherwise.sql, max(v.size, otherwise.size)
		if otherwise.name != "" && !otherwise.weak {
			v.name, v.weak = otherwise.name, false
		}
	}
	v.sql += " END"
	return v
}

func (w *writer) cast(n *cast, s *scope) value {
	arg := w.expr(n.Arg, s)
	v := value{sql: at(cmp.Or(max(n.Location, 0), n.TypeName.Location)) + "CAST(" + arg.sql + " AS " + w.typeName(n.TypeName) + ")", name: arg.name, size: arg.size}
	if arg.name == "" || arg.weak {
		v.name, v.weak = n.TypeName.Names[len(n.TypeName.Names)-1].String.Sval, true
	}
	return v
}

func (w *writer) typeName(n *typeName) string {
	name := w.builtin("type", n.Names, n.Location)
	if _, allowed := types[name]; !allowed {
		w.refuse(n.Location, "the type %s is not allowed", quote(name))
	}
	sql := at(n.Location) + "pg_catalog." + quote(name)
	if len(n.Typmods) > 0 {
		sql += "(" + list(lists.Map(n.Typmods, func(modifier *node) string {
			number, written := modifier.integer()
			if !written || number > maxPadding && slices.Contains(padded, name) {
				w.refuse(n.Location, "the length of %s must be a number, and at most %d if it pads", name, maxPadding)
			}
			return strconv.Itoa(number)
		})) + ")"
	}
	if len(n.ArrayBounds) > 0 {
		sql += "[]"
	}
	return sql
}

// builtin returns a name that has no schema, or PostgreSQL's own.
func (w *writer) builtin(kind string, name []*node, location int) string {
	parts := words(name)
	if len(parts) > 2 || len(parts) == 2 && parts[0] != "pg_catalog" {
		w.refuse(location, "the %s %s is not allowed: name no schema", kind, strings.Join(parts, "."))
	}
	return parts[len(parts)-1]
}

func (w *writer) indirection(n *indirection, s *scope) value {
	var v value
	steps := n.Indirection
	if steps[0].Subscript != nil {
		v = w.expr(n.Arg, s)
		v.sql = "(" + v.sql + ")"
	} else if v = w.record(n.Arg, s); steps[0].String != nil {
		field := w.columnOf(item{name: v.name, columns: v.fields}, steps[0].String.Sval, nowhere)
		v, steps = value{sql: "(" + v.sql + ")." + quote(field.name), name: field.name, size: field.size}, steps[1:]
	}
	bound := func(n *node) string {
		if n == nil {
			return ""
		}
		return w.expr(n, s).sql
	}
	for _, step := range steps {
		switch {
		case step.Subscript == nil:
			w.refuse(nowhere, fieldRefusal)
		case step.Subscript.Slice:
			v.sql += "[" + bound(step.Subscript.Lidx) + " : " + bound(step.Subscript.Uidx) + "]"
		default:
			v.sql += "[" + bound(step.Subscript.Uidx) + "]"
		}
	}
	return value{sql: "(" + v.sql + ")", name: v.name, weak: v.weak, size: v.size}
}

const fieldRefusal = "a field, as in (x).name, is allowed only of a table's row or of a function that returns rows"

// record writes an expression whose fields are known. Of any other, PostgreSQL may take (x).f for a call of f.
func (w *writer) record(n *node, s *scope) value {
	v := w.expr(n, s)
	if v.fields == nil {
		w.refuse(nowhere, fieldRefusal)
	}
	return v
}

func (w *writer) sublink(n *sublink, s *scope) value {
	inner := s
	if n.SubLinkType == "EXISTS_SUBLINK" {
		inner = &scope{outer: s, joinable: true}
	}
	rows := w.query(n.Subselect.Select, inner, nil)
	sql, here := "("+rows.sql+")", at(n.Location)
	switch n.SubLinkType {
	case "EXISTS_SUBLINK":
		return value{sql: "(" + here + "EXISTS " + sql + ")", name: "exists"}
	case "ANY_SUBLINK", "ALL_SUBLINK":
		operator := "="
		if n.OperName != nil {
			operator = w.operator(n.OperName, n.Location)
		}
		return value{sql: "(" + w.leftOf(operator, n.Testexpr, s).sql + " " + here + operatorSQL(operator) + " " + strings.TrimSuffix(n.SubLinkType, "_SUBLINK") + " " + sql + ")"}
	case "ARRAY_SUBLINK":
		return value{sql: here + "ARRAY(SELECT * FROM " + sql + " r WHERE " + meter("r.*") + ")", name: "array", size: collectedSize}
	}
	v := value{sql: here + sql}
	for _, c := range rows.columns {
		v.name, v.size = cmp.Or(v.name, c.name), max(v.size, c.size)
	}
	return v
}
