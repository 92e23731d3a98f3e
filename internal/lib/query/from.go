package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// from writes one entry of a FROM. before are the entries to its left, which it may use if it is lateral.
func (w *writer) from(n *node, outer *scope, before relation) relation {
	defer w.enter()()
	switch {
	case n.Table != nil:
		return w.table(n.Table, outer)
	case n.Join != nil:
		return w.join(n.Join, outer, before)
	case n.Functions != nil:
		return w.functions(n.Functions, outer.inside(before))
	}
	lateral := ""
	if n.Subquery.Lateral {
		lateral, outer = "LATERAL ", outer.inside(before)
	}
	rows := w.query(n.Subquery.Subquery.Select, outer, nil)
	if n.Subquery.Alias == nil {
		return relation{sql: lateral + "(" + rows.sql + ")", columns: detached(rows.columns)}
	}
	return w.called(lateral+"("+rows.sql+")", rows.columns, *n.Subquery.Alias)
}

// called gives some rows a name, and their first columns new ones.
func (w *writer) called(sql string, columns []column, as alias) relation {
	columns = w.renamed(columns, as)
	return relation{sql: sql + " " + as.sql(), columns: columns, items: []item{{name: as.Aliasname, columns: columns}}}
}

func (w *writer) renamed(columns []column, as alias) []column {
	if len(as.Colnames) > len(columns) {
		w.refuse(nowhere, "table %s has %d columns available but %d columns specified", quote(as.Aliasname), len(columns), len(as.Colnames))
	}
	columns = detached(columns)
	for i, name := range words(as.Colnames) {
		columns[i].name = name
	}
	return columns
}

func (a alias) sql() string {
	if len(a.Colnames) == 0 {
		return quote(a.Aliasname)
	}
	return quote(a.Aliasname) + " (" + list(lists.Map(words(a.Colnames), quote)) + ")"
}

func (w *writer) table(n *rangeVar, s *scope) relation {
	switch {
	case n.Schemaname != "":
		w.refuse(n.Location, "the schema %s is not allowed: name a table by itself", quote(n.Schemaname))
	case !n.Inh:
		w.refuse(n.Location, "ONLY is not allowed")
	}
	as := *cmp.Or(n.Alias, &alias{Aliasname: n.Relname})
	if with := s.withItem(n.Relname); with != nil {
		return w.called(w.readWith(with, n.Location), with.columns, as)
	}
	table := w.schema.Table(n.Relname, w.mentions)
	if table == nil {
		w.refuse(n.Location, "relation %s does not exist%s", quote(n.Relname), fault.Hint(n.Relname, w.schema.Names()))
	}
	if !slices.Contains(w.Tables, table) {
		w.Tables = append(w.Tables, table)
	}
	w.spend(len(table.Columns))
	u := &use{table: table, name: as.Aliasname}
	w.uses = append(w.uses, u)
	columns := lists.Map(table.Columns, func(c *Column) column { return column{name: c.Name, size: cellSize, stored: c} })
	r := w.called(at(n.Location)+note(tableNote, strconv.Itoa(len(w.uses)-1)), columns, as)
	if len(as.Colnames) > 0 {
		w.read(columns...) // they go by their places
	} else {
		for i := range r.columns {
			r.columns[i].use = u
		}
		r.items[0].use, r.uses = u, []*use{u}
	}
	return r
}

