package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/lists"
)

// limitOf chooses the limit by which a change is judged. It must go by the table and the operation alone.
type limitOf func(*policy.View, delta.Change) policy.Limit

// sides says whether a change's row is within a limit as it was, and as it would be. The missing side of a create or delete is.
type sides struct{ before, after bool }

// image is one side of a change, the rows that it may refer to, and where the answer about it goes.
type image struct {
	row    catalog.Row
	others rowsByID
	within *bool
}

// cell returns a field's value. An old image lacks a column that was added or retyped since: that is not null, but unknown.
func (i image) cell(field policy.Field) (cell catalog.Cell, known bool) {
	row := i.row
	for _, via := range field.Via {
		uid, known := row[via.ID]
		if uid == nil {
			return nil, known
		}
		row = i.others[rowID{via.Table, *uid}]
	}
	cell, known = row[field.Column.ID]
	return cell, known
}

func (i image) knows(fields []policy.Field) bool {
	return !slices.ContainsFunc(fields, func(f policy.Field) bool { _, known := i.cell(f); return !known })
}

// passes evaluates a limit without the database. One that needs an unknown value does not hold.
func (i image) passes(limit policy.Limit, now time.Time) bool {
	all := true
	holds := limit.Holds(now, func(field policy.Field) catalog.Cell {
		cell, known := i.cell(field)
		all = all && known
		return cell
	})
	return holds && all
}

// within judges each change of an effect by a limit.
func (s Session) within(ctx context.Context, access *policy.Access, effect delta.Effect, limitOf limitOf) ([]sides, error) {
	others, err := s.images(ctx, access, effect, limitOf)
	if err != nil {
		return nil, err
	}
	type group struct {
		table catalog.ID
		op    catalog.Op
	}
	answers, asked, first := make([]sides, len(effect)), map[group][]image{}, map[group]delta.Change{}
	for i, change := range effect {
		table := access.App.TableByID(change.Table)
		if table == nil {
			continue
		}
		limit, g := limitOf(access.View(table), change), group{change.Table, change.Op()}
		fields := limit.Fields()
		for _, side := range []image{{change.Before, others.before, &answers[i].before}, {change.After, others.after, &answers[i].after}} {
			switch {
			case side.row == nil || limit.All():
				*side.within = true
			case side.knows(fields) && slices.ContainsFunc(fields, func(f policy.Field) bool { return f.Column.Stored != nil }):
				asked[g], first[g] = append(asked[g], side), change
			default:
				*side.within = side.passes(limit, s.Now)
			}
		}
	}
	for g, all := range asked {
		view := access.View(access.App.TableByID(g.table))
		if err := s.ask(ctx, view, limitOf(view, first[g]), all); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// ask has PostgreSQL judge images by a limit on the team's own columns, whose types and collations only it knows in full.
func (s Session) ask(ctx context.Context, view *policy.View, limit policy.Limit, all []image) error {
	st, fields := s.reading(view), limit.Fields()
	var arrays, names []string
	for n, field := range fields {
		cells := lists.Map(all, func(i image) catalog.Cell { cell, _ := i.cell(field); return cell })
		arrays, names = append(arrays, st.param(cells)+"::text[]"), append(names, fmt.Sprint("c", n))
	}
	holds := clauses(limit, func(filter *policy.Filter) string {
		return filter.Condition.SQL(s.Now, func(path []string) string {
			f := filter.Field(path)
			return "x." + names[slices.IndexFunc(fields, f.Same)] + "::" + f.Column.Type.SQL()
		}, st.constant)
	})
	answers, err := st.column(ctx, fmt.Sprintf("SELECT %s IS TRUE FROM unnest(%s) WITH ORDINALITY x (%s, n) ORDER BY n", holds, strings.Join(arrays, ", "), strings.Join(names, ", ")))
	for i, answer := range answers {
		*all[i].within = answer == "t"
	}
	return err
}

// rowID names a row by its table's name and its uid, which two attached tables may share.
type rowID struct{ table, uid string }

type rowsByID map[rowID]catalog.Row

// images holds the rows that limits reach through references: as they were before an effect, and after it.
type images struct{ before, after rowsByID }

// images takes rows from the effect where it has them, and reads the others one reference at a time.
func (s Session) images(ctx context.Context, access *policy.Access, effect delta.Effect, limitOf limitOf) (images, error) {
	type followed struct {
		change *delta.Change
		fields []policy.Field
	}
	var all []followed
	needed := map[catalog.ID]bool{catalog.UIDColumn: true}
	for i, change := range effect {
		table := access.App.TableByID(change.Table)
		if table == nil {
			continue
		}
		fields := slices.DeleteFunc(limitOf(access.View(table), change).Fields(), func(f policy.Field) bool { return f.Via == nil })
		for _, field := range fields {
			needed[field.Column.ID] = true
			for _, via := range field.Via {
				needed[via.ID] = true
			}
		}
		if len(fields) > 0 {
			all = append(all, followed{&effect[i], fields})
		}
	}
	if all == nil {
		return images{}, nil
	}
	found := images{rowsByID{}, rowsByID{}}
	for _, change := range effect {
		if table := access.App.TableByID(change.Table); table != nil {
			id := rowID{table.Name, change.UID.String()}
			found.before[id], found.after[id] = change.Before, change.After
		}
	}
	for step := range policy.MaxReferences {
		wanted := map[string][]string{}
		for _, f := range all {
			for _, side := range []image{{row: f.change.Before, others: found.before}, {row: f.change.After, others: found.after}} {
				for _, id := range side.reached(f.fields, step) {
					if _, have := found.before[id]; !have {
						found.before[id], wanted[id.table] = nil, append(wanted[id.table], id.uid)
					}
				}
			}
		}
		for name, uids := range wanted {
			table := access.App.Table(name)
			columns := slices.DeleteFunc(table.AllColumns(), func(c *catalog.Column) bool { return !needed[c.ID] })
			rows, err := s.inspect(ctx, access.View(table), columns, uids)
			if err != nil {
				return images{}, err
			}
			for uid, row := range rows {
				found.before[rowID{name, uid}], found.after[rowID{name, uid}] = row, row
			}
		}
	}
	return found, nil
}

// reached lists the rows at which fields' references point, at one step of their way.
func (i image) reached(fields []policy.Field, step int) (ids []rowID) {
	for _, field := range fields {
		if step >= len(field.Via) {
			continue
		}
		if uid, _ := i.cell(policy.Field{Via: field.Via[:step], Column: field.Via[step]}); uid != nil {
			ids = append(ids, rowID{field.Via[step].Table, *uid})
		}
	}
	return ids
}
