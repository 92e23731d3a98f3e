package plot

import (
	_ "embed"
	"fmt"
	"strings"
)

const (
	usualWidth = 480.0
	// narrowWidth keeps text near 12 px in a panel on a phone.
	narrowWidth = 360.0
	margin      = 14.0
	fontSize    = 14.0
	lineHeight  = 18.0
	// toBaseline is how far below its middle a line of text stands.
	toBaseline = 5.0
	// zoom is the size at which the picture asks to be shown.
	zoom = 1.2
	// colours is how many the style has: Okabe and Ito's, which colour-blind readers can tell apart, and last a grey.
	colours = 8
)

//go:embed style.css
var style string

// canvas is a page that is filled from the top down, and ends with its notes.
type canvas struct {
	body  strings.Builder
	width float64
	y     float64 // where the free space begins
	notes []string
}

func (c *canvas) right() float64 { return c.width - margin }
func (c *canvas) inner() float64 { return c.width - 2*margin }

func newCanvas(title string, width float64) *canvas {
	c := &canvas{width: width, y: margin}
	if title = strings.Join(strings.Fields(title), " "); title != "" {
		const boldAndLarger, headingHeight = 1.3, 22
		for _, line := range wrap(title, c.inner()/boldAndLarger, 3) {
			c.text(margin, c.y+headingHeight/2, "heading", line)
			c.y += headingHeight
		}
		c.y += 4
	}
	return c
}

func (c *canvas) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// text writes a line whose middle is at height y.
func (c *canvas) text(x, y float64, class, text string) {
	c.add(`<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, x, y+toBaseline, escape(text))
}

func (c *canvas) rule(x1, y1, x2, y2 float64, class string) {
	c.add(`<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>`, class, x1, y1, x2, y2)
}

func (c *canvas) bar(x, y, width, height float64, colour int, tooltip string) {
	c.add(`<rect class="bar c%d" x="%.1f" y="%.1f" width="%.1f" height="%.1f"><title>%s</title></rect>`,
		colour, x, y, width, height, escape(tooltip))
}

// keyWidth is the room that a key takes before its name.
const keyWidth = 18.0

func (c *canvas) key(x, y float64, colour int, name string) {
	c.add(`<rect class="key c%d" x="%.1f" y="%.1f" width="12" height="12" rx="2"/>`, colour, x, y-6)
	c.text(x+keyWidth, y, "name", name)
}

// legend names the series: a lone one needs no key.
func (c *canvas) legend(all []series) {
	const rowHeight = 20
	if len(all) == 1 {
		c.caption(all[0].name)
		return
	}
	x := margin
	for colour, s := range all {
		name := shorten(orBlank(s.name), c.inner()-keyWidth)
		width := keyWidth + textWidth(name)
		if x > margin && x+width > c.right() {
			x, c.y = margin, c.y+rowHeight
		}
		c.key(x, c.y+rowHeight/2, colour, name)
		x += width + 18
	}
	c.y += rowHeight + 8
}

// caption says what the figures are, if they have a name.
func (c *canvas) caption(name string) {
	if name != "" {
		c.text(margin, c.y+lineHeight/2, "soft", shorten(name, c.inner()))
		c.y += lineHeight
	}
	c.y += 8
}

// message stands in for a chart.
func (c *canvas) message(text string) {
	const height = 140
	c.text(c.width/2, c.y+height/2, "soft middle", text)
	c.y += height
}

// document writes the notes, and returns the finished page.
func (c *canvas) document(title string) []byte {
	notes := strings.Join(c.notes, " ")
	if notes != "" {
		c.y += 8
		for _, line := range wrap(notes, c.inner(), 10) {
			c.text(margin, c.y+lineHeight/2, "soft", line)
			c.y += lineHeight
		}
	}
	height := c.y + margin
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 %.0f %.0f" width="%.0f" height="%.0f">
<title>%s</title>
<desc>%s</desc>
<style>%s</style>
<rect class="paper" width="100%%" height="100%%"/>
%s</svg>
`, c.width, height, c.width*zoom, height*zoom, escape(title), escape(notes), style, c.body.String())
}
