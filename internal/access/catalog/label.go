package catalog

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jinzhu/inflection"

	"remit/internal/platform/fault"
)

// LabelColumn picks, among columns, the one by which people would know a row. It is nil if none will do.
func LabelColumn(columns []*Column) *Column {
	text := func(c *Column) bool { return c.Type.Is().Prose }
	first := find(columns, func(c *Column) bool { return !c.Builtin() })
	firstWords := find(columns, func(c *Column) bool { return !c.Builtin() && !isCode(c) })
	for _, suits := range []func(*Column) bool{
		func(c *Column) bool {
			return text(c) && slices.Contains([]string{"name", "title", "subject"}, strings.ToLower(c.Name))
		},
		func(c *Column) bool {
			return text(c) && c == firstWords && strings.HasSuffix(strings.ToLower(c.Name), "name")
		},
		func(c *Column) bool { return c.Unique && c.Type.Is().Code },
		func(c *Column) bool { return c == first && isCode(c) },
		text,
	} {
		if column := find(columns, suits); column != nil {
			return column
		}
	}
	return nil
}

// isCode reports whether a column holds another system's identifier, such as order_id.
func isCode(c *Column) bool {
	return c.Type.Is().Code && (c.Name == "id" || strings.HasSuffix(c.Name, "_id"))
}

// Label names a row for people, using only the given columns. A row with no name goes by the end of its uid.
func Label(columns []*Column, row Row) string {
	if column := LabelColumn(columns); column != nil && row[column.ID] != nil && strings.TrimSpace(*row[column.ID]) != "" {
		return fault.Shorten(*row[column.ID], 80)
	}
	if uid := row[UIDColumn]; uid != nil {
		return "…" + (*uid)[len(*uid)-6:]
	}
	return ""
}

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
