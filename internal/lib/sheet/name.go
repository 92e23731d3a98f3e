package sheet

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/gosimple/unidecode"
	"golang.org/x/text/unicode/norm"
)

// maxName leaves room within PostgreSQL's 63 bytes for a number and for _uid.
const maxName = 54

var (
	spelledOut = strings.NewReplacer("ß", "ss", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L",
		"đ", "d", "Đ", "D", "ı", "i", "%", " percent ", "#", " number ", "'", "", "’", "", "IDs", "Ids")
	unspoken    = strings.NewReplacer("'", "", `"`, "", "`", "", "@", "")
	wordStart   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	acronymEnd  = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
	punctuation = regexp.MustCompile(`[^a-z0-9]+`)
)

// Name turns a header or a sheet's name into snake_case: UnitPrice and "Unit price" are both unit_price, and Клиент is
// klient. The kind, "column" or "table", goes before a name that would start with a digit. It is empty if the text has
// no letter or digit.
func Name(text, kind string) string {
	var latin strings.Builder
	for _, r := range norm.NFKC.String(spelledOut.Replace(text)) {
		if isForeign(r) {
			latin.WriteString(strings.ToLower(unspoken.Replace(unidecode.Unidecode(string(r)))))
		} else {
			latin.WriteRune(r)
		}
	}
	return LatinName(latin.String(), kind)
}

// Foreign reports whether text is in a script other than Latin, so that its name only sounds like it.
func Foreign(text string) bool { return strings.ContainsFunc(text, isForeign) }

func isForeign(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !unicode.In(r, unicode.Latin, unicode.Inherited)
}

// LatinName is Name for the Latin letters alone.
func LatinName(text, kind string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(spelledOut.Replace(text)))
	text = acronymEnd.ReplaceAllString(wordStart.ReplaceAllString(text, "${1}_$2"), "${1}_$2")
	text = strings.Trim(punctuation.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if text != "" && isDigit(text[0]) {
		text = kind + "_" + text
	}
	return strings.TrimRight(text[:min(len(text), maxName)], "_")
}

// Distinct returns name, numbered if it is taken, and marks the result as taken.
func Distinct(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }
