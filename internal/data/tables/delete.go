package tables

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// Strategy says what becomes of the rows that refer to a deleted one.
type Strategy string

const (
	Restrict Strategy = "restrict"
	Cascade  Strategy = "cascade"
	Nullify  Strategy = "nullify"
)

// Strategies lists the strategies, the default first.
func Strategies() []string { return []string{string(Restrict), string(Cascade), string(Nullify)} }

// Delete deletes a row and returns how many rows went with it, itself among them. Whether the caller may touch those that a cascade
// reaches is left to CheckEffect.
func (s Session) Delete(ctx context.Context, view *policy.View, uid string, strategy Strategy) (int, error) {
	locked, err := s.Lock(ctx, view, catalog.Delete, uid)
	if err != nil {
		return 0, err
	}
	return s.DeleteAll(ctx, view, locked, strategy)
}

// DeleteAll is Delete for rows that are locked. References among them are no obstacle.
func (s Session) DeleteAll(ctx context.Context, view *policy.View, uids []string, strategy Strategy) (count int, err error) {
	d, rows := deletion{Session: s, access: view.Access, touched: map[string]bool{}}, batch{view, uids}
	for _, uid := range uids {
		d.touched[uid] = true
	}
	switch strategy {
	case Cascade:
		return d.cascade(ctx, rows)
	case Nullify:
		err = d.nullify(ctx, rows)
	default:
		err = d.refuseIfReferred(ctx, rows)
	}
	if err != nil {
		return 0, err
	}
	return len(uids), d.removeAlone(ctx, rows, strategy)
}

type deletion struct {
	Session
	access  *policy.Access
	touched map[string]bool
}

type batch struct {
	view *policy.View
	uids []string
}

// subject starts a sentence about what refers to the batch.
func (b batch) subject() string {
	if len(b.uids) == 1 {
		return "The row is"
	}
	return "Some of the rows are"
}

// cascade deletes rows and all that refers to them. Its count takes in what the database's own rules and triggers delete.
func (d deletion) cascade(ctx context.Context, row batch) (count int, err error) {
	written, err := d.counted(ctx, func() error {
		if row.view.Table.Attached() {
			return d.cascadeAttached(ctx, row)
		}
		return d.Deferred(ctx, row.view, func() error { return d.spread(ctx, row) })
	})
	for _, t := range written {
		count += t.Deleted
	}
	return max(count, len(d.touched)), err
}

// spread deletes a batch and what refers to it, level by level.
func (d deletion) spread(ctx context.Context, first batch) error {
	for queue := []batch{first}; len(queue) > 0; queue = queue[1:] {
		doomed := queue[0]
		if err := d.Remove(ctx, doomed.view, doomed.uids); err != nil {
			return err
		}
		for _, reference := range d.access.App.ReferencesTo(doomed.view.Table) {
			reached, err := d.reach(ctx, reference, doomed.uids)
			if err != nil {
				return err
			}
			if len(reached.uids) > 0 {
				queue = append(queue, reached)
			}
		}
	}
	return nil
}

// reach locks the rows that point at doomed ones, and returns those that are not doomed yet, as they are from now on.
func (d deletion) reach(ctx context.Context, reference catalog.Reference, doomed []string) (batch, error) {
	if target := d.access.App.Table(reference.Column.Table); target.Database() != reference.Table.Database() {
		return batch{}, d.refuseIfReferredAcross(ctx, reference, batch{d.access.View(target), doomed})
	}
	st := d.on(d.access.View(reference.Table))
	uids, err := st.lock(ctx, st.pointingAt(reference.Column, doomed))
	uids = slices.DeleteFunc(uids, func(uid string) bool { return d.touched[uid] })
	for _, uid := range uids {
		d.touched[uid] = true
	}
	if len(d.touched) > delta.MaxRows {
		return batch{}, delta.ErrTooLarge
	}
	return batch{st.view, uids}, err
}

