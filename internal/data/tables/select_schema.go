package tables

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/attach"
	"remit/internal/lib/query"
	"remit/internal/platform/lists"
)

// Schema is the tables that a caller may list, as their own SQL sees them. It is for one query.
type Schema struct {
	access *policy.Access
	// naming, if set, takes the place of today's names.
	naming  Naming
	tables  map[string]*query.Table
	views   map[*query.Table]*policy.View
	columns map[*query.Column]offered
	// withheld names the confidential columns that a table lacks, since the query does not mention them.
	withheld map[*query.Table][]string
}

// offered is a column of a Schema: one that the tools show, or an attached table's key or foreign key.
type offered struct {
	name   string
	column *catalog.Column
	// attribute is what is stored, if the table is attached and the column is neither its uid nor a reference.
	attribute *catalog.Attribute
}

// SchemaOf returns a caller's schema.
func SchemaOf(access *policy.Access) *Schema {
	return &Schema{
		access: access, tables: map[string]*query.Table{}, views: map[*query.Table]*policy.View{},
		columns: map[*query.Column]offered{}, withheld: map[*query.Table][]string{},
	}
}

// Names lists the tables.
func (s *Schema) Names() []string { return s.access.TableNames(catalog.List) }

// Table returns a table that the caller may list, or nil. With no mentions, it has every column, as the tools name them.
func (s *Schema) Table(name string, mentions query.Mentions) *query.Table {
	if s.tables[name] != nil {
		return s.tables[name]
	}
	view, columns := s.find(name, mentions)
	if view == nil {
		return nil
	}
	limit := view.Rows(catalog.List)
	table := &query.Table{Name: name, Limited: !limit.All(), Joined: slices.ContainsFunc(limit.Fields(), func(f policy.Field) bool { return f.Via != nil })}
	var key []*query.Column
	for _, o := range columns {
		if mentions != nil && s.naming == nil && o.column != nil && !view.Opens(o.column.ID) && !mentions[o.name] {
			s.withheld[table] = append(s.withheld[table], name+"."+o.name)
			continue
		}
		column := o.describe()
		column.Apart = view.Table.Attached() && o.column != nil && o.column.ID == catalog.UIDColumn
		table.Columns, s.columns[column] = append(table.Columns, column), o
		switch source := view.Table.Source; {
		case o.column != nil && o.column.ID == catalog.UIDColumn && (source == nil || source.Keyed()):
			table.Keys = append(table.Keys, []*query.Column{column})
		case o.attribute != nil && slices.Contains(source.Relation.Key, o.attribute.Name) && keyShown(view, o.attribute) == always:
			if len(key) > 0 && s.columns[key[len(key)-1]].attribute == o.attribute {
				continue // its second name
			}
			if key = append(key, column); len(key) == len(source.Relation.Key) {
				table.Keys = append(table.Keys, key)
			}
		}
	}
	s.tables[name], s.views[table] = table, view
	return table
}

func (s *Schema) find(name string, mentions query.Mentions) (*policy.View, []offered) {
	if s.naming != nil {
		return s.naming[name].find(s.access)
	}
	table := s.access.App.Table(name)
	if table == nil || !s.access.View(table).May(catalog.List) {
		if table = s.storedAs(name); table == nil {
			return nil, nil
		}
	}
	view := s.access.View(table)
	if mentions == nil || !table.Attached() {
		return view, offeredBy(view)
	}
	return view, asMentioned(offeredBy(view), table.Source.Relation, mentions)
}

// storedAs returns the one attached table that the caller may list and that has a name in its database, or nil.
func (s *Schema) storedAs(name string) *catalog.Table {
	namesakes := slices.DeleteFunc(s.access.App.AttachedTables(), func(t *catalog.Table) bool {
		return t.Source.Table != name || !s.access.View(t).May(catalog.List)
	})
	if len(namesakes) != 1 {
		return nil
	}
	return namesakes[0]
}

// asMentioned makes an attached table read as it does in its own database. A uid or a reference is left out where its key
// shows, and a column takes its stored name, unless the query has Remit's name for it.
func asMentioned(all []offered, relation *catalog.Relation, mentions query.Mentions) (columns []offered) {
	shows := func(stored []string) bool {
		return !slices.ContainsFunc(stored, func(name string) bool {
			return !slices.ContainsFunc(all, func(o offered) bool { return o.attribute != nil && o.attribute.Name == name })
		})
	}
	for _, o := range all {
		wanted := mentions[o.name]
		switch a := o.attribute; {
		case a == nil && o.column.Stored == nil:
			wanted = wanted || !shows(relation.Key)
		case a == nil:
			wanted = wanted || !shows(o.column.Stored.In)
		case mentions[a.Name] && !slices.ContainsFunc(all, func(other offered) bool { return other.name == a.Name }):
			columns = append(columns, offered{a.Name, o.column, a})
		default:
			wanted = true
		}
		if wanted {
			columns = append(columns, o)
		}
	}
	return columns
}

