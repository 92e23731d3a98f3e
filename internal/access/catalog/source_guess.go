package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// OnlyDatabase returns the source that holds all of some tables, if one does.
func OnlyDatabase(tables []*Table) string {
	if databases := Databases(tables); len(databases) == 1 {
		return databases[0]
	}
	return ""
}

// DatabaseNamedIn guesses the source in which a query or a script works, by the tables whose names are words of it. That
// decides where a call waits and starts, never what it may do.
func (a *App) DatabaseNamedIn(text string) string {
	if databases := Databases(a.Tables); len(databases) < 2 {
		return cmp.Or(databases...)
	}
	named := map[*Table]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		named[a.Table(word)] = true
	}
	return OnlyDatabase(slices.DeleteFunc(slices.Clone(a.Tables), func(t *Table) bool { return !named[t] }))
}
