package sheet

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"remit/internal/platform/fault"
)

// number is a number as a person wrote it, taken apart.
type number struct {
	negative, plus, percent bool
	currency                string
	whole, fraction         string // digits alone
	exponent                string
	capitalE                bool
	// mark is the decimal mark that the spelling proves, if it proves one.
	mark DecimalMark
	// unsure is the mark in 1,234 or 1.234. The digits after it are in fraction until the column's mark is known.
	unsure DecimalMark
}

var (
	numberMarks   = strings.NewReplacer("−", "-", "–", "-", "’", "'")
	currencyWords = strings.Fields("USD EUR GBP CHF JPY CAD AUD NZD SEK NOK DKK PLN CZK INR CNY BRL MXN US$ CA$ A$ C$ R$ kr zł Kč")
)

func isNumber(text string) bool {
	_, ok := parseNumber(text)
	return ok
}

func parseNumber(text string) (n number, ok bool) {
	if !isASCII(text) {
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.No, r) }) {
			return n, false // NFKC would turn 10² into 102
		}
		text = numberMarks.Replace(norm.NFKC.String(text))
	}
	first := strings.IndexAny(text, "0123456789")
	last := strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		// A spreadsheet's accounting format shows zero as a dash beside the currency.
		before, after, dash := strings.Cut(text, "-")
		n.whole = "0"
		return n, dash && n.readSigns(before, after) && !n.negative && utf8.RuneCountInString(n.currency) == 1
	}
	if first > 0 && (text[first-1] == '.' || text[first-1] == ',') {
		first--
	}
	before, digits, after := text[:first], text[first:last+1], text[last+1:]
	if (before != "" || after != "") && !n.readSigns(before, after) {
		return n, false
	}
	if e := strings.IndexAny(digits, "eE"); e > 0 {
		digits, n.exponent, n.capitalE = digits[:e], digits[e+1:], digits[e] == 'E'
		if _, err := strconv.ParseInt(n.exponent, 10, 8); err != nil {
			return n, false
		}
	}
	return n, n.readDigits(digits)
}

// readSigns reads what stands around the digits: a sign or an accountant's brackets, and a currency or a percent sign.
func (n *number) readSigns(before, after string) bool {
	cut := func(text *string, sign string) bool {
		head, tail, found := strings.Cut(*text, sign)
		*text = head + tail
		return found
	}
	switch {
	case strings.Contains(before, "(") && strings.Contains(after, ")"):
		n.negative = cut(&before, "(") && cut(&after, ")")
	case strings.HasSuffix(before, "-") && slices.Contains(currencyWords, strings.TrimSuffix(before, "-")) && !strings.Contains(before, "$"):
		return false // CAD-100 is a part number
	case cut(&before, "-"), after == "-" && cut(&after, "-"):
		n.negative = true
	default:
		n.plus = cut(&before, "+")
	}
	n.percent = cut(&after, "%")
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	n.currency = before + after
	return n.currency == "" || !n.percent && (before == "" || after == "") && isCurrency(n.currency)
}

func isCurrency(text string) bool {
	symbol := []rune(text)
	return len(symbol) == 1 && unicode.Is(unicode.Sc, symbol[0]) || slices.Contains(currencyWords, text)
}

// isAddress reports whether what reads as a number in groups of three is an IP address too, as 192.168.100.200 is.
func isAddress(text string) bool {
	return strings.Count(text, ".") == 3 && net.ParseIP(text) != nil
}

func (n *number) readDigits(text string) bool {
	if allDigits(text) {
		n.whole = text
		return true
	}
	at := strings.LastIndexAny(text, ".,")
	if at < 0 {
		return n.readGroups(text)
	}
	mark, other := Point, Comma
	if text[at] == ',' {
		mark, other = Comma, Point
	}
	if strings.IndexByte(text, text[at]) < at { // a mark that comes twice groups thousands
		n.mark = other
		return n.readGroups(text)
	}
	whole := cmp.Or(text[:at], "0")
	if n.fraction = text[at+1:]; !allDigits(n.fraction) {
		return false
	}
	if !allDigits(whole) {
		n.mark = mark
		return n.readGroups(whole)
	}
	n.whole = whole
	if len(n.fraction) == 3 && len(whole) <= 3 && whole[0] != '0' && n.exponent == "" {
		n.unsure = mark
	} else {
		n.mark = mark
	}
	return true
}

// readGroups reads a whole number in groups of three, or in India's groups of two before the last.
func (n *number) readGroups(text string) bool {
	at := strings.IndexAny(text, ".,' ")
	if at < 1 || at > 3 || text[0] == '0' {
		return false
	}
	groups := strings.Split(text, text[at:at+1])
	size := 3
	if text[at] == ',' && at < 3 && len(groups[1]) == 2 {
		size = 2
	}
	n.whole = strings.Join(groups, "")
	return allDigits(n.whole) && len(groups[len(groups)-1]) == 3 &&
		!slices.ContainsFunc(groups[1:len(groups)-1], func(group string) bool { return len(group) != size })
}

// isCode reports whether the spelling holds something that a number would lose: 05023, +4930123456, 12E3, or more
// digits than an integer has.
func (n *number) isCode() bool {
	bare := n.fraction == "" && n.currency == ""
	return len(n.whole) > 1 && n.whole[0] == '0' || bare && n.plus && len(n.whole) > 6 ||
		bare && n.exponent != "" && isDigit(n.exponent[0]) ||
		bare && (len(n.whole) > 19 || len(n.whole) == 19 && n.whole > "9223372036854775807")
}

// isCutShort reports whether the spelling is what a spreadsheet leaves of a long code, as in 4.00638E+12.
func (n *number) isCutShort() bool {
	return n.capitalE && len(n.fraction) > 1 && strings.HasPrefix(n.exponent, "+") && atoi(n.exponent[1:]) >= max(11, len(n.fraction)+1)
}

// plain spells the number with a point and nothing around it.
func (n *number) plain(text string, mark DecimalMark) (string, error) {
	whole, fraction := n.whole, n.fraction
	if n.unsure != "" && mark == "" {
		return "", fmt.Errorf("%s could be %s%s or %[2]s.%[3]s; say which with --decimal-mark point or --decimal-mark comma", fault.Quote(text), whole, fraction)
	} else if n.unsure != "" && n.unsure != mark {
		whole, fraction = whole+fraction, ""
	}
	if n.percent {
		whole = "00" + whole
		whole, fraction = whole[:len(whole)-2], whole[len(whole)-2:]+fraction
	}
	if n.negative {
		whole = "-" + whole
	}
	if fraction != "" {
		whole += "." + fraction
	}
	if n.exponent != "" {
		whole += "e" + n.exponent
	}
	return whole, nil
}

func allDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
