package catalog

import (
	"strings"

	"remit/internal/access/expr"
)

// TypeReference is the uid of a row of the column's Table.
const TypeReference Type = "reference"

var referenceType = Traits{
	name: TypeReference, parse: parseUID, Kind: expr.UID,
	Schema: "string", note: func(c *Column) string { return "The uid of the " + strings.ReplaceAll(c.Thing(), "_", " ") + "." },
	sql:  "uuid",
	Link: true,
}
