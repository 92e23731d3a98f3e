// Package query checks a caller's SELECT, and writes it anew over the tables that the caller may see.
//
// None of the caller's text reaches PostgreSQL. A writer walks the parse tree, resolves every name itself, and prints
// what it allows, with each name quoted and each operation in parentheses. What it does not know, it refuses.
package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"remit/internal/platform/fault"
)

// argument is what refusals call the query.
const argument = "sql"

// Schema is the tables that a query may read.
type Schema interface {
	// Table returns the same table for a name each time, or nil.
	Table(name string) *Table
	Names() []string
}

// Table is a table with only its visible columns.
type Table struct {
	Name    string
	Columns []*Column
	// Keys are sets of columns that each tell all rows apart.
	Keys [][]*Column
	// Limited means that some rows are hidden. Joined means that a join hides them, which may come after a sort's expressions.
	Limited, Joined bool
}

// Column is a column of a Table.
type Column struct {
	Name string
	// Class is shared by columns that compare with one another, and with constants, and never fail. It may be empty.
	Class Class
	// Ungroupable values have no equality.
	Ungroupable bool
	// OwnOrder means that its type is an extension's, which has its own comparisons, min and max.
	OwnOrder bool
}

// Output is a column of a query's answer.
type Output struct {
	Name string
	// From is set if it is a table's column as it stands.
	From *Column
}

// Query is a checked SELECT.
type Query struct {
	Outputs []Output
	// Tables are those that it reads, and Used the columns that it may.
	Tables []*Table
	Used   map[*Column]bool

	source, draft string
	uses          []*use
	fenced        bool
}

// Check resolves a tree against a schema. Its refusal gives a position.
func Check(tree *Tree, schema Schema) (q *Query, err error) {
	w := &writer{schema: schema, Query: &Query{source: tree.sql, Used: map[*Column]bool{}}}
	defer func() {
		if cause := recover(); cause != nil {
			refused, is := cause.(*fault.Error)
			if !is {
				panic(cause)
			}
			q, err = nil, refused
		}
	}()
	answer := w.query(tree.root, &scope{}, nil)
	w.draft = answer.sql
	w.fenced = slices.ContainsFunc(w.Tables, func(t *Table) bool { return t.Joined || t.Limited && w.mayFail })
	w.Outputs = mapped(answer.columns, func(c column) Output { return Output{c.name, c.stored} })
	return w.Query, nil
}

// writer prints a tree. It refuses by a panic, which Check recovers.
type writer struct {
	*Query
	schema Schema
	// depth, cost and built are held to the limits in bounds.go.
	depth, cost, built int
	// selects counts the SELECTs so far, and sets the calls in the current one that return rows.
	selects, sets int
	// mayFail means that the query has a condition which could fail on some row. See fence.go.
	mayFail bool
}

// refuse ends the check. location is a byte's offset in the query, or negative.
func (w *writer) refuse(location int, format string, args ...any) {
	panic(refusal(fmt.Sprintf(format, args...), positionIn(w.source, location)))
}

// refusal is an error about the query. position counts characters from 1, and is 0 if there is none.
func refusal(message string, position int) *fault.Error {
	if message = fault.Shorten(message, 1000); position > 0 {
		message += fmt.Sprintf(" (at position %d)", position)
	}
	return fault.Field(argument, "%s", message)
}

func positionIn(sql string, location int) int {
	if location < 0 || location > len(sql) {
		return 0
	}
	return utf8.RuneCountInString(sql[:location]) + 1
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func list(items []string) string { return strings.Join(items, ", ") }

// clause is a keyword and its items, or nothing if there are none.
func clause(keyword string, items ...string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + list(items)
}
