package secrets

import (
	"slices"

	"remit/internal/access/catalog"
)

// UsedBy lists the secrets that a forward uses.
func UsedBy(forward *catalog.Forward) []string {
	names := Template(forward.URL).Names()
	for _, header := range forward.Headers {
		names = append(names, Template(header).Names()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// UsedByConnection lists the secrets that a tool server's connection uses.
func UsedByConnection(c catalog.Connection) []string {
	names := UsedBy(&catalog.Forward{URL: c.URL, Headers: c.Headers})
	for _, value := range c.Env {
		names = append(names, Template(value).Names()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Used lists the secrets that endpoints use.
func Used(endpoints ...*catalog.Endpoint) (names []string) {
	for _, endpoint := range endpoints {
		if endpoint.Forward != nil {
			names = append(names, UsedBy(endpoint.Forward)...)
		}
	}
	return names
}
