package plot

import (
	"math"
	"slices"

	"github.com/shopspring/decimal"
)

const (
	maxColumns = 24 // upright bars side by side, unless they are dates
	maxRows    = 30 // groups in a sideways chart
	maxRowBars = 64 // bars in a sideways chart
	noValue    = "no value"
)

// drawBars draws upright bars for dates and for a few short names, and otherwise sideways ones.
func drawBars(page *canvas, data figures) {
	data = data.limitSeries(page)
	page.legend(data.series)
	f := newFrame(page, data, scaleFromZero(data.values()))
	if data.dates != nil || len(data.labels)*len(data.series) <= maxColumns && f.fitsLevel(data.labels) {
		drawColumns(page, data, f)
		return
	}
	drawRows(page, data.limitGroups(page, min(maxRows, maxRowBars/len(data.series))))
}

// length keeps the bar of a tiny value from vanishing.
func length(value decimal.Decimal, exact float64) float64 {
	if value.IsZero() {
		return 0
	}
	return max(math.Abs(exact), 1)
}

func drawColumns(page *canvas, data figures, f frame) {
	const widestColumn = 72
	n := float64(len(data.series))
	pitch := min(f.slot*0.8/n, widestColumn)
	room := pitch - 2
	if n == 1 {
		room = f.slot - 4
	}
	values := data.values()
	write := formatThatFits(values, room)
	var above, below float64
	if write != nil {
		above = lineHeight
		if slices.ContainsFunc(values, decimal.Decimal.IsNegative) {
			below = lineHeight
		}
	}
	f.draw(page, data, above, below)

	zero, width := f.y(decimal.Zero), max(pitch*0.94, 1)
	if n == 1 && f.slot < 4 {
		width = f.slot + 0.5 // gaps this fine would shimmer
	}
	for colour, s := range data.series {
		for i, value := range s.values {
			if value == nil {
				continue
			}
			x := f.centres[i] + (float64(colour)-(n-1)/2)*pitch
			height := length(*value, f.y(*value)-zero)
			top, labelAt := zero-height, zero-height-lineHeight/2
			if value.IsNegative() {
				top, labelAt = zero, zero+height+lineHeight/2+1
			}
			page.bar(x-width/2, top, width, height, colour, data.tooltip(s, i))
			if write != nil {
				page.text(x, labelAt, "value middle", write(*value))
			}
		}
	}
}

// formatThatFits returns the fullest way to write values in which all of them fit the room, or nil.
func formatThatFits(values []decimal.Decimal, room float64) func(decimal.Decimal) string {
	for _, write := range []func(decimal.Decimal) string{full, brief} {
		if !slices.ContainsFunc(values, func(v decimal.Decimal) bool { return textWidth(write(v)) > room }) {
			return write
		}
	}
	return nil
}

// drawRows draws sideways bars, each with its value, so they need no grid. Long names go above their bars.
func drawRows(page *canvas, data figures) {
	const longestBeside, thickness = 190.0, 15.0
	left, beside := margin, widest(data.labels) <= longestBeside
	if beside {
		left += widest(data.labels) + 8
	}
	values := data.values()
	valueRoom := textWidth(noValue)
	for _, value := range values {
		valueRoom = max(valueRoom, textWidth(full(value)))
	}
	low, high := decimal.Min(decimal.Zero, values...), decimal.Max(decimal.Zero, values...)
	reach := func(value decimal.Decimal) float64 {
		if value.IsZero() {
			return 0
		}
		return length(value, ratio(value, high.Sub(low))*(page.right()-valueRoom-6-left))
	}
	zero := left + reach(low)

	for i, label := range data.labels {
		if beside {
			page.text(left-8, page.y+lineHeight*float64(len(data.series))/2, "end", label)
		} else {
			page.text(margin, page.y+lineHeight/2, "name", shorten(label, page.inner()))
			page.y += lineHeight
		}
		top := page.y
		for colour, s := range data.series {
			middle := page.y + lineHeight/2
			page.y += lineHeight
			value := s.values[i]
			if value == nil {
				page.text(zero+6, middle, "soft", noValue)
				continue
			}
			start := zero
			if value.IsNegative() {
				start -= reach(*value)
			}
			page.bar(start, middle-thickness/2, reach(*value), thickness, colour, data.tooltip(s, i))
			page.text(start+reach(*value)+6, middle, "soft", full(*value))
		}
		page.rule(zero, top, zero, page.y, "axis")
		page.y += 4
		if len(data.series) > 1 || !beside {
			page.y += 4
		}
	}
}
