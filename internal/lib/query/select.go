package query

import (
	"cmp"
	"slices"
	"strconv"

	"remit/internal/platform/lists"
)

// query writes a SELECT, a VALUES or a set operation. defines is the WITH query whose body it is, if any.
func (w *writer) query(stmt *selectStmt, outer *scope, defines *withItem) relation {
	defer w.enter()()
	defer func(sets int) { w.sets = sets }(w.sets)
	with, s := w.with(stmt, outer)
	var r relation
	switch {
	case stmt.Larg != nil:
		r = w.setOperation(stmt, s, defines)
		r.sql += w.ending(stmt, s.inside(relation{columns: r.columns}), r.columns)
	case stmt.ValuesLists != nil:
		r = w.values(stmt.ValuesLists, s)
		r.sql += w.ending(stmt, s.inside(relation{columns: r.columns}), r.columns)
	default:
		r = w.plain(stmt, s)
	}
	r.sql = with + r.sql
	return r
}

func (w *writer) setOperation(stmt *selectStmt, s *scope, defines *withItem) relation {
	left := w.query(stmt.Larg, s, nil)
	var right relation
	if defines != nil {
		right = w.recursion(stmt.Rarg, s, defines, left)
	} else {
		right = w.query(stmt.Rarg, s, nil)
	}
	operator := spoken(stmt.Op, "SETOP_")
	if stmt.All {
		operator += " ALL"
	}
	r := relation{sql: "(" + left.sql + ") " + operator + " (" + right.sql + ")"}
	for i, c := range left.columns {
		if i < len(right.columns) { // PostgreSQL refuses sides that differ
			c.size, c.cost = max(c.size, right.columns[i].size), c.cost+right.columns[i].cost
		}
		r.columns = append(r.columns, column{name: c.name, size: c.size, cost: c.cost})
	}
	return r
}

func (w *writer) values(rows []*node, s *scope) (r relation) {
	r.sql = "VALUES " + list(lists.Map(rows, func(row *node) string {
		sql, columns := w.outputs(lists.Map(row.List.Items, func(n *node) *node { return &node{Target: &target{Val: n}} }), s, false)
		for i, c := range columns {
			if i == len(r.columns) {
				r.columns = append(r.columns, column{name: "column" + strconv.Itoa(i+1)})
			}
			r.columns[i].size, r.columns[i].cost = max(r.columns[i].size, c.size), max(r.columns[i].cost, c.cost)
		}
		return "(" + list(sql) + ")"
	}))
	return r
}

func (w *writer) plain(stmt *selectStmt, outer *scope) relation {
	var from relation
	var entries []string
	for _, n := range stmt.FromClause {
		entry := w.from(n, outer, from)
		from, entries = from.beside(entry), append(entries, entry.sql)
	}
	s := outer.inside(from)
	where := ""
	if stmt.WhereClause != nil {
		where = " WHERE " + w.condition(stmt.WhereClause, s, from.uses)
	}
	targets, columns := w.outputs(stmt.TargetList, s, true)
	head, tail := "SELECT ", ""
	if on := stmt.DistinctClause; len(on) == 1 && *on[0] == (node{}) {
		head += "DISTINCT "
	} else if len(on) > 0 {
		head += "DISTINCT ON (" + list(lists.Map(on, func(n *node) string { return w.sortKey(n, s, columns) })) + ") "
	}
	if stmt.HavingClause != nil {
		w.mayFail = true // PostgreSQL moves it to WHERE if it can
		tail += " HAVING " + w.expr(stmt.HavingClause, s).sql
	}
	tail += clause("WINDOW", lists.Map(stmt.WindowClause, func(n *node) string { return quote(n.Window.Name) + " AS " + w.window(n.Window, s) })...)
	tail += w.ending(stmt, s, columns)
	// The groups come last, since they depend on which columns the rest has read.
	return relation{sql: head + list(targets) + clause("FROM", entries...) + where + w.groupBy(stmt, s, columns) + tail, columns: columns}
}

// outputs writes a list of results. If labelled, each is given its name outright.
func (w *writer) outputs(targets []*node, s *scope, labelled bool) (sql []string, columns []column) {
	for _, n := range targets {
		before := w.cost
		if star, all := w.star(n.Target.Val, s); star != "" {
			sql, columns = append(sql, at(n.Target.Location)+star), append(columns, all...)
			continue
		}
		v := w.expr(n.Target.Val, s)
		c := column{name: cmp.Or(n.Target.Name, v.name, "?column?"), size: v.size, cost: w.cost - before}
		if v.column != nil {
			c.stored, c.use = v.column.stored, v.column.use
		}
		if labelled {
			v.sql += " AS " + quote(c.name)
		}
		sql, columns = append(sql, v.sql), append(columns, c)
	}
	return sql, columns
}

