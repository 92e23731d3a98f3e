package tables

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/lib/query"
)

// Naming says what the names in a saved query stood for, so that it outlives a rename. Its JSON is a stored format.
type Naming map[string]NamedTable

// NamedTable is a table with the columns that a query uses, in their order.
type NamedTable struct {
	ID      catalog.ID    `json:"id"`
	Columns []NamedColumn `json:"columns"`
}

// NamedColumn has no ID if it is an attached table's key or foreign key.
type NamedColumn struct {
	Name string     `json:"name"`
	ID   catalog.ID `json:"id,omitempty"`
}

// Naming returns the names that a checked query uses.
func (s *Schema) Naming(q *query.Query) Naming {
	naming := Naming{}
	for _, table := range q.Tables {
		named := NamedTable{ID: s.views[table].Table.ID}
		for _, c := range table.Columns {
			if o := s.columns[c]; q.Used[c] && o.column != nil {
				named.Columns = append(named.Columns, NamedColumn{c.Name, o.column.ID})
			} else if q.Used[c] {
				named.Columns = append(named.Columns, NamedColumn{Name: c.Name})
			}
		}
		naming[table.Name] = named
	}
	return naming
}

// Schema returns a caller's schema under the names. It lacks each table of which they cannot see all that is named.
func (n Naming) Schema(access *policy.Access) *Schema {
	s := SchemaOf(access)
	s.naming = n
	return s
}

// VisibleTo reports whether all that is named is still there, and the caller sees it.
func (n Naming) VisibleTo(access *policy.Access) bool {
	for _, named := range n {
		if view, _ := named.find(access); view == nil {
			return false
		}
	}
	return true
}

func (n NamedTable) find(access *policy.Access) (view *policy.View, columns []offered) {
	table := access.App.TableByID(n.ID)
	if table == nil || !access.View(table).May(catalog.List) {
		return nil, nil
	}
	all := offeredBy(access.View(table))
	for _, named := range n.Columns {
		i := slices.IndexFunc(all, func(o offered) bool {
			return named.ID == 0 && o.attribute != nil && (o.name == named.Name || o.attribute.Name == named.Name) || o.column != nil && o.column.ID == access.App.Successor(named.ID)
		})
		if i < 0 {
			return nil, nil
		}
		columns = append(columns, offered{named.Name, all[i].column, all[i].attribute})
	}
	return access.View(table), columns
}
