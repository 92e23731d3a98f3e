package apps

import (
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// AddReferenceFor puts a reference before the column of text that it will be filled from. It is hidden, read-only and
// labelled wherever the text is. Text that has the reference's name gives way, as NAME_text.
func AddReferenceFor(app *catalog.App, table *catalog.Table, text, reference *catalog.Column) error {
	// The reference would say what the text does, and could be changed without the rule's knowing.
	for _, rule := range policy.RulesOf(app) {
		if slices.ContainsFunc(rule.Reads, func(field policy.Field) bool { return field.Column.ID == text.ID }) {
			return fault.New(fault.Conflict, "The rule %s reads %s, and would not guard the reference. Remove the rule, link, and write it anew for the reference.", rule.Name, text.Name)
		}
	}
	reference.LinkedFrom = text.ID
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
	return nil
}

// noteLinks remembers where the new references of an app, which have their ids by now, were filled from.
func noteLinks(app *catalog.App) {
	for _, table := range app.Tables {
		for _, column := range table.Columns {
			if column.LinkedFrom != 0 {
				links := map[catalog.ID]catalog.ID{column.ID: column.LinkedFrom}
				maps.Copy(links, app.Links)
				app.Links = links
			}
		}
	}
}
