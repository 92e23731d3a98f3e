package delta

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
)

// attached is change for a row of an attached table. A * marks a value that the database set, and ~ stands for a space.
func attached(text string) Effect {
	effect := change(text)
	for _, image := range []catalog.Row{effect[0].Before, effect[0].After} {
		var marks []string
		for id, cell := range image {
			if cell == nil {
				continue
			}
			value, marked := strings.CutPrefix(*cell, "*")
			if image[id] = new(strings.ReplaceAll(value, "~", " ")); marked {
				marks = append(marks, fmt.Sprint(id))
			}
		}
		if image != nil {
			image[catalog.StoredColumn], image[catalog.SetByDatabaseColumns] = new("{}"), new(strings.Join(marks, ","))
		}
	}
	return effect
}

func TestNetAndChanged(t *testing.T) {
	for _, c := range []struct {
		name, writes        string
		op                  catalog.Op
		changed, deliberate []catalog.ID
	}{
		{"a create names what has a value", "> 1 - x", catalog.Create, []catalog.ID{amount, seen}, []catalog.ID{amount, seen}},
		{"so does a delete", "- a >", catalog.Delete, []catalog.ID{memo}, []catalog.ID{memo}},
		{"there and back", "1 a > 2 b; 2 b > 1 b", catalog.Update, []catalog.ID{memo}, []catalog.ID{memo}},
		{"created and updated", "> 1; 1 > 2", catalog.Create, []catalog.ID{amount}, []catalog.ID{amount}},
		{"updated and deleted", "1 > 2; 2 >", catalog.Delete, []catalog.ID{amount}, []catalog.ID{amount}},
		{"deleted and made again", "1 >; > 2", catalog.Update, []catalog.ID{amount}, []catalog.ID{amount}},
		{"created and deleted", "> 1; 1 >", "", nil, nil},
		{"the database's value stays its own", "1 a > *2 a; 2 a > 2 b", catalog.Update, []catalog.ID{amount, memo}, []catalog.ID{memo}},
		{"until the call sets it", "1 > *2; 2 > 3", catalog.Update, []catalog.ID{amount}, []catalog.ID{amount}},
	} {
		var writes []Change
		for text := range strings.SplitSeq(c.writes, ";") {
			writes = append(writes, attached(text)...)
		}
		switch net := Net(writes); {
		case c.op == "" && len(net) == 0:
		case len(net) != 1 || net[0].Op() != c.op || !slices.Equal(net[0].Changed(), c.changed) || !slices.Equal(net[0].Deliberate(), c.deliberate):
			t.Errorf("%s: got %v", c.name, net)
		case !slices.Equal(net[0].Inverse().Changed(), c.changed):
			t.Errorf("%s: the inverse changes other columns", c.name)
		}
	}
}

func TestApprovalOfWhatTheDatabaseSets(t *testing.T) {
	const old, nine, ten = "2020-01-01T00:00:00Z", "2026-03-01T09:00:00.5Z", "2026-03-01T10:00:01Z"
	shownAt := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		// now holds each trial, of which the last is to commit.
		name, shown, now string
		want             bool
	}{
		{"a computed value", "> *100", "> *99000", false},
		{"a value that it leaves", "*107 a > *107 b", "*70000 a > *70000 b", false},
		{"a value that it overwrites", "5 > *100", "6 > *100", false},
		{"a counter", "1 > *2", "7 > *8", true},
		{"a counter that jumps", "1 > *2", "7 > *9", false},
		{"one more, by the caller", "1 > 2", "7 > 8", false},
		{"a clock", old + " > *" + nine, nine + " > *" + ten, true},
		{"a clock where there was none", "> -", "> *" + ten, false},
		{"another time", "> *" + old, "> *" + ten, false},
		{"a month ahead", "> 2026-04-01T09:00:00Z", "> 2026-04-01T10:00:00Z", true},
		{"a month ahead, then two", "> 2026-04-01T09:00:00Z", "> 2026-05-01T10:00:00Z", false},
		{"a time of day", "> at~09:00", "> at~10:00", true},
		{"seconds since 1970", "> 1772355600", "> 1772359200", true},
		{"a text with the time", "> *pay~100~at~2026-03-01~09:00:00+00", "> *pay~100~at~2026-03-01~10:00:00+00", true},
		{"and another amount", "> *pay~100~at~2026-03-01~09:00:00+00", "> *pay~900~at~2026-03-01~10:00:00+00", false},
		{"a random word", "> 100-a", "> 100-b; > 100-c; > 100-d", true},
		{"beside another amount", "> 100-a", "> 900-b; > 900-c; > 900-d", false},
		{"one write between the trials", "> a", "> b; > c; > c", false},
		{"a time is never random", "> " + old, "> 2030-01-01T00:00:01Z; > 2030-01-01T00:00:02Z; > 2030-01-01T00:00:03Z", false},
		{"a row that others keep writing", "1 > *5", "2 > *6; 3 > *7; 4 > *8", false},
		{"a volatile column", "1 a x > 2 a *y", "1 a p > 2 a *q", true},
		{"a volatile column that the call writes", "1 a x > 2 a y", "1 a x > 2 a q", false},
		{"a time that someone has just set", "1 " + old + " > 2 *" + old, "1 " + ten + " > 2 *" + ten, false},
		{"a delete after a touch", "*1 *" + old + " >", "*3 *" + ten + " >", true},
		{"a delete after an edit", "*1 *" + old + " >", "*1 *2021-01-01T00:00:00Z >", false},
	} {
		var trials []Effect
		for text := range strings.SplitSeq(c.now, ";") {
			trials = append(trials, attached(text))
		}
		shown := attached(c.shown)
		approval := Approval{
			Shown: shown, ShownAt: shownAt, Now: shownAt.Add(time.Hour), Varied: shown.VariedIn(trials),
			RestsOn: func(_, id catalog.ID) bool { return id != seen }, Volatile: func(_, id catalog.ID) bool { return id == seen },
		}
		if got := approval.Same(trials[len(trials)-1]); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestRowsThatATriggerMadeArePairedInOrder(t *testing.T) {
	// made gives each value a row with a new key. The value ^ refers to the row before.
	made := func(values string, drawn bool) (effect Effect) {
		for value := range strings.FieldsSeq(values) {
			if value == "^" {
				value = effect[len(effect)-1].UID.String()
			}
			row := attached("> " + value)[0]
			if row.UID = uuid.New(); drawn {
				row.After[catalog.SetByDatabaseColumns] = new(fmt.Sprint(catalog.UIDColumn))
			}
			effect = append(effect, row)
		}
		return effect
	}
	for _, c := range []struct {
		shown, now  string
		drawn, want bool
	}{
		{"a b", "a b", true, true},
		{"a ^", "a ^", true, true},
		{"a b", "b a", true, false},
		{"a", "a a", true, false},
		{"a a", "a", true, false},
		{"a", "a", false, false},
	} {
		if got := (Approval{Shown: made(c.shown, c.drawn)}).Same(made(c.now, c.drawn)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
