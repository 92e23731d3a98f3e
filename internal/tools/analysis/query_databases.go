package analysis

import (
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// describeDatabases says which tables can be joined, if not all can.
func describeDatabases(access *policy.Access) string {
	byDatabase := map[string][]string{}
	for _, view := range access.Tables(catalog.List) {
		byDatabase[view.Table.Database()] = append(byDatabase[view.Table.Database()], view.Table.Name)
	}
	if len(byDatabase) < 2 {
		return ""
	}
	text := "\nOne query reads one database, so it joins only tables that are together."
	for _, database := range slices.Sorted(maps.Keys(byDatabase)) {
		text += " In " + tables.PlaceOf(database) + ": " + fault.Shorten(strings.Join(byDatabase[database], ", "), maxDescribed/len(byDatabase)) + "."
	}
	return text
}
