package records

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
)

// maxKeyColumns is the most that an index of PostgreSQL can have.
const maxKeyColumns = 32

// keysInWords lists unique keys as match takes them.
func keysInWords(keys [][]*catalog.Column) string {
	spelled := make([]string, len(keys))
	for i, key := range keys {
		spelled[i] = `["` + strings.Join(catalog.Names(key), `", "`) + `"]`
	}
	return strings.Join(spelled, " or ")
}

// Key returns the unique key that a match names, in any order. One with a hidden part answers as one that is not there.
func Key(view *policy.View, names []string) ([]*catalog.Column, error) {
	var named []*catalog.Column
	for _, name := range names {
		column, err := view.Column(name)
		if err != nil {
			return nil, toolbox.Blame("match", err)
		}
		named = append(named, column)
	}
	keys := tables.UniqueKeys(view)
	for _, key := range keys {
		if len(key) == len(named) && !slices.ContainsFunc(key, func(column *catalog.Column) bool { return !slices.Contains(named, column) }) {
			return key, nil
		}
	}
	return nil, fault.Field("match", "must name exactly one unique key of %s: %s", view.Table.Name, keysInWords(keys))
}

// updateMatching updates the rows that some given ones match, and puts their uids in place of the new ones.
// It returns the places of those that match none.
func updateMatching(ctx context.Context, view *policy.View, call *toolbox.Call, key []*catalog.Column, rows []catalog.Row) (unmatched []int, err error) {
	var problems fault.Problems
	for i, row := range rows {
		for _, column := range key {
			if row[column.ID] == nil {
				problems.Add(rowPath(i, column.Name), "is part of the key to match, and cannot be null or left out")
			}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	found, place, err := call.LockByKey(ctx, call.Data, view, key, rows)
	if err != nil {
		return nil, atRow(err, place)
	}
	var edits []tables.Edit
	var matched []int
	for i, uid := range found {
		if uid == "" {
			unmatched = append(unmatched, i)
			continue
		}
		*rows[i][catalog.UIDColumn] = uid
		values := maps.Clone(rows[i])
		maps.DeleteFunc(values, func(id catalog.ID, _ catalog.Cell) bool {
			return id == catalog.UIDColumn || slices.ContainsFunc(key, func(column *catalog.Column) bool { return column.ID == id })
		})
		edits, matched = append(edits, tables.Edit{UID: uid, Values: values}), append(matched, i)
	}
	return unmatched, writeRows(ctx, view, call, catalog.Update, rows, matched, func(from, to int) error {
		return call.UpdateAll(ctx, view, edits[from:to])
	})
}

// writeRows runs a write of the rows at some places, given as a range of those places. A refusal says which row it is about.
func writeRows(ctx context.Context, view *policy.View, call *toolbox.Call, op catalog.Op, rows []catalog.Row, places []int, write func(from, to int) error) error {
	culprit, err := call.Culprit(ctx, len(places), write)
	if err == nil {
		uids := make([]string, len(places))
		for i, place := range places {
			uids[i] = *rows[place][catalog.UIDColumn]
		}
		culprit, err = call.FirstOutside(ctx, view, op, uids)
	}
	if culprit >= 0 {
		culprit = places[culprit]
	}
	return atRow(err, culprit)
}

func rowPath(row int, column string) string { return "rows." + strconv.Itoa(row) + "." + column }

// atRow makes a refusal of some values one of the row at a place, or of all the rows if that is -1.
func atRow(err error, place int) error {
	if err == nil {
		return nil
	}
	row := "rows"
	if place >= 0 {
		row += "." + strconv.Itoa(place)
	}
	return reword(err, func(path, text string) (string, string) { return row + strings.TrimPrefix(path, "values"), text }, "values")
}
