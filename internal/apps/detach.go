package apps

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// Detach removes attached tables from an app, each named as the app or as its database knows it.
func Detach(app *catalog.App, names ...string) error {
	return detach(app, catalog.Databases(app.Tables), names)
}

// DetachFrom is Detach within one source. With no names, it detaches all the app's tables there.
func DetachFrom(app *catalog.App, source string, names ...string) error {
	attached := app.AttachedIn(source)
	if source == "" || len(attached) == 0 {
		return fault.New(fault.Invalid, "%s has no table in such a source", app.Slug)
	}
	if len(names) == 0 {
		for _, table := range attached {
			names = append(names, table.Name)
		}
	}
	return detach(app, []string{source}, names)
}

func detach(app *catalog.App, databases, names []string) error {
	for _, text := range names {
		found := []*catalog.Table{app.Table(text)}
		if name, err := catalog.ParseRelationName(text); found[0] == nil && err == nil {
			for _, name.Database = range databases {
				found = append(found, attachedLike(app, name))
			}
		}
		found = slices.DeleteFunc(found, func(t *catalog.Table) bool {
			return t == nil || !t.Attached() || !slices.Contains(databases, t.Database())
		})
		switch len(found) {
		case 0:
			var known []string
			for _, table := range app.AttachedTables() {
				if slices.Contains(databases, table.Database()) {
					known = append(known, table.Source.String())
				}
			}
			return fault.New(fault.Invalid, "%s has no attached table %s%s", app.Slug, fault.Quote(text), fault.Hint(text, known))
		case 1:
			DropTable(app, found[0])
		default:
			return fault.New(fault.Invalid, "%s is attached from more than one database, as %s and as %s; give that name", text, found[0].Name, found[1].Name)
		}
	}
	return nil
}
