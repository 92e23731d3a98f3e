package query

import (
	"slices"
	"strings"

	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Names are resolved here, by PostgreSQL's rules, and not left to it: where t has no column f, it takes t.f for a call
// of the function f.

// column is a column of anything in a FROM, or of a SELECT's answer.
type column struct {
	name string
	// size and cost are as in bounds.go.
	size, cost int
	// stored is the table's column that it is, if any. use is also set while it still goes by that table's name.
	stored *Column
	use    *use
}

// item is a table, subquery, function or join that has a name.
type item struct {
	name    string
	columns []column
	use     *use
}

// relation is the SQL for some rows, with the names that it brings.
type relation struct {
	sql string
	// columns are what * stands for.
	columns []column
	items   []item
	// uses are the tables among its items.
	uses []*use
}

// beside returns the names of two relations together.
func (r relation) beside(other relation) relation {
	return relation{columns: slices.Concat(r.columns, other.columns), items: slices.Concat(r.items, other.items), uses: slices.Concat(r.uses, other.uses)}
}

// scope is the names that an expression can use.
type scope struct {
	relation
	with  []*withItem
	outer *scope
	// joinable means that what is inside is an EXISTS, which PostgreSQL may turn into a join.
	joinable bool
	// found counts the names that have been resolved at this level.
	found int
}

func (s *scope) inside(names relation) *scope { return &scope{relation: names, outer: s} }

func named(columns []column, name string) (found []column) {
	for _, c := range columns {
		if c.name == name {
			found = append(found, c)
		}
	}
	return found
}

func namesOf(columns []column) []string {
	return lists.Map(columns, func(c column) string { return c.name })
}

// detached returns columns as they are seen from outside the relation that has them.
func detached(columns []column) []column {
	return lists.Map(columns, func(c column) column {
		c.use = nil
		return c
	})
}

// reference is what a name stands for: a column, or else a whole row.
type reference struct {
	sql    string
	column *column
	row    item
}

// resolve finds what a column reference names.
func (w *writer) resolve(ref *columnRef, s *scope) reference {
	first, last := ref.Fields[0], ref.Fields[len(ref.Fields)-1]
	switch {
	case len(ref.Fields) > 2:
		w.refuse(ref.Location, "a name of more than two parts is not allowed: name no schema")
	case first.Star != nil:
		w.refuse(ref.Location, "* is not allowed here")
	case len(ref.Fields) == 1:
		return w.resolveBare(first.String.Sval, ref.Location, s)
	}
	name := first.String.Sval
	row, found := s.item(name)
	if !found {
		w.refuse(ref.Location, "missing FROM-clause entry for table %s%s", quote(name), fault.Hint(name, s.names(func(s *scope) []string {
			return lists.Map(s.items, func(i item) string { return i.name })
		})))
	}
	if last.Star != nil {
		return reference{sql: quote(name) + ".*", row: row}
	}
	return reference{sql: quote(name) + "." + quote(last.String.Sval), column: w.columnOf(row, last.String.Sval, ref.Location)}
}

func (w *writer) resolveBare(name string, location int, s *scope) reference {
	for level := s; level != nil; level = level.outer {
		if found := named(level.columns, name); len(found) > 0 {
			level.found++
			return reference{sql: quote(name), column: w.only(found, location)}
		}
	}
	row, found := s.item(name)
	if !found {
		w.refuseColumn(quote(name), name, s.names(func(s *scope) []string { return namesOf(s.columns) }), location)
	}
	return reference{sql: quote(name), row: row}
}

func (w *writer) columnOf(row item, name string, location int) *column {
	found := named(row.columns, name)
	if len(found) == 0 {
		w.refuseColumn(row.name+"."+name, name, namesOf(row.columns), location)
	}
	return w.only(found, location)
}

func (w *writer) only(found []column, location int) *column {
	if len(found) > 1 {
		w.refuse(location, "column reference %s is ambiguous", quote(found[0].name))
	}
	return &found[0]
}

var systemColumns = []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}

func (w *writer) refuseColumn(shown, name string, visible []string, location int) {
	if slices.Contains(systemColumns, name) {
		w.refuse(location, "the system column %s is not allowed", name)
	}
	if i := slices.IndexFunc(visible, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		w.refuse(location, "column %s does not exist; did you mean %s, in double quotes?", shown, quote(visible[i]))
	}
	w.refuse(location, "column %s does not exist%s", shown, fault.Hint(name, visible))
}

func (s *scope) item(name string) (item, bool) {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.items, func(i item) bool { return i.name == name }); i >= 0 {
			s.found++
			return s.items[i], true
		}
	}
	return item{}, false
}

// names gathers names from each level of the scope, for a hint.
func (s *scope) names(of func(*scope) []string) (names []string) {
	for ; s != nil; s = s.outer {
		for _, name := range of(s) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// read notes that the query uses some columns, and returns their size together.
func (w *writer) read(columns ...column) (size int) {
	for _, c := range columns {
		if c.stored != nil {
			w.Used[c.stored] = true
		}
		if c.use != nil && !slices.Contains(c.use.read, c.stored) {
			c.use.read = append(c.use.read, c.stored)
		}
		w.spend(c.cost)
		size += c.size
	}
	return size
}
