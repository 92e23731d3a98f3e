package delta

import (
	"slices"
	"time"

	"remit/internal/access/catalog"
)

// Approval says how a call that is run again must agree with the effect that a person was shown.
type Approval struct {
	Shown Effect
	// ShownAt and Now are when the call was run for its card, and when it is run again.
	ShownAt, Now time.Time
	// Volatile and Varied, if set, tell the values of attached rows that an admin, or running the call over, says are
	// others each time.
	Volatile func(table, column catalog.ID) bool
	Varied   Varied
	// RestsOn reports whether a value that the call finds in a row must be the one shown, though it does not write it.
	RestsOn func(table, column catalog.ID) bool
	// Typed, if set, reports whether a value that the call writes is its editor's own.
	Typed func(now Change, column catalog.ID) bool
}

// Same reports whether an effect touches the rows that were shown, and no others, as they were shown.
func (a Approval) Same(now Effect) bool { return len(a.Shown) == len(now) && a.Admits(now) }

// Admits reports whether each change of an effect was shown: the same operation on the same row, which is as it was,
// with no new value that was neither shown nor typed.
func (a Approval) Admits(now Effect) bool {
	byRow := make(map[rowKey]Change, len(a.Shown))
	for _, change := range a.Shown {
		byRow[change.key()] = change
	}
	for i, change := range a.Shown.renamed(now) {
		shown, found := byRow[change.key()]
		if !found || shown.Op() != change.Op() || !a.findsAsShown(shown, change) || !a.writesAsShown(shown, change, now[i]) {
			return false
		}
	}
	return true
}

func (a Approval) findsAsShown(shown, now Change) bool {
	for id, cell := range now.Before {
		was, known := shown.Before[id]
		if id < catalog.FirstID || catalog.SameCell(was, cell) || a.rewritten(shown, now, id) {
			continue
		}
		overwritten := now.After != nil && !catalog.SameCell(cell, now.After[id]) && !a.volatile(now, id)
		// A column that the card did not have counts only where its value is lost.
		if overwritten || a.RestsOn(now.Table, id) && (known || now.After == nil) {
			return false
		}
	}
	return true
}

// writesAsShown is given the change with the uids of the shown effect, and with its own.
func (a Approval) writesAsShown(shown, now, own Change) bool {
	if now.After == nil {
		return true
	}
	written := append(shown.Changed(), now.Changed()...)
	return !slices.ContainsFunc(written, func(id catalog.ID) bool {
		_, known := shown.After[id]
		left := now.Before != nil && catalog.SameCell(now.Before[id], now.After[id])
		switch {
		case known && (catalog.SameCell(shown.After[id], now.After[id]) || a.alike(shown, now, id)):
			return false
		case a.Typed != nil:
			return !left && !a.Typed(own, id)
		}
		return true
	})
}
