package design

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
)

func labelValues(table *catalog.Table) url.Values {
	return url.Values{"untrusted": table.Sensitive.Untrusted, "confidential": table.Sensitive.Confidential}
}

// SaveLabels says which of a table's columns are untrusted or confidential.
func (h Handler) SaveLabels(c echo.Context) error {
	return h.Merged(c, appedit.StoredIn(c, "table", (*catalog.App).Table, labelValues), h.Design, func(c echo.Context) error {
		return h.label(c, func(*catalog.Table) catalog.Sensitive {
			return catalog.Sensitive{Untrusted: page.Posted(c)["untrusted"], Confidential: page.Posted(c)["confidential"]}
		})
	})
}

// AddSuggestedLabels adds those that the names of a table's columns suggest.
func (h Handler) AddSuggestedLabels(c echo.Context) error {
	return h.label(c, func(table *catalog.Table) catalog.Sensitive {
		has, more := table.Sensitive, table.SuggestLabels()
		return catalog.Sensitive{Untrusted: append(has.Untrusted, more.Untrusted...), Confidential: append(has.Confidential, more.Confidential...)}
	})
}

func (h Handler) label(c echo.Context, labels func(*catalog.Table) catalog.Sensitive) error {
	return h.Apply(c, appedit.Change{Path: "tables." + c.Param("table"), Form: h.Design, Next: designPath(c),
		Edit: onTable(c, func(_ *catalog.App, table *catalog.Table) error {
			table.Sensitive = labels(table)
			return nil
		})})
}
