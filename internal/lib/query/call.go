package query

import (
	"slices"
	"strings"

	"remit/internal/platform/lists"
)

func (w *writer) call(n *call, s *scope) value {
	name := w.builtin("function", n.Funcname, n.Location)
	size, allowed := functions[name]
	if !allowed {
		w.refuse(n.Location, "the function %s is not allowed", name)
	}
	switch {
	case slices.Contains(returnRows, name):
		w.sets++
	case name == "random" || name == "clock_timestamp":
		w.chances++
	case slices.Contains([]string{"now", "transaction_timestamp", "statement_timestamp"}, name) && n.Args == nil && n.Over == nil:
		return value{sql: at(n.Location) + present, name: name, size: cellSize}
	}
	before := w.cost
	c := checkedCall{writer: w, call: n, name: name}
	var written []string
	for _, arg := range n.Args {
		label := ""
		if arg.Named != nil && name == "make_interval" {
			label, arg = quote(arg.Named.Name)+" => ", arg.Named.Arg
		}
		c.args = append(c.args, w.expr(arg, s))
		written = append(written, label+c.args[len(c.args)-1].sql)
	}
	filter := ""
	if n.Filter != nil {
		filter = w.expr(n.Filter, s).sql
	}
	if slices.Contains(collectors, name) && len(c.args) > 0 {
		w.spend(w.cost - before)
		if counted := meter(sqlOf(c.args)...); filter == "" {
			filter = counted
		} else {
			filter = "CASE WHEN " + filter + " THEN " + counted + " END"
		}
	}

	inside, order, after := list(written), w.orderBy(n.Order, s, nil), ""
	switch {
	case n.Star:
		inside = "*"
	case n.Distinct:
		inside = "DISTINCT " + inside
	}
	if n.WithinGroup {
		order, after = "", " WITHIN GROUP ("+order+")"
	}
	if filter != "" {
		after += " FILTER (WHERE " + filter + ")"
	}
	if n.Over != nil && n.Over.Name != "" {
		after += " OVER " + at(n.Over.Location) + quote(n.Over.Name)
	} else if n.Over != nil {
		after += " OVER " + w.window(n.Over, s)
	}
	v := value{sql: at(n.Location) + "pg_catalog." + quote(name) + "(" + inside + order + ")" + after, name: name, size: max(size(c), cellSize)}
	if (name == "min" || name == "max") && len(c.args) == 1 && c.args[0].column.hasOwnOrder() {
		v.sql = strings.Replace(v.sql, "pg_catalog.", "", 1)
	}
	if outputs := outputsOf(name); len(outputs) > 1 {
		v.fields = lists.Map(outputs, func(output string) column { return column{name: output, size: v.size} })
	}
	return v
}

// outputsOf lists the columns of a function that names its own.
func outputsOf(function string) []string {
	switch strings.TrimSuffix(strings.Replace(function, "jsonb_", "json_", 1), "_text") {
	case "json_each":
		return []string{"key", "value"}
	case "json_array_elements":
		return []string{"value"}
	}
	return nil
}

func (c *column) hasOwnOrder() bool { return c != nil && c.stored != nil && c.stored.OwnOrder }
