package apps

import (
	"slices"

	"remit/internal/access/catalog"
)

// AddReferenceFor puts a reference before the column of text that it will be filled from. It is hidden, read-only and
// labelled wherever the text is. Text that has the reference's name gives way, as NAME_text.
func AddReferenceFor(app *catalog.App, table *catalog.Table, text, reference *catalog.Column) {
	if text.Name == reference.Thing() || text.Name == reference.Name {
		RenameColumn(app, text, reference.Thing()+"_text")
	}
	follow := func(names []string) []string {
		if slices.Contains(names, text.Name) {
			return append(names, reference.Name)
		}
		return names
	}
	for _, role := range app.Roles {
		for _, lists := range []map[string][]string{role.Redact, role.Readonly} {
			if names := lists[table.Name]; names != nil {
				lists[table.Name] = follow(names)
			}
		}
	}
	table.Sensitive = catalog.Sensitive{Untrusted: follow(table.Sensitive.Untrusted), Confidential: follow(table.Sensitive.Confidential)}
	table.Columns = slices.Insert(table.Columns, slices.Index(table.Columns, text), reference)
}
