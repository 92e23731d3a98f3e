package admin

import (
	"maps"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
)

// identifier tidies a typed name: "Due date" is due_date. What it cannot tidy, validation refuses.
func identifier(c echo.Context, field string) string {
	return strings.ToLower(strings.Join(strings.Fields(page.Text(c, field)), "_"))
}

// splitList reads a list that was typed with a separator, and drops what is blank.
func splitList(text, separator string) (items []string) {
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func optional(text string) catalog.Cell {
	if text == "" {
		return nil
	}
	return &text
}

func orEmpty(cell catalog.Cell) string {
	if cell == nil {
		return ""
	}
	return *cell
}

// pairLines writes names and values one on each line, and readPairs reads them back.
func pairLines(pairs map[string]string, separator string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, name+separator+pairs[name])
	}
	return strings.Join(lines, "\n")
}

func readPairs(c echo.Context, field, separator string) (pairs map[string]string) {
	for _, line := range splitList(page.Lines(c, field), "\n") {
		if pairs == nil {
			pairs = map[string]string{}
		}
		name, value, _ := strings.Cut(line, separator)
		pairs[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return pairs
}
