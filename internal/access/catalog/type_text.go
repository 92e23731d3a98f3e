package catalog

import "remit/internal/access/expr"

// TypeText is any text. An attached table also shows as text the types for which Remit has none of its own.
const TypeText Type = "text"

var textType = Traits{
	name: TypeText, parse: parseText, Kind: expr.Text, order: storedOrder,
	Schema: "string",
	sql:    "text",
	families: []string{"text", "varchar", "bpchar", "char", "name", "citext", "uuid", "time", "timetz", "interval", "inet", "cidr",
		"macaddr", "macaddr8", "bit", "varbit", "xml", "ltree", "range"},
	spelledAs: []Type{TypeText},
	Ranged:    true, Prose: true, Code: true, Searched: true, Tallied: true, Long: true, Verbatim: true,
}

func parseText(_ *Column, text string) (canonical, expected string) { return text, "" }

// castTypes are the families of PostgreSQL types that compare as themselves once their text is cast back.
var castTypes = map[string]expr.TextType{
	"interval": expr.Interval, "time": expr.Clock, "timetz": expr.ZoneClock, "inet": expr.Network, "cidr": expr.Network,
	"macaddr": expr.Hardware, "macaddr8": expr.Hardware, "uuid": expr.UUID, "range": expr.Range,
}

// storedOrder is the order of what an attached column really holds.
func storedOrder(c *Column) *expr.Order {
	if c.Stored == nil {
		return nil
	}
	switch text := c.Stored.Text; {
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
