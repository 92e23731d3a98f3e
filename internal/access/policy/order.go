package policy

import (
	"remit/internal/access/catalog"
	"remit/internal/access/expr"
)

// castTypes are the families of PostgreSQL types that compare as themselves once their text is cast back.
var castTypes = map[string]expr.TextType{
	"interval": expr.Interval, "time": expr.Clock, "timetz": expr.ZoneClock, "inet": expr.Network, "cidr": expr.Network,
	"macaddr": expr.Hardware, "macaddr8": expr.Hardware, "uuid": expr.UUID, "range": expr.Range,
}

// OrderOf is how a column's texts compare, or nil if it has none or they are plain.
func OrderOf(column *catalog.Column) *expr.Order {
	if column.Type == catalog.TypeEnum {
		return &expr.Order{Type: expr.Declared, Values: column.Values}
	}
	if column.Type != catalog.TypeText || column.Stored == nil {
		return nil
	}
	switch text := column.Stored.Text; {
	case castTypes[text.Family] != "":
		return &expr.Order{Type: castTypes[text.Family], Cast: text.Base}
	case text.Family == "citext":
		return &expr.Order{Type: expr.Caseless}
	case text.Family == "ltree":
		return &expr.Order{Type: expr.Labels}
	case text.Collation != "":
		return &expr.Order{Type: expr.Collated, Collation: text.Collation, Loose: text.Nondeterministic}
	case text.Family == "bpchar":
		return &expr.Order{Type: expr.Padded}
	}
	return nil
}

// Constant is a name with the value of a column, which compares as that column does.
func Constant(column *catalog.Column, value expr.Value) expr.Field {
	field := expr.Constant(value)
	field.Order = OrderOf(column)
	return field
}
