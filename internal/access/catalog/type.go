package catalog

import (
	"cmp"
	"slices"
	"time"

	"remit/internal/access/expr"
)

// Type is a column's type. All that is particular to one is its Traits, in a file of its own.
type Type string

// types lists every type, in the order in which forms and messages offer them.
var types = []*Traits{&textType, &integerType, &decimalType, &booleanType, &dateType, &timestampType, &enumType, &jsonType, &referenceType, &uidType}

// Traits is how the values of one type are read, compared, stored and shown.
type Traits struct {
	name Type
	// builtin means that only Remit's own columns have the type.
	builtin bool

	// parse returns a value's canonical spelling, or else words for what was expected.
	parse func(c *Column, text string) (canonical, expected string)
	// Kind is how filters, scripts and spreadsheets treat a value.
	Kind expr.Kind
	// order, if set, says how the values of a column of the kind Text compare, where that is not as plain text.
	order func(*Column) *expr.Order

	// Schema is the type in JSON Schema, or empty for any JSON. It and Format also choose a form's input.
	Schema, Format string
	// note, if set, tells a caller how to write a value.
	note func(*Column) string

	// sql is the type in PostgreSQL.
	sql string
	// spell, if set, gives the SQL for a value's canonical text, where PostgreSQL would print another.
	spell func(value string) string
	// families are the types of PostgreSQL that an attached table shows as this one. See Attribute.Family.
	families []string
	// Uncast means that those compare with one another as they are, so that no cast need hide an index.
	Uncast bool

	// spelledAs lists the types of which each cell is a value as it stands, and widensTo those that hold it respelled.
	spelledAs, widensTo []Type
	// adopt, if set, respells a cell of another type for parse, and reports whether that loses nothing.
	adopt func(from Type, text string, zone *time.Location) (respelled string, whole bool)

	// Numeric values can be added up. Whole ones are integers. Fractional ones have several spellings: 1.5 is 1.50.
	Numeric, Whole, Fractional bool
	// Dated values lie on the calendar, and can be grouped by period.
	Dated bool
	// Ranged values have a least and a greatest.
	Ranged bool
	// Document values are JSON with parts of their own. They cannot be sorted, grouped, indexed or used as a key.
	Document bool
	// Link values are the uids of rows.
	Link bool
	// Prose is any text that people write, by which they may know a row.
	Prose bool
	// Code values may be another system's identifiers.
	Code bool
	// Searched values are looked through for a word.
	Searched bool
	// Tallied values repeat, so a summary gives the commonest.
	Tallied bool
	// Long values have no bound on their length, so they are clipped in lists and can be read in pieces.
	Long bool
	// Verbatim values may be blank, or begin or end with a space.
	Verbatim bool
}

// foreignType stands in for a type that is none of Remit's, such as that of an attached table's key.
var foreignType = Traits{parse: parseText, Kind: expr.Text, Schema: "string"}

// Is returns the type's traits, which must not be changed.
func (t Type) Is() *Traits {
	for _, traits := range types {
		if traits.name == t {
			return traits
		}
	}
	return &foreignType
}

// Types lists the types that a column may be given.
func Types() (names []Type) {
	for _, traits := range types {
		if !traits.builtin {
			names = append(names, traits.name)
		}
	}
	return names
}

// SQL is the type in PostgreSQL. One that is none of Remit's goes by its own name.
func (t Type) SQL() string { return cmp.Or(t.Is().sql, string(t)) }

// TextSQL is the SQL for a value's canonical text.
func (t Type) TextSQL(value string) string {
	if spell := t.Is().spell; spell != nil {
		return spell(value)
	}
	return value + "::text"
}

// SelectSQL is TextSQL for a query's result, where most types print as their canonical text and need no cast. A
// timestamp must then go through AppendPrintedTimestamp.
func (t Type) SelectSQL(value string) string {
	if t == TypeTimestamp {
		return value + "::timestamptz"
	} else if spell := t.Is().spell; spell != nil {
		return spell(value)
	}
	return value
}

// SpelledAs reports whether every cell of a type is, as it stands, the same value of another. A column that is retyped
// so keeps its id.
func (t Type) SpelledAs(other Type) bool { return slices.Contains(t.Is().spelledAs, other) }

// Fits reports whether another type holds every value of this one, so that a retype to it is lossless. Text holds
// anything. So does JSON, but for text, where 1 and "1" would become the same.
func (t Type) Fits(other Type) bool {
	return t.SpelledAs(other) || slices.Contains(t.Is().widensTo, other) || other == TypeText || other == TypeJSON && t != TypeText
}

// ShownAs is the type that the column, or each element of an array, has in Remit. It is empty if there is none.
func (a *Attribute) ShownAs() Type {
	for _, traits := range types {
		if slices.Contains(traits.families, a.Family) {
			return traits.name
		}
	}
	return ""
}

// Order is how a column's texts compare, or nil if it has none or they are plain.
func (c *Column) Order() *expr.Order {
	if order := c.Type.Is().order; order != nil {
		return order(c)
	}
	return nil
}

// Note tells a caller how to write a value of the column. It is empty where the schema says all.
func (c *Column) Note() string {
	if note := c.Type.Is().note; note != nil {
		return note(c)
	}
	return ""
}

// says makes a note that is the same for every column.
func says(note string) func(*Column) string { return func(*Column) string { return note } }
