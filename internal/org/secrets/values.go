package secrets

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"remit/internal/platform/database"
)

// Values are some secrets by name, for sending and nothing else.
type Values map[string]string

// Values reads the named secrets. Each must be set.
func (s *Store) Values(ctx context.Context, db database.Querier, names []string) (Values, error) {
	values := make(Values, len(names))
	for _, name := range names {
		value, err := s.Get(ctx, db, name)
		if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

// Fill puts the values into a header or a variable.
func (v Values) Fill(template Template) string {
	return template.Fill(func(name string) string { return v[name] })
}

// FillURL puts the values into an address.
func (v Values) FillURL(template Template) string {
	return template.Fill(func(name string) string { return InURL(v[name]) })
}

// All lists the values, for scrubbing them from a reply.
func (v Values) All() []string { return slices.Collect(maps.Values(v)) }

// InURL writes a value so that it stays one value, in a path or in a query.
func InURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
