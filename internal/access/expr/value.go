// Package expr is the language of filters and row limits: one parser, an evaluator and a SQL compiler that agree.
// A condition is true or false, never unknown, and none can fail on a row, so no error tells of a hidden one.
package expr

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"remit/internal/platform/fault"
)

// Kind is the type of a value, spelled for use in a message.
type Kind string

const (
	Null      Kind = ""
	Bool      Kind = "true or false"
	Number    Kind = "a number"
	Text      Kind = "text"
	Date      Kind = "a date"
	Timestamp Kind = "a timestamp"
	Duration  Kind = "a duration"
	UID       Kind = "a uid"
	JSON      Kind = "JSON"
)

// maxDigits bounds each side of a literal's point. With maxArithmetic it keeps results within PostgreSQL's numeric.
const maxDigits = 100

// Value is one value of any kind. The zero value is null.
type Value struct {
	kind   Kind
	truth  bool
	text   string
	number decimal.Decimal
	// at is a timestamp, or a date's midnight in UTC.
	at time.Time
	// months and span make up a duration. Only one of them is set.
	months int
	span   time.Duration
	// special is an infinity or NaN, which stands in place of number or at. It is zero for any other value.
	special float64
}

// ParseValue reads a value from its canonical text.
func ParseValue(kind Kind, text string) (Value, error) {
	v := Value{kind: kind}
	var err error
	switch kind {
	case Bool:
		v.truth, err = strconv.ParseBool(text)
	case Number:
		if v.special = specials[text]; v.special != 0 {
			break
		}
		if v.number, err = decimal.NewFromString(text); v.number.Exponent() < -maxDigits || v.number.NumDigits()+int(v.number.Exponent()) > maxDigits {
			return Value{}, fmt.Errorf("%s passes the limit of %d digits on each side of the point", fault.Quote(text), maxDigits)
		}
	case Date, Timestamp:
		v, err = readMoment(kind, text)
	case UID:
		var uid uuid.UUID
		uid, err = uuid.Parse(text)
		v.text = uid.String()
	default:
		v.text = text
	}
	if err != nil {
		return Value{}, fmt.Errorf("%s is not %s", fault.Quote(text), kind)
	}
	return v, nil
}

func boolean(truth bool) Value { return Value{kind: Bool, truth: truth} }

// String is the value's canonical text, which PostgreSQL reads too.
func (v Value) String() string {
	switch v.kind {
	case Bool:
		return strconv.FormatBool(v.truth)
	case Number:
		if v.special != 0 {
			return v.specialText()
		}
		return v.number.String()
	case Date, Timestamp:
		return v.momentText()
	case Duration:
		return fmt.Sprintf("%d months %d seconds", v.months, v.span/time.Second)
	}
	return v.text
}

// specials are the numbers that PostgreSQL has besides those with digits.
var specials = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func (v Value) specialText() string {
	switch {
	case v.special > 0:
		return "Infinity"
	case v.special < 0:
		return "-Infinity"
	}
	return "NaN"
}

// compare orders two values of one kind. Text is ordered by code point. As in PostgreSQL, NaN equals itself and comes last.
func (v Value) compare(other Value) int {
	if v.special != 0 || other.special != 0 {
		return cmp.Compare(-other.special, -v.special) // for cmp, NaN comes first
	}
	switch v.kind {
	case Number:
		return v.number.Cmp(other.number)
	case Date, Timestamp:
		return v.at.Compare(other.at)
	}
	return strings.Compare(v.String(), other.String())
}

// day is dayOf for a timestamp that may be infinite.
func (v Value) day(location *time.Location) Value {
	day := dayOf(v.at, location)
	day.special = v.special
	return day
}

// dayOf cuts a moment to its day in a zone.
func dayOf(at time.Time, location *time.Location) Value {
	year, month, day := at.In(location).Date()
	return Value{kind: Date, at: time.Date(year, month, day, 0, 0, 0, 0, time.UTC)}
}

// shifted moves a date or timestamp by a duration. A day that the new month lacks becomes its last.
func (v Value) shifted(by Value, sign int) Value {
	day := v.at.Day()
	first := v.at.AddDate(0, 0, 1-day).AddDate(0, sign*by.months, 0)
	last := first.AddDate(0, 1, -1).Day()
	v.at = first.AddDate(0, 0, min(day, last)-1).Add(time.Duration(sign) * by.span)
	return v
}
