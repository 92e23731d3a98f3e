package query

import (
	"slices"

	"remit/internal/platform/lists"
)

// withPrefix starts the name of each WITH query. Were one misread as out of scope, it would name no real table.
const withPrefix = "with:"

// withItem is a query in a WITH. It is written when it is first needed, since under RECURSIVE one may use a later one.
type withItem struct {
	*withQuery
	scope *scope

	sql     string
	columns []column
	cost    int
	// begun means that it is being written, or has been. recursed means that it was used meanwhile.
	begun, recursed bool
}

func (s *scope) withItem(name string) *withItem {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.with, func(item *withItem) bool { return item.Ctename == name }); i >= 0 {
			return s.with[i]
		}
	}
	return nil
}

// with writes a statement's WITH, and returns the scope of the rest.
func (w *writer) with(stmt *selectStmt, outer *scope) (string, *scope) {
	if stmt.WithClause == nil {
		return "", outer
	}
	all, keyword := &scope{outer: outer}, "WITH "
	if stmt.WithClause.Recursive {
		keyword = "WITH RECURSIVE "
	}
	for _, n := range stmt.WithClause.Ctes {
		item := &withItem{withQuery: n.With, scope: all}
		if !stmt.WithClause.Recursive {
			item.scope = &scope{with: slices.Clone(all.with), outer: outer}
		}
		all.with = append(all.with, item)
	}
	return keyword + list(lists.Map(all.with, w.define)) + " ", all
}

var materializing = map[string]string{"CTEMaterializeAlways": "MATERIALIZED ", "CTEMaterializeNever": "NOT MATERIALIZED "}

func (w *writer) define(item *withItem) string {
	if !item.begun {
		item.begun = true
		before := w.cost
		rows := w.query(item.Ctequery.Select, item.scope, item)
		item.columns, item.cost = w.renamed(rows.columns, item.alias()), w.cost-before
		item.sql = at(item.Location) + item.alias().sql() + " AS " + materializing[item.Ctematerialized] + "(" + rows.sql + ")"
	}
	return item.sql
}

func (item *withItem) alias() alias { return alias{withPrefix + item.Ctename, item.Aliascolnames} }

// readWith is the SQL for the rows of a WITH query.
func (w *writer) readWith(item *withItem, location int) string {
	name := at(location) + quote(withPrefix+item.Ctename)
	switch {
	case w.define(item) != "":
		if item.Ctematerialized == "CTEMaterializeNever" {
			w.spend(item.cost) // PostgreSQL plans it again for each use
		}
		return name
	case item.columns == nil:
		w.refuse(location, "recursive query %s must be a UNION whose first part does not use it", quote(item.Ctename))
	}
	item.recursed = true
	return "(SELECT * FROM " + name + " r WHERE " + meter("r.*") + ")"
}

// recursion writes the second part of a UNION, which may use the WITH query that it defines. A value may grow with each
// round, as a path does, but not double.
func (w *writer) recursion(stmt *selectStmt, s *scope, item *withItem, first relation) relation {
	item.columns = w.renamed(first.columns, item.alias())
	for {
		built := w.built
		next, settled := w.query(stmt, s, nil), true
		for i := range min(len(item.columns), len(next.columns)) {
			switch was, now := item.columns[i].size, next.columns[i].size; {
			case !item.recursed || now <= was:
			case was < growingSize:
				item.columns[i].size, settled = growingSize, false
			case now >= 2*was:
				w.refuse(item.Location, "the column %s of %s could double in size with each round, which is not allowed", quote(item.columns[i].name), quote(item.Ctename))
			}
		}
		if settled {
			return next
		}
		w.built = built
	}
}
