package apps

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

const (
	maxTables  = 1000
	maxColumns = 500
)

// Names are kept to what every MCP client accepts in a tool's name and schema.
var (
	tablePattern  = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)
	columnPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`)
)

func (v *validator) tables() {
	if len(v.app.Tables) > maxTables {
		v.Add("tables", "passes the limit of %d tables", maxTables)
		return
	}
	seen := map[string]bool{}
	for _, table := range v.app.Tables {
		path := "tables." + table.Name
		if !tablePattern.MatchString(table.Name) {
			v.Add(path, "the name %s must start with a letter and hold up to 63 of a-z, 0-9 and _", fault.Quote(table.Name))
		} else if catalog.ReservedTable(table.Name) {
			v.Add(path, "the name %q is reserved, since grants such as %s:… mean something else", table.Name, table.Name)
		}
		v.once(path, table.Name, seen)
		v.text(path+".description", table.Description, 1000)
		for _, op := range table.Locks {
			if !slices.Contains(catalog.Ops(), op) {
				v.Add(path+".locks", "there is no operation %s%s", fault.Quote(string(op)), fault.Hint(string(op), lists.Strings(catalog.Ops())))
			}
		}
		if len(table.Columns) == 0 {
			table.Columns = nil // as a file reads it, so that an export still matches
		}
		if !table.ShowsKey() {
			table.ShowKey = nil // so that no has one spelling
		}
		v.label(path+".label", table)
		v.sensitive(path+".untrusted", table, &table.Sensitive.Untrusted)
		v.sensitive(path+".confidential", table, &table.Sensitive.Confidential)
		if table.Attached() {
			continue // its columns follow from the database
		}
		if len(table.Columns) > maxColumns {
			v.Add(path+".columns", "passes the limit of %d columns", maxColumns)
			continue
		}
		columns := map[string]bool{}
		for _, column := range table.Columns {
			path := tables.ColumnPath(table, column)
			if catalog.ReservedColumn(column.Name) {
				v.Add(path, "the name %q is reserved; every table has uid, created_at and updated_at already", column.Name)
			}
			if column.Type == catalog.TypeReference && !strings.HasSuffix(column.Name, "_uid") {
				v.Add(path, "the name of a reference must end in _uid, as in %s_uid", strings.TrimSuffix(column.Name, "_id"))
			}
			v.column(path, column, columns)
		}
	}
}

// label checks a table's label, and tells each column its place in it.
func (v *validator) label(path string, table *catalog.Table) {
	// Nobody could mend the label of an attached table before accepting the migration that has spoiled it.
	table.Label = slices.DeleteFunc(table.Label, func(name string) bool {
		return table.Attached() && len(table.Source.Accepted) > 0 && (table.Column(name) == nil || !table.Column(name).CanLabel())
	})
	if len(table.Label) == 0 {
		table.Label = nil
	} else if len(table.Label) > catalog.MaxLabelColumns {
		v.Add(path, "passes the limit of %d columns", catalog.MaxLabelColumns)
	}
	seen := map[string]bool{}
	for _, name := range table.Label {
		if column := table.Column(name); column == nil {
			v.Add(path, "%s has no column %s of its own%s", table.Name, fault.Quote(name), fault.Hint(name, catalog.Names(table.Columns)))
		} else if !column.CanLabel() {
			v.Add(path, "%s is a %s column, which cannot name a row", name, column.Type)
		}
		v.once(path, name, seen)
	}
	for _, column := range table.Columns {
		column.LabelPlace = slices.Index(table.Label, column.Name) + 1
	}
}

// sensitive checks the columns that have one label. A name that is wrong would guard nothing.
func (v *validator) sensitive(path string, table *catalog.Table, names *[]string) {
	seen := map[string]bool{}
	for _, name := range *names {
		if table.Column(name) == nil {
			v.Add(path, "%s has no column %s of its own%s", table.Name, fault.Quote(name), fault.Hint(name, catalog.Names(table.Columns)))
		}
		v.once(path, name, seen)
	}
	if len(*names) == 0 {
		*names = nil // so that none has one spelling
	}
}

// column checks a column of a table or an input of an endpoint.
func (v *validator) column(path string, column *catalog.Column, seen map[string]bool) {
	if !columnPattern.MatchString(column.Name) {
		v.Add(path, "the name %s must start with a letter and hold up to 63 of a-z, A-Z, 0-9 and _, as unit_price does", fault.Quote(column.Name))
	}
	v.once(path, strings.ToLower(column.Name), seen)
	v.text(path+".description", column.Description, 1000)
	if !slices.Contains(catalog.Types(), column.Type) {
		v.Add(path+".type", "there is no type %s; use one of %s", fault.Quote(string(column.Type)), strings.Join(lists.Strings(catalog.Types()), ", "))
		return
	}

	if isEnum := column.Type == catalog.TypeEnum; isEnum != (len(column.Values) > 0) {
		v.Add(path+".values", "an enum needs a list of values, and no other type takes one")
	}
	values := map[string]bool{}
	for _, value := range column.Values {
		if value == "" {
			v.Add(path+".values", "a value cannot be empty")
		}
		v.text(path+".values", value, 200)
		v.once(path+".values", value, values)
	}
	if isReference := column.Type == catalog.TypeReference; isReference != (column.Table != "") {
		v.Add(path+".table", "a reference needs the table that it points at, and no other type takes one")
	} else if isReference {
		if target := v.table(path+".table", column.Table); target != nil && target.Attached() && !target.Source.Keyed() {
			v.Add(path+".table", "%s has no primary key, so nothing can refer to its rows", target.Name)
		}
	}
	if column.Type.Is().Document && (column.Unique || column.Index) {
		v.Add(path, "a %s column cannot be unique or indexed", column.Type)
	}
	if column.Default != nil {
		canonical, err := column.Parse(*column.Default)
		if err != nil {
			v.Add(path+".default", "%v", err)
		} else if column.Type == catalog.TypeReference {
			v.Add(path+".default", "a reference cannot have a default")
		}
		column.Default = &canonical
	}
}
