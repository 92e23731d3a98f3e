package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

// destination finds the table's column for one of the sheet's, or nil.
func (m *mapping) destination(index int, from *sheet.Column) (*catalog.Column, error) {
	switch name := m.override(from).Name; {
	case m.Create:
		return m.table.Column(m.newName(from)), nil
	case name != "":
		return m.called(name), nil
	case m.sheet.HeaderLine == 0:
		return m.atPlace(index, from)
	case m.key != nil && m.key.ID == catalog.UIDColumn && fold(from.Header) == "uid":
		return m.key, nil
	case from.Style.Exported && builtin(m.table, from.Header):
		return nil, nil
	}
	// A header that comes twice means the second column the second time.
	earlier := len(slices.DeleteFunc(slices.Clone(m.sheet.Columns[:index]), func(c *sheet.Column) bool { return c.Header != from.Header }))
	if column := m.table.Column(from.Header); column != nil && earlier == 0 {
		return column, nil
	}
	namesake, known := m.called(from.Name), headed(m.table.Columns, from.Header)
	switch {
	case earlier < len(known) && (namesake == nil || header(namesake) != "" || m.rival(from) != nil):
		return known[earlier], nil
	case namesake == nil || !mayBe(namesake, from.Header):
		return nil, nil
	}
	if rival := m.rival(from); rival != nil {
		return nil, m.refuse(from, fmt.Sprintf("cannot be told from column %s by its name; head each with the name of its column in %s", fault.Quote(rival.Header), m.Table))
	}
	return namesake, nil
}

// called finds the column of a name, or the reference that vendor, vendor_id or vendor_name fills.
func (m *mapping) called(name string) *catalog.Column {
	if column := named(m.table.Columns, name); column != nil {
		return column
	}
	for _, column := range m.table.Columns {
		for _, suffix := range []string{"", "_id", "_name"} {
			if column.Type == catalog.TypeReference && fold(column.Thing()+suffix) == fold(name) {
				return column
			}
		}
	}
	return nil
}

// atPlace finds the column for a file with no header: the one that such a file made, else the one in that place.
func (m *mapping) atPlace(index int, from *sheet.Column) (*catalog.Column, error) {
	if slices.ContainsFunc(m.sheet.Columns, func(c *sheet.Column) bool { return m.table.Column(c.Name) != nil }) {
		return m.table.Column(from.Name), nil
	}
	if len(m.sheet.Columns) != len(m.table.Columns) {
		return nil, fault.New(fault.Invalid, "A file with no header must have the columns of %s in their order (%s), and this one has %s.",
			m.Table, strings.Join(catalog.Names(m.table.Columns), ", "), catalog.Count(len(m.sheet.Columns), "column"))
	}
	return m.table.Columns[index], nil
}

// rival returns another of the sheet's columns whose header gives the same name, as "Price $" and "Price €" do.
func (m *mapping) rival(from *sheet.Column) *sheet.Column {
	name := sheet.Name(from.Header, "column")
	for _, other := range m.sheet.Columns {
		if name != "" && other.Header != from.Header && !m.override(other).Skip && sheet.Name(other.Header, "column") == name {
			return other
		}
	}
	return nil
}

func builtin(table *catalog.Table, name string) bool {
	column := named(table.AllColumns(), name)
	return column != nil && column.Builtin()
}

// spelledOut reports whether a header is one of which a name keeps only the sound, or nothing.
func spelledOut(header string) bool {
	return sheet.Foreign(header) || header != "" && sheet.Name(header, "column") == ""
}

// header is what a file called a column. An app file carries it only as the description.
func header(column *catalog.Column) string {
	if column.Header == "" && spelledOut(column.Description) {
		return column.Description
	}
	return column.Header
}

// headed finds the columns that were made from a header, in any case.
func headed(columns []*catalog.Column, text string) (found []*catalog.Column) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, column := range columns {
			if text != "" && same(header(column), text) {
				found = append(found, column)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// mayBe reports whether a header may mean the column of its name. Two words may sound alike, and a name such as
// column_2 says only where a column stood.
func mayBe(column *catalog.Column, text string) bool {
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.L, unicode.M, unicode.N) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	if sheet.Name(text, "column") == "" {
		return cmp.Or(text, header(column)) == ""
	}
	return !sheet.Foreign(text) || !sheet.Foreign(column.Header) || letters(text) == letters(column.Header)
}
