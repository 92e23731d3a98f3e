package plot

import (
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

const frameHeight = 220.0

// frame is the area of an upright chart: values go up, and groups go across.
type frame struct {
	scale     scale
	left, top float64
	centres   []float64 // of each group
	slot      float64   // the width that a group may fill
}

// newFrame spaces the groups evenly, or by date, beside the room that the scale's labels need.
func newFrame(page *canvas, data figures, s scale) frame {
	f := frame{scale: s}
	for _, tick := range s.ticks() {
		f.left = max(f.left, margin+textWidth(s.label(tick))+8)
	}
	if data.dates != nil {
		days := newCalendar(data.dates, f.left, page.right())
		f.slot = days.slot()
		for _, date := range data.dates {
			f.centres = append(f.centres, days.x(date))
		}
		return f
	}
	f.slot = (page.right() - f.left) / float64(len(data.labels))
	for i := range data.labels {
		f.centres = append(f.centres, f.left+(float64(i)+0.5)*f.slot)
	}
	return f
}

func (f frame) y(value decimal.Decimal) float64 { return f.top + frameHeight*(1-f.scale.at(value)) }

// draw puts the grid and both axes on the page. A value written on a bar may need room above or below the grid.
func (f *frame) draw(page *canvas, data figures, above, below float64) {
	f.top = page.y + max(above, lineHeight/2)
	for _, tick := range f.scale.ticks() {
		class := "grid"
		if tick.IsZero() {
			class = "axis"
		}
		page.rule(f.left, f.y(tick), page.right(), f.y(tick), class)
		page.text(f.left-8, f.y(tick), "soft end", f.scale.label(tick))
	}
	page.y = f.top + frameHeight + below
	switch {
	case data.dates != nil:
		newCalendar(data.dates, f.left, page.right()).draw(page)
	case f.fitsLevel(data.labels):
		f.drawLevel(page, data.labels)
	default:
		f.drawSlanted(page, data.labels)
	}
}

func (f frame) labelLines(label string) []string { return wrap(label, f.slot-6, 2) }

// fitsLevel reports whether every label fits under its group with no word cut.
func (f frame) fitsLevel(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return strings.Join(f.labelLines(label), " ") != label })
}

func (f frame) drawLevel(page *canvas, labels []string) {
	top := page.y + 6
	for i, label := range labels {
		for row, line := range f.labelLines(label) {
			middle := top + (float64(row)+0.5)*lineHeight
			page.text(f.centres[i], middle, "middle", line)
			page.y = max(page.y, middle+lineHeight/2)
		}
	}
}

// drawSlanted writes labels at 45 degrees, and only as many as have room.
func (f frame) drawSlanted(page *canvas, labels []string) {
	const longest, spacing = 140.0, 24.0
	every := int(math.Ceil(spacing / f.slot))
	if every > 1 {
		page.note("All %s are drawn; one in %s is named.", count(len(labels), "group"), whole(every))
	}
	axis := page.y
	for i := 0; i < len(labels); i += every {
		x := f.centres[i]
		label := shorten(labels[i], min(longest, (x-4)*math.Sqrt2))
		page.rule(x, axis, x, axis+4, "axis")
		page.add(`<text class="end" transform="translate(%.1f %.1f) rotate(-45)">%s</text>`, x+4, axis+16, escape(label))
		page.y = max(page.y, axis+18+textWidth(label)/math.Sqrt2)
	}
}
