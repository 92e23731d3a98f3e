package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

// maxHeaderBytes is the longest header that a column remembers.
const maxHeaderBytes = 2000

// part is one sheet of a job, and where it goes.
type part struct {
	Target
	sheet *sheet.Sheet
}

func (p *part) override(column *sheet.Column) Override {
	if override, found := p.Columns[column.Name]; found {
		return override
	}
	return p.Columns[column.Header]
}

// checkOverrides refuses a correction that would otherwise be ignored.
func (p *part) checkOverrides() error {
	var names, headers []string
	for _, column := range p.sheet.Columns {
		names, headers = append(names, column.Name), append(headers, column.Header)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Columns)) {
		if !slices.Contains(names, name) && !slices.Contains(headers, name) {
			return fault.New(fault.Invalid, "The file has no column %s%s", fault.Quote(name), cmp.Or(fault.Hint(name, names), "."))
		}
		override := p.Columns[name]
		if err := (sheet.Style{DateOrder: override.DateOrder, DecimalMark: override.DecimalMark}).Check(); err != nil {
			return err
		}
	}
	return nil
}

// refuse returns an error about a column as a whole.
func (p *part) refuse(column *sheet.Column, problem string) error {
	return p.sheet.Refuse(fault.Invalid, p.sheet.HeaderLine, column, problem)
}

// newName is what a column is called in a new table.
func (p *part) newName(column *sheet.Column) string {
	override := p.override(column)
	name := cmp.Or(override.Name, column.Name)
	if override.MatchTable != "" {
		return thing(name) + "_uid"
	}
	return name
}

// thing is what a column of names or ids refers to: vendor for vendor_name.
func thing(name string) string {
	for _, suffix := range []string{"_uid", "_id", "_name"} {
		if stem, found := strings.CutSuffix(name, suffix); found {
			return stem
		}
	}
	return name
}

// fold makes names equal that differ only in case and underscores, as ORDERID and order_id do.
func fold(name string) string { return strings.ReplaceAll(sheet.Name(name, "column"), "_", "") }

// named finds a column by its exact name or its header, or else by the only name that folds alike.
func named(columns []*catalog.Column, name string) *catalog.Column {
	if column := catalog.Named(columns, name); column != nil {
		return column
	}
	if known := headed(columns, name); len(known) == 1 && spelledOut(name) {
		return known[0]
	}
	alike := slices.DeleteFunc(slices.Clone(columns), func(c *catalog.Column) bool { return fold(c.Name) != fold(name) })
	if len(alike) != 1 {
		return nil
	}
	return alike[0]
}

func (p *part) newTable() (*catalog.Table, error) {
	table := &catalog.Table{Name: p.Table, Imported: true}
	for _, from := range p.sheet.Columns {
		override := p.override(from)
		if override.Skip {
			continue
		}
		column := &catalog.Column{Name: p.newName(from), Type: cmp.Or(override.Type, from.Type)}
		if len(from.Header) <= maxHeaderBytes {
			column.Header = from.Header
		}
		if spelledOut(from.Header) {
			column.Description = fault.Shorten(from.Header, 200)
		}
		switch {
		case override.MatchTable != "":
			column.Type, column.Table = catalog.TypeReference, override.MatchTable
		case column.Type == catalog.TypeEnum && len(from.Values) == 0:
			return nil, p.refuse(from, "needs between 1 and 50 different values to become an enum")
		case column.Type == catalog.TypeEnum:
			column.Values = slices.Clone(from.Values)
		}
		table.Columns = append(table.Columns, column)
	}
	if key := named(table.Columns, p.Key); key != nil {
		key.Unique = true
	}
	return table, nil
}