// star writes a result that stands for several columns, and returns nothing for any other.
func (w *writer) star(n *node, s *scope) (sql string, columns []column) {
	switch {
	case n.Column != nil && n.Column.Fields[0].Star != nil:
		sql, columns = "*", s.columns
	case n.Column != nil && n.Column.Fields[len(n.Column.Fields)-1].Star != nil:
		whole := w.resolve(n.Column, s)
		sql, columns = whole.sql, whole.row.columns
	case n.Indirection != nil && len(n.Indirection.Indirection) == 1 && n.Indirection.Indirection[0].Star != nil:
		before := w.cost
		v := w.record(n.Indirection.Arg, s)
		w.spend((w.cost - before) * len(v.fields))
		sql, columns = "("+v.sql+").*", v.fields
	}
	w.read(columns...)
	return sql, columns
}

// ending writes ORDER BY, OFFSET and LIMIT.
func (w *writer) ending(stmt *selectStmt, s *scope, outputs []column) string {
	sql := w.orderBy(stmt.SortClause, s, outputs)
	if stmt.LimitOffset != nil {
		sql += " OFFSET " + w.expr(stmt.LimitOffset, s).sql
	}
	switch {
	case stmt.LimitOption == "LIMIT_OPTION_WITH_TIES":
		sql += " FETCH FIRST (" + w.expr(stmt.LimitCount, s).sql + ") ROWS WITH TIES"
	case stmt.LimitCount != nil:
		sql += " LIMIT " + w.expr(stmt.LimitCount, s).sql
	}
	return sql
}

var sortWords = map[string]string{"SORTBY_DESC": " DESC", "SORTBY_NULLS_FIRST": " NULLS FIRST", "SORTBY_NULLS_LAST": " NULLS LAST"}

func (w *writer) orderBy(sorts []*node, s *scope, outputs []column) string {
	return clause("ORDER BY", lists.Map(sorts, func(n *node) string {
		return w.sortKey(n.Sort.Node, s, outputs) + sortWords[n.Sort.Direction] + sortWords[n.Sort.Nulls]
	})...)
}

// sortKey writes an expression in which the name of a result comes before that of a column.
func (w *writer) sortKey(n *node, s *scope, outputs []column) string {
	if name := n.bareName(); name != "" && named(outputs, name) != nil {
		return at(n.Column.Location) + quote(name)
	}
	return w.expr(n, s).sql
}

func (w *writer) groupBy(stmt *selectStmt, s *scope, outputs []column) string {
	g := grouping{writer: w, scope: s, outputs: outputs}
	groups := lists.Map(stmt.GroupClause, g.write)
	groups = append(groups, g.implied()...)
	if stmt.GroupDistinct {
		return clause("GROUP BY DISTINCT", groups...)
	}
	return clause("GROUP BY", groups...)
}

// grouping writes a GROUP BY.
type grouping struct {
	*writer
	scope   *scope
	outputs []column
	// by are the columns that it names as they stand, and inSets those that only some of its grouping sets have.
	by, inSets []column
}

var groupingWords = map[string]string{"GROUPING_SET_ROLLUP": "ROLLUP ", "GROUPING_SET_CUBE": "CUBE ", "GROUPING_SET_SETS": "GROUPING SETS "}

func (g *grouping) write(n *node) string {
	defer g.enter()()
	name := n.bareName()
	switch place, numbered := n.integer(); {
	case n.Grouping != nil:
		defer func(always int) { g.by, g.inSets = g.by[:always], append(g.inSets, g.by[always:]...) }(len(g.by))
		return at(n.Grouping.Location) + groupingWords[n.Grouping.Kind] + "(" + list(lists.Map(n.Grouping.Content, g.write)) + ")"
	case n.Row != nil && n.Row.RowFormat == implicitRow:
		return "(" + list(lists.Map(n.Row.Args, g.write)) + ")"
	case name != "" && named(g.scope.columns, name) == nil && named(g.outputs, name) != nil:
		g.by = append(g.by, named(g.outputs, name)...)
		return at(n.Column.Location) + quote(name)
	case numbered && place >= 1 && place <= len(g.outputs):
		g.by = append(g.by, g.outputs[place-1])
	}
	v := g.expr(n, g.scope)
	if v.column != nil {
		g.by = append(g.by, *v.column)
	}
	return v.sql
}

// implied lists the columns that follow from a grouped key. PostgreSQL lets a query use those of a real table, but
// here each table is a subquery, so they are grouped too. That changes no group.
func (g *grouping) implied() (groups []string) {
	for _, u := range g.scope.uses {
		among := func(columns []column, stored *Column) bool {
			return slices.ContainsFunc(columns, func(c column) bool { return c.use == u && c.stored == stored })
		}
		missing := func(key *Column) bool { return !among(g.by, key) }
		if !slices.ContainsFunc(u.table.Keys, func(key []*Column) bool { return !slices.ContainsFunc(key, missing) }) {
			continue
		}
		for _, c := range u.read {
			if missing(c) && !among(g.inSets, c) && !c.Ungroupable {
				groups = append(groups, quote(u.name)+"."+quote(c.Name))
			}
		}
		if u.readWhole {
			groups = append(groups, quote(u.name)+".*")
		}
	}
	return groups
}
