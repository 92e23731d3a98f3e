package rename

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Call returns a tool's arguments, which are JSON, under the new names. tool is its old name.
func (m *Map) Call(tool, arguments string) string {
	return inJSON(arguments, func(v exactjson.Value) exactjson.Value {
		v, _ = caller{Map: m}.call(tool, v)
		return v
	})
}

// Query is Call for the saved query of a chart.
func (m *Map) Query(table catalog.ID, query string) string {
	return inJSON(query, func(v exactjson.Value) exactjson.Value {
		if old := m.before.TableByID(table); old != nil {
			v, _ = caller{Map: m}.aggregate(old, v)
		}
		return v
	})
}

// Binding is for a formula in the arguments of update_records, over each row of the table collection.
func (m *Map) Binding(collection string, binding models.Binding) models.Binding {
	table := m.before.Table(collection)
	if table == nil {
		return binding
	}
	names := &shape{members: map[string]*shape{"set": rowOf(table), "record": rowOf(table)}}
	binding.Path, _ = m.path(names, binding.Path)
	binding.Parts = slices.Clone(binding.Parts)
	for i, part := range binding.Parts {
		binding.Parts[i].Formula = expr.Respelling{Path: m.within(&shape{members: map[string]*shape{"record": rowOf(table)}})}.Filter(part.Formula)
	}
	return binding
}

// within respells the paths into a value.
func (m *Map) within(s *shape) func([]string) []string {
	return func(path []string) []string {
		path, _ = m.path(s, path)
		return path
	}
}

// caller rewrites arguments.
type caller struct {
	*Map
	// filled is set for a playbook's step, whose strings are templates. It respells the paths in those of a filter.
	filled func([]string) []string
}

// subject returns the table that a call is about, or nil, and the argument that names it, if one does.
func (m *Map) subject(tool string, arguments exactjson.Value) (*catalog.Table, string) {
	if argument, _ := m.before.AnyTable(tool); argument != "" {
		return m.before.Table(arguments.Get(argument).Text), argument
	}
	switch tool {
	case catalog.QueryCollection:
		return m.before.Table(arguments.Get("collection").Text), "collection"
	case "aggregateRecords", "chartData", "summarize", "semanticAnalyze", "digest", "extractFields",
		"listRecords", "getRecord", "createRecord", "updateRecord", "deleteRecord":
		return m.before.Table(arguments.Get("table").Text), "table"
	}
	return tableOf(m.before, tool), ""
}

// call returns the new arguments, and the shape of the call's result.
func (c caller) call(tool string, arguments exactjson.Value) (exactjson.Value, *shape) {
	table, key := c.subject(tool, arguments)
	switch {
	case tool == "applyChanges":
		return c.changeset(arguments)
	case tool == catalog.NotifyUser:
		return texts(arguments, "link", c.Link), nil
	case table == nil:
		return arguments, nil
	}
	arguments = texts(arguments, key, c.table)
	if tool == "aggregateRecords" || tool == "chartData" {
		return c.aggregate(table, arguments)
	}
	field := func(name string) string { return c.field(table, name) }
	arguments = c.filter(table, arguments)
	arguments = texts(arguments, "sort", func(sort string) string { return sortKeys(sort, field) })
	for _, key := range []string{"fields", "column", "columns"} {
		arguments = texts(arguments, key, field)
	}
	arguments = member(arguments, "match", func(names exactjson.Value) exactjson.Value { return respelled(names, field) })
	arguments = member(arguments, "compute", func(formulas exactjson.Value) exactjson.Value {
		return respelled(formulas, outsideBraces(c.within(rowOf(table))).Filter)
	})
	row, rows := rowOf(table), &shape{items: rowOf(table)}
	for key, s := range map[string]*shape{"values": row, "set": row, "compute": row, "rows": rows} {
		arguments = member(arguments, key, func(v exactjson.Value) exactjson.Value { return c.value(s, v) })
	}
	if tool == "extractFields" {
		return arguments, nil // its rows have the fields that it was asked for
	}
	return arguments, &shape{members: map[string]*shape{"row": row, "rows": rows}}
}

func (c caller) filter(table *catalog.Table, arguments exactjson.Value) exactjson.Value {
	r := expr.Respelling{Path: c.within(rowOf(table)), Filled: c.filled}
	if c.filled != nil {
		return texts(arguments, "filter", r.Expression)
	}
	return texts(arguments, "filter", r.Filter)
}

