package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// maxValues is how many different values a column may have for them to be listed.
const maxValues = 50

// codeName matches the names of columns whose digits are not amounts.
var codeName = regexp.MustCompile(`(^|_)(zip|zipcode|postcode|postalcode|postal|plz|phone|telephone|mobile|fax|iban|isbn|ssn|ip)(_(code|number|no|address))?$`)

// dateName matches the names of columns that are likely to hold dates.
var dateName = regexp.MustCompile(`(^|_)(date|day|datum|due|dob|birthday|created|updated|time|timestamp)(_|$)|_(at|on)$`)

// sighting is the first cell of some kind in a column.
type sighting struct {
	line int
	text string
}

func (s *sighting) see(line int, text string) {
	if s.line == 0 {
		*s = sighting{line, text}
	}
}

// profile is what a column's cells have shown so far.
type profile struct {
	cells, placeholders, numbers, moments, truths, dayCounts int
	notNumber, notMoment                                     sighting
	distinct                                                 []string

	cutShort, address, problem sighting
	code, fractional, timed    bool
	// unit is the first currency or other unit that a number has.
	unit       string
	mixedUnits bool
	// point and comma say which decimal marks some cell has proved.
	point, comma bool
	// unsurePoint and unsureComma are cells like 1.234 and 1,234.
	unsurePoint, unsureComma sighting
	order                    DateOrder
	unsureDate, dotted       bool
}

func (p *profile) add(line int, text string, d detail) {
	if d.problem != "" {
		p.problem.see(line, d.problem)
		return
	} else if isNull(text) {
		return
	}
	if len(p.distinct) <= maxValues {
		if value := norm.NFC.String(text); !slices.Contains(p.distinct, value) {
			p.distinct = append(p.distinct, strings.Clone(value))
		}
	}
	if isPlaceholder(text) {
		p.placeholders++
		return
	}
	p.cells++
	if n, ok := parseNumber(text); ok {
		if d.number { // a workbook stores a point whatever it shows, which says nothing of numbers typed as text
			n.mark, n.unsure, n.currency = "", "", d.unit
		}
		p.addNumber(line, text, n)
		p.notMoment.see(line, text)
		return
	}
	p.notNumber.see(line, text)
	if m, ok := parseMoment(text); ok {
		p.moments++
		p.timed = p.timed || !m.midnight() || m.zone != nil
		p.order, p.unsureDate, p.dotted = cmp.Or(p.order, m.order()), p.unsureDate || m.unsure(), p.dotted || m.dotted
		return
	}
	p.notMoment.see(line, text)
	// A lone F or X is as likely a gender or a size.
	if p.truths == p.cells-1 && truth(text) != "" && (len(text) > 1 || strings.ContainsAny(text, "YNyn")) {
		p.truths++
	}
}

func (p *profile) addNumber(line int, text string, n number) {
	p.numbers++
	if isDayCount(text) {
		p.dayCounts++
	}
	if n.isCutShort() {
		p.cutShort.see(line, text)
	}
	if isAddress(text) {
		p.address.see(line, text)
		n.mark = ""
	}
	p.code = p.code || n.isCode()
	p.fractional = p.fractional || n.fraction != "" && n.unsure == "" || n.percent || isCurrency(n.currency) || n.exponent != ""
	p.unit = cmp.Or(p.unit, n.currency)
	p.mixedUnits = p.mixedUnits || n.currency != "" && n.currency != p.unit
	p.point, p.comma = p.point || n.mark == Point, p.comma || n.mark == Comma
	switch n.unsure {
	case Point:
		p.unsurePoint.see(line, text)
	case Comma:
		p.unsureComma.see(line, text)
	}
}

func (p *profile) numeric() bool {
	return p.cells > 0 && p.numbers == p.cells && !p.code && !p.addresses()
}

// addresses reports whether some cell may be an IP address, and no other shows that points mark thousands.
func (p *profile) addresses() bool { return p.address.line > 0 && !p.comma }

func (p *profile) dated() bool { return p.cells > 0 && p.moments == p.cells }

// infer picks the narrowest type that loses nothing of any cell.
func (p *profile) infer(name string, mark DecimalMark) catalog.Type {
	switch {
	case p.numeric() && !p.mixedUnits && p.cutShort.line == 0 && !codeName.MatchString(name):
		if p.fractional || p.unsurePoint.line > 0 && mark != Comma || p.unsureComma.line > 0 && mark != Point {
			return catalog.TypeDecimal
		}
		return catalog.TypeInteger
	case p.dated() && p.timed:
		return catalog.TypeTimestamp
	case p.dated():
		return catalog.TypeDate
	case p.cells > 0 && p.truths == p.cells:
		return catalog.TypeBoolean
	}
	return catalog.TypeText
}

// whyText explains a column that is text although most of its cells are not. It is empty for any other.
func (p *profile) whyText() string {
	odd, kind := p.notNumber, "number"
	switch {
	case p.code:
		return ""
	case p.addresses() && p.numbers == p.cells:
		return fmt.Sprintf("%s on line %d may be an IP address", fault.Quote(p.address.text), p.address.line)
	case p.numeric() && p.mixedUnits:
		return "its amounts are in several currencies or units"
	case p.numeric() && p.cutShort.line > 0:
		return fmt.Sprintf("%s on line %d may be a long code that a spreadsheet has rounded", fault.Quote(p.cutShort.text), p.cutShort.line)
	case 2*p.moments > p.cells:
		odd, kind = p.notMoment, "date"
	case 2*p.numbers <= p.cells:
		return ""
	}
	if odd.line == 0 {
		return ""
	}
	return fmt.Sprintf("%s on line %d is not a %s", fault.Quote(odd.text), odd.line, kind)
}
