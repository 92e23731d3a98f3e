// Package plot draws charts as self-contained SVG that follows the viewer's light or dark scheme. Whatever a chart
// leaves out, a note beneath it says so.
package plot

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"
)

// Kind is a way to draw figures.
type Kind string

const (
	Bar  Kind = "bar"
	Line Kind = "line"
	Area Kind = "area"
	Pie  Kind = "pie"
)

// Kinds returns every kind.
func Kinds() []Kind { return []Kind{Bar, Line, Area, Pie} }

// Chart is figures by group, and how to draw them.
type Chart struct {
	Kind   Kind
	Title  string
	Labels []string // one for each group
	Series []Series
	// Time says that the labels are ISO dates or times, in order, to be placed on a calendar.
	Time bool
	// More says that there are groups besides these, and Rest, if it is known, what they come to.
	More bool
	Rest *string
	// Narrow lays the chart out for a phone.
	Narrow bool
}

// Series has a value for each of a chart's labels: exact decimal text, or nil for none.
type Series struct {
	Name   string
	Values []*string
}

// SVG draws the chart. Any chart can be drawn: one with no figures says that it has none.
func (c Chart) SVG() []byte {
	width := usualWidth
	if c.Narrow {
		width = narrowWidth
	}
	page := newCanvas(c.Title, width)
	data := c.figures(page)
	var rest *decimal.Decimal
	if c.Rest != nil {
		rest = parseNumber(*c.Rest)
	}
	if c.More && (c.Kind != Pie || rest == nil || isNegative(rest)) {
		page.note("There are more groups than these.")
	}
	switch {
	case len(data.values()) == 0:
		page.message("No figures to show")
	case c.Kind == Pie && c.More && rest == nil:
		page.note("A pie needs the whole, so these are drawn as bars.")
		drawBars(page, data)
	case c.Kind == Pie && !slices.ContainsFunc(data.series[0].values, isNegative) && !isNegative(rest):
		drawPie(page, data, size(rest))
	case c.Kind == Pie:
		page.note("A pie cannot show negative values, so these are drawn as bars.")
		drawBars(page, data)
	case c.Kind == Line || c.Kind == Area:
		drawLines(page, data, c.Kind == Area)
	default:
		drawBars(page, data)
	}
	return page.document(cmp.Or(c.Title, "Chart"))
}
