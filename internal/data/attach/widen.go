package attach

import (
	"regexp"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
)

// ladders list families of types, each of which holds every value of those before it.
var ladders = [][]string{{"int2", "int4", "int8"}, {"float4", "float8"}, {"varchar", "text"}}

var modifier = regexp.MustCompile(`\((\d+)(?:,(-?\d+))?\)`)

// widens reports whether a column's type holds all that it did, and means the same by it. The values of a key must
// also be spelled as they were, since uids are made of them.
func widens(old, a *catalog.Attribute, key bool) bool {
	switch {
	case key && old.Drawn != a.Drawn: // this decides whether the key is shown
		return false
	case old.Array != a.Array || old.Collating != a.Collating:
		return false
	case old.Family == "enum":
		return a.Family == "enum" && !slices.ContainsFunc(old.Values, func(value string) bool { return !slices.Contains(a.Values, value) })
	case old.Family == "text" && a.Family == "varchar":
		return a.Type == a.Base
	case old.Family != a.Family:
		return (!key || old.Family != "float4") && slices.ContainsFunc(ladders, func(ladder []string) bool {
			from := slices.Index(ladder, old.Family)
			return from >= 0 && from < slices.Index(ladder, a.Family)
		})
	}
	if modifier.ReplaceAllString(old.Type, "") != modifier.ReplaceAllString(a.Type, "") {
		return false
	}
	wasSize, wasScale, wasBounded := bounds(old.Type)
	size, scale, bounded := bounds(a.Type)
	return !bounded || wasBounded && scale >= wasScale && size-scale >= wasSize-wasScale
}

// bounds reads the numbers of a type such as varchar(20) or numeric(10,2).
func bounds(declared string) (size, scale int, bounded bool) {
	match := modifier.FindStringSubmatch(declared)
	if match == nil {
		return 0, 0, false
	}
	size, _ = strconv.Atoi(match[1])  // they are digits
	scale, _ = strconv.Atoi(match[2]) // none is 0
	return size, scale, true
}
