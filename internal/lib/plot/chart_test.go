package plot

import (
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

type mark struct {
	Class  string  `xml:"class,attr"`
	X      float64 `xml:"x,attr"`
	Y      float64 `xml:"y,attr"`
	Width  float64 `xml:"width,attr"`
	Height float64 `xml:"height,attr"`
	Text   string  `xml:",chardata"`
	Title  string  `xml:"title"`
}

type picture struct {
	XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
	Role    string   `xml:"role,attr"`
	ViewBox string   `xml:"viewBox,attr"`
	Title   string   `xml:"title"`
	Notes   string   `xml:"desc"`
	Style   string   `xml:"style"`
	Texts   []mark   `xml:"text"`
	Rects   []mark   `xml:"rect"`
	Slices  []mark   `xml:"path"`
	Lines   []mark   `xml:"polyline"`
	Areas   []mark   `xml:"polygon"`
	Dots    []mark   `xml:"circle"`
}

func draw(t *testing.T, chart Chart) picture {
	t.Helper()
	svg := strings.ReplaceAll(string(chart.SVG()), `"100%"`, `"0"`)
	var p picture
	if err := xml.Unmarshal([]byte(svg), &p); err != nil {
		t.Fatalf("%v in\n%s", err, svg)
	}
	for _, broken := range []string{"NaN", "Inf", "%!"} {
		if strings.Contains(svg, broken) {
			t.Fatalf("%s in\n%s", broken, svg)
		}
	}
	return p
}

func (p picture) bars() []mark {
	return slices.DeleteFunc(slices.Clone(p.Rects), func(m mark) bool { return !strings.HasPrefix(m.Class, "bar") })
}

func (p picture) words() string {
	var words []string
	for _, text := range p.Texts {
		words = append(words, text.Text)
	}
	return "|" + strings.Join(words, "|") + "|"
}

// checkLayout fails if a bar or a level text leaves the page, or if two such texts overlap.
func (p picture) checkLayout(t *testing.T) {
	t.Helper()
	var width, height float64
	if _, err := fmt.Sscanf(p.ViewBox, "0 0 %f %f", &width, &height); err != nil {
		t.Fatal(err)
	}
	var boxes []mark
	for _, text := range p.Texts {
		if text.Y == 0 {
			continue // slanted
		}
		text.Width, text.Height, text.Y = textWidth(text.Text), 12, text.Y-11
		if strings.Contains(text.Class, "middle") {
			text.X -= text.Width / 2
		} else if strings.Contains(text.Class, "end") {
			text.X -= text.Width
		}
		for _, other := range boxes {
			if text.X < other.X+other.Width && other.X < text.X+text.Width && math.Abs(text.Y-other.Y) < text.Height {
				t.Errorf("%s: %q overlaps %q", p.Title, text.Text, other.Text)
			}
		}
		boxes = append(boxes, text)
	}
	for _, box := range append(boxes, p.bars()...) {
		if box.X < 0 || box.Y < 0 || box.Width < 0 || box.Height < 0 || box.X+box.Width > width || box.Y+box.Height > height {
			t.Errorf("%s: %+v leaves the page %s", p.Title, box, p.ViewBox)
		}
	}
}

func TestSamplesAreSelfContainedAndLegible(t *testing.T) {
	for _, chart := range samples() {
		for _, chart.Kind = range Kinds() {
			p := draw(t, chart)
			if p.Role != "img" || p.Title != chart.Title || !strings.Contains(p.Style, "prefers-color-scheme:dark") || p.Rects[0].Class != "paper" {
				t.Errorf("%s as %s lacks a role, title, dark style or background", chart.Title, chart.Kind)
			}
			p.checkLayout(t)
		}
	}
}

func TestRandomChartsAreLegible(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for i := range 600 {
		n := r.IntN([]int{4, 15, 80}[r.IntN(3)])
		chart := Chart{Kind: Kinds()[r.IntN(4)], Title: fmt.Sprint("Random ", i), Time: r.IntN(2) == 0}
		at, longest, unit := time.Date(2024, time.Month(r.IntN(12)), 1, 0, 0, 0, 0, time.UTC), 1+r.IntN(20), r.IntN(5)
		chart.Labels = times(n, func(int) string {
			if !chart.Time {
				return strings.Repeat([]string{"W", "ab ", "語", "i"}[r.IntN(4)], r.IntN(longest))
			}
			var step [5]int
			step[unit] = 1 + r.IntN(longest)
			at = at.AddDate(step[0], step[1], step[2]).Add(time.Duration(step[3])*time.Hour + time.Duration(step[4])*time.Second)
			return at.Format(time.RFC3339)
		})
		exponent, offset := r.IntN(50)-25, []int{0, -500, -1000, 1e7}[r.IntN(4)]
		for s := range r.IntN([]int{3, 12}[r.IntN(2)]) {
			values := times(r.IntN(2)+n, func(int) string {
				return []string{"", "0", fmt.Sprintf("%de%d", offset+r.IntN(1000), exponent)}[min(r.IntN(20), 2)]
			})
			chart.Series = append(chart.Series, numbers(strings.Repeat("name ", s*s), values...))
		}
		for _, chart.Narrow = range []bool{false, true} {
			draw(t, chart).checkLayout(t)
		}
	}
}

func TestTextIsEscaped(t *testing.T) {
	const awkward = "<b>\"R&D\"]]>%d\x00\x1b\xff\uFFFE"
	for _, kind := range Kinds() {
		chart := Chart{Kind: kind, Title: awkward, Labels: []string{awkward}, Series: []Series{numbers(awkward, "1"), numbers(awkward, "2")}}
		if p := draw(t, chart); p.Title != "<b>\"R&D\"]]>%d\uFFFD\uFFFD\uFFFD\uFFFD" || !strings.Contains(p.words(), "|"+p.Title+"|") {
			t.Errorf("%s: title %q, texts %q", kind, p.Title, p.words())
		}
		if strings.Contains(string(chart.SVG()), "<b>") {
			t.Errorf("%s holds a label as markup", kind)
		}
	}
}

func TestChartsSayWhatTheyLeaveOut(t *testing.T) {
	rising := one(times(200, func(i int) string { return fmt.Sprint(i + 1) })...)
	for _, test := range []struct {
		chart               Chart
		note, shown, absent string
	}{
		{Chart{Kind: Bar}, "", "No figures to show", "|0|"},
		{Chart{Kind: Line, Labels: vendors(2), Series: one("")}, "", "No figures to show", "Vendor"},
		{Chart{Kind: Pie, Labels: vendors(1), Series: one("0")}, "Left out: 1 group with zero or no value.", "No value is above zero", "%"},
		{Chart{Kind: Bar, Labels: vendors(200), Series: rising}, "Showing the first 30 of 200 groups.", "|Vendor 1|", "Vendor 31"},
		{Chart{Kind: Bar, Labels: vendors(200), Series: uneven(1, 200)}, "Showing the 30 largest of 200 groups.", "Vendor 194", "|Vendor 1|"},
		{Chart{Kind: Line, Labels: vendors(200), Series: rising}, "All 200 groups are drawn; one in 12 is named.", "Vendor 13", "|Vendor 2|"},
		{Chart{Kind: Line, Labels: vendors(2), Series: uneven(12, 2)}, "Showing the 8 largest of 12 series.", "Region 12", "|Region 1|"},
		{Chart{Kind: Pie, Labels: vendors(200), Series: rising}, "", "|193 other groups|18,721|93.1%|", "Vendor 193"},
		{Chart{Kind: Pie, Labels: vendors(2), Series: uneven(2, 2)}, "A pie shows one series: this is the first of 2.", "Region 1", "Region 2"},
		{Chart{Kind: Pie, Labels: vendors(2), Series: one("5", "-3")}, "A pie cannot show negative values, so these are drawn as bars.", "−3", "%"},
		{Chart{Kind: Bar, Labels: vendors(3), Series: one("NaN", "1e999999999", "7")}, "Left out: 2 values out of range or not numeric.", "|7|", "e9"},
		{Chart{Kind: Bar, Time: true, Labels: []string{"2026-05-17", ""}, Series: one("1", "77")}, "Left out: 1 group with no date.", "17 May", "77"},
		{Chart{Kind: Bar, Time: true, Labels: vendors(2), Series: one("1", "2")}, "", "Vendor 2", "Jan"},
	} {
		p := draw(t, test.chart)
		written := strings.Contains(strings.ReplaceAll(p.words(), "|", " "), test.note)
		if p.Notes != test.note || !written || !strings.Contains(p.words(), test.shown) || strings.Contains(p.words(), test.absent) {
			t.Errorf("want note %q, with %q and without %q; got %q in %s", test.note, test.shown, test.absent, p.Notes, p.words())
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 0.3 }

func TestBarsAreProportionalFromZero(t *testing.T) {
	values := one("200", "100", "-100", "")
	up := draw(t, Chart{Kind: Bar, Labels: vendors(4), Series: values}).bars()
	if len(up) != 3 || !near(up[0].Height, 2*up[1].Height) || !near(up[1].Height, up[2].Height) || !near(up[0].Y+up[0].Height, up[2].Y) {
		t.Errorf("upright bars: %+v", up)
	}
	long := times(4, func(i int) string { return fmt.Sprint("Plutzer Lebensmittelgroßmärkte AG ", i) })
	p := draw(t, Chart{Kind: Bar, Labels: long, Series: values})
	side := p.bars()
	if len(side) != 3 || !near(side[0].Width, 2*side[1].Width) || !near(side[2].X+side[2].Width, side[0].X) {
		t.Errorf("sideways bars: %+v", side)
	}
	if !strings.Contains(p.words(), long[3]+"|no value") {
		t.Errorf("texts: %s", p.words())
	}
}

func TestTooltipsAreExact(t *testing.T) {
	bars := draw(t, Chart{Kind: Bar, Labels: vendors(1), Series: one("9007199254740993.001")}).bars()
	if bars[0].Title != "Vendor 1: 9,007,199,254,740,993.001" {
		t.Errorf("got %q", bars[0].Title)
	}
}

func TestLinesBreakAtMissingValues(t *testing.T) {
	for kind, areas := range map[Kind]int{Line: 0, Area: 2} {
		p := draw(t, Chart{Kind: kind, Labels: vendors(4), Series: one("1", "2", "", "4")})
		if len(p.Lines) != 2 || len(p.Dots) != 3 || len(p.Areas) != areas {
			t.Errorf("%s: %d lines, %d dots, %d areas", kind, len(p.Lines), len(p.Dots), len(p.Areas))
		}
	}
}

func TestDatesArePlacedOnACalendar(t *testing.T) {
	bars := draw(t, Chart{Kind: Bar, Time: true, Labels: []string{"2026-05-01", "2026-01-01", "2026-02-01"}, Series: one("3", "1", "2")}).bars()
	if bars[2].Title != "2026-05-01: 3" || !near(bars[2].X-bars[1].X, 3*(bars[1].X-bars[0].X)) {
		t.Errorf("missing months leave no gap: %+v", bars)
	}
	for want, labels := range map[string][]string{
		"|Nov|2025|Dec|Jan|2026|":   {"2025-11", "2025-12", "2026-01"},
		"|Q3|2025|Q4|Q1|2026|":      dates(3, 3, 0),
		"|2024|2025|2026|":          {"2024-01-01", "2025-01-01", "2026-01-01"},
		"|1 Jul|2025|11 Jul|21 Jul": dates(3, 0, 10),
		"|23:00|1 Mar|00:00|2 Mar|": {"2026-03-01T23:00:00-05:00", "2026-03-02T00:00:00-05:00"},
	} {
		if got := draw(t, Chart{Kind: Line, Time: true, Labels: labels, Series: one("1", "2", "3")}).words(); !strings.Contains(got, want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}
