package expr

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// rank is a value's place in its order: by number, and then by text.
type rank struct {
	number decimal.Decimal
	text   string
}

// types has how to rank each type's texts as PostgreSQL does, and what to call one. Only PostgreSQL knows the others.
var types = map[TextType]struct {
	what string
	rank func(*Order, string) (rank, bool)
}{
	Declared: {"", func(o *Order, text string) (rank, bool) {
		i := slices.Index(o.Values, text)
		return rank{number: decimal.NewFromInt(int64(i))}, i >= 0
	}},
	Caseless:  {"", byText(strings.ToLower)},
	Padded:    {"", byText(func(text string) string { return strings.TrimRight(text, " ") })},
	Labels:    {"", byText(strings.NewReplacer(".", " ").Replace)},
	Interval:  {"an interval such as '2 days 3 hours'", rankInterval},
	Clock:     {"a time of day such as '09:30'", rankClock},
	ZoneClock: {"a time of day such as '09:30+02'", rankClock},
	Network:   {"an address such as '10.0.0.1' or '10.0.0.0/8'", rankNetwork},
	Hardware:  {"a MAC address", byHex(12, 16)},
	UUID:      {"a uuid", byHex(32)},
}

func byText(key func(string) string) func(*Order, string) (rank, bool) {
	return func(_ *Order, text string) (rank, bool) { return rank{text: key(text)}, true }
}

var hexPunctuation = strings.NewReplacer(":", "", "-", "", ".", "", "{", "", "}", "")

func byHex(lengths ...int) func(*Order, string) (rank, bool) {
	return func(_ *Order, text string) (rank, bool) {
		digits := strings.ToLower(hexPunctuation.Replace(text))
		return rank{text: digits}, slices.Contains(lengths, len(digits)) && strings.Trim(digits, "0123456789abcdef") == ""
	}
}

func rankNetwork(_ *Order, text string) (rank, bool) {
	prefix, err := netip.ParsePrefix(text)
	if address, notBare := netip.ParseAddr(text); notBare == nil {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	return rank{text: fmt.Sprintf("%03d %x %03d %x", prefix.Addr().BitLen(), prefix.Masked().Addr().AsSlice(), prefix.Bits(), prefix.Addr().AsSlice())}, err == nil
}

// seconds adds up hours, minutes and seconds, each of which is digits or empty.
func seconds(parts ...string) (total decimal.Decimal) {
	for _, part := range parts {
		n, _ := decimal.NewFromString(part)
		total = total.Mul(decimal.NewFromInt(60)).Add(n)
	}
	return total
}

var clock = regexp.MustCompile(`(?i)^\s*(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?\s*([ap]m)?\s*(?:z|([+-])(0?\d|1[0-5])(?::?([0-5]\d)(?::([0-5]\d))?)?)?\s*$`)

func rankClock(o *Order, text string) (rank, bool) {
	m := clock.FindStringSubmatch(text)
	if m == nil {
		return rank{}, false
	}
	hour, _ := strconv.Atoi(m[1]) // it is one or two digits
	if m[4] != "" && hour > 12 {
		return rank{}, false
	} else if m[4] != "" {
		hour = hour%12 + map[string]int{"pm": 12}[strings.ToLower(m[4])]
	}
	local, east := seconds(strconv.Itoa(hour), m[2], m[3]), decimal.Zero
	if o.Type == ZoneClock {
		east = seconds(m[6], m[7], m[8])
	}
	if m[5] == "-" {
		east = east.Neg()
	}
	// One moment in two zones is two values, the more eastern first.
	return rank{local.Sub(east), strconv.FormatInt(200_000-east.IntPart(), 10)}, local.LessThanOrEqual(decimal.NewFromInt(86400))
}

// intervalUnits are in seconds. For ordering, PostgreSQL takes a month for 30 days.
var intervalUnits = func() map[string]decimal.Decimal {
	units := map[string]decimal.Decimal{}
	for names, length := range map[string]string{
		"us microsecond microseconds": "0.000001", "ms millisecond milliseconds": "0.001", " s sec secs second seconds": "1",
		"m min mins minute minutes": "60", "h hr hrs hour hours": "3600", "d day days": "86400", "w week weeks": "604800",
		"mon mons month months": "2592000", "y yr yrs year years": "31104000",
	} {
		for name := range strings.SplitSeq(names, " ") {
			units[name] = decimal.RequireFromString(length)
		}
	}
	return units
}()

var (
	intervalPart = regexp.MustCompile(`^\s*([+-]?)(?:(\d{1,12}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?|(\d{1,18}(?:\.\d{1,9})?)\s*([a-z]*))`)
	isoInterval  = regexp.MustCompile(`^P((?:-?[\d.]+[YMWD])*)(?:T((?:-?[\d.]+[HMS])+))?$`)
)

func rankInterval(_ *Order, text string) (r rank, ok bool) {
	if m := isoInterval.FindStringSubmatch(text); m != nil {
		text = strings.ReplaceAll(m[1], "M", "mon") + m[2]
	}
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	if sign, endless := map[string]int64{"infinity": 1, "-infinity": -1}[rest]; endless {
		return rank{number: decimal.New(sign, 40)}, true
	}
	for ; rest != ""; ok = true {
		m := intervalPart.FindStringSubmatch(rest)
		if m == nil {
			return r, false
		}
		unit, known := intervalUnits[m[6]]
		if !known {
			return r, false
		}
		length := seconds(m[2], m[3], m[4]).Add(seconds(m[5]).Mul(unit))
		if (m[1] == "-") != ago {
			length = length.Neg()
		}
		r.number, rest = r.number.Add(length), rest[len(m[0]):]
	}
	return r, ok
}
