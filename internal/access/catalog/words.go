package catalog

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jinzhu/inflection"
)

// Words writes a name for people: "Due date" for due_date.
func Words(name string) string { return Capital(strings.NewReplacer("_", " ", ".", " ").Replace(name)) }

// Capital starts a phrase with a capital letter.
func Capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// Count writes a number of things: "1 row", "3 rows".
func Count(n int, thing string) string {
	if n != 1 {
		thing = inflection.Plural(thing)
	}
	return strconv.Itoa(n) + " " + thing
}
