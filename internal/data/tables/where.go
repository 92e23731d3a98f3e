package tables

import (
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/lists"
)

// where is the condition for the rows of a limit that also pass a caller's filter, if there is one.
func (s *statement) where(limit policy.Limit, filter *policy.Filter) string {
	condition := s.limit(limit, "t")
	if filter == nil {
		return condition
	}
	s.filtered = true
	computed := lists.Map(filter.Condition.Computed(), filter.Field)
	condition += " AND " + filter.Condition.SQL(s.Now, func(path []string) string {
		field, within, view := filter.Field(path), limit, s.view
		if field.Via != nil {
			view = s.view.Target(field.Via[len(field.Via)-1])
			within = view.ReadRows()
		}
		// PostgreSQL may try the filter on a row before the limit, and must not fail on one that is hidden.
		if !within.All() && (slices.ContainsFunc(computed, field.Same) || isRawJSON(view.Table, field.Column)) {
			return "(CASE WHEN " + s.limit(within, s.join(field.Via)) + " THEN " + s.field(field) + " END)"
		}
		return s.field(field)
	}, s.bind)
	for _, pin := range filter.Condition.Pins() {
		if field := filter.Field(pin.Path); field.Via == nil {
			condition += s.pinned(field.Column, pin.UIDs)
		}
	}
	return condition
}

// isRawJSON reports whether a column is of PostgreSQL's type json, which can hold what jsonb refuses.
func isRawJSON(table *catalog.Table, column *catalog.Column) bool {
	return column.Stored != nil && table.Source.Relation.Attribute(column.Stored.In[0]).Family == "json"
}

// limit is the condition for the rows of a limit, in the table called alias. An admin wrote its filters, so they
// follow references without regard to the caller.
func (s *statement) limit(limit policy.Limit, alias string) string {
	return clauses(limit, func(filter *policy.Filter) string {
		return filter.Condition.SQLThrough(s.Now, func(path []string) string {
			value, rows := s.follow(filter.Field(path), alias)
			if rows == "" {
				return value
			}
			return "(SELECT " + value + rows + ")"
		}, s.constant, func(path []string, test func(string) string) string {
			// As EXISTS it is one join, in place of a look-up for each row.
			if value, rows := s.follow(filter.Field(path), alias); rows != "" {
				return "EXISTS (SELECT" + rows + " AND " + test(value) + ")"
			}
			return ""
		})
	})
}

// follow gives the SQL for a limit's field and, if it follows references from the row called alias, their FROM and WHERE.
func (s *statement) follow(f policy.Field, alias string) (value, rows string) {
	app := s.view.Access.App
	var relations, joins []string
	for step, via := range f.Via {
		to := "x" + strconv.Itoa(step)
		relations, joins, alias = append(relations, relation(app, app.Table(via.Table))+" "+to), append(joins, joinSQL(app, via, alias, to)), to
	}
	if f.Via != nil {
		rows = " FROM " + strings.Join(relations, ", ") + " WHERE " + strings.Join(joins, " AND ")
	}
	return s.inUTC(f.Column, alias+"."+quote(f.Column.Name)), rows
}

// clauses is the condition of a limit, given that of each filter.
func clauses(limit policy.Limit, condition func(*policy.Filter) string) string {
	all := "TRUE"
	for _, clause := range limit.Clauses() {
		if len(clause) == 0 {
			all += " AND FALSE"
		} else {
			all += " AND (" + strings.Join(lists.Map(clause, condition), " OR ") + ")"
		}
	}
	return "(" + all + ")"
}

// forLocking keeps PostgreSQL from making joins of a condition's limits. When it has waited for a row that changed, it
// tries the condition again, and a join would still have the row that the old reference pointed at.
func forLocking(where string) string { return "(FALSE OR " + where + ")" }
