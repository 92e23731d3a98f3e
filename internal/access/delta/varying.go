package delta

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
)

// Some values that a database makes are others each time: a clock, a counter, a random value. They are known here by
// how they behave. A cell is compared word by word, so that "pay 100 at 09:30:00" still rests on its 100.

// slack is how far a database's clock may be from the start of the write that reads it.
const slack = 10 * time.Second

var (
	// word matches a time, a uuid, a decimal, a run of letters and digits, or any other one character.
	word = regexp.MustCompile(`(?s)(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d(:\d\d(\.\d+)?)?|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|\d+\.\d+|\w+|.`)
	// layouts are the spellings of a time, with how exact each is.
	layouts = map[string]time.Duration{time.DateTime: slack, time.TimeOnly: slack, "2006-01-02 15:04": time.Minute, "15:04": time.Minute}
	// token matches a cell that is all one value in base64, whose signs fall elsewhere each time.
	token = regexp.MustCompile(`^([A-Za-z0-9+/]{4}){4,}([A-Za-z0-9+/]{2,3}=*)?$`)
)

func words(cell catalog.Cell) []string {
	switch {
	case cell == nil:
		return nil
	case token.MatchString(*cell):
		return []string{*cell}
	}
	return word.FindAllString(*cell, -1)
}

// Varied reports whether the nth word of a new value is another each time that its call is run.
type Varied func(row Change, column catalog.ID, n int) bool

// VariedIn finds the words that differ among all of some trials of e's call, which were run one right after the other.
func (e Effect) VariedIn(trials []Effect) Varied {
	runs := map[rowKey][]Change{}
	for _, trial := range trials {
		for _, change := range e.renamed(trial) {
			runs[change.key()] = append(runs[change.key()], change)
		}
	}
	var last struct { // the cell that was last asked about
		row    rowKey
		column catalog.ID
		words  [][]string
	}
	return func(row Change, id catalog.ID, n int) bool {
		if last.row != row.key() || last.column != id {
			last.row, last.column, last.words = row.key(), id, nil
			for _, run := range runs[row.key()] {
				// If the old value differs too, someone else is writing the row.
				if catalog.SameCell(run.Before[id], row.Before[id]) {
					last.words = append(last.words, words(run.After[id]))
				}
			}
		}
		distinct := map[string]bool{}
		for _, run := range last.words {
			if n < len(run) {
				distinct[run[n]] = true
			}
		}
		return len(trials) > 1 && len(distinct) == len(trials)
	}
}

// alike reports whether a new value of an attached row differs from the one shown only in what differs each time.
func (a Approval) alike(shown, now Change, id catalog.ID) bool {
	if !now.Attached() {
		return false
	}
	if a.volatile(now, id) || shown.counts(id) && now.counts(id) {
		return true
	}
	was, is := words(shown.After[id]), words(now.After[id])
	if len(was) != len(is) || len(is) == 0 {
		return false
	}
	for n := range is {
		if was[n] != is[n] && !a.keptTime(was[n], is[n]) && !a.random(now, id, n, is[n]) {
			return false
		}
	}
	return true
}

// volatile is never true of a value that the call itself writes.
func (a Approval) volatile(now Change, id catalog.ID) bool {
	return now.SetByDatabase(id) && a.Volatile != nil && a.Volatile(now.Table, id)
}

// random is never true of a time: clock_timestamp() plus a vendor's terms differs each time, yet rests on the terms.
func (a Approval) random(now Change, id catalog.ID, n int, word string) bool {
	_, _, clock := a.readClock(word)
	return !clock && a.Varied != nil && a.Varied(now, id, n)
}

// readClock reads a word as a time, without its zone, and says how exact it is. A number is one only if it is the time
// of either run, in seconds or milliseconds.
func (a Approval) readClock(word string) (at time.Time, within time.Duration, ok bool) {
	for layout, within := range layouts {
		if at, err := time.Parse(layout, strings.Replace(word, "T", " ", 1)); err == nil {
			return at, within, true
		}
	}
	number, _ := strconv.ParseFloat(word, 64)
	for _, seconds := range []float64{number, number / 1000} {
		for _, run := range []time.Time{a.ShownAt, a.Now} {
			if math.Abs(seconds-float64(run.Unix())) < slack.Seconds() {
				return time.Unix(int64(seconds), 0), slack, true
			}
		}
	}
	return at, 0, false
}

// keptTime reports whether a time has moved on by as long as the call has waited, as now() + '30 days' does.
func (a Approval) keptTime(was, is string) bool {
	from, _, wasTime := a.readClock(was)
	to, within, isTime := a.readClock(is)
	off := to.Sub(from.Add(a.Now.Sub(a.ShownAt)))
	if to.Year() == 0 && from.Year() == 0 { // times of day
		off -= off.Round(24 * time.Hour)
	}
	return wasTime && isTime && off.Abs() < within
}

// rewritten reports whether an old value is only the database's mark of the row's last write, so that no approval rests on it.
func (a Approval) rewritten(shown, now Change, id catalog.ID) bool {
	if !now.SetByDatabase(id) {
		return false
	}
	if now.After == nil {
		return step(shown.Before[id], now.Before[id]) > 0 || a.since(a.ShownAt, now.Before[id])
	}
	for n, word := range words(now.After[id]) {
		if a.random(now, id, n, word) {
			return true
		}
	}
	return shown.counts(id) && now.counts(id) || a.since(a.ShownAt, shown.After[id]) && a.since(a.Now, now.After[id])
}

// since reports whether a cell is a time from some moment to the present.
func (a Approval) since(from time.Time, cell catalog.Cell) bool {
	at, ok := a.timeIn(cell)
	return ok && at.After(from.Add(-slack)) && at.Before(a.Now.Add(slack))
}

// timeIn reads a cell that is a time and nothing else.
func (a Approval) timeIn(cell catalog.Cell) (at time.Time, ok bool) {
	if cell != nil {
		at, _, ok = a.readClock(strings.TrimSuffix(*cell, "Z"))
	}
	return at, ok
}

// counts reports whether the database has added one to a column unasked.
func (c Change) counts(id catalog.ID) bool {
	return step(c.Before[id], c.After[id]) == 1 && c.SetByDatabase(id)
}

// step is the difference of two whole numbers, and 0 for anything else.
func step(from, to catalog.Cell) int64 {
	if from == nil || to == nil {
		return 0
	}
	a, errA := strconv.ParseInt(*from, 10, 64)
	b, errB := strconv.ParseInt(*to, 10, 64)
	if errA != nil || errB != nil {
		return 0
	}
	return b - a
}

// Stamps reports whether a column looks like the database's clock or counter, as far as one run of a call can tell.
func (c Change) Stamps(id catalog.ID) bool {
	_, clock := Approval{}.timeIn(c.After[id])
	return c.SetByDatabase(id) && (c.After == nil || c.counts(id) || clock)
}
