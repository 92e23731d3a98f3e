package catalog

import (
	"slices"
	"strings"
	"time"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
)

// TypeJSON is any JSON value. An attached table also shows its arrays so.
const TypeJSON Type = "json"

var jsonType = Traits{
	name: TypeJSON, parse: parseJSON, Kind: expr.JSON,
	note: says("Any JSON value."),
	sql:  "jsonb", families: []string{"json", "jsonb"},
	adopt:    adoptAsJSON,
	Document: true, Long: true, Verbatim: true,
}

const storableJSON = "JSON with no repeated key, no NUL and no number too long to store"

func parseJSON(_ *Column, text string) (canonical, expected string) {
	value, err := exactjson.Parse([]byte(text))
	if err != nil || !storable(value) {
		return "", storableJSON
	}
	return value.String(), ""
}

// storable reports whether jsonb can hold value. It spells numbers out in full, so 1e100000 would swell.
func storable(value exactjson.Value) bool {
	if strings.ContainsRune(value.Text, 0) || strings.ContainsRune(value.Key, 0) {
		return false
	}
	if value.Kind == exactjson.Number {
		_, ok := parseNumber(value.Text)
		return ok
	}
	return !slices.ContainsFunc(value.Items, func(item exactjson.Value) bool { return !storable(item) })
}

// adoptAsJSON makes a JSON string of what is not JSON already.
func adoptAsJSON(_ Type, text string, _ *time.Location) (respelled string, whole bool) {
	if _, expected := parseJSON(nil, text); expected != "" {
		return exactjson.Text(text).String(), true
	}
	return text, true
}