func (w *writer) join(n *joinExpr, outer *scope, before relation) relation {
	left := w.from(n.Larg, outer, before)
	right := w.from(n.Rarg, outer, before.beside(left))
	kind := spoken(n.Jointype, "JOIN_")
	keepsLeft, keepsRight := kind == "LEFT" || kind == "FULL", kind == "RIGHT" || kind == "FULL"
	r := left.beside(right)

	shared := words(n.UsingClause)
	if n.IsNatural {
		w.Natural = true
		shared = namesOf(slices.DeleteFunc(slices.Clone(left.columns), func(c column) bool {
			others := named(right.columns, c.name)
			return others == nil || c.stored != nil && c.stored.Apart && others[0].stored != nil && others[0].stored.Apart
		}))
	}
	on := " ON TRUE"
	switch {
	case len(shared) > 0:
		on, r.columns = " USING ("+list(lists.Map(shared, quote))+")", w.merged(shared, left, right, kind)
	case n.Quals != nil:
		// A side whose rows are all kept is not filtered by the condition.
		filtered := slices.DeleteFunc(slices.Clone(r.uses), func(u *use) bool {
			return keepsLeft && slices.Contains(left.uses, u) || keepsRight && slices.Contains(right.uses, u)
		})
		on = " ON " + w.condition(n.Quals, outer.inside(r), filtered)
	}
	if n.UsingAlias != nil {
		on += " AS " + quote(n.UsingAlias.Aliasname)
		r.items = append(r.items, item{name: n.UsingAlias.Aliasname, columns: detached(r.columns[:len(shared)])})
	}
	for _, u := range r.uses {
		u.padded = u.padded || keepsLeft && slices.Contains(right.uses, u) || keepsRight && slices.Contains(left.uses, u)
	}
	r.sql = "(" + left.sql + " " + kind + " JOIN " + right.sql + on + ")"
	if n.Alias != nil {
		return w.called(r.sql, r.columns, *n.Alias)
	}
	return r
}

// merged returns the columns of a join on shared names: those first, once each, and then the rest of both sides.
func (w *writer) merged(shared []string, left, right relation, kind string) (columns []column) {
	for _, name := range shared {
		one := func(side relation, which string) column {
			found := named(side.columns, name)
			if len(found) == 0 {
				w.refuse(nowhere, "column %s specified in USING clause does not exist in %s table%s", quote(name), which, fault.Hint(name, namesOf(side.columns)))
			}
			return found[0] // PostgreSQL refuses a second
		}
		a, b := one(left, "left"), one(right, "right")
		w.read(a, b)
		if kind == "RIGHT" {
			a, b = b, a
		}
		alike := a.class() != "" && a.class() == b.class()
		if !alike || kind == "FULL" {
			a = column{name: name, size: max(a.size, b.size), cost: a.cost + b.cost}
		}
		columns, w.mayFail = append(columns, a), w.mayFail || !alike
	}
	return append(columns, slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(c column) bool { return slices.Contains(shared, c.name) })...)
}

// functions writes calls that stand in a FROM. All their columns are named outright, so none is left to PostgreSQL.
func (w *writer) functions(n *rangeFunction, s *scope) relation {
	w.mayFail = true
	var calls []string
	var columns []column
	as := cmp.Or(n.Alias, &alias{})
	name := as.Aliasname
	for _, entry := range n.Functions {
		c, defined := entry.List.Items[0].Call, n.Coldeflist
		if c == nil {
			w.refuse(nowhere, "only a table, a subquery or a function's call is allowed in FROM")
		}
		if own := entry.List.Items[1].List; own != nil {
			defined = own.Items
		}
		each := unnested(c)
		for _, c := range each {
			v := w.call(c, s)
			names, sql := outputsOf(v.name), v.sql
			switch {
			case len(defined) > 0:
				names = lists.Map(defined, func(n *node) string { return n.ColumnDef.Colname })
				sql += " AS (" + list(lists.Map(defined, func(n *node) string { return quote(n.ColumnDef.Colname) + " " + w.typeName(n.ColumnDef.TypeName) })) + ")"
			case names == nil && len(n.Functions) == 1 && len(each) == 1:
				names = []string{cmp.Or(as.Aliasname, v.name)}
			case names == nil:
				names = []string{v.name}
			}
			calls, name = append(calls, sql), cmp.Or(name, v.name)
			for _, output := range names {
				columns = append(columns, column{name: output, size: v.size})
			}
		}
	}
	sql := "ROWS FROM (" + list(calls) + ")"
	if n.Ordinality {
		sql, columns = sql+" WITH ORDINALITY", append(columns, column{name: "ordinality", size: cellSize})
	}
	columns = w.renamed(columns, *as)
	sql += " " + quote(name) + " (" + list(lists.Map(namesOf(columns), quote)) + ")"
	return relation{sql: sql, columns: columns, items: []item{{name: name, columns: columns}}}
}

// unnested splits unnest(a, b), which only a FROM takes, into a call for each array.
func unnested(c *call) []*call {
	if strings.Join(words(c.Funcname), ".") != "unnest" || len(c.Args) < 2 {
		return []*call{c}
	}
	return lists.Map(c.Args, func(array *node) *call {
		one := *c
		one.Args = []*node{array}
		return &one
	})
}
