package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Edit is values for one row.
type Edit struct {
	UID    string
	Values catalog.Row

	// In an attached table, given may say which values count as the caller's own, where not all do. exact has further
	// columns, spelled as the table stores them.
	given catalog.Row
	exact record
}

// UpdateEach is UpdateSome where each row has values of its own. No row may come twice.
func (s Session) UpdateEach(ctx context.Context, view *policy.View, edits []Edit) (count int, err error) {
	size := 0
	for _, edit := range edits {
		size += sizeOf(slices.Collect(maps.Values(edit.Values)))
	}
	if size > journal.MaxStored {
		return 0, database.ErrEffectTooLarge
	}
	if view.Table.Attached() {
		return s.updateEachAttached(ctx, view, edits)
	}
	for _, group := range lists.Group(edits, func(edit Edit) string { return idsOf(edit.Values) }) {
		st, now := s.on(view), s.stamp()
		assignments, names := "updated_at = "+st.value(catalog.TypeTimestamp, &now), "uid"
		arrays := st.param(lists.Map(group, func(edit Edit) string { return edit.UID })) + "::text[]::uuid[]"
		for _, column := range view.Table.Columns {
			if _, given := group[0].Values[column.ID]; given {
				name := "c" + strconv.Itoa(int(column.ID))
				assignments, names = assignments+", "+quote(column.Name)+" = x."+name+"::"+column.Type.SQL(), names+", "+name
				arrays += ", " + st.param(lists.Map(group, func(edit Edit) catalog.Cell { return edit.Values[column.ID] })) + "::text[]"
			}
		}
		if err := st.write(ctx, fmt.Sprintf("UPDATE %s t SET %s FROM unnest(%s) x (%s) WHERE t.uid = x.uid", st.table(), assignments, arrays, names)); err != nil {
			return 0, err
		}
		count += st.affected
	}
	return count, nil
}

// UpdateAll is UpdateEach, but refuses if the database passes over a row.
func (s Session) UpdateAll(ctx context.Context, view *policy.View, edits []Edit) error {
	count, err := s.UpdateEach(ctx, view, edits)
	if err == nil && count < len(edits) {
		return ErrKept(view, "changed")
	}
	return err
}

func (s Session) updateEachAttached(ctx context.Context, view *policy.View, edits []Edit) (count int, err error) {
	records, err := s.records(ctx, view, lists.Map(edits, func(edit Edit) catalog.Row { return edit.Values }))
	if err != nil {
		return 0, err
	}
	type storedEdit struct {
		Edit
		record
	}
	var left []storedEdit
	for i, edit := range edits {
		maps.Copy(records[i], edit.exact)
		if err := s.keepKey(ctx, view, []string{edit.UID}, records[i]); err != nil {
			return 0, err
		}
		if edit.given == nil {
			edit.given = edit.Values
		}
		if len(records[i]) > 0 {
			left = append(left, storedEdit{edit, records[i]})
		}
	}
	count = len(edits) - len(left)
	for _, group := range lists.Group(left, func(e storedEdit) string { return fmt.Sprintf("%q%q%s", e.names(), e.exact.names(), idsOf(e.given)) }) {
		byUID := make(map[string]record, len(group))
		for _, e := range group {
			byUID[e.UID] = e.record
		}
		// Each row looks its record up. A join on a uid that is computed could be planned as a loop within a loop.
		st, first := s.on(view), group[0]
		definitions, values := recordColumns(view.Table, first.names())
		from := fmt.Sprintf("jsonb_to_record((SELECT %s) -> %s::text) x (%s)", st.json(byUID), uidSQL(view.Access.App, view.Table, "t"), strings.Join(definitions, ", "))
		if err := st.assign(ctx, slices.Collect(maps.Keys(byUID)), first.names(), from, values, first.given, first.exact); err != nil {
			return 0, err
		}
		count += st.affected
	}
	return count, nil
}

func idsOf(row catalog.Row) string { return fmt.Sprint(slices.Sorted(maps.Keys(row))) }

// Culprit runs a write of n rows, given as a range of them. If that is refused, it finds the first row that cannot be
// written after those before it, which the database's error does not tell. The place is -1 if no one row is at fault.
// After an error, what has been written must be rolled back.
func (s Session) Culprit(ctx context.Context, n int, write func(from, to int) error) (place int, err error) {
	switch n {
	case 0:
		return -1, nil
	case 1:
		return 0, write(0, 1)
	}
	try := func(from, to int) (refusal, err error) {
		if _, err := s.DB.Exec(ctx, "SAVEPOINT rows"); err != nil {
			return nil, err
		}
		end := "RELEASE SAVEPOINT rows"
		if refusal = write(from, to); refusal != nil {
			if code := fault.From(refusal).Code; code != fault.Invalid && code != fault.Conflict && code != fault.Forbidden {
				return nil, refusal
			}
			end = "ROLLBACK TO SAVEPOINT rows; " + end
		}
		_, err = s.DB.Exec(ctx, end)
		return refusal, err
	}
	whole, err := try(0, n)
	if err != nil || whole == nil {
		return -1, err
	}
	for from, to := 0, n; from < to; {
		half := from + max(1, (to-from)/2)
		switch refusal, err := try(from, half); {
		case err != nil:
			return -1, err
		case refusal == nil:
			from = half
		case half == from+1:
			return from, refusal
		default:
			to = half
		}
	}
	return -1, whole
}

// FirstOutside refuses the first of some rows, just written by op, that is not among those which the caller may write
// so. CheckEffect would too, but cannot tell its place.
func (s Session) FirstOutside(ctx context.Context, view *policy.View, op catalog.Op, uids []string) (place int, err error) {
	if view.Rows(op).All() || len(uids) == 0 {
		return -1, nil
	}
	beyond, err := s.rows(ctx, view, policy.AllRows(), []*catalog.Column{catalog.UID()}, uids)
	if err != nil {
		return -1, err
	}
	within, err := s.rows(ctx, view, view.Rows(op), []*catalog.Column{catalog.UID()}, uids)
	if place = slices.IndexFunc(uids, func(uid string) bool { return beyond[uid] != nil && within[uid] == nil }); err != nil || place < 0 {
		return -1, err
	}
	return place, errLeftOutside(view.Table, op)
}