// offeredBy lists a view's columns and, where it is attached, its keys, each in its stored place.
func offeredBy(view *policy.View) (columns []offered) {
	if !view.Table.Attached() {
		return lists.Map(view.Columns, func(c *catalog.Column) offered { return offered{name: c.Name, column: c} })
	}
	columns = []offered{{name: "uid", column: catalog.UID()}}
	for _, a := range view.Table.Source.Relation.Attributes {
		for _, c := range view.Columns {
			if c.Stored != nil && c.Stored.In[0] == a.Name && c.Type == catalog.TypeReference {
				columns = append(columns, offered{name: c.Name, column: c})
			} else if c.Stored != nil && c.Stored.In[0] == a.Name {
				columns = append(columns, offered{c.Name, c, a})
			}
		}
		if name := attach.ColumnName(a); plainColumn(view.Table, a) == nil && view.Table.Column(name) == nil && keyShown(view, a) != never {
			columns = append(columns, offered{name: name, attribute: a})
		}
	}
	return columns
}

var classes = map[expr.Kind]query.Class{
	expr.Number: query.Exact, expr.Text: query.Text, expr.Date: query.Moment, expr.Timestamp: query.Moment,
	expr.Bool: query.ClassOf("bool"), expr.UID: query.ClassOf("uuid"),
}

func (o offered) describe() *query.Column {
	a, column := o.attribute, &query.Column{Name: o.name}
	if a == nil {
		column.Class, column.Vast = classes[o.column.Type.Is().Kind], o.column.Type.Is().Fractional
		return column
	}
	column.Ungroupable, column.OwnOrder = a.Family == "json" || a.Family == "xml", a.Family == "citext" || a.Family == "ltree"
	switch column.Vast = a.Family == "numeric"; {
	case a.Array:
	case a.Family == "enum" || a.Family == "citext" || a.Collation != "":
		column.Class = query.Class(a.Base + " " + a.Collation)
	default:
		column.Class = query.ClassOf(a.Family)
	}
	return column
}

// Describe lists a table's columns for a model, with their types in SQL and what each reference points at.
func (s *Schema) Describe(name string) string {
	table := s.Table(name, nil)
	view := s.views[table]
	return name + "(" + strings.Join(lists.Map(table.Columns, func(c *query.Column) string {
		o, shown := s.columns[c], c.Name
		if shown != strings.ToLower(shown) {
			shown = quote(shown)
		}
		switch {
		case o.column == nil:
			for _, reference := range referencesHolding(view.Table, o.attribute) {
				return shown + " -> " + reference.Table + "." + attach.ColumnName(targetKey(view, reference, o.attribute))
			}
		case o.column.ID == catalog.UIDColumn:
			return shown
		case o.column.Type == catalog.TypeReference && view.Target(o.column).May(catalog.List):
			return shown + " -> " + o.column.Table + ".uid"
		case o.column.Type == catalog.TypeEnum:
			return shown + " " + strings.Join(lists.Map(o.column.Values, literal), "|")
		case o.attribute == nil:
			return shown + " " + o.column.Type.SQL()
		}
		if o.attribute.Array {
			return shown + " " + o.attribute.Family + "[]"
		}
		return shown + " " + o.attribute.Family
	}), ", ") + ")"
}

// rows is the SELECT for what the caller sees of a table.
func (s *Schema) rows(st *statement, table *query.Table) string {
	view := s.views[table]
	var stored []*catalog.Attribute
	selected := lists.Map(table.Columns, func(c *query.Column) string {
		o := s.columns[c]
		if o.attribute == nil {
			return "t." + quote(o.column.Name) + " AS " + quote(c.Name)
		}
		stored = append(stored, o.attribute)
		value := st.keyValue(view, o.attribute, "t")
		if st.zoned && o.attribute.Family == "timestamp" && !o.attribute.Array {
			value = "(" + value + " AT TIME ZONE 'UTC')" // as the other tools take it
		}
		return value + " AS " + quote(c.Name)
	})
	from := storedName(s.access.App, view.Table)
	if view.Table.Attached() {
		from = attachedRelation(s.access.App, view.Table, stored...)
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + from + " t WHERE " + st.limit(view.Rows(catalog.List), "t")
}

// Sources lists, by table, the columns from which a query's answer may come.
func (s *Schema) Sources(q *query.Query) map[catalog.ID][]catalog.ID {
	from := map[catalog.ID][]catalog.ID{}
	add := func(table *catalog.Table, column *catalog.Column) {
		if id := cmp.Or(column, catalog.UID()).ID; !slices.Contains(from[table.ID], id) {
			from[table.ID] = append(from[table.ID], id)
		}
	}
	added := map[*catalog.Attribute]bool{}
	var addKey func(*policy.View, *catalog.Attribute)
	addKey = func(view *policy.View, a *catalog.Attribute) {
		if added[a] {
			return
		}
		added[a] = true
		add(view.Table, plainColumn(view.Table, a))
		for _, reference := range referencesHolding(view.Table, a) {
			add(view.Table, reference)
			addKey(view.Target(reference), targetKey(view, reference, a))
		}
	}
	for _, table := range q.Tables {
		view := s.views[table]
		add(view.Table, nil)
		for _, c := range table.Columns {
			if o := s.columns[c]; q.Used[c] && o.column != nil {
				add(view.Table, o.column)
			} else if q.Used[c] {
				addKey(view, o.attribute)
			}
		}
	}
	return from
}

// Withheld names the confidential columns that a query would have got by * or by a whole row.
func (s *Schema) Withheld(q *query.Query) (names []string) {
	for _, table := range q.Tables {
		if !slices.ContainsFunc(table.Columns, func(c *query.Column) bool { return !q.Used[c] }) {
			names = append(names, s.withheld[table]...)
		}
	}
	return names
}

// Zone is the time zone in which the caller's SQL runs.
func (s *Schema) Zone() *time.Location { return s.access.App.Location() }
