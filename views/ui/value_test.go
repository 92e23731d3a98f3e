package ui_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/views/ui"
	vt "remit/views/viewtest"
)

func TestGroupedLeavesEveryDigit(t *testing.T) {
	for number, want := range map[string]string{
		"":                        "",
		"999":                     "999",
		"1000":                    "1,000",
		"-100":                    "-100",
		"-100000.50":              "-100,000.50",
		"0.1234567":               "0.1234567",
		"12345678901234567890.10": "12,345,678,901,234,567,890.10",
		"NaN":                     "NaN",
		"-Infinity":               "-Infinity",
	} {
		expect.SameList(t, []string{ui.Grouped(number)}, want)
	}
	expect.SameList(t, []string{ui.Count(0, "entry"), ui.Count(1, "entry"), ui.Count(1200, "row change")}, "0 entries", "1 entry", "1,200 row changes")
}

func TestValuesThatDifferLookDifferent(t *testing.T) {
	for _, test := range []struct {
		columnType  catalog.Type
		cell        catalog.Cell
		label, want string
		// marked means that Remit speaks, and it is not the value's own text.
		marked bool
	}{
		{catalog.TypeText, nil, "", "null", true},
		{catalog.TypeText, new("null"), "", "null", false},
		{catalog.TypeText, new(""), "", `""`, true},
		{catalog.TypeText, new("  "), "", `"  "`, true},
		{catalog.TypeText, new("1000"), "", "1000", false},
		{catalog.TypeInteger, new("2026"), "", "2026", false},
		{catalog.TypeDecimal, new("1200.50"), "", "1,200.50", false},
		{catalog.TypeDate, new("2026-12-31"), "", "2026-12-31", false},
		{catalog.TypeTimestamp, new("2026-12-31T23:00:00.000001Z"), "", "2027-01-01 01:00:00.000001 EET", false},
		{catalog.TypeTimestamp, new("infinity"), "", "infinity", false},
		{catalog.TypeJSON, new(`{"a":1.10}`), "", `{"a":1.10}`, false},
		{catalog.TypeReference, new("a-uid"), "Acme", "Acme", false},
		{catalog.TypeReference, new("a-uid"), "", "hidden", true},
		{catalog.TypeReference, nil, "", "null", true},
	} {
		page := vt.Render(vt.At("/"), t, ui.Value(&catalog.Column{Type: test.columnType}, test.cell, test.label))
		marked := len(page.Attrs("span", "title"))+len(page.Attrs("code", "title")) > 0
		if page.Text() != test.want || marked != test.marked {
			t.Errorf("a %s shows as %q, marked %v; want %q", test.columnType, page.Text(), marked, test.want)
		}
	}
}

func TestNoTypeShowsAValueAsMarkup(t *testing.T) {
	for _, columnType := range catalog.Types() {
		page := vt.Render(vt.At("/"), t, ui.Value(&catalog.Column{Type: columnType}, new(vt.Markup), vt.Markup))
		expect.SameList(t, []string{page.Text()}, vt.Markup)
	}
}

func TestAge(t *testing.T) {
	zone := ui.FrameOf(vt.At("/")).Zone
	year, month, day := time.Now().In(zone).Date()
	for at, want := range map[time.Time]string{
		time.Now(): "just now", time.Now().Add(-90 * time.Second): "1 min ago",
		time.Date(year, month, day-1, 0, 30, 0, 0, zone).UTC(): "yesterday 00:30",
		time.Date(year, month, day+1, 23, 5, 0, 0, zone).UTC(): "tomorrow 23:05",
		time.Date(2000, 12, 31, 23, 0, 0, 0, time.UTC):         "1 Jan 2001 01:00",
		time.Date(2999, 12, 31, 23, 0, 0, 0, time.UTC):         "1 Jan 3000 01:00",
	} {
		expect.SameList(t, []string{ui.Age(vt.At("/"), at)}, want)
	}
}

func TestIndentedChangesOnlySpaces(t *testing.T) {
	for text, want := range map[string]string{
		`{"b":1.10,"a":9007199254740993,"c":"<"}`: "{\n  \"b\": 1.10,\n  \"a\": 9007199254740993,\n  \"c\": \"<\"\n}",
		`{"cut":`: `{"cut":`,
		"words":   "words",
	} {
		expect.SameList(t, []string{ui.Indented(text)}, want)
	}
}

func TestMarkdownCannotRunOrLoadAnything(t *testing.T) {
	for source, want := range map[string]string{
		"<script>alert(1)</script>":              "<script>alert(1)</script>",
		"a <img src=x onerror=alert(1)> b":       "a <img src=x onerror=alert(1)> b",
		"![the total](https://a.test/?d=secret)": "the total",
		"![x][r]\n\n[r]: https://a.test/":        "",
		"[click](javascript:alert(1))":           "click",
		"[click](JaVaScRiPt:alert(1))":           "click",
		"[click](java&#115;cript:alert(1))":      "click",
		"[click](data:text/html,x)":              "click",
		"<javascript:alert(1)>":                  "<javascript:alert(1)>",
		"```\"><script>\nx\n```":                 "x",
		"|a|\n|-:|\n|<script>|":                  "<script>",
	} {
		page := vt.Render(vt.At("/"), t, ui.Markdown(source))
		leads := slices.ContainsFunc(page.Attrs("a", "href"), func(href string) bool { return href != "" })
		// The content policy would block a style attribute.
		if leads || len(page.All("script"))+len(page.All("img"))+len(page.Attrs("td", "style")) > 0 || !strings.Contains(page.Text(), want) {
			t.Errorf("%q shows as %q, with links to %q", source, page.Text(), page.Attrs("a", "href"))
		}
	}
}

func TestMarkdownFormats(t *testing.T) {
	for _, test := range []struct{ source, tag, want string }{
		{"**due**", "strong", "due"},
		{"~~paid~~", "del", "paid"},
		{"`a<b`", "code", "a<b"},
		{"- one", "li", "one"},
		{"|a|\n|-|\n|1|", "td", "1"},
		{"[docs](https://a.test/)", "a", "docs"},
		{"due_date and paid_at", "p", "due_date and paid_at"},
	} {
		expect.SameList(t, vt.Render(vt.At("/"), t, ui.Markdown(test.source)).Texts(test.tag), test.want)
	}
}
