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
	// Table returns the same table for a name each time, or nil. It may have some columns only if they are mentioned.
	Table(name string, mentions Mentions) *Table
	Names() []string
}

// Mentions is the names that a query has, but for those of tables and results.
type Mentions map[string]bool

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
	// Vast numbers can overflow when they are compared with a float.
	Vast bool
	// Apart means that no other table has its values, so that a natural join passes over it.
	Apart bool
}

// Query is a checked SELECT.
type Query struct {
	// Outputs name the columns of its answer.
	Outputs []string
	// Tables are those that it reads, and Used the columns that it may.
	Tables []*Table
	Used   map[*Column]bool
	// Natural means that it has such a join, whose meaning rests on which columns its tables have.
	Natural bool

	source, draft string
	uses          []*use
	fenced        bool
}

// Check resolves a tree against a schema. Its refusal gives a position.
func Check(tree *Tree, schema Schema) (q *Query, err error) {
	w := &writer{schema: schema, mentions: tree.mentions, Query: &Query{source: tree.sql, Used: map[*Column]bool{}}}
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
	w.Outputs = namesOf(answer.columns)
	return w.Query, nil
}

// writer prints a tree. It refuses by a panic, which Check recovers.
type writer struct {
	*Query
	schema   Schema
	mentions Mentions
	// depth, cost and built are held to the limits in bounds.go.
	depth, cost, built int
	// sets counts the calls in the current SELECT that return rows, and chances those anywhere that differ each time.
	sets, chances int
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
