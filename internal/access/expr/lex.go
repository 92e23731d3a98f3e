package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"remit/internal/platform/fault"
)

type tokenKind int

const (
	tokenEnd tokenKind = iota
	tokenSymbol
	tokenWord
	tokenBackticked
	tokenNumber
	tokenSingleQuoted
	tokenDoubleQuoted
)

type token struct {
	kind tokenKind
	text string
	// offset is where the token starts, in bytes.
	offset int
}

// tokenPattern has one group for each kind of token, in their order.
var tokenPattern = regexp.MustCompile(`^(?:(\{\{|\}\}|<=|>=|!=|<>|==|[=<>()+*/,-])|([\pL_][\pL\d_]*(?:\.[\pL_][\pL\d_]*|\[(?:\*|\d+)\])*)|` + "`([^`]+)`" +
	`|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?[\pL\d_]*)|'((?:[^']|'')*)'|"((?:[^"]|"")*)")`)

func lex(source string) ([]token, error) {
	if strings.ContainsRune(source, 0) || !utf8.ValidString(source) {
		return nil, errors.New("must be UTF-8 text with no NUL character")
	}
	var tokens []token
	for rest := strings.TrimSpace(source); rest != ""; rest = strings.TrimSpace(rest) {
		t := token{offset: len(strings.TrimSpace(source)) - len(rest)}
		match := tokenPattern.FindStringSubmatchIndex(rest)
		switch {
		case match == nil && strings.ContainsAny(rest[:1], "'\"`"):
			return nil, fmt.Errorf("the quote that opens %s is never closed", fault.Quote(rest))
		case match == nil:
			return nil, fmt.Errorf("cannot read %s; conditions are joined by AND, OR and NOT", fault.Quote(rest))
		}
		for t.kind = tokenSymbol; match[2*t.kind] < 0; {
			t.kind++
		}
		t.text = rest[match[2*t.kind]:match[2*t.kind+1]]
		if quote := rest[:1]; t.kind >= tokenSingleQuoted {
			t.text = strings.ReplaceAll(t.text, quote+quote, quote)
		}
		tokens, rest = append(tokens, t), rest[match[1]:]
	}
	return append(tokens, token{}), nil
}

// maxDuration keeps each duration within what time.Duration holds.
const maxDuration = 200 * 366 * 24 * time.Hour

// parseNumeral reads a number, or a duration such as 2_days.
func parseNumeral(text string) (Value, error) {
	digits, unit, isDuration := strings.Cut(strings.ToLower(text), "_")
	if !isDuration {
		return ParseValue(Number, text)
	}
	const day = 24 * time.Hour
	one, known := map[string]Value{
		"second": {span: time.Second}, "minute": {span: time.Minute}, "hour": {span: time.Hour},
		"day": {span: day}, "week": {span: 7 * day}, "month": {months: 1}, "year": {months: 12},
	}[strings.TrimSuffix(unit, "s")]
	count, err := strconv.Atoi(digits)
	if !known || err != nil {
		return Value{}, fmt.Errorf("%s is not a whole number of seconds, minutes, hours, days, weeks, months or years, as in 2_days", fault.Quote(text))
	}
	if time.Duration(count) > maxDuration/one.length() {
		return Value{}, fmt.Errorf("%s passes the limit of 200 years", fault.Quote(text))
	}
	return Value{kind: Duration, months: count * one.months, span: time.Duration(count) * one.span}, nil
}

// length is roughly how long a duration is.
func (v Value) length() time.Duration { return v.span + time.Duration(v.months)*730*time.Hour }