// aggregate is for a question whose answer is keyed by its groups and metrics, and sorted by those keys.
func (c caller) aggregate(table *catalog.Table, arguments exactjson.Value) (exactjson.Value, *shape) {
	keys := map[string]string{}
	arguments = texts(c.filter(table, arguments), "group_by", func(group string) string {
		name, _, _ := strings.Cut(strings.TrimSpace(group), ":")
		now := strings.Replace(group, name, c.field(table, name), 1)
		key := func(group string) string { return strings.Replace(strings.TrimSpace(group), ":", "_", 1) }
		keys[key(group)], keys[strings.TrimSpace(group)] = key(now), strings.TrimSpace(now)
		return now
	})
	arguments = member(arguments, "metrics", func(metrics exactjson.Value) exactjson.Value {
		return each(metrics, func(metric exactjson.Value) exactjson.Value {
			return texts(metric, "column", func(name string) string {
				if !expr.IsName(name) {
					return outsideBraces(c.within(rowOf(table))).Filter(name)
				}
				if op := metric.Get("op").Text + "_"; metric.Get("as").Text == "" {
					keys[op+name] = op + c.field(table, name)
				}
				return c.field(table, name)
			})
		})
	})
	key := func(key string) string { return cmp.Or(keys[key], key) }
	arguments = texts(arguments, "sort", func(sort string) string { return sortKeys(sort, key) })
	arguments = texts(arguments, "having", outsideBraces(func(path []string) []string { return strings.Split(key(strings.Join(path, ".")), ".") }).Filter)
	return arguments, &shape{members: map[string]*shape{"rows": {items: &shape{keys: keys}}}}
}

// outsideBraces leaves a step's templates to be respelled with those of its other arguments.
func outsideBraces(respell func([]string) []string) expr.Respelling {
	return expr.Respelling{Path: respell, Filled: func(path []string) []string { return path }}
}

func (c caller) changeset(arguments exactjson.Value) (exactjson.Value, *shape) {
	if c.filled != nil {
		c.filled = func(path []string) []string { return path } // the steps' templates are respelled with all the others
	}
	named, results := &shape{members: map[string]*shape{}}, &shape{members: map[string]*shape{}}
	arguments = member(arguments, "steps", func(steps exactjson.Value) exactjson.Value {
		return each(steps, func(step exactjson.Value) exactjson.Value {
			var result *shape
			step = member(step, "arguments", func(inner exactjson.Value) exactjson.Value {
				inner, result = c.call(step.Get("tool").Text, c.references(named, "", inner))
				return inner
			})
			named.members["$"+step.Get("as").Text], results.members[strconv.Itoa(len(results.members))] = result, result
			return texts(step, "tool", c.Tool)
		})
	})
	return arguments, &shape{members: map[string]*shape{"results": results}}
}

// references respells "$name.path", by which a uid in a changeset is taken from the result of an earlier step.
func (c caller) references(named *shape, key string, v exactjson.Value) exactjson.Value {
	if key = cmp.Or(v.Key, key); v.Kind == exactjson.String && (key == "uid" || key == "uids" || strings.HasSuffix(key, "_uid")) {
		v.Text = strings.Join(c.within(named)(strings.Split(v.Text, ".")), ".")
	}
	return each(v, func(item exactjson.Value) exactjson.Value { return c.references(named, key, item) })
}

// Link is for a path that opens a table or one of its rows: /<table>/<uid>, or the address of its page.
func (m *Map) Link(link string) string {
	prefix := "/apps/" + m.before.Slug + "/tables/"
	if !strings.HasPrefix(link, prefix) {
		if prefix = "/"; !strings.HasPrefix(link, prefix) || strings.Count(link, "/") != 2 {
			return link
		}
	}
	rest := link[len(prefix):]
	end := strings.IndexAny(rest+"/", "/?#")
	return prefix + m.table(rest[:end]) + rest[end:]
}

// sortKeys respells the names in a sort such as "amount desc, -name".
func sortKeys(sort string, respell func(string) string) string {
	keys := strings.Split(sort, ",")
	for i, key := range keys {
		if words := strings.Fields(key); len(words) > 0 {
			name := strings.TrimPrefix(words[0], "-")
			keys[i] = strings.Replace(key, name, respell(name), 1)
		}
	}
	return strings.Join(keys, ",")
}

// member changes the object or list under a key, if there is one. Some models send it inside a string.
func member(object exactjson.Value, key string, change func(exactjson.Value) exactjson.Value) exactjson.Value {
	switch v := object.Get(key); {
	case !v.Given():
		return object
	case v.Kind == exactjson.String:
		return object.With(key, exactjson.Text(inJSON(v.Text, change)))
	default:
		return object.With(key, change(v))
	}
}

// texts changes the string under a key, or each string of the list there.
func texts(object exactjson.Value, key string, change func(string) string) exactjson.Value {
	if key == "" || !object.Has(key) {
		return object
	}
	return object.With(key, respelled(object.Get(key), change))
}

// respelled changes a string, or each string of a list or an object.
func respelled(v exactjson.Value, change func(string) string) exactjson.Value {
	one := func(v exactjson.Value) exactjson.Value {
		if v.Kind == exactjson.String {
			v.Text = change(v.Text)
		}
		return v
	}
	return each(one(v), one)
}

// each changes the items of a list, or the members of an object.
func each(v exactjson.Value, change func(exactjson.Value) exactjson.Value) exactjson.Value {
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = change(item)
		v.Items[i].Key = item.Key
	}
	return v
}
