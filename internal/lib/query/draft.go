package query

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"remit/internal/platform/fault"
)

// A draft is SQL with notes in it, for what is known only once the whole query has been read. A note stands between
// two NULs, which no query can hold.
const (
	noteEdge = "\x00"

	locationNote = '@' // where the caller wrote what follows
	tableNote    = '#' // a table, by its place in Query.uses
	nowNote      = '!' // the call's moment
	fencedNote   = '?' // SQL that only a fenced query has
)

// These stand for a location in SQL that the caller did not write.
const (
	nowhere = -1
	inTable = -2
)

func note(kind rune, text string) string { return noteEdge + string(kind) + text + noteEdge }

func at(location int) string { return note(locationNote, strconv.Itoa(location)) }

// Statement is the SQL that runs a query.
type Statement struct {
	SQL    string
	source string
	marks  []mark
}

// mark ties a byte of a statement to one of the query.
type mark struct{ offset, location int }

// Statement finishes the draft, between before and after. rows gives the SELECT for a table's visible rows and columns.
func (q *Query) Statement(before, after string, now time.Time, rows func(*Table) string) Statement {
	s := Statement{source: q.source}
	var out strings.Builder
	var finish func(draft string)
	finish = func(draft string) {
		for i, part := range strings.Split(draft, noteEdge) {
			if i%2 == 0 {
				out.WriteString(part)
				continue
			}
			switch number, _ := strconv.Atoi(part[1:]); {
			case part[0] == locationNote:
				s.marks = append(s.marks, mark{out.Len(), number})
			case part[0] == tableNote:
				finish(q.uses[number].sql(rows, q.fenced))
			case part[0] == nowNote:
				out.WriteString(now.UTC().Format(time.RFC3339Nano))
			case q.fenced:
				out.WriteString(part[1:])
			}
		}
	}
	finish(before + q.draft + at(nowhere) + after)
	s.SQL = out.String()
	return s
}

var ownWords = strings.NewReplacer("pg_catalog.", "", withPrefix, "")

// Refusal turns PostgreSQL's words about the statement into an error about the query. position is as PostgreSQL gave it.
func (s Statement) Refusal(message string, position int) *fault.Error {
	if strings.Contains(message, meterSignal) {
		return errCollected
	}
	return refusal(ownWords.Replace(message), positionIn(s.source, s.location(position)))
}

// InTable reports whether a position is in a table's own SELECT. An error there may name what is hidden.
func (s Statement) InTable(position int) bool { return s.location(position) == inTable }

func (s Statement) location(position int) int {
	offset := 0
	for i := 1; i < position && offset < len(s.SQL); i++ {
		_, size := utf8.DecodeRuneInString(s.SQL[offset:])
		offset += size
	}
	for _, m := range slices.Backward(s.marks) {
		if m.offset <= offset && position > 0 {
			return m.location
		}
	}
	return nowhere
}
