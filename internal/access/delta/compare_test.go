package delta

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
)

// The columns of the rows below. Seen is volatile.
const amount, memo, seen catalog.ID = 11, 12, 13

// row reads "100 rent monday", where - is null.
func row(text string) catalog.Row {
	if text == "" {
		return nil
	}
	r := catalog.Row{}
	for i, value := range strings.Fields(text) {
		if r[amount+catalog.ID(i)] = &value; value == "-" {
			r[amount+catalog.ID(i)] = nil
		}
	}
	return r
}

// change reads "before > after".
func change(text string) Effect {
	before, after, _ := strings.Cut(text, ">")
	return Effect{{Table: 10, UID: uuid.Max, Before: row(strings.TrimSpace(before)), After: row(strings.TrimSpace(after))}}
}

func TestApproval(t *testing.T) {
	for _, c := range []struct {
		name, shown, now string
		memoTyped, want  bool
	}{
		{"the same", "1 a x > 2 a x", "1 a x > 2 a x", false, true},
		{"another new value", "1 a x > 2 a x", "1 a x > 3 a x", false, false},
		{"another old value", "1 a x > 2 a x", "5 a x > 2 a x", false, false},
		{"a value that stays has changed", "1 a x > 2 a x", "1 b x > 2 b x", false, false},
		{"a volatile one has", "1 a x > 2 a x", "1 a y > 2 a y", false, true},
		{"a volatile one is overwritten", "1 a x > 1 a z", "1 a y > 1 a z", false, false},
		{"a write is missing", "1 a x > 2 b x", "1 a x > 2 a x", false, false},
		{"a column is new", "1 > 2", "1 a > 2 a", false, true},
		{"a new column is written", "1 > 2", "1 - > 2 a", false, false},
		{"a delete takes a new column's value", "1 >", "1 a >", false, false},
		{"a delete takes a volatile value", "1 a x >", "1 a y >", false, true},
		{"another operation", "1 a x > 2 a x", "1 a x >", false, false},
		{"a typed value", "> 1 a x", "> 1 b x", true, true},
		{"a typed value beside an unseen one", "> 1 a x", "> 9 b x", true, false},
		{"an unseen null", "> 1 a x", "> - b x", true, false},
		{"an edit that writes less", "1 a x > 2 a x", "1 a x > 1 b x", true, true},
		{"an edit of a row that has changed", "1 a x > 1 b x", "7 a x > 7 c x", true, false},
	} {
		approval := Approval{Shown: change(c.shown), RestsOn: func(_, column catalog.ID) bool { return column != seen }}
		if c.memoTyped {
			approval.Typed = func(_ Change, column catalog.ID) bool { return column == memo }
		}
		if got := approval.Same(change(c.now)); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestApprovalOfOtherRows(t *testing.T) {
	one, other := change("1 > 2"), change("1 > 2")
	other[0].UID = uuid.Nil
	both := Approval{Shown: append(one[:1:1], other...)}
	if both.Same(one) || !both.Admits(one) || (Approval{Shown: one}).Admits(other) {
		t.Error("fewer rows are admitted but not the same, and another row is neither")
	}
}
