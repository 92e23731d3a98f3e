package catalog

import (
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/expr"
)

// TypeUID is the type of the uid column alone.
const TypeUID Type = "uid"

var uidType = Traits{
	name: TypeUID, builtin: true, parse: parseUID, Kind: expr.UID,
	Schema: "string",
	sql:    "uuid",
	Link:   true,
}

func parseUID(_ *Column, text string) (canonical, expected string) {
	uid, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return "", "the uid of a row"
	}
	return uid.String(), ""
}
