package sheet

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	// formatLiterals are the parts of a number format that say nothing of its kind: "text", \x, _x, *x, [Red], [$€-407].
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general|standard|am/pm`)
	// formatPart takes a number format apart. Its groups are what shows as it is written: "text", \x, the € of [$€-407], kr.
	formatPart = regexp.MustCompile(`(?i)"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|general|standard|e[+-]|([\pL\p{Sc}])|.`)
	// scaledFormat shows thousands or millions, as #,##0,"K" does.
	scaledFormat = regexp.MustCompile(`[0#],+([^0#?,]|$)`)
	// paddedFormat shows a code with its zeros, as 00000 does a ZIP code.
	paddedFormat = regexp.MustCompile(`^0[0 -]*0$`)
)

// cellFormat is what a cell's format says that its number stands for. How many digits it shows is of no account.
type cellFormat struct {
	kind formatKind
	// padding is a code's pattern of zeros.
	padding string
	unit    string
}

type formatKind int

const (
	amountFormat formatKind = iota
	dateFormat
	clockFormat
	elapsedFormat
)

func (w *workbook) readFormats(part string) error {
	if part == "" {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Formats []numberFormat `xml:"numFmts>numFmt"`
		Styles  []numberFormat `xml:"cellXfs>xf"`
	}
	return elements(w, part, "styleSheet", &sheet, func() error {
		codes := map[int]string{}
		for _, format := range sheet.Formats {
			codes[format.ID] = format.Code
		}
		for _, style := range sheet.Styles {
			w.formats = append(w.formats, formatOf(style.ID, codes[style.ID]))
		}
		return nil
	})
}

// formatOf reads a number format. A built-in one has only its id.
func formatOf(id int, code string) cellFormat {
	within := func(low, high int) bool { return code == "" && id >= low && id <= high }
	kind := formatLiterals.ReplaceAllString(strings.ToLower(code), "")
	switch padding := strings.NewReplacer(`\`, "", `"`, "").Replace(code); {
	case paddedFormat.MatchString(padding):
		return cellFormat{padding: padding}
	case within(46, 46), strings.Contains(kind, "["):
		return cellFormat{kind: elapsedFormat}
	case strings.ContainsAny(kind, "#?"):
	case within(18, 21), within(32, 33), within(45, 47), strings.ContainsAny(kind, "hs") && !strings.ContainsAny(kind, "yd"):
		return cellFormat{kind: clockFormat}
	case within(14, 22), within(27, 36), within(50, 58), strings.ContainsAny(kind, "ymd"):
		return cellFormat{kind: dateFormat}
	}
	if within(5, 8) || within(42, 42) || within(44, 44) {
		return cellFormat{unit: "$"}
	}
	return cellFormat{unit: unitOf(code)}
}

// unitOf returns what a format writes beside a positive number: a currency, kg, Cr.
func unitOf(code string) string {
	var text strings.Builder
	for _, part := range formatPart.FindAllStringSubmatch(code, -1) {
		if part[0] == ";" {
			break
		}
		text.WriteString(cmp.Or(strings.Join(part[1:], ""), " "))
	}
	words := strings.FieldsFunc(text.String(), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("()+-,.'", r) })
	if scaledFormat.MatchString(code) { // K is the unit of what shows, not of what is stored
		words = slices.DeleteFunc(words, func(word string) bool { return !isCurrency(word) })
	}
	return strings.Join(words, " ")
}

// spell writes a stored number as a cell's text, and reports whether that is an amount.
func (f cellFormat) spell(stored string, value float64, computed, from1904 bool) (text string, amount bool) {
	const lastDay, longestShift = 2958465, 10_000 // 31 December 9999; in days
	switch {
	case f.kind == amountFormat || math.Abs(value) > lastDay:
	case f.kind == elapsedFormat, f.kind == clockFormat && value < longestShift:
		return spellHours(value), false
	case value >= 1 || value >= 0 && from1904:
		return spellDay(value, from1904), false
	case value == 0:
		return "", false // what a formula makes of a date that is missing
	case value > 0:
		return spellHours(value), false
	case !from1904:
		return spellDay(value, false), false
	}
	text = spellAmount(stored, value, computed)
	if f.padding != "" && allDigits(text) {
		return pad(text, f.padding), false
	}
	return text, true
}

func milliseconds(days float64) int64 { return int64(math.Round(days * 86_400_000)) }

func spellDay(days float64, from1904 bool) string {
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days >= 1 && days < 60 { // Excel counts a 29 February 1900
		days++
	}
	at := time.UnixMilli(start.UnixMilli() + milliseconds(days)).UTC()
	return strings.TrimSuffix(at.Format("2006-01-02 15:04:05.999"), " 00:00:00")
}

func spellHours(days float64) string {
	if days < 0 {
		return "-" + spellHours(-days)
	}
	ms := milliseconds(days)
	return fmt.Sprintf("%02d:%s", ms/3_600_000, time.UnixMilli(ms).UTC().Format("04:05.999"))
}

// spellAmount keeps every digit that was meant. It drops only what binary fractions add: Excel stores 1.1 as
// 1.1000000000000001, and makes 0.30000000000000004 of 0.1 + 0.2.
func spellAmount(stored string, value float64, computed bool) string {
	if allDigits(strings.TrimPrefix(stored, "-")) {
		return stored
	}
	digits := significant(stored)
	if len(digits) > exactDigits && digits != significant(strconv.FormatFloat(value, 'e', len(digits)-1, 64)) {
		return stored // more digits than a spreadsheet holds, so another program wrote them
	}
	exact := strconv.FormatFloat(value, 'f', -1, 64)
	shown, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', exactDigits-1, 64), 64)
	_, fraction, _ := strings.Cut(exact, ".")
	if rounded := strconv.FormatFloat(shown, 'f', -1, 64); len(exact)-len(rounded) > 4 && (computed || len(fraction) > 9) {
		return rounded
	}
	return exact
}

// significant returns a number's digits, without the zeros at either end.
func significant(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
}

// pad fills a pattern's zeros with digits, from the right.
func pad(digits, pattern string) string {
	code := []byte(pattern)
	for i := len(code) - 1; i >= 0 && digits != ""; i-- {
		if code[i] == '0' {
			code[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return digits + string(code)
}
