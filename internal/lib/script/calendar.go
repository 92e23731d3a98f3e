package script

import (
	"errors"
	"fmt"
	"time"

	"github.com/shopspring/decimal"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"remit/internal/access/catalog"
)

const (
	microsPerDay = int64(24 * time.Hour / time.Microsecond)
	// maxDays is more than the calendar holds, and few enough to count in microseconds.
	maxDays = 4_000_000
)

// moment is a date, held as its midnight in UTC, or a timestamp, held in the app's zone.
type moment struct {
	kind catalog.Type
	at   time.Time
}

func parseMoment(kind catalog.Type, text string, zone *time.Location) (moment, error) {
	canonical, err := (&catalog.Column{Type: kind}).Parse(text)
	if err != nil {
		return moment{}, fmt.Errorf("a %s %w", kind, err)
	}
	if kind == catalog.TypeDate {
		at, err := time.Parse(time.DateOnly, canonical)
		return moment{kind, at}, err
	}
	at, err := time.Parse(time.RFC3339Nano, canonical)
	return moment{kind, at.In(zone)}, err
}

// midnight is when m's day begins in zone.
func (m moment) midnight(zone *time.Location) time.Time {
	year, month, day := m.at.Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Day() != day { // the clocks skipped midnight, and Go chose the evening before
		_, start = start.ZoneBounds()
	}
	return start
}

func (m moment) date() moment { return moment{catalog.TypeDate, m.midnight(time.UTC)} }

func (m moment) String() string {
	if m.kind == catalog.TypeDate {
		return m.at.Format(time.DateOnly)
	}
	return m.at.UTC().Format(time.RFC3339Nano)
}

func (m moment) Type() string          { return string(m.kind) }
func (m moment) Freeze()               {}
func (m moment) Truth() starlark.Bool  { return true }
func (m moment) Hash() (uint32, error) { return starlark.String(m.String()).Hash() }

// Cmp serves dicts and sets, whose keys may be of either kind.
func (m moment) Cmp(other starlark.Value, _ int) (int, error) { return m.compare(other) }

// compare reads a string as a value of m's kind.
func (m moment) compare(other starlark.Value) (int, error) {
	if text, ok := other.(starlark.String); ok {
		parsed, err := parseMoment(m.kind, string(text), time.UTC)
		return m.at.Compare(parsed.at), err
	}
	if other, ok := other.(moment); ok && other.kind == m.kind {
		return m.at.Compare(other.at), nil
	}
	return 0, incomparable(m, other)
}

func (m moment) AttrNames() []string {
	if m.kind == catalog.TypeDate {
		return []string{"day", "month", "weekday", "year"}
	}
	return []string{"day", "hour", "minute", "month", "second", "weekday", "year"}
}

func (m moment) Attr(name string) (starlark.Value, error) {
	parts := map[string]int{
		"year": m.at.Year(), "month": int(m.at.Month()), "day": m.at.Day(), "weekday": (int(m.at.Weekday())+6)%7 + 1,
	}
	if m.kind == catalog.TypeTimestamp {
		parts["hour"], parts["minute"], parts["second"] = m.at.Clock()
	}
	if part, ok := parts[name]; ok {
		return starlark.MakeInt(part), nil
	}
	return nil, nil
}

func (m moment) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	days, isNumber := asDecimal(other)
	earlier, isMoment := other.(moment)
	subtracts := op == syntax.MINUS && side == starlark.Left
	switch {
	case isNumber && op == syntax.PLUS:
		return m.addDays(days)
	case isNumber && subtracts:
		return m.addDays(days.Neg())
	case isMoment && subtracts && earlier.kind == m.kind:
		micros := m.at.UnixMicro() - earlier.at.UnixMicro()
		if m.kind == catalog.TypeDate {
			return starlark.MakeInt64(micros / microsPerDay), nil
		}
		return number{divide(syntax.SLASH, decimal.NewFromInt(micros), decimal.NewFromInt(microsPerDay))}, nil
	}
	return nil, nil
}

func (m moment) addDays(days decimal.Decimal) (starlark.Value, error) {
	if m.kind == catalog.TypeDate && !days.IsInteger() {
		return nil, errors.New("a date moves by whole days only")
	}
	micros := days.Mul(decimal.NewFromInt(microsPerDay)).Round(0).IntPart()
	at := time.UnixMicro(m.at.UnixMicro() + micros).In(m.at.Location())
	if year := at.UTC().Year(); days.Abs().GreaterThan(decimal.NewFromInt(maxDays)) || year < 1 || year > 9999 {
		return nil, fmt.Errorf("a %s must lie in the years 1 to 9999", m.kind)
	}
	return moment{m.kind, at}, nil
}