// nullify empties the references to rows, before any rule of the database can do something else with them.
func (d deletion) nullify(ctx context.Context, row batch) error {
	for _, reference := range d.access.App.ReferencesTo(row.view.Table) {
		if ruleOf(reference.Column) == catalog.RuleSetNull {
			continue
		} else if reference.Table.Database() != row.view.Table.Database() {
			if err := d.refuseIfReferredAcross(ctx, reference, row); err != nil {
				return err
			}
			continue
		}
		st := d.on(d.access.View(reference.Table))
		uids, err := st.lock(ctx, st.pointingAt(reference.Column, row.uids))
		switch uids = slices.DeleteFunc(uids, func(uid string) bool { return d.touched[uid] }); {
		case err != nil || len(uids) == 0:
		case reference.Table.Locked(catalog.Update):
			err = errLocked(st.view, catalog.Update)
		case reference.Column.Required:
			err = d.cannotNullify(ctx, reference, row)
		default:
			err = d.Update(ctx, st.view, uids, catalog.Row{reference.Column.ID: nil})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d deletion) cannotNullify(ctx context.Context, reference catalog.Reference, rows batch) error {
	_, what, err := d.referrers(ctx, reference, rows)
	if err != nil {
		return err
	}
	if what == "" {
		what = "other rows"
	}
	return fault.New(fault.Conflict, "%s referred to by %s, where the reference is required and cannot be emptied. Nothing was deleted.", rows.subject(), what)
}

func (d deletion) refuseIfReferred(ctx context.Context, rows batch) error {
	var visible []string
	referred, required := false, false
	for _, reference := range d.access.App.ReferencesTo(rows.view.Table) {
		if reference.Table.Database() != rows.view.Table.Database() {
			if err := d.refuseIfReferredAcross(ctx, reference, rows); err != nil {
				return err
			}
			continue
		}
		exist, what, err := d.referrers(ctx, reference, rows)
		if err != nil {
			return err
		}
		referred = referred || exist
		if what != "" {
			visible = append(visible, what)
			required = required || reference.Column.Required
		}
	}
	if !referred {
		return nil
	}
	if len(visible) == 0 {
		visible = []string{"other rows"}
	}
	by := strings.Join(visible, " and ")
	if required {
		return fault.New(fault.Conflict, `%s referred to by %s. Nothing was deleted. Use deleteStrategy "cascade" to delete those too; a required reference cannot be emptied.`, rows.subject(), by)
	}
	return errReferred(rows.subject(), by)
}

// refuseIfReferredAcross refuses if rows of another database refer to a batch, since no strategy reaches those.
func (d deletion) refuseIfReferredAcross(ctx context.Context, reference catalog.Reference, rows batch) error {
	exist, what, err := d.referrers(ctx, reference, rows)
	if err != nil || !exist {
		return err
	}
	return fault.New(fault.Conflict, "What this deletes in %s is referred to by %s in %s. One action works in one database, so delete those or empty their references first. Nothing was deleted.",
		PlaceOf(rows.view.Table.Database()), cmp.Or(what, "other rows"), PlaceOf(reference.Table.Database()))
}

func errReferred(subject, by string) *fault.Error {
	return fault.New(fault.Conflict, `%s referred to by %s. Nothing was deleted. Use deleteStrategy "cascade" to delete those too, or "nullify" to empty their references.`, subject, by)
}

// referrers reports whether other rows refer to a batch, and describes those of them that the caller may see.
func (d deletion) referrers(ctx context.Context, reference catalog.Reference, rows batch) (exist bool, visible string, err error) {
	from := d.access.View(reference.Table)
	st := d.reading(from)
	sql := fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %s)%s WHERE %s", st.limit(from.ReadRows(), "t"), st.from(), st.pointingAt(reference.Column, rows.uids))
	if reference.Table.ID == rows.view.Table.ID {
		sql += " AND t.uid NOT IN (SELECT unnest(" + st.param(rows.uids) + "::text[]::uuid[]))"
	}
	err = st.each(ctx, sql, func(counts []catalog.Cell) bool {
		exist = *counts[0] != "0"
		if seen, _ := strconv.Atoi(*counts[1]); seen > 0 && from.Sees(reference.Column.ID) {
			visible = fmt.Sprintf("%s of %s (%s)", catalog.Count(seen, "row"), reference.Table.Name, reference.Column.Name)
		}
		return true
	})
	return exist, visible, err
}
