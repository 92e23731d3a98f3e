package plot

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"
)

// drawLines joins each series' values, breaking where one is missing. Areas overlap rather than stack, since
// series need not add up.
func drawLines(page *canvas, data figures, filled bool) {
	data = data.limitSeries(page)
	page.legend(data.series)
	s := scaleToFit(data.values())
	if filled {
		s = scaleFromZero(data.values())
	}
	f := newFrame(page, data, s)
	f.draw(page, data, 0, 0)

	dotted := f.slot >= 12 && len(data.series) <= 4
	tint := 0.24 / float64(len(data.series)) // faint enough that overlaps do not turn to mud
	for colour, s := range data.series {
		for _, run := range runs(s.values) {
			var points strings.Builder
			for _, i := range run {
				fmt.Fprintf(&points, "%.1f,%.1f ", f.centres[i], f.y(*s.values[i]))
			}
			if filled {
				zero := f.y(decimal.Zero)
				page.add(`<polygon class="area c%d" opacity="%.2f" points="%s%.1f,%.1f %.1f,%.1f"/>`,
					colour, tint, points.String(), f.centres[run[len(run)-1]], zero, f.centres[run[0]], zero)
			}
			page.add(`<polyline class="line c%d" points="%s"/>`, colour, points.String())
			if len(run) > 1 && !dotted {
				continue
			}
			for _, i := range run {
				page.add(`<circle class="dot c%d" cx="%.1f" cy="%.1f" r="3"><title>%s</title></circle>`,
					colour, f.centres[i], f.y(*s.values[i]), escape(data.tooltip(s, i)))
			}
		}
	}
}

// runs returns the places of each unbroken stretch of values.
func runs(values []*decimal.Decimal) [][]int {
	var all [][]int
	for i, value := range values {
		switch {
		case value == nil:
		case i == 0 || values[i-1] == nil:
			all = append(all, []int{i})
		default:
			all[len(all)-1] = append(all[len(all)-1], i)
		}
	}
	return all
}
