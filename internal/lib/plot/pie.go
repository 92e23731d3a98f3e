package plot

import (
	"fmt"
	"math"
	"slices"

	"github.com/shopspring/decimal"
)

const pieRadius = 100.0

type slice struct {
	name  string
	value decimal.Decimal
}

// drawPie draws the first series, which has no negative value, above a key with each slice's value and share.
// rest is what the groups that were left out of data come to.
func drawPie(page *canvas, data figures, rest decimal.Decimal) {
	page.caption(data.series[0].name)
	if len(data.series) > 1 {
		page.note("A pie shows one series: this is the first of %s.", whole(len(data.series)))
	}
	parts := pieSlices(page, data, rest)
	if len(parts) == 0 {
		page.message("No value is above zero")
		return
	}
	total, valueRoom := decimal.Zero, 0.0
	for _, part := range parts {
		total, valueRoom = total.Add(part.value), max(valueRoom, textWidth(full(part.value)))
	}

	const rowHeight, shareRoom = 22.0, 60.0
	centre, turned := page.y+pieRadius, 0.0
	page.y += 2*pieRadius + 12
	for colour, part := range parts {
		share := ratio(part.value, total)
		page.add(`<path class="slice c%d" d="%s"><title>%s</title></path>`,
			colour, wedge(page.width/2, centre, turned, turned+share), escape(part.name+": "+separated(part.value.String())))
		turned += share

		middle := page.y + rowHeight/2
		page.key(margin, middle, colour, shorten(part.name, page.inner()-keyWidth-valueRoom-shareRoom-10))
		page.text(page.right()-shareRoom, middle, "end", full(part.value))
		page.text(page.right(), middle, "soft end", percent(share))
		page.y += rowHeight
	}
}

// pieSlices returns the groups above zero. If there are more than colours, the smallest are folded into the last.
func pieSlices(page *canvas, data figures, rest decimal.Decimal) []slice {
	var parts []slice
	for i, value := range data.series[0].values {
		if value != nil && value.IsPositive() {
			parts = append(parts, slice{data.labels[i], *value})
		}
	}
	if empty := len(data.labels) - len(parts); empty > 0 {
		page.note("Left out: %s with zero or no value.", count(empty, "group"))
	}
	others := slice{"All other groups", rest}
	if rest.IsZero() && len(parts) <= colours {
		return parts
	} else if len(parts) < colours {
		return append(parts, others)
	}
	slices.SortStableFunc(parts, func(a, b slice) int { return b.value.Cmp(a.value) })
	kept, folded := parts[:colours-1], parts[colours-1:]
	if rest.IsZero() {
		others.name = count(len(folded), "other group")
	}
	for _, part := range folded {
		others.value = others.value.Add(part.value)
	}
	return append(kept, others)
}

// wedge returns the path of a slice between two fractions of a turn, clockwise from the top. Its rim is two arcs,
// because one cannot close a circle.
func wedge(x, y, from, to float64) string {
	rim := func(turn float64) string {
		sin, cos := math.Sincos(2 * math.Pi * turn)
		return fmt.Sprintf("%.2f %.2f", x+pieRadius*sin, y-pieRadius*cos)
	}
	arc := fmt.Sprintf("A%.0f %.0f 0 0 1 ", pieRadius, pieRadius)
	path := "M" + rim(from) + arc + rim((from+to)/2) + arc + rim(to)
	if to-from < 1 {
		path += fmt.Sprintf("L%.1f %.1f", x, y)
	}
	return path + "Z"
}

func percent(share float64) string {
	if share < 0.001 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
